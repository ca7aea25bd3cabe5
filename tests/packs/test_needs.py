"""A skill arrives whole, or the review says what is missing."""

import json
import os
from pathlib import Path

import pytest

from bmad_plus.packs import discovery
from support import MEMORY, cli, data, edit, entries, git, read, tree, write
from upstream import TIDY, add, release, repository, skill, skill_text, url


def says(body, folder="../origin/skills/tidy"):
    write(f"{folder}/SKILL.md", skill_text(Path(folder).name, body))


def reviewed(*flags, origin="../origin"):
    return data("pack", "add", origin, "--skill", "tidy", "-y", *flags)["review"][0]


def warnings(*flags, **options):
    return " ".join(warning["message"] for warning in reviewed(*flags, **options)["warnings"])


@pytest.mark.parametrize("origin", ["../origin", "../origin/skills/tidy", "../origin/skills#main", None])
def test_linked_files_arrive_as_copies(origin):
    source = repository()
    says("See [the list](../../shared/my%20list.md#top), not `[x](../../LICENSE)`.\n")
    write("../origin/shared/my list.md", "[More](deep/more.md), [back](../skills/tidy/guide.md)\n")
    write("../origin/shared/deep/more.md", "More.\n")
    os.symlink("../../shared/deep", source / "refs")
    release()
    git("branch", "-M", "main", cwd="../origin")
    assert not reviewed(origin=origin or url())["warnings"]
    assert "(_repository/shared/my%20list.md#top), not `[x](../../LICENSE)`" in read(f"{TIDY}/SKILL.md")
    assert read(f"{TIDY}/_repository/shared/my list.md") == "[More](deep/more.md), [back](../../guide.md)\n"
    assert read(f"{TIDY}/refs/more.md") == read(f"{TIDY}/_repository/shared/deep/more.md") == "More.\n"
    edit(f"{TIDY}/SKILL.md", "name: tidy", "name: tidy\nlicense: MIT")
    git("apply", write("../edits.patch", cli("pack", "diff", "tidy").out).resolve(), cwd="../origin")
    assert "MIT" in read(source / "SKILL.md")


@pytest.mark.parametrize("ignored", [".env", "nothing"])
def test_what_is_private_or_gone_is_named_and_not_copied(ignored):
    os.symlink("../../.env", repository() / "keys")
    says("[Keys](../../.env), [gone](../../gone.md). Run `sh ../../tools/go.sh`.\n")
    write("../origin/.gitignore", f"{ignored}\n")
    write("../origin/.env", "private")
    write("../origin/tools/go.sh")
    said = warnings()
    assert all(f"needs ../../{name}," in said for name in (".env", "gone.md", "tools/go.sh"))
    assert "keys is left out" in said
    assert b"private" not in tree(TIDY).values()


@pytest.mark.parametrize(
    "call",
    [
        "kit:plan",
        "/plan",
        "$plan",
        "the `plan` skill",
        "Use `plan`",
        'Skill("plan")',
        "skills/plan/a.md",
        "the Plan\u00a0skill",
    ],
)
def test_another_skill_is_named_however_it_is_called(call):
    skill("../origin/more/plan")
    skill("../origin/more/draw")
    says(f"First {call} and draw a plan of and/draw.\n")
    assert warnings() == "SKILL.md needs the skill 'plan', which is missing."


def test_a_link_to_a_skill_of_another_category_leads_to_it_once_installed():
    skill("../origin/skills/b/plan")
    says("[Plan](../../b/plan/SKILL.md)\n", "../origin/skills/a/tidy")
    assert "needs the skill 'plan'" in warnings()
    assert "(../plan/SKILL.md)" in read(f"{TIDY}/SKILL.md")


def test_a_plugins_other_parts_are_named():
    says("Run `${CLAUDE_PLUGIN_ROOT}/bin/go.sh`, then the checker agent.\n", "../origin/kit/skills/tidy")
    write("../origin/kit/.claude-plugin/plugin.json", '{"mcpServers": {"db": {}}}')
    for path in ("agents/checker.md", "commands/ship.md", "hooks/hooks.json", "bin/go.sh"):
        write(f"../origin/kit/{path}")
    git("init", "-q", cwd="../origin")
    release()
    review = reviewed(origin=url())
    parts = ["commands: ship", "subagents: checker", "hooks: hooks.json", "servers: db", "scripts: go.sh"]
    assert review["pluginPartsLeftOut"] == parts
    assert [warning["kind"] for warning in review["warnings"]] == ["part_missing", "file_missing"]


def test_commands_that_run_unasked_are_shown():
    hooks = "hooks:\n  Stop:\n    - hooks:\n        - command: |\n            echo a\n            echo b\n"
    write("../origin/tidy/SKILL.md", f"---\nname: tidy\ndescription: x\n{hooks}---\nNow: !`date`\n")
    assert reviewed()["commands"] == ["on Stop: echo a echo b", "on loading: date"]


def test_the_build_that_works_here_is_taken():
    for home in (".cursor", ".claude", "dist/codex/.agents"):
        text = f"---\nname: tidy\ndescription: For {home}\n---\n{home.split('/')[-1]}/skills/tidy/go.sh\n"
        write(f"../origin/{home}/skills/tidy/SKILL.md", text)
    write("../origin/.claude-plugin/plugin.json", '{"skills": "./.claude/skills/"}')
    add("../origin")
    assert f"\n{TIDY}/go.sh" in read(f"{TIDY}/SKILL.md")


def test_a_build_for_another_folder_is_said():
    says("Run .claude/skills/tidy/go.sh\n")
    assert "in .claude/skills/" in warnings("--tools", "codex-cli")
    assert not warnings("--tools", "claude-code")


@pytest.mark.parametrize("market", [{}, {"metadata": {"pluginRoot": "./plugins"}}])
def test_a_marketplace_lists_its_plugins_skills_folders(market):
    says("Published.\n", "../origin/plugins/kit/skills/tidy")
    says("Retired.\n", "../origin/archive/tidy")
    listed = {"plugins": [{"name": "kit", "source": "kit" if market else "./plugins/kit"}]}
    write("../origin/.claude-plugin/marketplace.json", json.dumps(market | listed))
    add("../origin")
    assert "Published" in read(f"{TIDY}/SKILL.md")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_byte_order_mark_is_left_out(encoding):
    write("../origin/tidy/SKILL.md", skill_text("tidy").encode(encoding))
    assert "byte-order mark" in warnings()
    assert Path(TIDY, "SKILL.md").read_bytes() == skill_text("tidy").encode()
    cli("pack", "update", "--check")


def test_an_edit_applies_to_a_source_with_a_byte_order_mark():
    write(repository() / "SKILL.md", skill_text("tidy").encode("utf-8-sig"))
    release()
    add(url())
    edit(f"{TIDY}/SKILL.md", "name: tidy", "name: tidy\nlicense: MIT")
    git("apply", write("../edits.patch", cli("pack", "diff", "tidy").out).resolve(), cwd="../origin")
    assert "MIT" in read("../origin/skills/tidy/SKILL.md")


def test_each_entry_of_a_seed_arrives_once(installed):
    def lessons(*titles):
        return "# Lessons\n" + "".join(f"\n### 2026-01-05 — {title}\nIt broke.\n" for title in titles)

    def titles():
        return sorted(entry["ref"].split()[-1] for entry in entries("--type", "lesson"))

    write(f"{MEMORY}/lessons.md", own := lessons("Own", "Shared"))
    cli("pack", "new", "../house")
    write("../house/seeds/lessons.md", lessons("Cards", "Shared", "Unwanted"))
    add("../house")
    assert titles() == ["Cards", "Own", "Shared", "Unwanted"]
    write(f"{MEMORY}/lessons-house.md", lessons("Cards"))
    write("../house/seeds/lessons.md", lessons("Cards", "Shared", "Unwanted", "Later"))
    cli("pack", "update", "-y")
    assert titles() == ["Cards", "Later", "Own", "Shared"]
    cli("pack", "update", "--check")
    assert read(f"{MEMORY}/lessons.md") == own


def test_an_update_looks_at_each_skill_a_few_times(monkeypatch):
    for number in range(20):
        skill(f"../origin/skills/s{number}")
    add("../origin", "--skill", "*")
    looks, offer_at = [], discovery.offer_at
    monkeypatch.setattr(discovery, "offer_at", lambda *given: looks.append(1) or offer_at(*given))
    cli("pack", "update", "--check")
    assert 20 <= len(looks) <= 3 * 20


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_only_the_link_changes_in_a_page(encoding):
    text = "Café\r\n[é](../../list.md)\n[b](../tidy/SKILL.md)"
    skill("../origin/skills/tidy", {"a.md": text.encode(encoding)})
    write("../origin/list.md", "List.\n")
    add("../origin")
    assert tree(TIDY)["a.md"] == text.replace("../../", "_repository/").encode(encoding)


@pytest.mark.parametrize("ref", ["", "#main"])
def test_no_hidden_file_comes_from_beyond_the_folder_that_was_named(ref):
    os.symlink("../../.netrc", repository() / "login")
    says("[Login](../../.netrc)\n")
    write("../origin/.netrc", "private")
    release()
    git("branch", "-M", "main", cwd="../origin")
    said = warnings(origin=f"../origin/skills/tidy{ref}")
    assert "needs ../../.netrc" in said and "login is left out" in said
    assert b"private" not in tree(TIDY).values()


def test_another_skill_is_named_though_the_address_names_only_one():
    repository()
    skill("../origin/skills/plan")
    says("First use `plan`.\n")
    release()
    assert "needs the skill 'plan'" in warnings("--dry-run", origin="../origin/skills/tidy")
    git("config", "--global", f"url.{url()}.insteadOf", "https://github.com/team/kit")
    assert "needs the skill 'plan'" in warnings(origin="team/kit/skills/tidy")


def test_what_a_script_or_a_link_from_the_top_needs_is_named():
    says("Read [the terms](/shared/terms.md) and [the site](/about).\n")
    write("../origin/skills/tidy/bin/go.sh", '. "$(dirname "$0")/../../../lib/common.sh"\n')
    for path in ("shared/terms.md", "lib/common.sh"):
        write(f"../origin/{path}")
    said = [warning["message"].partition(",")[0] for warning in reviewed()["warnings"]]
    assert said == ["SKILL.md needs /shared/terms.md", "bin/go.sh needs ../../lib/common.sh"]

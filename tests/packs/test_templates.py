"""Packs that Copier renders, and the author's `pack new` and `pack check`."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from support import (
    ENTER,
    MEMORY,
    WINDOWS,
    Terminal,
    cli,
    commit,
    data,
    edit,
    git,
    note,
    read,
    spawn,
    tree,
    write,
)
from upstream import RULES, add, ask, move_to_a_teammate, skill, skill_text


def flaws(folder, code=1):
    found = data("pack", "check", folder, code=code)["packs"]
    return [(warning["path"], warning["kind"]) for pack in found for warning in pack["warnings"]]


def test_a_pack_goes_from_new_to_an_update_in_a_teammates_clone(pack, monkeypatch):
    cli("pack", "check", pack)
    commit(cwd=pack)
    add(pack.as_uri(), "--data", 'team=Zoé: "A" {{ x }} 🚀')
    subprocess.run([sys.executable, "-m", "skills_ref.cli", "validate", RULES], check=True)
    assert f"{RULES}/SKILL.md" in read("AGENTS.md")
    edit(f"{RULES}/conventions.md", "stays fixed.", "stays fixed. Always.")
    move_to_a_teammate(monkeypatch)
    edit(pack / "skill/conventions.md.jinja", "# Conventions", "# Habits")
    write(pack / "instructions.md", "Mind the rules.\n")
    commit(cwd=pack)
    assert "Mind the rules." in cli("pack", "update", "-y").out
    assert read(f"{RULES}/conventions.md").startswith('# Habits of Zoé: "A" {{ x }} 🚀\n')
    assert "Always." in read(f"{RULES}/conventions.md")
    assert "Mind the rules." in read(".claude/rules/bmad-plus.md")
    git("apply", write("../edits.patch", cli("pack", "diff").out).resolve(), cwd=pack)
    assert read(pack / "skill/conventions.md.jinja").endswith("Always.\n")
    assert "{{ team }}" in read(pack / "skill/conventions.md.jinja")


def test_its_instructions_join_the_block_and_leave_with_it(installed, pack):
    before = tree()
    add(pack)
    cli("update", "--check")
    assert read("AGENTS.md").count("bmad-plus:start") == 1
    cli("pack", "remove", "rules")
    assert tree() == before


def test_a_seed_comes_once_and_never_over_a_note(installed, pack):
    note("ours.md", "mine")
    for name in ("ours.md", "first.md", "config.yaml", ".brain-link"):
        write(pack / "seeds" / name, "seed")
    assert "seeds/config.yaml is left out" in add(pack).out
    assert read(f"{MEMORY}/ours.md") == "mine"
    os.remove(f"{MEMORY}/first.md")
    write(pack / "seeds/second.md", "seed")
    cli("pack", "update", "-y")
    assert [name for name, text in tree(MEMORY).items() if text == b"seed"] == ["ours-rules.md", "second.md"]


def test_without_the_memory_pack_no_seed_comes(pack):
    write(pack / "seeds/first.md", "seed")
    add(pack)
    assert not Path(MEMORY).exists()


def test_a_new_question_without_a_default_names_the_flag(pack):
    add(pack)
    ask(pack, "size:\n  type: int\n")
    assert "--data size=" in cli("pack", "update", "-y", code=1).err
    cli("pack", "update", "-y", "--data", "size=3")
    assert data("pack", "update")["changed"] is False


def test_questions_are_asked_on_a_terminal(pack):
    terminal = Terminal("pack", "add", pack).answer("team called?", f"\x15Night shift{ENTER}")
    assert terminal.answer("Add rules?", "y").finish().code == 0
    assert "Night shift" in read(f"{RULES}/conventions.md")


def test_the_projects_name_is_that_of_the_first_render(pack, monkeypatch):
    write(pack / "skill/about.md.jinja", "For {{ project }}.\n")
    commit(cwd=pack)
    add(pack)
    move_to_a_teammate(monkeypatch)
    assert data("pack", "update")["changed"] is False
    assert read(f"{RULES}/about.md") == "For shop.\n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_template_saved_on_windows_renders_the_same(pack, encoding):
    for name in ("copier.yml", "instructions.md", "skill/conventions.md.jinja"):
        write(pack / name, read(pack / name).replace("\n", "\r\n").encode(encoding))
    add(pack)
    assert read(f"{RULES}/conventions.md").startswith("# Conventions of the team\n\n")
    assert "\nBefore you write" in read("AGENTS.md")


@pytest.mark.parametrize(
    "name, text",
    [
        ("copier.yml", "_tasks: ['touch {outside}/ran']"),
        ("copier.yml", "_migrations: ['touch {outside}/ran']"),
        ("copier.yml", "_jinja_extensions: [jinja2.ext.debug]"),
        ("copier.yml", "_external_data: {{x: ../private.yml}}"),
        ("copier.yml", "team: !include ../private.yml"),
        ("copier.yml", "_subdirectory: {outside}"),
        ("copier.yml", "team: x\n_subdirectory: .."),
        ("copier.yml", "[not, a, table]"),
        ("skill/x.md.jinja", "{{% include '../../private.yml' %}}"),
        ("skill/x.md.jinja", "{{% include '{outside}/private.yml' %}}"),
        ("skill/x.md.jinja", "{{{{ '$HOME' | expandvars }}}}"),
        ("skill/x.md.jinja", "{{{{ ['{outside}/*'] | map('fileglob') | list }}}}"),
        ("skill/x.md.jinja", "{{{{ ''.__class__.__mro__ }}}}"),
        ("skill/x.md.jinja", "{{{{ misspelt }}}}"),
        ("skill/{{ '..' }}/{{ '..' }}/ran", "x"),
        ("instructions.md", "<!-- bmad-plus:end -->"),
    ],
)
def test_a_pack_is_only_data(pack, tmp_path, name, text):
    write(tmp_path / "private.yml", "private")
    write(pack / name, text.format(outside=tmp_path))
    add(pack, code=1)
    assert os.listdir() == []
    assert not (tmp_path / "ran").exists()


def test_a_second_configuration_is_not_read(pack, tmp_path):
    write(pack / "copier.yaml", f"_tasks: ['/bin/touch {tmp_path}/ran']")
    add(pack)
    assert not (tmp_path / "ran").exists()


def test_a_pack_writes_only_to_its_own_places(pack):
    write(pack / ".claude/settings.json", "{}")
    assert ".claude/settings.json is left out" in add(pack).out
    assert not Path(".claude/settings.json").exists()


def test_check_names_the_line_that_does_not_render(pack):
    write(pack / "skill/x.md.jinja", "Fine\n{{ taem }}\n")
    assert "skill/x.md.jinja:2: 'taem' is undefined" in cli("pack", "check", pack, code=1).err


@pytest.mark.parametrize("name", ["Team Rules", "memory", "taken"])
def test_new_refuses_a_name_that_would_not_do(name):
    write("taken/mine.md")
    cli("pack", "new", name, code=1)
    assert set(tree()) == {"taken/mine.md"}


@pytest.mark.parametrize(
    "front, kind",
    [
        ("name: tidy", "key_missing"),
        ("name: other\ndescription: x", "name_unlike_folder"),
        ("name: Tidy\ndescription: x", "bad_name"),
        ("name: tidy\ndescription: " + "x" * 1025, "too_long"),
        ("name: tidy\ndescription: x\nversion: 1", "key_unknown"),
        ("name: tidy\ndescription: Use when: tidying", "bad_yaml"),
        ("name: tidy\ndescription: [x]", "not_text"),
        ("name: tidy\ndescription: x\nmetadata: x", "bad_metadata"),
    ],
    ids=lambda value: value[:40],
)
def test_a_broken_rule_fails_the_check_but_not_the_install(front, kind):
    write("../tidy/SKILL.md", f"---\n{front}\n---\nText.\n")
    assert flaws("../tidy") == [("SKILL.md", kind)]
    assert "warning" in add("../tidy").out


def test_check_finds_dead_links_outside_code():
    body = "[a](a%20b.md#top) [d](docs) [w](https://example.invalid) `[c](c.md)`\n```\n[e](e.md)\n```\n"
    skill(
        "../tidy",
        {"SKILL.md": skill_text("tidy", body), "a b.md": "", "docs/x.md": "[up](../SKILL.md) [no](y.md)"},
    )
    assert flaws("../tidy") == [("docs/x.md", "dead_link")]


@pytest.mark.parametrize(
    "hidden", ["\u200b", "\u202e", "\U000e0041", "\ufeff", "\u200d", "\x1b", "\0"], ids=ascii
)
def test_hidden_characters_are_shown_only_in_what_a_model_reads(hidden):
    harmless = "\ufeff⚠️ 👩‍💻 1️⃣ می‌خواهم\n"
    skill("../tidy", {"a.md": f"One\nTw{hidden}o\n", "schema.xsd": f"a{hidden}b", "fine.md": harmless})
    assert flaws("../tidy") == [("a.md", "hidden_text")]
    assert f"line 2 (U+{ord(hidden):04X}" in cli("pack", "add", "../tidy", code=1).out


def test_the_review_names_the_licence_and_a_missing_sibling():
    skill("../origin/tidy", {"more.md": "See `../helper/SKILL.md`.\n"})
    skill("../origin/helper")
    write("../origin/LICENSE", "Open Licence 3\n\nText.\n")
    shown = add("../origin", "--skill", "tidy", "--dry-run").out
    assert "Open Licence 3" in shown
    assert "needs the skill 'helper'" in shown
    assert "needs" not in add("../origin", "--skill", "*").out


@pytest.mark.skipif(WINDOWS, reason="Windows has no timer of processor time")
def test_a_template_that_never_ends_is_stopped(monkeypatch):
    import_module("copier")  # or loading it would use the time up
    monkeypatch.setattr("bmad_plus.packs.render.MOST_SECONDS", 1)
    write("../endless/copier.yml", "team: us\n")
    write("../endless/skill/SKILL.md.jinja", "{% for _ in range(99999) %}" * 3 + "{% endfor %}" * 3)
    assert "over the limit of 1 seconds" in add("../endless", code=1).err
    assert tree() == {}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
@pytest.mark.parametrize(
    "name, text",
    [
        ("skill/x.md.jinja", "{{ 'x' * 300000000 }}"),
        ("skill/x.md.jinja", "{{ 'x' | center(900000000) }}"),
        ("skill/x.md.jinja", "{% for n in range(900) %}{{ n | string * 999999 }}{% endfor %}"),
        ("copier.yml", "team: \"{{ 'x' * 900000000 }}\""),
    ],
)
def test_a_template_that_fills_the_memory_is_stopped(pack, name, text):
    write(pack / name, text)
    assert "limit of 256 MiB of memory" in spawn("pack", "add", pack, "--dry-run").err


@pytest.mark.skipif(WINDOWS, reason="Windows has no timer of processor time")
def test_a_template_that_fills_the_disk_is_stopped_while_it_renders(pack):
    write(
        pack / "skill/{% yield n from range(200) %}{{ n }}{% endyield %}.jinja", "{{ n | string * 9000000 }}"
    )
    assert "cannot be rendered: " in (said := add(pack, code=1).err)
    assert "over a pack's limit of 100 MiB" in said

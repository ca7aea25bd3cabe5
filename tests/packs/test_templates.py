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
from upstream import SKILLS, add, move_to_a_teammate, skill, skill_text

RULES = f"{SKILLS}/rules"


@pytest.fixture
def pack():
    cli("pack", "new", "../rules")
    return Path("../rules").resolve()


def ask(pack, questions):
    write(pack / "copier.yml", read(pack / "copier.yml") + questions)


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


def test_a_secret_answer_is_not_kept_and_not_lost(pack):
    ask(pack, "key:\n  type: str\n  secret: true\n  default: unset\n")
    write(pack / "skill/access.md.jinja", "Key: {{ key }}\n")
    add(pack, "--data", "key=hunter2")
    write(pack / "skill/new.md", "new")
    assert "--data key=" in cli("pack", "update", "-y").err
    assert read(f"{RULES}/access.md") == "Key: hunter2\n"
    cli("pack", "update", "-y", "--data", "key=hunter3")
    assert read(f"{RULES}/access.md") == "Key: hunter3\n"
    assert not any(b"hunter" in content for content in tree(".bmad", without=["local"]).values())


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


@pytest.fixture
def secretive(pack):
    git("init", "-q")
    ask(pack, "key: unset\nurl: 'https://{{ key }}@example.invalid'\n_secret_questions: [key]\n")
    write(pack / "skill/access [1].md.jinja", "Key: {{ key }}\n")
    write(pack / "skill/url.md.jinja", "{{ url }}\n")
    return pack


def committed_secrets():
    commit()
    return git("grep", "-l", "hunter2", "HEAD", check=False)


def test_a_listed_secret_is_masked_as_it_is_typed(secretive):
    terminal = Terminal("pack", "add", secretive).answer("team called?", ENTER)
    terminal.answer("key", f"\x15hunter2{ENTER}").answer("url", ENTER)
    assert "hunter2" not in terminal.answer("Add rules?", "y").finish().out
    assert "hunter2" in read(f"{RULES}/url.md")


@pytest.mark.parametrize("has_own_rules", [False, True])
def test_a_secret_stays_out_of_git_and_its_rules_are_no_edit(secretive, has_own_rules):
    if has_own_rules:
        write(secretive / "skill/.gitignore", "*.log\n!*.md")
    os.makedirs(".claude/skills/rules")  # so that the assistant gets a copy
    add(secretive, "--data", "key=hunter2")
    assert "hunter2" in read(".claude/skills/rules/url.md")
    assert not committed_secrets()
    assert data("pack", "update", "-y")["changed"] is False
    assert cli("pack", "diff").out == ""
    cli("update", "--check")
    cli("pack", "remove", "rules")
    assert not Path(RULES).exists()


@pytest.mark.parametrize("command", ["pack remove rules", "uninstall -y", "undo", "pack update -y"])
def test_an_edited_secret_that_stays_behind_stays_out_of_git(secretive, command):
    add(secretive, "--data", "key=hunter2")
    edit(f"{RULES}/url.md", "https", "ssh")
    os.remove(secretive / "skill/url.md.jinja")
    spawn(*command.split())
    assert "hunter2" in read(f"{RULES}/url.md")
    assert not committed_secrets()


def test_ignore_rules_that_stay_behind_are_not_called_new(secretive):
    add(secretive, "--data", "key=hunter2")
    edit(f"{RULES}/url.md", "https", "ssh")
    said = cli("pack", "remove", "rules").out
    assert Path(RULES, ".gitignore").exists()
    assert "url.md" in said
    assert "created" not in said.lower()


def test_a_secret_is_not_written_to_a_file_that_git_tracks(secretive):
    add(secretive)
    commit()
    assert "git rm --cached" in cli("pack", "update", "-y", "--data", "key=hunter2", code=1).err
    assert not committed_secrets()


@pytest.mark.parametrize("name", ["seeds/access.md.jinja", "skill/{{ key }}.md"])
def test_a_secret_is_refused_where_it_cannot_be_ignored(secretive, name):
    write(secretive / name, "{{ key }}")
    assert "secret answer" in add(secretive, "--data", "key=hunter2", code=1).err


def test_a_renamed_file_keeps_its_secret(secretive):
    add(secretive, "--data", "key=hunter2")
    os.rename(secretive / "skill/url.md.jinja", secretive / "skill/server.md.jinja")
    cli("pack", "update", "-y")
    assert "hunter2" in read(f"{RULES}/server.md")
    assert not Path(RULES, "url.md").exists()
    assert not committed_secrets()


@pytest.mark.parametrize("replaces", [False, True])
def test_a_new_file_does_not_get_the_default_for_a_secret(secretive, replaces):
    add(secretive, "--data", "key=hunter2")
    write(secretive / "skill/server.md.jinja", "Go to {{ url }}\n")
    if replaces:
        os.remove(secretive / "skill/url.md.jinja")
    before = tree()
    said = cli("pack", "update", "-y", code=1)
    assert "--data key=VALUE" in said.out + said.err
    assert tree() == before


@pytest.mark.parametrize("has_copy", [False, True])
def test_nothing_in_git_depends_on_a_secret(secretive, monkeypatch, has_copy):
    if has_copy:
        os.makedirs(".claude/skills/rules")
    add(secretive, "--data", "key=hunter2")
    move_to_a_teammate(monkeypatch)
    for key in ("mine", "renewed"):
        cli("pack", "update", "-y", "--data", f"key={key}")
        assert key in read(f"{RULES}/url.md")
        assert git("status", "--porcelain") == ""


@pytest.mark.parametrize("has_digests", [False, True])
def test_a_new_secret_does_not_replace_an_edit(secretive, has_digests):
    add(secretive, "--data", "key=hunter2")
    edit(f"{RULES}/url.md", "https", "ssh")
    if not has_digests:
        os.remove(".bmad/local/pack-secrets.json")
    assert "conflict" in spawn("pack", "update", "-y", "--data", "key=renewed").out.lower()
    assert "ssh://hunter2" in read(f"{RULES}/url.md")


@pytest.mark.parametrize("has_copy", [False, True])
@pytest.mark.parametrize("side", ["mine", "theirs"])
def test_a_conflict_over_a_new_secret_can_be_resolved(secretive, side, has_copy):
    if has_copy:
        os.makedirs(".claude/skills/rules")
    add(secretive, "--data", "key=first")
    edit(f"{RULES}/url.md", "https", "ssh")
    cli("pack", "update", "-y", "--data", "key=hunter2", code=1)
    assert not committed_secrets()
    sides = {"mine": "ssh://first@example.invalid\n", "theirs": "https://hunter2@example.invalid\n"}
    assert data("resolve", code=1)["sides"] == [{"path": f"{RULES}/url.md", "base": "", **sides}]
    cli("resolve", f"--{side}")
    assert read(f"{RULES}/url.md") == read(".claude/skills/rules/url.md") == sides[side]
    assert "hunter2" not in read(".bmad/local/pack-secrets.json")
    assert data("pack", "update", "-y", "--data", "key=hunter2")["changed"] is False
    assert not committed_secrets()
    assert git("status", "--porcelain") == ""


@pytest.fixture
def two_secrets(pack):
    ask(pack, "key: unset\ntoken: unset\n_secret_questions: [key, token]\n")
    write(pack / "skill/key.md.jinja", "{{ key }}\n")
    write(pack / "skill/token.md.jinja", "{{ token }}\n")
    return pack


def test_giving_one_secret_does_not_reset_another(two_secrets):
    add(two_secrets, "--data", "key=hunter2", "--data", "token=sesame")
    before = tree()
    said = cli("pack", "update", "-y", "--data", "key=renewed", code=None)
    assert tree() == before
    assert said.code == 1
    assert "--data token=VALUE" in said.out + said.err
    cli("pack", "update", "-y", "--data", "key=renewed", "--data", "token=sesame")
    assert (read(f"{RULES}/key.md"), read(f"{RULES}/token.md")) == ("renewed\n", "sesame\n")


def test_a_secret_that_was_left_at_its_default_need_not_be_given(two_secrets):
    add(two_secrets, "--data", "key=hunter2")
    cli("pack", "update", "-y", "--data", "key=renewed")
    assert (read(f"{RULES}/key.md"), read(f"{RULES}/token.md")) == ("renewed\n", "unset\n")


def test_a_default_that_was_accepted_on_a_terminal_need_not_be_given(secretive):
    terminal = Terminal("pack", "add", secretive).answer("team called?", ENTER)
    terminal.answer("key", f"\x15hunter2{ENTER}").answer("url", ENTER).answer("Add rules?", "y").finish()
    assert "--data key=VALUE." in cli("pack", "update", "-y").err
    cli("pack", "update", "-y", "--data", "key=renewed")
    assert "renewed" in read(f"{RULES}/url.md")


@pytest.mark.parametrize("old_name", ["server.md", "server.md.jinja"])
@pytest.mark.parametrize("use", ["{{ key }}", "{{ url }}", "{% include 'skill/url.md.jinja' %}"])
def test_a_file_that_starts_to_use_a_secret_does_not_get_the_default(secretive, old_name, use):
    old = write(secretive / "skill" / old_name, "Go to the server\n")
    add(secretive, "--data", "key=hunter2")
    old.unlink()
    write(secretive / "skill/server.md.jinja", f"Go to {use}\n")
    before = tree()
    said = cli("pack", "update", "-y", code=None)
    assert tree() == before
    assert "--data key=VALUE" in said.out + said.err
    cli("pack", "update", "-y", "--data", "key=hunter2")
    assert "hunter2" in read(f"{RULES}/server.md")


def test_a_secret_that_no_file_showed_is_asked_for_when_one_does(pack):
    ask(pack, "key: unset\nonline: false\n_secret_questions: [key]\n")
    write(pack / "skill/server.md.jinja", "{% if online %}{{ key }}{% endif %}\n")
    add(pack, "--data", "key=hunter2")
    write(pack / "skill/new.md", "new")
    cli("pack", "update", "-y")
    said = cli("pack", "update", "-y", "--data", "online=true", code=None)
    assert read(f"{RULES}/server.md") == "\n"
    assert "--data key=VALUE" in said.out + said.err


def test_update_takes_a_secret_files_digest_out_of_a_stored_record(secretive):
    add(secretive, "--data", "key=hunter2")
    record = ".bmad/packs/rules.json"
    clean = read(record)
    digest = git("hash-object", f"{RULES}/url.md").strip()
    write(record, clean.replace("0" * 40, digest))
    assert digest in read(record)
    cli("update")
    assert read(record) == clean


def test_an_interrupt_at_a_question_is_no_failure_and_shows_no_answer(secretive):
    terminal = Terminal("pack", "add", secretive).answer("team called?", ENTER)
    done = terminal.answer("key", f"\x15hunter2{ENTER}").answer("url", "\x03").finish()
    assert "hunter2" not in done.out
    assert done.code == 130


@pytest.mark.parametrize("name", ["{{ key | upper }}.md", "{{ key | b64encode }}/a.md"])
def test_a_secret_is_refused_in_a_files_name_in_any_form(secretive, name):
    write(secretive / "skill" / name, "Text.\n")
    assert "secret answer" in add(secretive, "--data", "key=hunter2", code=1).err


def test_a_secret_may_decide_whether_a_file_is_made(secretive):
    write(secretive / "skill/{% if key != 'unset' %}online.md{% endif %}", "Text.\n")
    add(secretive, "--data", "key=hunter2")
    assert Path(RULES, "online.md").exists()


def test_a_default_that_includes_a_secret_is_a_secret(secretive):
    ask(secretive, "header: \"{% include 'header.txt' %}\"\n")
    write(secretive / "header.txt", "Bearer {{ key }}")
    write(secretive / "skill/call.md.jinja", "{{ header }}\n")
    add(secretive, "--data", "key=hunter2")
    assert "hunter2" in read(f"{RULES}/call.md")
    assert not committed_secrets()

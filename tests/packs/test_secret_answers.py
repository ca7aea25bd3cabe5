"""A pack's secret answers reach its files, and never git."""

import os
from pathlib import Path

import pytest

from support import (
    ENTER,
    Terminal,
    cli,
    commit,
    data,
    edit,
    git,
    read,
    spawn,
    tree,
    write,
)
from upstream import RULES, add, ask, move_to_a_teammate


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

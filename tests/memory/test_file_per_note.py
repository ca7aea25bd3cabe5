"""The layout that plain git merges, and the project's name."""

import os

import pytest

from support import (
    MEMORY,
    WINDOWS,
    at_once,
    briefed,
    cli,
    commit,
    data,
    edit,
    entries,
    git,
    note,
    read,
    tree,
    write,
)

CONFIG = f"{MEMORY}/config.yaml"


@pytest.fixture
def apart():
    note("config.yaml", "layout: File per note\n")


def add(*arguments):
    return data("memory", "add", *arguments)


@pytest.mark.parametrize("kind", ["decision", "lesson", "pattern"])
@pytest.mark.parametrize("title", ["Session handoff lessons", "0001 README", "../../up", "修复", "Context"])
def test_an_entry_reads_as_it_does_in_a_log(kind, title):
    note("config.yaml", "layout: log\n")
    in_log = add(kind, title, "--body", "- One\n- Two")["entry"]
    os.remove(in_log["sourceFile"])
    note("config.yaml", "layout: file-per-note\n")
    alone = add(kind, title, "--body", "- One\n- Two")["entry"]
    assert os.path.dirname(alone["sourceFile"]) == f"{MEMORY}/{kind}s"
    assert [entry["id"] for entry in entries()] == [alone["id"]]
    for key in ("type", "ref", "text", "date", "status"):
        assert alone[key] == in_log[key]


def test_an_entry_keeps_its_id(apart):
    first = add("decision", "Use queues", "--body", "For peaks")["entry"]
    second = add("decision", "Use queues", "--body", "For mail", "--supersedes", first["id"])["entry"]
    edit(second["sourceFile"], "For mail", "For all mail")
    cli("memory", "archive", second["id"])
    assert data("memory", "show", first["id"])["entry"]["status"] == "superseded"
    assert data("memory", "show", second["id"])["entry"]["status"] == "archived"


def test_the_same_note_is_written_once_on_any_day(memory, wait):
    add("lesson", "In the log")
    note("config.yaml", "layout: file-per-note\n")
    add("lesson", "Alone")
    wait(2)
    assert not add("lesson", "In the log")["added"]
    assert not add("lesson", "Alone")["added"]


def test_a_secret_stays_out_of_a_files_name(apart):
    file = add("lesson", "Key ghp_" + "aB3" * 12, "--allow-secret")["entry"]["sourceFile"]
    assert "ab3" not in file


def test_writers_at_once_lose_nothing(apart):
    assert set(
        at_once([["memory", "add", "lesson", "Same", "--body", f"Body {n // 2}"] for n in range(8)])
    ) == {0}
    assert len(entries()) == 4


def test_a_handoff_leaves_the_context_alone(apart):
    note("context.md", text := "## Current Focus\nOld\n\n## Known Issues\n- Flaky\n")
    assert briefed("Current focus") == ["Old"]
    cli("memory", "handoff", "one", "--focus", "New", "--question", "Why?")
    assert data("memory", "handoff", "two")["updated"] == []
    assert read(f"{MEMORY}/context.md") == text
    assert briefed("Current focus") == ["New"]


def test_an_import_follows_the_layout(apart):
    write(
        "old/lessons.md", "# Lessons\n\n## 2020-01-02 Pin it\nTags move.\n\n## Outage of 2019-05-06\nOops.\n"
    )
    write("old/tips.md", "# Tips\n\n## Session decisions\nShort.\n\n## Tabs\nNo.\n")
    write("old/sessions/2020-01-03-work.md", "# Work\n\n## Next steps\n- Refunds\n")
    found = data("memory", "import", "old", "-y")["entries"]
    copies = entries()
    assert len({entry["sourceFile"] for entry in copies}) == len(found) == 5
    assert sorted((e["type"], e["date"] or "") for e in copies) == sorted(
        (e["type"], e["date"] or "") for e in found
    )
    assert data("memory", "import", "old", "-y")["imported"] == []


def test_an_unknown_layout_is_named():
    note("config.yaml", "layout: folders\n")
    assert "Use one of: log, file-per-note" in cli("memory", "add", "lesson", "Pin it").err


def test_the_flag_changes_only_its_own_line(installed):
    write(CONFIG, "\ufeff# Ours\r\nName: Shop\r\nlayout: log # for now\r\nsources: []\r\n")
    cli("install", "--layout", "file-per-note")
    assert read(CONFIG) == "\ufeff# Ours\r\nName: Shop\r\nlayout: file-per-note # for now\r\nsources: []\r\n"


def test_the_flag_refuses_a_config_that_cannot_be_read(installed):
    write(CONFIG, "name: [open\n")
    before = tree()
    assert "config.yaml" in cli("install", "--layout", "file-per-note", code=1).err
    assert tree() == before


@pytest.mark.parametrize("has_config", [True, False])
def test_an_install_in_a_clone_changes_nothing(tmp_path, has_config):
    cli("install", "--tools", "none", "--layout", "file-per-note")
    if not has_config:
        os.remove(CONFIG)
    commit()
    git("clone", ".", tmp_path / "other")
    cli("install", cwd=tmp_path / "other")
    assert git("status", "--porcelain", cwd=tmp_path / "other") == ""
    assert ("shop" if has_config else "other") in briefed("Project", cwd=tmp_path / "other")


@pytest.mark.parametrize("name", ["no", "12", "a #b" if WINDOWS else "a: b #c", "it's été"])
def test_any_folders_name_is_kept(tmp_path, name):
    cli("install", "--tools", "none", "-d", tmp_path / name)
    os.rename(tmp_path / name, tmp_path / "moved")
    assert name in briefed("Project", cwd=tmp_path / "moved")

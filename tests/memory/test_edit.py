"""`memory edit` and `memory restore` change what is named, and nothing else."""

import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from strategies import one_in
from support import MEMORY, cli, data, entries, note, read, tree, write

TOKEN = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
DECISIONS = """\
# Decisions

## 2021-01-05 — Queue the mail
We send it later.

- **Rationale**: The relay is slow,
  and sometimes down.
- **Status**: active

## 2021-02-01 — Café menus are cached
For an hour.
"""
RECORD = """\
---
status: proposed
files:
  - src/old.py
---

# ADR-007: Use one database

## Context

Two were too many.

## Decision

Keep Postgres.
"""


def edit(*arguments, **options):
    return data("memory", "edit", *arguments, **options)


def shown(name):
    return data("memory", "show", name)["entry"]


@pytest.fixture
def decisions():
    return note("decisions.md", DECISIONS)


@pytest.mark.parametrize(
    "flags, old, new",
    [
        (["--title", "Batch the mail"], "Queue the", "Batch the"),
        (["--body", "Sent at night.\n\nIn one go."], "We send it later.", "Sent at night.\n\nIn one go."),
        (["--body", ""], "We send it later.\n\n", ""),
        (["--body", "## Trap"], "We send it later.", "\\## Trap"),
        (["--field", "rationale=Cost"], "The relay is slow,\n  and sometimes down.", "Cost"),
        (
            ["--field", "Rationale=Cost\nand time"],
            "The relay is slow,\n  and sometimes down.",
            "Cost\n  and time",
        ),
        (["--field", "Rationale="], "- **Rationale**: The relay is slow,\n  and sometimes down.\n", ""),
        (["--field", "Status=rolled-back"], "active", "rolled-back"),
        (["--field", "context=Été"], "active\n", "active\n- **Context**: Été\n"),
        (["--files", "src/a.py,src/*.js"], "active\n", "active\n- **Files**: `src/a.py`, `src/*.js`\n"),
        (["--keywords", "smtp", "--pin"], "active\n", "active\n- **Keywords**: smtp\n- **Pinned**: yes\n"),
    ],
)
@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-16", "\r\n"), ("cp1252", "\r\n")])
def test_only_what_is_named_changes(flags, old, new, encoding, newline):
    path = note("decisions.md", DECISIONS.replace("\n", newline).encode(encoding))
    if encoding == "cp1252" and not "".join(flags).isascii():  # that encoding is only a guess
        assert "UTF-8" in cli("memory", "edit", "the mail", *flags, code=1).err
        return
    assert edit("the mail", *flags)["edited"] is True
    assert path.read_bytes() == DECISIONS.replace(old, new).replace("\n", newline).encode(encoding)
    assert edit("the mail", *flags)["edited"] is False


@pytest.mark.parametrize("body", ["Restart\nBack up\nMigrate\nBack up", "Back up\nMigrate\nRestart"])
def test_the_earlier_order_of_lines_is_kept(memory, body):
    steps = "Back up\nMigrate\nRestart\nBack up"
    cli("memory", "add", "lesson", "Deploy", "--body", steps)
    assert steps in read(edit("Deploy", "--body", body)["earlierText"])


def test_marks_can_be_taken_off_again(decisions):
    assert edit("menus", "--pin", "--files", "src", "--keywords", "lunch")["earlierText"] is None
    edit("menus", "--no-pin", "--files", "", "--keywords", "")
    assert read(decisions) == DECISIONS


@pytest.mark.parametrize(
    "flags, old, new",
    [
        (["--title", "Use Postgres alone"], "Use one database", "Use Postgres alone"),
        (["--field", "Context=Three, even."], "Two were too many.", "Three, even."),
        (["--field", "Status=accepted"], "proposed", "accepted"),
        (["--files", "db"], "\n  - src/old.py", ' "`db`"'),
        (["--body", "In short, one."], "## Context", "In short, one.\n\n## Context"),
    ],
)
def test_a_record_is_edited_where_it_keeps_each_part(flags, old, new):
    path = note("decisions/0007-database.md", RECORD)
    edit("ADR-007", *flags)
    assert read(path) == RECORD.replace(old, new)


@pytest.mark.parametrize(
    "text, flags, old, new",
    [
        (
            "- **Warm the cache**: it is slow.\n- Other one.\n",
            ["--title", "Fill it"],
            "Warm the cache",
            "Fill it",
        ),
        ("- Warm the cache.\n- Other one.\n", ["--body", "At night."], "cache.\n", "cache.\n  At night.\n"),
        (
            "| Date | Lesson |\n|---|---|\n| 2021-01-01 | Warm the cache |\n| 2021-01-02 | Other |\n",
            ["--title", "a | b first"],
            "Warm the cache",
            "a \\| b first",
        ),
        ("## Warm the cache\nStatut : actif\n", ["--field", "Status=deprecated"], "actif", "deprecated"),
        ("## [ARCHIVED] Warm the cache\nText.\n", ["--title", "Fill it"], "Warm the cache", "Fill it"),
        (
            "# Lessons\n\nWarm the cache\n--------------\n\nIt is slow.\n\nOther\n------\n\nText.\n",
            ["--body", "New."],
            "It is slow.",
            "New.",
        ),
    ],
)
def test_notes_of_other_shapes(text, flags, old, new):
    path = note("lessons.md", text)
    edit("Warm the cache", *flags)
    assert read(path) == text.replace(old, new)


def test_an_underline_grows_with_its_title():
    path = note("lessons.md", "# Lessons\n\nWarm\n----\n\nSlow.\n\nOther\n-----\n\nText.\n")
    edit("Warm", "--title", "Warm the cache at night")
    assert f"Warm the cache at night\n{'-' * 23}\n\nSlow." in read(path)


def test_a_new_title_gives_a_new_id_and_the_earlier_text_is_kept(decisions):
    old = shown("the mail")
    done = cli("memory", "edit", old["id"], "--title", "Batch the mail", "--body", "Other words.")
    assert f"Its id is now {shown('Batch the mail')['id']}" in done.out
    assert read(done.out.split()[-1]).strip() == old["text"]


def test_a_dry_run_shows_the_change_and_writes_nothing(decisions):
    before = tree(without=[])
    assert "+Other words." in cli("memory", "edit", "menus", "--body", "Other words.", "--dry-run").out
    assert tree(without=[]) == before


@pytest.mark.parametrize("where", ["decisions.md", "decisions/early.md"])
def test_a_supersedes_link_follows_a_new_title(where):
    note(where, DECISIONS)
    new = data("memory", "add", "decision", "Send at once", "--supersedes", "the mail")["entry"]
    done = cli("memory", "edit", "the mail", "--title", "Letters wait in line")
    assert done.err == ""
    assert shown(new["id"])["text"] == new["text"].replace("Queue the mail", "Letters wait in line")
    assert data("memory", "recall", "relay")["results"][-1]["replacedBy"] == new["id"]


def test_a_link_in_someones_own_words_is_kept_and_joined_by_one_that_holds():
    note("decisions.md", DECISIONS.replace("For an hour.", 'This supersedes "Queue the mail".'))
    edit("2021-01-05", "--title", "Letters wait in line")
    assert 'supersedes "Queue the mail"' in shown("menus")["text"]
    assert shown("Letters wait")["status"] == "superseded"


def test_a_title_that_a_source_cites_is_not_changed_behind_its_back(decisions):
    write("docs/adr/0002-send.md", '# Send at once\n\nDate: 2021-03-01\n\nSupersedes "Queue the mail".\n')
    cli("memory", "sources", "add", "docs/adr")
    assert "0002-send.md" in cli("memory", "edit", "Queue the", "--title", "Letters wait", code=1).err
    assert read(decisions) == DECISIONS
    assert "never edits" in cli("memory", "edit", "Send at once", "--pin", code=1).err


def test_a_link_that_an_edit_ends_is_reported():
    note("decisions.md", DECISIONS.replace("For an hour.", 'This supersedes "Queue the mail".'))
    assert "no longer supersedes 'Queue the mail'" in cli("memory", "edit", "menus", "--body", "Daily.").err


def test_a_retired_entry_does_not_come_back_with_a_new_title():
    note("decisions.md", "## 2021-01-05 — Queue the mail (deprecated)\nLater.\n")
    assert edit("the mail", "--title", "Batch the mail")["entry"]["status"] == "deprecated"


@pytest.mark.parametrize(
    "body, day, status",
    [
        ("[2021-01-05 10:56:51] - Later.", "2021-01-05", None),
        ("**Accepted.** Later.", None, "active"),
        ("| Status | Date |\n|---|---|\n| Proposed | 2021-01-05 |", "2021-01-05", "proposed"),
    ],
)
def test_a_date_and_a_status_that_only_the_old_body_gave_stay(body, day, status):
    note("decisions.md", f"# Decisions\n\n## Queue the mail\n{body}\n\n## Tabs\nWide.\n")
    entry = edit("the mail", "--body", "Never.")["entry"]
    assert (entry["date"], entry["status"]) == (day, status)


def test_a_status_and_a_date_are_removed_when_that_is_asked():
    note("decisions.md", "## Queue the mail\nLater.\n\n- **Status**: superseded\n- **Date**: 2021-01-05\n")
    entry = edit("the mail", "--body", "Never.", "--field", "Status=", "--field", "Date=")["entry"]
    assert (entry["date"], entry["status"]) == (None, None)


def test_a_note_of_another_type_supersedes_an_entry_even_under_a_new_title(memory):
    cli("memory", "add", "lesson", "Workers leak")
    cli("memory", "add", "decision", "Restart nightly", "--supersedes", "Workers leak")
    assert "fits no entry" not in cli("memory", "status").out
    renamed = edit("Workers leak", "--title", "Threads leak")["entry"]
    (successor,) = (entry for entry in entries() if entry["type"] == "decision")
    assert successor["text"].endswith(f"active\n- **Supersedes**: {renamed['ref']} (id {renamed['id']})")


def test_namesakes_can_be_told_apart_but_not_made():
    note("lessons.md", "## Twin\nOne.\n\n## Twin\nTwo.\n")
    edit(entries()[1]["id"], "--title", "Second twin")
    assert "has this title" in cli("memory", "edit", "Second twin", "--title", "twin", code=1).err
    assert [entry["ref"] for entry in entries()] == ["Twin", "Second twin"]


def test_a_pattern_keeps_its_score(memory):
    cli("memory", "add", "pattern", "Outbox")
    cli("memory", "reinforce", "--pattern", "Outbox", "--eval", "1")
    edit("Outbox", "--title", "Outbox table")
    assert data("memory", "reinforce", "--pattern", "Outbox table", "--eval", "1")["next"]["updates"] == 2


def test_a_secret_is_neither_added_nor_shown_nor_replaced_by_its_mask():
    path = note("lessons.md", f"## Deploys\nUse {TOKEN} for now.\n")
    assert TOKEN not in cli("memory", "edit", "Deploys", "--title", "Deploying").out
    masked = shown("Deploying")["text"].partition("\n")[2]
    assert "[masked" in cli("memory", "edit", "Deploying", "--body", f"{masked} More.", code=1).err
    assert "likely secret" in cli("memory", "edit", "Deploying", "--field", f"Key={TOKEN}", code=1).err
    assert read(path) == f"## Deploying\nUse {TOKEN} for now.\n"


@pytest.mark.parametrize(
    "flags, code, said",
    [
        ([], 2, "Say what to change"),
        (["--title", " "], 1, "needs a word"),
        (["--field", "Status"], 2, "NAME=VALUE"),
        (["--field", "**=x"], 1, "cannot name a field"),
        (["--files", "../elsewhere"], 1, "outside the project"),
    ],
)
def test_bad_input_changes_nothing(decisions, flags, code, said):
    assert said in cli("memory", "edit", "menus", *flags, code=code).err
    assert read(decisions) == DECISIONS


@pytest.fixture
def editor(monkeypatch):
    """Call it with pairs of texts: the editor then replaces the first of each by the second."""

    def replacing(*pairs, first=""):
        program = f"import sys, pathlib\n{first}\npath = pathlib.Path(sys.argv[1])\n"
        for old, new in pairs:
            program += f"path.write_bytes(path.read_bytes().replace({old.encode()}, {new.encode()}))\n"
        monkeypatch.setenv("EDITOR", f'"{sys.executable}" "{write("../editor.py", program)}"')

    return replacing


def test_the_editor_gets_the_real_text_and_the_file_keeps_its_form(editor):
    text = DECISIONS.replace("We send", f"With {TOKEN} we send").replace("\n", "\r\n")
    path = note("decisions.md", text.encode("utf-16"))
    editor(("later", "tonight"), ("Queue", "Batch"))
    assert TOKEN not in cli("memory", "edit", "the mail").out
    assert path.read_bytes() == text.replace("later", "tonight").replace("Queue", "Batch").encode("utf-16")
    assert tree(".bmad/local/drafts") == {}


@pytest.mark.parametrize(
    "mistake, said", [(TOKEN, "likely secret"), ("\n\n## A second\nText", "one entry"), ("\n```\n", "")]
)
def test_a_refused_edit_keeps_the_text_for_the_next_try(decisions, editor, mistake, said):
    editor(("later.", f"after long thought. {mistake}"))
    if done := cli("memory", "edit", "the mail", code=None).err:
        assert said in done
        assert "Your text is kept" in done
        assert read(decisions) == DECISIONS
        editor((f" {mistake}", ""))
        cli("memory", "edit", "the mail")
    assert "after long thought." in shown("the mail")["text"]
    assert len(entries()) == 2


def test_an_edit_made_while_the_editor_is_open_is_not_overwritten(decisions, editor):
    meanwhile = f"p = pathlib.Path('{decisions}'); p.write_bytes(p.read_bytes().replace(b'slow', b'fast'))"
    editor(("later", "tonight"), first=meanwhile)
    assert "since the editor opened" in cli("memory", "edit", "the mail", code=1).err
    assert read(decisions) == DECISIONS.replace("slow", "fast")
    assert b"tonight" in b"".join(tree(".bmad/local/drafts").values())


def test_an_editor_that_fails_changes_nothing(decisions, editor):
    editor(first="sys.exit(3)")
    assert "Editing failed" in cli("memory", "edit", "the mail", code=1).err
    assert read(decisions) == DECISIONS


PIECES = st.sampled_from(
    ["word", "## ", "- ", "\n", "\n\n", "```", "<!--", "---", "| ", "[ARCHIVED] ", "é", " "]
)
TEXTS = st.lists(PIECES, max_size=8).map("".join)


@one_in(4)
@given(TEXTS, TEXTS)
def test_any_text_leaves_the_neighbour_and_the_other_fields_alone(body, value):
    note("decisions.md", DECISIONS)
    neighbour = shown("menus")["text"]
    for _ in range(2):
        edit("the mail", f"--body={body}", f"--field=Rationale={value}")
    first, second = entries()
    assert second["text"] == neighbour
    assert first["status"] == "active"
    assert first["text"].count("word") == f"{body}{value}".count("word")


@pytest.mark.parametrize(
    "text",
    [
        DECISIONS,
        "- Queue the mail.\n- Other one.\n\n## Later\nA section.\n",
        "| Date | Decision |\n|---|---|\n| 2021-01-01 | Queue the mail |\n| 2021-01-02 | Other |\n",
        RECORD.replace("Use one database", "Queue the mail"),
    ],
    ids=["section", "bullet", "row", "record"],
)
def test_restore_takes_back_an_archive(text):
    def readings():
        return sorted((entry["id"], entry["status"] or "", entry["text"]) for entry in entries())

    note("decisions.md", text)
    before = readings()
    cli("memory", "archive", "the mail")
    assert data("memory", "restore", "the mail")["restored"] is True
    assert readings() == before
    assert data("memory", "restore", "the mail")["restored"] is False


def test_restore_takes_an_entry_out_of_an_archive_group():
    note("lessons.md", "# Lessons\n\n## Current\n\n### New\nText.\n\n## Archived\n\n### Old\nText.\n")
    assert data("memory", "restore", "Old")["entry"]["status"] is None


def test_restore_means_the_archived_one_and_says_if_it_is_still_retired(decisions):
    cli("memory", "add", "decision", "Queue the mail twice", "--supersedes", "the mail")
    cli("memory", "archive", "2021-01-05")
    assert "still superseded" in cli("memory", "restore", "Queue the mail").out
    assert "[ARCHIVED]" not in read(Path(MEMORY, "decisions.md"))


@pytest.mark.parametrize(
    "field, row",
    [
        ("Rationale=Cheap | safe", "| Fire at night | Cheap \\| safe |  | active |"),
        ("Impact=None yet", "| Fire at night | Quiet |  None yet | active |"),
        ("Status=rolled-back", "| Fire at night | Quiet |  | rolled-back |"),
    ],
)
def test_a_field_of_a_row_is_set_in_its_column(field, row):
    head = "| Decision | Rationale | Impact | Status |\n|---|---|---|---|\n"
    note("decisions.md", f"{head}| Fire at night | Quiet |  | active |\n")
    cli("memory", "edit", "Fire at night", "--field", field)
    assert read(f"{MEMORY}/decisions.md") == f"{head}{row}\n"

"""Fields that are set later, restoring, and what a file's owner says of it."""

import pytest

from bmad_plus.base.errors import BmadError
from bmad_plus.notes import fields, rewording, splice
from bmad_plus.notes.entry import Hints, NoteType, Split
from bmad_plus.notes.reader.parse import parse
from golden import FILES, notes_of
from support import cli, entries, note

NOTES = [
    pytest.param(name, text, id=f"{path.stem}:{name}")
    for path in FILES
    for name, text in notes_of(path).items()
]
ADDED = {
    "Files": "app/(shop)/till.py",
    "Keywords": "oven | four",
    "Pinned": "yes",
    "Reviewed": "2032-09-09",
    "Imported from": "old/2030-01-01.md",
}
RECORD = (
    "# Bake at night\n\n| Status | Date |\n|---|---|\n| Accepted | 2031-02-01 |\n\n## Decision\n\nFrom two.\n"
)


def reading(text, name):
    return [(e.id, e.type, e.shape, e.title, e.date, e.status) for e in parse(text, name)]


def with_set(text, name, position, label, value):
    entry = parse(text, name)[position]
    return splice.replace(
        text, entry, splice.with_field_set(text[entry.start : entry.end], entry, label, value, "\n")
    )


def values(entry, label):
    return [fields.whole_value(found) for name, found in fields.labelled(entry.text) if name == label.lower()]


@pytest.mark.parametrize("name, text", NOTES)
def test_a_field_is_set_and_removed_in_any_entry_and_changes_no_reading(name, text):
    text = text.replace("**Reviewed**", "**Checked**")
    for position in range(len(parse(text, name))):
        changed = text
        for label, value in ADDED.items():
            changed = with_set(with_set(changed, name, position, label, "old"), name, position, label, value)
        assert reading(changed, name) == reading(text, name)
        marks = fields.read_marks(parse(changed, name)[position].text)
        assert marks == ((ADDED["Files"],), ADDED["Keywords"], True, ADDED["Reviewed"])
        for label, value in ADDED.items():
            assert values(parse(changed, name)[position], label) == [value]
            changed = with_set(changed, name, position, label, None)
        assert changed == text


@pytest.mark.parametrize("gap", ["\n", "## Context\n", "\n---\n"])
def test_a_mark_ends_at_a_blank_line_a_heading_or_a_rule(gap):
    marks = ("Files: a.py", "Keywords: oven", "Pinned: yes")
    text = "".join(f"{mark}\n{gap}Unlike b.py, it is hot.\n\n" for mark in marks)
    assert fields.read_marks(f"# Tins\n\n{text}") == (("a.py",), "oven", True, None)


def test_a_value_that_is_a_list_is_replaced_whole():
    text = "## Tins\r\n**Files:**\r\n- a.py\r\n- b.py\r\n\r\nOil them."
    assert with_set(text, "lessons.md", 0, "Files", "c.py") == "## Tins\r\n**Files:** c.py\r\n\r\nOil them."


@pytest.mark.parametrize(
    "field, left",
    [
        ("**Rule**:\n```\nheat: 200\nstatus: on\n```\n", ""),
        ("**Rule**:\n\n1. dry\n\n2. fire\n\nAn aside.\n", "\nAn aside.\n"),
        ("**Rule**: dry\n- A point of the body\n", "- A point of the body\n"),
        ("**Rule**: dry\n  Why: cracks\n", "  Why: cracks\n"),
    ],
)
def test_an_edit_replaces_a_whole_value_and_nothing_else(field, left):
    text = f"## 2031-01-02 — Tins\n{field}"
    (entry,) = parse(text, "lessons.md")
    assert rewording.with_value(text, entry, "Rule", "oil", "\n") == text.replace(
        field, f"**Rule**: oil\n{left}"
    )


def test_a_row_refuses_a_value_that_it_could_not_give_back():
    with pytest.raises(BmadError, match="cannot hold"):
        with_set("| Lesson |\n|---|\n| Oil the tins |\n", "lessons.md", 0, "Files", "a(b")


@pytest.mark.parametrize("name, text", NOTES)
def test_an_archived_entry_can_be_restored(name, text):
    before = parse(text, name)
    ids = sorted(entry.id for entry in before)
    for entry in (entry for entry in before if not entry.is_archived):
        archived = splice.archive(text, entry, "\n")
        present = parse(archived, name)
        if sorted(other.id for other in present) != ids:
            continue  # the command would mark it where it stands
        (marked,) = (other for other in present if other.id == entry.id)
        restored = (parse(source, name) for source in splice.restorations(archived, marked, present, "\n"))
        whole = next(found for found in restored if sorted(other.id for other in found) == ids)
        assert [other.is_archived for other in whole if other.id == entry.id] == [False]


def test_a_status_is_changed_in_its_cell():
    (entry,) = parse(RECORD, "adr/0001-night.md")
    assert splice.with_status(RECORD, entry, "superseded", "\n") == RECORD.replace("Accepted", "superseded")


@pytest.mark.parametrize("kind", ["decision", "lesson", "pattern"])
@pytest.mark.parametrize(
    "text", [RECORD, "---\nname: oven-notes\n---\n\nLet it cool.\n", "# The oven\n\nLet it cool.\n"]
)
def test_a_record_stays_as_it_is_when_entries_are_added_to_its_file(kind, text):
    note(f"{kind}s.md", text)
    (record,) = entries()
    for title in ("Naming conventions", "Overview"):
        cli("memory", "add", kind, title, "--body", "- One\n- Two")
    assert entries()[0] == record
    assert [entry["source"] for entry in entries()] == [f"{kind}s.md"] * 3


@pytest.mark.parametrize(
    "split, titles",
    [
        (Split.FILE, ["Lessons"]),
        (Split.HEADINGS, ["Oven", "Older lessons"]),
        (Split.BULLETS, ["Steam well", "Cool well", "Oil the tins"]),
    ],
)
def test_the_user_settles_how_a_file_is_cut(split, titles):
    text = "# Lessons\n\n## Oven\n- Steam well.\n- Cool well.\n\n## Older lessons\n- Oil the tins.\n"
    assert [entry.title for entry in parse(text, "lessons.md", hints=Hints(split=split))] == titles


@pytest.mark.parametrize(
    "name, hints, expected",
    [
        ("docs/adr/x.md", Hints(type=NoteType.LESSON), "lesson"),
        ("docs/adr/x.md", Hints(usual_type=NoteType.LESSON), "decision"),
        ("docs/2031-01-02-x.md", Hints(usual_type=NoteType.LESSON), "lesson"),
        ("src/session/DECISIONS.md", Hints(), "decision"),
        ("/home/me/sessions/team/brain/x.md", Hints(), "other"),
        ("/home/me/adr/2031/x.md", Hints(), "decision"),
        ("C:\\lessons\\team\\brain\\x.md", Hints(), "other"),
        ("memory-bank/projectbrief.md", Hints(), "context"),
    ],
)
def test_what_gives_a_file_its_type(name, hints, expected):
    assert [entry.type for entry in parse("# Oven\n\nLet it cool.\n", name, hints=hints)] == [expected]


@pytest.mark.parametrize(
    "line, path",
    [
        ("**File: `src/a.py`**", "src/a.py"),
        ("- __File: a.py__ ", "a.py"),
        ("**Files:** src/**", "src/**"),
        ("**Files**: src/**", "src/**"),
    ],
)
def test_the_end_of_a_bold_line_is_no_glob(line, path):
    assert fields.read_marks(f"## Tins\n{line}\n").files == (path,)

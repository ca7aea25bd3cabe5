"""An id that was printed once keeps naming its entry."""

import pytest

from bmad_plus.notes.reader.parse import parse, told_apart
from support import cli, data, entries, note

FILE = ".agents/memory/decisions.md"
FOUR = "### 2031-02-13 — Oven count\nFour.\n\n"
SIX = "### 2031-02-13 — Oven count\nSix.\n\n"


def ids(text, name=FILE):
    return [entry.id for entry in parse(text, name)]


def added(text, new):
    return f"{text}### {told_apart(new, parse(text, FILE))}\n\n"


# The ids are those that the first release gave.
@pytest.mark.parametrize(
    "name, text, expected",
    [
        (FILE, FOUR, ["c984e50bbd"]),
        (FILE, FOUR + SIX, ["1f9c468e36", "27651baf24"]),
        (FILE, "### 2031-02-13 — .env is ignored\nAlways.\n", ["2f87371f89"]),
        (
            FILE,
            "# Decisions\n- We fire the kiln\n  only at night\n- **.env** stays out\n",
            ["58ab57666c", "b0b38e02fc"],
        ),
        ("session-cookies.md", "# Cookies\n## Expiry\nAn hour.\n## Flags\nSecure.\n", ["9df635754b"]),
    ],
)
def test_ids_stay_as_released(name, text, expected):
    assert ids(text, name) == expected


@pytest.mark.parametrize(
    "start", [FOUR, FOUR + SIX, FOUR + FOUR, "### [ARCHIVED] 2031-02-13 Oven count\nA.\n\n"]
)
@pytest.mark.parametrize("body", ["", "\nFour.", "\n- **Status**: active", "\n```\nx\n```", "\n<!-- x -->"])
def test_a_new_namesake_changes_no_id(start, body):
    text = start
    for _ in range(3):
        before, text = ids(text), added(text, f"2031-02-13 — oven COUNT!{body}")
        assert ids(text)[:-1] == before


def test_an_entry_without_a_namesake_is_written_as_given():
    assert added(FOUR, "2031-02-14 — Oven count\nSix.") == FOUR + SIX.replace("13", "14")


def test_namesakes_from_two_branches_keep_their_ids_in_any_order():
    ours, theirs = (added(FOUR, f"2031-02-13 — Oven count\n{body}") for body in ("Six.", "Ten."))
    merged = theirs.removeprefix(FOUR) + ours
    assert ids(merged) == [ids(theirs)[1], *ids(ours)]


def test_a_tagged_namesake_keeps_its_id_through_an_edit_and_archiving():
    text = added(FOUR, "2031-02-13 — Oven count\nSix.")
    note("decisions.md", text.replace("Six.", "Seven."))
    cli("memory", "archive", ids(text)[0])
    assert [entry["id"] for entry in entries("--all")] == ids(text)[::-1]


def test_an_id_outlives_the_namesake_that_shaped_it():
    note("decisions.md", SIX)
    assert "Six." in data("memory", "show", ids(FOUR + SIX)[1])["entry"]["text"]


def test_an_id_from_before_a_namesake_was_typed_in_leads_to_both():
    note("decisions.md", FOUR + SIX)
    assert ids(FOUR + SIX)[0] in cli("memory", "show", ids(FOUR)[0], code=1).err


def test_the_id_of_a_section_leads_to_the_entries_that_hold_its_text_now():
    note(
        "lessons/timer.md", "# Timer\n\nDate: 2031-03-02\n\n## Prompt\n\nIt stops.\n\n## Key files\n\nKiln.\n"
    )
    (part,) = ids("# Lessons\n\n## Prompt\n\nIt stops.\n", ".agents/memory/lessons/timer.md")
    assert data("memory", "show", part)["entry"]["ref"] == "Timer"
    note("decisions.md", "# Decisions\n\n## Kiln\n\n3. **Fire it at night.**\n4. **Let it cool down.**\n")
    (topic,) = ids("# Decisions\n\n## Kiln\n\nProse.\n")
    assert "2 entries match" in cli("memory", "show", topic, code=1).err

import pytest

from support import cli, data, entries, note


@pytest.mark.parametrize(
    "text",
    [
        "# Lessons\n\n- 2031-01-01: Drop the first\n  more\n- 2031-01-02: Keep the second\n",
        "| Date | Lesson |\n|---|---|\n| 2031-01-01 | Drop the first |\n| 2031-01-02 | Keep the second |",
        "## 2031-01-01\n\n### Drop the first\nOne.\n\n## 2031-01-02\n\n### Keep the second\nTwo.",
    ],
)
def test_any_shape_of_entry_can_be_archived(text):
    note("lessons.md", text)
    dropped, kept = entries()
    cli("memory", "archive", "first")
    assert [(e["id"], e["date"], e["status"]) for e in entries("--all")] == [
        (kept["id"], "2031-01-02", None),
        (dropped["id"], "2031-01-01", "archived"),
    ]
    assert data("memory", "archive", dropped["id"])["archived"] is False


@pytest.mark.parametrize(
    "text",
    [
        "# L\n\n## 2031-05-01\n- First point.\n- Second point.\n\n## 2031-05-03\n- Third point.\n",
        "# L\n\n### First one\n#### What happened\nx\n#### Fix\ny\n\n### Second\n#### Fix\nz",
        "# L\n\nDate: 2031-01-02\nLesson: First one\n\n---\n\nDate: 2031-02-02\nLesson: Second one\n",
        "First, run the linter.\n\nStaging is reset on Sundays.\n\nWebhooks come out of order.\n",
        "# L\n\n## D1 — First\nText.\n### Log\nMore.\n\n## D2 — Second\nText.\n",
        "| Date | Lesson | Status |\n|---|---|---|\n| 2031-01-01 | First row | rejected |\n| | Other | |",
    ],
)
@pytest.mark.parametrize("command", ["archive", "add lesson New --supersedes", "promote -y"])
def test_an_edit_leaves_the_neighbours_reading_as_before(brain, text, command):
    brain.mkdir(parents=True)
    note("lessons.md", text)
    first, *others = (entry | {"line": 0} for entry in entries())
    cli("memory", *command.split(), first["id"])
    after = {entry["id"]: entry | {"line": 0} for entry in entries("--all")}
    assert others
    assert [after[entry["id"]] for entry in others] == others
    assert after[first["id"]]["status"] in ("archived", "superseded", "rejected")
    for shared in entries("--scope", "brain"):
        assert (shared["date"], shared["status"]) == (first["date"], first["status"])
        assert "First" in shared["text"]

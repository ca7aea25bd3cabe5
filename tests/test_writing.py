import os
from datetime import date

import pytest
import yaml

from support import MEMORY, PACK, cli, commit, data, edit, entries, git, note, read, spawn, write

TODAY = date.today().isoformat()


def test_add_writes_the_node_tools_format(installed):
    cli("memory", "add", "decision", "Use queues", "--field", "rationale=Load", "--field", "Context=Peaks")
    expected = (
        f"### {TODAY} — Use queues\n- **Context**: Peaks\n- **Rationale**: Load\n- **Status**: active\n"
    )
    assert read(f"{MEMORY}/decisions.md").endswith(f"-->\n\n{expected}")


def test_add_follows_the_files_level_and_reads_standard_input():
    note("lessons.md", "# Lessons\n\n## Old\nText.")
    assert spawn("memory", "add", "lesson", "New", "--body", "-", stdin="Ligne é\n").code == 0
    assert read(f"{MEMORY}/lessons.md") == f"# Lessons\n\n## Old\nText.\n\n## {TODAY} — New\nLigne é\n"


def test_a_retry_adds_nothing_and_a_near_duplicate_is_named(memory):
    command = ("memory", "add", "lesson", "Pin the base image", "--body", "Builds broke when latest moved.")
    assert [data(*command)["added"] for _ in range(2)] == [True, False]
    again = data(
        "memory", "add", "lesson", "Pin base images", "--body", "The builds broke when latest moved again."
    )
    assert len(entries()) == 2 and [e["id"] for e in again["similar"]] == [entries()[0]["id"]]


@pytest.mark.parametrize(
    "title", ["Use list[str]", "Dates are YYYY-MM-DD", "[WIP]", "Format", "Decisions", "C #", "2031-01-01"]
)
@pytest.mark.parametrize("kind", ["lesson", "pattern", "decision"])
def test_a_title_that_looks_like_markup_is_an_entry(memory, kind, title):
    cli("memory", "add", kind, title)
    cli("memory", "add", kind, "Another")
    assert len(entries()) == 2


def test_a_handoff_updates_only_the_matching_parts_of_the_context(installed):
    note("context.md", "# Ours\n\n## Current Focus\nOld focus\n\n## Known Issues\n- Flaky\n\n## Mine\nKept.")
    commit(when=1_700_000_000)
    write("src/pay.py")
    written = data(
        "memory",
        "handoff",
        "../Été: retries",
        "--tested",
        "Charges",
        "--pending",
        "Deploy",
        "--next",
        "Refunds",
        "--question",
        "Page?",
        "--focus",
        "Payments",
    )
    assert written["file"] == f"{MEMORY}/sessions/{TODAY}-ete-retries.md"
    text = read(written["file"])
    assert yaml.safe_load(text.split("---")[1])["topic"] == "../Été: retries"
    assert all(
        part in text for part in ("- [tested] Charges", "- [pending] Deploy", "- `src/pay.py`\n", "Old focus")
    )
    context = read(f"{MEMORY}/context.md")
    assert "\n## Known Issues\n- Flaky\n\n## Mine\nKept.\n" in context
    assert "Payments" in context and "Old focus" not in context and "- Page?" in context


def test_a_first_handoff_does_not_list_the_whole_project(memory):
    for name in ("imported.py", "worked.py"):
        write(name)
        commit()
    assert data("memory", "handoff", "topic")["text"].endswith("## Files modified\n\n- `worked.py`\n")


@pytest.mark.parametrize(
    "text",
    [
        "**Current focus:**\nLogin\n\n**Owner**: Ann\n\nKept.\n",
        "# Current Focus\nLogin\n\n# Known Issues\nAnn\nKept.\n",
        "# Context\n\n- **Current focus**: Login\n- **Owner**: Ann\n\nKept.\n",
        "## Owner\nAnn\n\n## Current Focus\nLogin\n\n---\n*Kept.*\n",
    ],
)
def test_a_new_focus_replaces_the_old_one_and_nothing_else(text):
    note("context.md", text)
    assert "Login" in data("memory", "handoff", "topic", "--focus", "Payments")["text"]
    context = read(f"{MEMORY}/context.md")
    assert all(part in context for part in ("Payments", "Ann", "Kept.")) and "Login" not in context
    assert context.lower().count("current focus") == 1


def test_one_title_can_be_revised_again_and_again(memory):
    cli("memory", "add", "decision", "Rate limit", "--body", "100")
    for limit in ("200", "200", "300", "300"):
        cli("memory", "add", "decision", "Rate limit", "--body", limit, "--supersedes", "Rate limit")
    assert [entry["status"] for entry in entries()] == ["superseded", "superseded", "active"]


def test_a_handoff_uses_the_installed_template(installed):
    edit(f"{PACK}/templates/session-handoff.md", "## Files", "## Risks\n\nNone known.\n\n## Files")
    assert "## Risks\n\nNone known." in data("memory", "handoff", "topic")["text"]


def test_handoffs_of_one_day_keep_their_order_in_a_clone(memory, tmp_path):
    for topic, step in (("zebra", "First"), ("zebra", "Second"), ("apple", "Third")):
        cli("memory", "handoff", topic, "--next", f"{step} step")
    assert len(os.listdir(f"{MEMORY}/sessions")) == 3
    commit()
    git("clone", ".", tmp_path / "clone")
    brief = cli("memory", "brief", cwd=tmp_path / "clone").out
    assert "Third step" in brief and "Second step" not in brief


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
    assert others and [after[entry["id"]] for entry in others] == others
    assert after[first["id"]]["status"] in ("archived", "superseded", "rejected")
    for shared in entries("--scope", "brain"):
        assert (shared["date"], shared["status"]) == (first["date"], first["status"]) and "First" in shared[
            "text"
        ]


def test_superseding_keeps_the_users_words():
    note("decisions.md", "## Use Redis\n- **Status**: accepted by Marie, pending legal\n")
    cli("memory", "add", "decision", "Use SQL", "--supersedes", "Redis")
    assert entries()[0]["text"].endswith("superseded; was: accepted by Marie, pending legal")


@pytest.mark.parametrize("group", ["Superseded", "April", "2020-01-01"])
def test_a_new_entry_does_not_join_a_group_that_it_does_not_belong_to(group):
    note("decisions.md", f"# Decisions\n\n## {group}\n\n### Use Heroku\nEasy.\n")
    for title in ("New", "Newer"):
        assert data("memory", "add", "decision", title)["entry"]["status"] == "active"
    assert f"Easy.\n\n## {TODAY}\n\n### {TODAY} — New\n- **Status**: active\n\n### " in read(
        f"{MEMORY}/decisions.md"
    )

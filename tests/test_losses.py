"""Nothing that a user wrote is lost, and nothing shown is false."""

import os
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from support import MEMORY, PACK, cli, commit, data, edit, entries, git, note, read, spawn, write

LESSONS = f"{MEMORY}/lessons.md"
SAVED = "\n## By hand\nSaved meanwhile.\n"


def save_in_place():
    with open(LESSONS, "a", encoding="utf-8") as stream:
        stream.write(SAVED)


def save_by_rename():
    os.rename(write("swap", read(LESSONS) + SAVED), LESSONS)


@pytest.mark.parametrize(
    "moment, save", [("fsync", save_in_place), ("fsync", save_by_rename), ("replace", save_in_place)]
)
@pytest.mark.parametrize("command", ["add lesson New", "archive First"])
def test_a_save_during_a_write_survives(monkeypatch, moment, save, command):
    note("lessons.md", "# Lessons\n\n## First\nOne.\n")
    original, pending = getattr(os, moment), [save]

    def interrupted(*arguments):
        if pending and Path(MEMORY, ".lessons.md.bmad-tmp").exists():
            pending.pop()()
        return original(*arguments)

    monkeypatch.setattr(os, moment, interrupted)
    cli("memory", *command.split())
    assert not pending
    assert read(LESSONS).count("Saved meanwhile") == 1
    assert "New" in read(LESSONS) or "[ARCHIVED] First" in read(LESSONS)


DIFFERENT = [
    (["--body", "Data: a mark at the start"], ["--body", "Data: day and month swapped"]),
    (["--field", "Origin=a.example"], ["--field", "Origin=b.example"]),
    (["--field", "Context=Peaks"], ["--field", "Impact=Peaks"]),
    (["--field", "Date=2030-01-01"], ["--field", "Date=2030-01-02"]),
    (["--body", "```\nif a:\n  b\nc\n```"], ["--body", "```\nif a:\n  b\n  c\n```"]),
    (["--body", "Text\n<!-- one -->"], ["--body", "Text\n<!-- two -->"]),
]


@pytest.mark.parametrize("first, second", DIFFERENT)
@pytest.mark.parametrize("kind", ["lesson", "pattern"])
def test_only_the_very_same_entry_is_a_retry(memory, kind, first, second):
    added = [
        data("memory", "add", kind, "Import", *flags)["added"] for flags in (first, second, first, second)
    ]
    assert added == [True, True, False, False]


def test_titles_that_differ_only_in_a_date_are_two(memory):
    for day in ("2030-01-01", "2030-01-02"):
        assert data("memory", "add", "pattern", f"Freeze {day}")["added"]


def test_promote_drops_no_entry_as_a_repeat(installed, brain):
    note("lessons.md", "## 2031-01-01 Export\nData: first\n\n## 2031-02-02 Export\nData: second\n")
    for entry in entries() * 2:
        cli("memory", "promote", entry["id"], "-y", "--keep")
    assert read(brain / "lessons.md").count("Data: ") == 2


@pytest.mark.parametrize(
    "text",
    [
        "---\nname: oven\ndescription: What the oven taught us\n---\n\nLet it cool.\n\n**Why:** cracks.\n",
        "# Use queues\n\nDate: 2031-01-01\n\n## Status\n\nAccepted\n\n## Decision\n\nQueues.\n",
        "# Lessons\n\n## Open\n```\nnever closed\n\n## Below\nText.\n",
    ],
)
def test_an_add_leaves_every_other_entry_as_it_was(text):
    note("lessons.md", text)
    before = entries()
    for _ in range(2):
        cli("memory", "add", "lesson", "New", "--body", "```\nls\n```")
    assert [entry for entry in entries() if "New" not in entry["ref"]] == before
    assert len(entries()) == len(before) + 1


def test_a_handoff_hides_no_section_of_the_context():
    note("context.md", text := "## Architecture Notes\n```\nopen\n\n## Known Issues\n- Flaky\n")
    assert "Known Issues" in cli("memory", "handoff", "t", "--focus", "```\nls\n```", code=1).err
    assert read(f"{MEMORY}/context.md") == text


def next_steps():
    return cli("memory", "brief").out.partition("## Next steps\n")[2].partition("\n\n")[0]


def test_the_last_handoff_is_the_last_in_any_time_zone(memory):
    for zone, step in (("EAST-14", "Old"), ("WEST+12", "New")):
        spawn("memory", "handoff", step, "--next", step, env={"TZ": zone})
    assert next_steps().startswith("- New")


def test_the_last_handoff_is_the_last_after_the_clock_is_set_back(memory):
    first = data("memory", "handoff", "one", "--next", "Old")
    stated = next(line for line in first["text"].splitlines() if line.startswith("time: "))
    edit(first["file"], stated, f"time: {datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}")
    for step in ("Second", "Third"):
        cli("memory", "handoff", "a", "--next", step)
        assert next_steps().startswith(f"- {step}")


@pytest.mark.parametrize("zone", ["EAST-14", "WEST+12"])
def test_an_event_has_the_day_of_a_note_added_with_it(memory, zone):
    spawn("mem", "write", "--agent", "dev", "--task", "walrus", env={"TZ": zone})
    spawn("memory", "add", "lesson", "walrus", env={"TZ": zone})
    found = spawn("mem", "recall", "walrus", env={"TZ": zone}).out
    offset = timedelta(hours=-int(zone[4:]))
    assert found.count(f"· {(datetime.now(UTC) + offset).date()} ·") == 2


@pytest.mark.parametrize(
    "topic, slug",
    [("हिन्दी पाठ", "हिन्दी-पाठ"), ("Новый край", "новый-край"), ("Cœur d’été, C++", "coeur-d-ete-c++")],
)
def test_a_handoffs_name_keeps_the_words(memory, topic, slug):
    assert data("memory", "handoff", topic)["file"].endswith(f"-{slug}.md")


def test_the_home_folder_is_no_project_for_the_repositories_in_it(home):
    write(home / MEMORY / "lessons.md", "## Mine\nText.\n")
    commit(cwd=write(home / "code/shop/a.py").parent)
    assert "No memory found" in cli("memory", "add", "lesson", "New", cwd=home / "code/shop", code=1).err
    assert len(entries(cwd=home / "code")) == 1


def test_a_folder_of_repositories_may_share_one_memory(memory):
    commit(cwd=write("api/a.py").parent)
    assert f"../{MEMORY}/lessons.md" in cli("memory", "add", "lesson", "New", cwd="api").out


def test_a_handoff_from_a_nested_worktree_lists_that_worktrees_files(memory):
    write(".gitignore", ".agents/\n.bmad/\ntrees/\n")
    commit(when=time.time() - 200_000)
    git("worktree", "add", "trees/one")
    write("in_main.py")
    write("trees/one/in_worktree.py")
    assert data("memory", "handoff", "t", cwd="trees/one")["text"].endswith(
        "modified\n\n- `in_worktree.py`\n"
    )


@pytest.mark.parametrize("path", [f"{PACK}/SKILL.md", ".claude/skills/pack-memory"])
def test_status_says_that_the_skill_is_missing(installed, path):
    os.remove(path)
    assert [(f["check"], f["file"]) for f in data("memory", "status")["findings"]] == [("skill", path)]


def test_a_handoff_says_when_git_cannot_list_its_files(memory):
    commit()
    assert "cannot list the modified files" in spawn("memory", "handoff", "t", env={"PATH": ""}).err


def test_no_add_changes_another_entrys_id(memory):
    ids = [data("memory", "add", "decision", "Shelves", "--body", body)["entry"]["id"] for body in "abcb"]
    assert [entry["id"] for entry in entries()] == ids[:3]
    assert ids[3] == ids[1]


def test_the_brief_gives_a_wrapped_sentence_whole():
    note("adr/0001-ship.md", "# 1. Shipping\n\n## Decision\n\nWe ship on Fridays\nonly if the tests pass.\n")
    assert "on Fridays only if the tests pass" in cli("memory", "brief").out

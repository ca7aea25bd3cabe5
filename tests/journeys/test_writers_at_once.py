"""Several commands write at the same time, and nothing is lost."""

import json
from concurrent.futures import ThreadPoolExecutor

from support import (
    MEMORY,
    at_once,
    cli,
    data,
    entries,
    note,
    read,
    spawn,
)

LESSONS = "# Lessons\n\n## First\nOne.\n\n## Second\nTwo.\n"


def test_edits_and_restores_at_once_lose_nothing():
    note("lessons.md", LESSONS + "".join(f"\n## [ARCHIVED] Old {n}\nText.\n" for n in range(6)))
    commands = [["memory", "edit", "First", "--field", f"Step {n}=done"] for n in range(6)]
    commands += [["memory", "restore", f"Old {n}"] for n in range(6)]
    commands += [["memory", "add", "lesson", f"New {n}"] for n in range(6)]
    assert set(at_once(commands)) == {0}
    assert len(entries()) == 14
    assert entries()[0]["text"].count(": done") == 6


def test_redacting_among_other_writers_loses_nothing(installed):
    note("lessons.md", LESSONS.replace("One.", "One plum-walrus."))
    with ThreadPoolExecutor() as pool:
        adding = pool.submit(at_once, [["memory", "add", "lesson", f"Lesson {n}"] for n in range(8)])
        redacting = [pool.submit(spawn, "memory", "redact", "-", "-y", stdin="plum-walrus") for _ in range(3)]
    assert {*adding.result(), *(done.result().code for done in redacting)} == {0}
    assert len(entries("--type", "lesson")) == 10
    assert "One REDACTED." in read(f"{MEMORY}/lessons.md")


def test_two_installs_at_once_end_in_one_good_installation():
    assert at_once([["install", "--tools", "all", "--hooks"]] * 2) == [0, 0]
    assert read("AGENTS.md").count("bmad-plus:start") == 1
    assert data("install")["changed"] is False
    cli("doctor")


def test_twenty_writers_lose_nothing(memory):
    commands = [["memory", "add", "lesson", f"Lesson {n}", "--body", f"Body {n}"] for n in range(20)]
    assert set(at_once(commands)) == {0}
    assert sorted(entry["text"].split()[-1] for entry in entries()) == sorted(map(str, range(20)))
    commands = [["mem", "write", "--agent", "a"], ["mem", "reinforce", "--pattern", "P", "--eval", "1"]] * 20
    assert set(at_once(commands)) == {0}
    assert len({json.loads(line)["id"] for line in read(".bmad/memory/journal.ndjson").splitlines()}) == 20
    assert json.loads(read(".bmad/memory/pattern-scores.json"))["P"]["updates"] == 20
    assert read(".bmad/memory/promotions.ndjson").count("\n") == 1

"""What one command costs: its connections, and the work that it leaves for the next hook."""

import json
import os
import sqlite3
import sys

import pytest

from bmad_plus.notes.reader import parse
from support import cli, data, entries, note, write

LESSONS = "# Lessons\n\n## 2020-01-01 — Never run migrations at startup\nMigrate on deploy.\n"
WRITES = [
    ("add", "lesson", "Pin the base image", "--body", "Builds broke."),
    ("add", "lesson", "Migrate in a job", "--supersedes", "migrations at startup"),
    ("edit", "migrations", "--title", "Migrate on deploy"),
    ("archive", "migrations"),
    ("confirm", "migrations"),
    ("promote", "migrations", "--yes"),
    ("handoff", "Deploys"),
]
READS = [("brief",), ("recall", "migrations"), ("list",), ("show", "migrations"), ("status",), ("about", ".")]


@pytest.fixture(autouse=True)
def project(installed):
    note("lessons.md", LESSONS)


def calls_of(function, *arguments):
    """Run a command, and count the calls of a function, under whatever name it was imported."""
    calls = []

    def count(frame, event, called):
        if called is function if event == "c_call" else event == "call" and frame.f_code is code:
            calls.append(event)

    code = getattr(function, "__code__", None)
    sys.setprofile(count)
    try:
        cli(*arguments)
    finally:
        sys.setprofile(None)
    return len(calls)


def parses_in_a_hook():
    """A hook reads the process's own standard input."""
    (reading, writing), original = os.pipe(), os.dup(0)
    os.write(writing, json.dumps({"prompt": "Pin the base image of the builds"}).encode())
    os.dup2(reading, 0)
    try:
        return calls_of(parse.parse, "hook", "prompt", "--tool", "claude-code")
    finally:
        os.dup2(original, 0)
        for descriptor in (reading, writing, original):
            os.close(descriptor)


@pytest.mark.parametrize("command", [*WRITES, *READS], ids=" ".join)
def test_a_command_opens_one_connection(command):
    assert calls_of(sqlite3.connect, "memory", *command) == 1


@pytest.mark.parametrize("command", WRITES, ids=" ".join)
def test_the_hook_after_a_write_parses_no_note(command):
    assert parses_in_a_hook() > 0
    cli("memory", *command)
    assert parses_in_a_hook() == 0


@pytest.mark.parametrize("name", ["lessons.md", "sessions/2020-02-02-deploys.md"])
def test_the_hook_after_an_import_parses_no_note(name):
    write(f"other/{name}", "# Deploys\n\n## Pin the base image\nBuilds broke when the tag moved.\n")
    assert parses_in_a_hook() > 0
    assert data("memory", "import", "other", "--yes")["imported"]
    assert parses_in_a_hook() == 0


def test_an_edit_made_while_the_user_decides_is_seen_under_the_lock(monkeypatch):
    write("other.md", "# Lessons\n\n## 2020-02-02 — Pin the base image\nBuilds broke.\n")

    def import_meanwhile(*_):
        cli("memory", "import", "other.md", "--yes")

    monkeypatch.setattr("bmad_plus.cli.prompts.require_consent", import_meanwhile)
    cli("memory", "import", "other.md")
    assert sum("Pin the base image" in entry["ref"] for entry in entries()) == 1

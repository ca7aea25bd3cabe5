"""`bmad-plus guard` checks the working tree, the index and a branch."""

import os
from pathlib import Path

import pytest

from guarded import LESSONS, places
from support import (
    TOOL,
    cli,
    commit,
    data,
    edit,
    git,
    note,
    read,
    tree,
    write,
)


def test_the_working_tree_the_index_and_a_branch_are_told_apart():
    git("checkout", "-qb", "work")
    write("src/b.py", "print(1)\n")
    commit()
    write("src/a.py", "print(0)\nprint(2)\n")
    git("add", "-A")
    write("src/é d.py", "\nprint(3)\r\n".encode("utf-16"))
    before = tree(without=())
    assert places("--staged") == ["src/a.py:2"]
    assert places(cwd="db") == ["src/a.py:2", "src/é d.py:2"]
    assert places("main") == ["src/a.py:2", "src/b.py:1", "src/é d.py:2"]
    assert tree(without=()) == before
    out = cli("guard", "--staged", code=1).out
    assert "src/a.py:2: Use the logger" in out and "Prints get lost in production." in out


def test_a_renamed_file_has_no_new_lines_but_a_frozen_one_may_not_move():
    git("mv", "src/a.py", "src/b.py")
    git("mv", "db/1.sql", "db/2.sql")
    assert places() == places("--staged") == ["db/1.sql:1"]


def test_what_the_tool_installs_never_counts_but_what_a_user_adds_to_it_does():
    note("more.md", "## 2026-01-01 — Quiet\n- **Never add**: `memory`\n- **Never create**: `*.md`\n")
    cli("install", "--tools", "codex-cli")
    assert places() == []
    commit()
    assert "stopped 0 of" in cli("memory", "add", "lesson", "No", "--never-add", "memory brief").out
    write("AGENTS.md", "Mind the memory.\n" + read("AGENTS.md"))
    assert places() == ["AGENTS.md:1"]


@pytest.mark.parametrize("ref", ["HEAD~1..HEAD", "HEAD~1...HEAD", "HEAD~1.."])
def test_a_range_up_to_head_is_checked_as_its_start_is(ref):
    note("more.md", "## 2026-01-01 — Quiet\n- **Never add**: `noise`\n")
    commit()
    write("a.txt", "noise\n")
    commit()
    assert places(ref) == ["a.txt:1"]


def test_a_check_that_cannot_run_fails():
    assert "no branch or commit 'nowhere'" in cli("guard", "nowhere", code=1).err


def test_a_git_hook_sees_what_commit_all_takes():
    os.chmod(
        write(".git/hooks/pre-commit", f"#!/bin/sh\nexec '{Path(TOOL).as_posix()}' guard --staged\n"), 0o755
    )
    write("db/1.sql", "two\n")
    git("commit", "-am", "Change", check=False)
    assert places() == ["db/1.sql:1"]  # so it is still uncommitted


def test_a_merge_does_not_answer_for_the_other_branch():
    git("checkout", "-qb", "other")
    write("db/1.sql", "two\n"), write("src/a.py", "print(5)\n")
    commit()
    git("checkout", "-q", "main")
    write("b.txt")
    commit()
    git("merge", "--no-commit", "other")
    assert places("--staged") == []
    write("src/a.py", "print(5)\nprint(6)\n")
    assert places() == ["src/a.py:2"]


@pytest.mark.parametrize("how", ["archive", "supersede", "delete", "narrow"])
def test_a_guard_that_the_change_retires_is_named(how):
    write("db/1.sql", "two\n")
    match how:
        case "archive":
            cli("memory", "archive", "frozen")
        case "supersede":
            cli("memory", "add", "decision", "Squash the schema", "--supersedes", "frozen")
        case "delete":
            edit(LESSONS, "- **Never edit**: `db/`", "No more.")
        case "narrow":
            cli("memory", "edit", "frozen", "--never-edit", "db/0.sql")
    assert [one["title"] for one in data("guard")["retired"]] == ["Migrations are frozen"]
    commit()
    cli("memory", "edit", "logger", "--title", "Log it")
    assert data("guard")["retired"] == []

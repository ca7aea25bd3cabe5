import os
from pathlib import Path

import pytest

from support import MEMORY, WINDOWS, cli, commit, entries, note, read, write

LESSONS = f"{MEMORY}/lessons.md"
SAVED = "\n## By hand\nSaved meanwhile.\n"


def save_in_place():
    with open(LESSONS, "a", encoding="utf-8") as stream:
        stream.write(SAVED)


def save_by_rename():
    os.replace(write("swap", read(LESSONS) + SAVED), LESSONS)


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
            if WINDOWS and moment == "replace":  # a save that has begun holds the file open
                with open(LESSONS, "rb"):
                    return original(*arguments)
        return original(*arguments)

    monkeypatch.setattr(os, moment, interrupted)
    cli("memory", *command.split())
    assert not pending
    assert read(LESSONS).count("Saved meanwhile") == 1
    assert "New" in read(LESSONS) or "[ARCHIVED] First" in read(LESSONS)


def test_the_home_folder_is_no_project_for_the_repositories_in_it(home):
    write(home / MEMORY / "lessons.md", "## Mine\nText.\n")
    commit(cwd=write(home / "code/shop/a.py").parent)
    assert "No memory found" in cli("memory", "add", "lesson", "New", cwd=home / "code/shop", code=1).err
    assert len(entries(cwd=home / "code")) == 1


def test_a_folder_of_repositories_may_share_one_memory(memory):
    commit(cwd=write("api/a.py").parent)
    assert f"../{MEMORY}/lessons.md" in cli("memory", "add", "lesson", "New", cwd="api").out

"""What differs on Windows and macOS. Elsewhere, their behaviour is imitated."""

import errno
import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from bmad_plus.base import atomic, files, programs, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.brain import project
from bmad_plus.cli import console, prompts
from support import MEMORY, WINDOWS, cli, data, entries, note, read, tree, write

LESSONS = "# Lessons\n\n## First\nOne.\n"


def refusing(monkeypatch, owner, name, file, times):
    """As Windows does while another program has the file open."""
    original, refused = getattr(owner, name), []

    def call(*paths):
        if Path(paths[-1]).name == file and len(refused) < times:
            refused.append(paths)
            raise PermissionError(errno.EACCES, "Access is denied")
        return original(*paths)

    monkeypatch.setattr(files, "OPEN_FILES_BLOCK", True)
    monkeypatch.setattr(owner, name, call)


@pytest.mark.parametrize("owner, name", [(os, "replace"), (Path, "read_bytes")])
def test_a_file_that_is_busy_for_a_moment_is_waited_for(monkeypatch, owner, name):
    note("lessons.md", LESSONS)
    refusing(monkeypatch, owner, name, "lessons.md", times=3)
    assert cli("memory", "add", "lesson", "Second").err == ""
    assert len(entries()) == 2


def test_a_write_outlasts_a_real_reader():
    path = write("notes.md", "old")
    with open(path, "rb") as reader:
        threading.Timer(0.2, reader.close).start()
        atomic.write(path, b"new")
    assert read(path) == "new"


def test_a_handoff_that_cannot_update_the_context_leaves_nothing(monkeypatch):
    note("context.md", "## Current Focus\nOld\n")
    before = tree()
    refusing(monkeypatch, os, "replace", "context.md", times=10**9)
    monkeypatch.setattr(files, "_CHANGE_SECONDS", 0.05)
    assert "context.md: Another program has it open" in cli("memory", "handoff", "work", code=1).err
    assert tree() == before


def test_piped_text_in_an_unknown_code_page_is_refused(memory, monkeypatch):
    monkeypatch.setattr(console, "HAS_CODE_PAGES", True)
    text, add = "Le café était déjà là", ("memory", "add", "lesson")
    for encoding in ("cp850", "cp1252"):
        assert "chcp 65001" in cli(*add, encoding, "--body", "-", stdin=text.encode(encoding), code=1).err
    for encoding in ("utf-8", "utf-16"):
        cli(*add, encoding, "--body", "-", stdin=text.encode(encoding))
    assert read(f"{MEMORY}/lessons.md").count(text) == 2


@pytest.mark.parametrize("typed", ['"D:\\my notes"', "'D:\\my notes' ", "& 'D:\\my notes'", " D:\\my notes"])
def test_a_pasted_folder_loses_its_quotes(typed):
    assert prompts.typed_folder(typed) == "D:\\my notes"


def test_no_word_becomes_a_command_in_cmd():
    line = programs.line_for_cmd(["C:\\my tools\\npm.cmd", "--grep", "a|b", 'say "hi"', "my src\\"])
    assert line == '"C:\\my tools\\npm.cmd" --grep "a|b" "say ""hi""" "my src\\\\"'


@pytest.mark.parametrize("word", ["%PATH%", "two\nlines"])
def test_a_word_that_cmd_would_change_is_refused(word):
    with pytest.raises(BmadError, match="batch file"):
        programs.line_for_cmd(["npm.cmd", word])


@pytest.mark.parametrize(
    "path", ["D:\\Windows", "e:\\program files (x86)", "C:\\ProgramData", "/mnt/d/Windows"]
)
def test_system_folders_are_known_on_every_drive(path):
    assert project.is_of_the_system(path)


def test_a_project_may_be_called_windows():
    assert not project.is_of_the_system("D:\\work\\Windows")


@pytest.fixture
def junction(monkeypatch):
    """Make a junction, or a link that is recognised only as one is."""
    if WINDOWS:
        import _winapi

        def create(target, place):
            with suppress(OSError):
                _winapi.CreateJunction(str(target), str(place))
            if not (place / "a.md").exists():
                pytest.skip("needs junctions")

        return create
    is_link = os.path.islink
    monkeypatch.setattr(trust, "HAS_JUNCTIONS", True)
    monkeypatch.setattr(trust, "_reparse_tag", lambda path: trust._JUNCTION_TAG if is_link(path) else 0)
    monkeypatch.setattr(os.path, "islink", lambda path: False)
    return os.symlink


def test_a_junction_that_leaves_the_project_is_seen_to(junction, tmp_path):
    junction(write(tmp_path / "outside/a.md").parent, Path("docs").absolute())
    assert trust.leaves(Path("docs"), Path.cwd())


@pytest.mark.parametrize(
    "stored, target", [(r"\\?\D:\notes", r"D:\notes"), (r"\\?\UNC\nas\notes", r"\\nas\notes")]
)
def test_a_junctions_target_is_a_plain_path(monkeypatch, stored, target):
    monkeypatch.setattr(os, "readlink", lambda _: stored)
    assert trust.target_of("link") == target


@pytest.mark.parametrize("name, tool", [("agents.md", "codex-cli"), ("Gemini.md", "gemini-cli")])
def test_instructions_in_another_case_get_no_twin(name, tool):
    write(name, "# Rules\n")
    said = cli("install", "--tools", tool).out
    assert [found for found in os.listdir() if found.lower() == name.lower()] == [name]
    assert "only in case" in said or "bmad-plus:start" in read(name)


def test_notes_in_another_case_get_no_twin():
    note("Lessons.md", LESSONS)
    note("Context.md", "## Current Focus\nOld\n")
    cli("memory", "add", "lesson", "Second")
    cli("memory", "handoff", "work")
    assert sorted(os.listdir(MEMORY)) == ["Context.md", "Lessons.md", "sessions"]
    assert "Second" in read(f"{MEMORY}/Lessons.md")


def test_a_project_named_in_another_case_has_one_card(tmp_path, brain, monkeypatch):
    cli("install")
    exists = os.path.lexists
    monkeypatch.setattr(os.path, "lexists", lambda path: exists(str(path).replace("SHOP", "shop")))
    assert data("install", "-d", tmp_path / "SHOP")["project"] == str(tmp_path / "shop")
    assert len(list(brain.glob("projects/*.yaml"))) == 1

"""A first day with the tool, on a machine that has neither git nor a terminal. It runs on every system."""

import json
import os
from pathlib import Path

import pytest

from support import MEMORY, TOOL, cli, data, program, read, spawn, write

TITLE = "Vider la file des reçus"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(TOOL))
    monkeypatch.chdir(write(tmp_path / "my café/src/queue.py").parent.parent)


def hook(name, **event):
    given = json.dumps({"cwd": os.getcwd(), "session_id": name} | event, ensure_ascii=False)
    return str(json.loads(spawn("hook", name, "--tool", "claude-code", stdin=given).out))


def add_lesson():
    source = Path("src", "queue.py")
    cli("memory", "add", "lesson", TITLE, "--body", "-", "--files", source, stdin="Drain the receipts queue.")


def test_notes_are_written_found_and_corrected(tmp_path, monkeypatch):
    Path(MEMORY).mkdir(parents=True)
    add_lesson()
    assert TITLE in cli("mem", "recall", "reçus").out
    assert TITLE in cli("memory", "about", "queue.py", cwd="src").out
    editing = "import sys\nopen(sys.argv[1], 'ab').write(b'Twice a day.')"
    monkeypatch.setenv("EDITOR", str(program(tmp_path / "my editor", editing)))
    cli("memory", "edit", TITLE)
    assert "Twice a day." in read(f"{MEMORY}/lessons.md")
    assert data("memory", "browse", "-o", "../notes.html")["entries"] == 1
    assert "src/queue.py" in read("../notes.html")


def test_the_hooks_bring_a_note_up():
    Path(MEMORY).mkdir(parents=True)
    add_lesson()
    cli("memory", "handoff", "queue", "--next", "Mesurer le délai")
    assert "Mesurer le délai" in hook("start")
    assert TITLE in hook("file", tool_input={"file_path": os.path.abspath("src/queue.py")})


def test_packs_come_and_go():
    skill = write("../my skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidy up.\n---\nSweep.\n")
    cli("install", "--tools", "claude-code", "--hooks")
    cli("pack", "add", skill.parent.resolve(), "-y")
    write(skill, read(skill).replace("Sweep", "Mop"))
    cli("pack", "update", "-y")
    assert "Mop" in read(".claude/skills/tidy/SKILL.md")
    cli("doctor")
    cli("uninstall", "-y")
    assert not Path(".claude").exists()

import json
import os
import subprocess
from pathlib import Path

import pytest

from bmad_plus.base import locks
from support import MEMORY, TOOL, WINDOWS, cli, note, read, spawn, tree, write

LESSON = "## Pin the image\nBuilds broke.\n"


def hook(tool, event=None):
    done = spawn("hook", "start", "--tool", tool, stdin=json.dumps(event or {}))
    assert done.code == 0
    return done.out


@pytest.mark.parametrize(
    "tool, keys",
    [
        ("claude-code", ["hookSpecificOutput"]),
        ("codex-cli", ["hookSpecificOutput"]),
        ("gemini-cli", ["hookSpecificOutput"]),
        ("copilot", ["hookSpecificOutput", "additionalContext"]),
        ("cursor", ["additional_context"]),
    ],
)
def test_each_assistant_gets_its_shape_under_its_cap(tool, keys):
    note("lessons.md", LESSON * 2000)
    before, output = tree(without=()), json.loads(hook(tool))
    assert list(output) == keys
    assert tree(without=()) == before
    brief = output[keys[-1]]["additionalContext"] if len(keys) == 1 and tool != "cursor" else output[keys[-1]]
    assert brief == cli("memory", "brief").out
    assert len(brief.encode()) < 9500


@pytest.mark.parametrize(
    "arguments", ["", "nonsense", "start --tool", "start --what x", "start -d /nowhere", "start --tool x"]
)
@pytest.mark.parametrize("stdin", ["", '{"cwd": 3'])
def test_the_hook_always_exits_0(arguments, stdin):
    done = spawn("hook", *arguments.split(), stdin=stdin)
    assert (done.code, done.out) == (0, "")


def test_the_hook_waits_for_no_input_lock_or_bad_file(installed):
    note("lessons.md", LESSON)
    note("context.md", b"\0" * 99)
    write(".bmad/manifest.json", "{")
    with (
        locks.on_file(Path(".bmad/local/lock")),
        subprocess.Popen(
            [TOOL, "hook", "start", "--tool", "opencode"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as process,
    ):
        assert process.wait(60) == 0
        assert b"Pin the image" in process.stdout.read()


def test_the_hook_finds_the_project_that_the_event_names(tmp_path):
    write(tmp_path / "blog" / MEMORY / "lessons.md", LESSON)
    assert "Pin the" in hook("cursor", {"workspace_roots": [str(tmp_path / "blog")]})


@pytest.mark.parametrize(
    "host, event", [("copilot", {"timestamp": "x", "session_id": "s"}), ("cursor", {"cursor_version": "2"})]
)
def test_an_assistant_that_reads_two_hook_files_gets_one_brief(host, event):
    cli("install", "--tools", "claude-code", "--hooks")
    assert hook("claude-code", event) == hook(host, event) != ""
    cli("install", "--tools", f"claude-code,{host}")
    assert hook("claude-code", event) == ""
    assert hook(host, event)
    assert hook("claude-code", {"transcript_path": "t"})


@pytest.mark.skipif(WINDOWS, reason="needs sh, which comes with git")
def test_the_registered_hook_spares_a_teammate_without_the_tool():
    cli("install", "--tools", "claude-code", "--hooks")
    command = json.loads(read(".claude/settings.json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    for path, speaks in (("/nowhere", False), (os.environ["PATH"], True)):
        done = subprocess.run(
            ["/bin/sh", "-c", command], env=os.environ | {"PATH": path}, input=b"", capture_output=True
        )
        assert done.returncode == 0
        assert bool(done.stdout) == speaks

"""What all commands have in common, and the limits."""

import json
import os
import subprocess

import pytest

from support import TOOL, cli, data, note, spawn, tree, write
from upstream import TIDY, skill

HEAVY = {"markdown_it", "rich", "pydantic", "questionary", "copier", "mcp"}


@pytest.mark.parametrize(
    "command", ["mem recall cache", "memory brief", "hook start --tool codex-cli", "memory status", "update"]
)
def test_the_quick_commands_load_nothing_heavy(installed, command):
    lines = spawn(*command.split(), env={"PYTHONPROFILEIMPORTTIME": "1"}).err.splitlines()
    loaded = {line.rpartition("|")[2].strip() for line in lines}
    assert "bmad_plus.base.workspace" in loaded
    assert not loaded & HEAVY


@pytest.mark.parametrize(
    "command, code",
    [("memory list", 1), ("memory list --since never", 2), ("memory lst", 2), ("mem recall", 2)],
)
def test_a_failure_is_one_json_object_or_a_short_message(command, code):
    assert list(data(*command.split(), code=code)) == ["error"]
    done = cli(*command.split(), code=code)
    assert done.out == ""
    assert 0 < done.err.count("\n") <= 2


def test_the_project_is_found_from_below_or_named(tmp_path):
    note("lessons.md", "## One\nText.\n")
    assert "One" in cli("memory", "list", cwd=write("src/deep/x").parent).out
    for arguments in (["memory", "list", "-d", "shop"], ["memory", "-d", "shop", "list"]):
        assert "One" in cli(*arguments, cwd=tmp_path).out


def test_a_closed_pipe_ends_quietly():
    note("lessons.md", "".join(f"## Lesson {number}\nText.\n" for number in range(3000)))
    cli("memory", "status")  # or a slow first index reports its progress
    with subprocess.Popen(
        [TOOL, "memory", "list"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline().startswith(b"Id")
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def unread(*arguments):
    """Run a command whose reader has gone, as after `2>&1 | head`, and return its exit code."""
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as pipe:
        streams = {"stdin": subprocess.DEVNULL, "stdout": pipe, "stderr": pipe}
        return subprocess.run([TOOL, *map(str, arguments)], **streams, timeout=120).returncode


def test_a_closed_pipe_changes_neither_the_work_nor_the_exit_code():
    assert unread("pack", "add", skill("../origin/tidy"), "-y") == 0
    assert os.path.exists(f"{TIDY}/SKILL.md")
    write(f"{TIDY}/mine.md", "My page.\n")
    assert unread("pack", "diff", "--check") == 1
    assert unread("pack", "remove", "nothing") == 1


def test_output_that_is_thrown_away_is_no_terminal(installed):
    nowhere = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    done = subprocess.run([TOOL, "uninstall"], **nowhere, timeout=120)
    assert (done.returncode, done.stderr) == (1, b"")


def test_any_locale_will_do(memory):
    env = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert spawn("memory", "add", "lesson", "Été 缓存", env=env).code == 0
    assert (
        "Été 缓存" in json.loads(spawn("mem", "recall", "缓存", "--json", env=env).out)["results"][0]["ref"]
    )


@pytest.mark.parametrize(
    "words, expected", [("bmad-plus mem rec", "recall"), ("bmad-plus update --dr", "--dry-run")]
)
def test_shell_completion(words, expected):
    assert (
        expected
        in spawn(env={"_BMAD_PLUS_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": "2"}).out
    )


def test_input_past_a_limit_is_refused(memory):
    os.truncate(write("../big.json"), 2**20 + 1)
    assert "1 MiB" in spawn("memory", "add", "lesson", "Big", "--body", "-", stdin="x" * (2**20 + 1)).err
    assert "1 MiB" in cli("nexus", "create", "--plan", "../big.json", code=1).err
    assert "10,000" in cli("mem", "recall", "x" * 10_001, code=1).err
    assert tree() == {}


def test_yaml_aliases_are_not_expanded(installed, brain):
    bomb = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    write(brain / "identity.yaml", bomb)
    note("lessons.md", f"---\n{bomb}---\n\n## Still read\nText.\n")
    done = cli("memory", "brief")
    assert "Still read" in done.out
    assert "256 KiB" in done.err
    assert "256 KiB" in cli("memory", "status").out

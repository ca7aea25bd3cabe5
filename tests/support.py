"""Run the command as a user would, on real folders and real git."""

import contextlib
import io
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pexpect

from bmad_plus.cli.app import run

ROOT = Path(__file__).parent.parent
TOOL = str(Path(sys.executable).with_name("bmad-plus"))
MEMORY = ".agents/memory"
PACK = ".agents/skills/pack-memory"
DOWN, ENTER = "\x1b[B", "\r"


class Done(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments, code=0, cwd=".", stdin=""):
    """In this process, which spares each call the import of Copier. `code=None` accepts any."""
    out, err = io.StringIO(), io.StringIO()
    given = mock.patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
    with contextlib.chdir(cwd), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), given:
        done = Done(run([str(argument) for argument in arguments]), out.getvalue(), err.getvalue())
    assert code in (None, done.code), done
    assert "Unexpected" not in done.err + done.out[:22], done
    return done


def data(*arguments, **options):
    return json.loads(cli("--json", *arguments, **options).out)


def spawn(*arguments, stdin="", env=None, **options):
    """As a process of its own."""
    done = subprocess.run(
        [TOOL, *map(str, arguments)],
        input=stdin,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
        timeout=120,
        **options,
    )
    return Done(done.returncode, done.stdout, done.stderr)


def at_once(commands):
    running = [
        subprocess.Popen([TOOL, *command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
        for command in commands
    ]
    return [process.wait(120) for process in running]


class Terminal:
    """The command on a real pseudo-terminal."""

    def __init__(self, *arguments, **env):
        env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"} | env
        self._child = pexpect.spawn(
            TOOL, list(map(str, arguments)), env=env, encoding="utf-8", timeout=60, dimensions=(40, 200)
        )
        self._child.logfile_read = self._screen = io.StringIO()

    def answer(self, prompt, keys):
        self._child.expect_exact(prompt)
        self._child.send(keys)
        return self

    def finish(self):
        self._child.expect(pexpect.EOF)
        self._child.close()
        return Done(self._child.exitstatus, self._screen.getvalue(), "")


def git(*arguments, cwd=".", check=True, when=None):
    dates = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{int(when)} +0000") if when else {}
    command = ["git", *map(str, arguments)]
    return subprocess.run(
        command, cwd=cwd, env=os.environ | dates, check=check, capture_output=True, encoding="utf-8"
    ).stdout


def commit(message="Work", cwd=".", when=None):
    for arguments in (
        ["init", "-q", "-b", "main"],
        ["add", "-A"],
        ["commit", "-qm", message, "--allow-empty"],
    ):
        git(*arguments, cwd=cwd, when=when)


def write(path, content=""):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def read(path):
    return Path(path).read_bytes().decode()


def edit(path, old, new):
    assert old in read(path)
    write(path, read(path).replace(old, new, 1))


def note(name, content):
    return write(f"{MEMORY}/{name}", content)


def entries(*flags, **options):
    return data("memory", "list", *flags, **options)["entries"]


def recalled(*arguments, **options):
    return [result["ref"] for result in data("mem", "recall", *arguments, **options)["results"]]


def tree(folder=".", without=(".git", ".bmad/local")):
    """Every file's bytes and every link's target."""
    found = {}
    for path in Path(folder).rglob("*"):
        name = path.relative_to(folder).as_posix()
        if not any(f"{name}/".startswith(f"{skipped}/") for skipped in without):
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = path.read_bytes()
    return found


def with_fault(number, fault, *arguments, **how):
    """Run in a child whose Nth change to the disk meets the fault. False if it made fewer changes."""
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != 0
    calls, scratch = [], os.getcwd().rpartition("/")[0]

    def faulty(function):
        def call(*paths, **options):
            is_ours = any(str(path).startswith(scratch) for path in paths)
            if is_ours and (function is not unlink or os.path.lexists(paths[0])):
                calls.append(paths)
                if len(calls) == number:
                    fault()
            return function(*paths, **options)

        return call

    try:
        unlink = os.unlink
        for name in ("replace", "rename", "symlink", "unlink"):
            setattr(os, name, faulty(getattr(os, name)))
        cli(*arguments, code=None, **how)
    finally:
        os._exit(len(calls) >= number)

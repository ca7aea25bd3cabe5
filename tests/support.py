"""Run the command as a user would, on real folders and real git."""

import contextlib
import io
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pexpect
import pytest

from bmad_plus.cli.app import run

ROOT = Path(__file__).parent.parent
WINDOWS = sys.platform == "win32"
# Sweep every crash point, and give each property more examples. CI sets it.
THOROUGH = bool(os.environ.get("THOROUGH"))
TOOL = str(Path(sys.executable).with_name("bmad-plus.exe" if WINDOWS else "bmad-plus"))
MEMORY = ".agents/memory"
PACK = ".agents/skills/pack-memory"
DOWN, ENTER = "\x1b[B", "\r"
NO_GIT, NO_LINKS = "needs git", "needs symbolic links"


def _can_link():
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(OSError):
        os.symlink(".", Path(folder, "link"))
        return True
    return False


HAS_GIT, HAS_LINKS = shutil.which("git") is not None, _can_link()
needs_git = pytest.mark.skipif(not HAS_GIT, reason=NO_GIT)
needs_links = pytest.mark.skipif(not HAS_LINKS, reason=NO_LINKS)


def set_home(monkeypatch, folder):
    """None takes the home folder away."""
    places = {"HOME": "", "USERPROFILE": "", "APPDATA": "AppData/Roaming", "LOCALAPPDATA": "AppData/Local"}
    for name, place in places.items():
        if folder is None:
            monkeypatch.delenv(name, raising=False)
        else:
            monkeypatch.setenv(name, str(Path(folder, place)))


def keep_clear_of_midnight(zone=None):
    """Wait out the day's last minute, so that a test and the commands that it runs agree on the date."""
    while (datetime.now(zone) + timedelta(minutes=1)).day != datetime.now(zone).day:
        time.sleep(1)


def program(path, source):
    """A Python script that runs by its name. Returns the file to run, which is a batch file on Windows."""
    script = write(f"{path}-script.py", source).absolute()
    if WINDOWS:
        return write(f"{path}.cmd", f'@"{sys.executable}" "{script}" %*\r\n')
    write(path, f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"\n').chmod(0o755)
    return Path(path)


class Done(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments, code=0, cwd=".", stdin=""):
    """In this process, which spares each call the import of Copier. `code=None` accepts any."""
    out, err = io.StringIO(), io.StringIO()
    given = mock.patch(
        "sys.stdin", io.TextIOWrapper(io.BytesIO(stdin if isinstance(stdin, bytes) else stdin.encode()))
    )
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
        if WINDOWS:
            pytest.skip("needs a pseudo-terminal")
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
    if not HAS_GIT:
        pytest.skip(NO_GIT)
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
    for path in sorted(Path(folder).rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not any(f"{name}/".startswith(f"{skipped}/") for skipped in without):
            if path.is_symlink():
                found[name] = os.readlink(path)
            elif path.is_file():
                found[name] = path.read_bytes()
    return found


class _Killed(BaseException):
    pass


def with_fault(number, fault, *arguments, **how):
    """Run with a fault at the Nth change to the disk. False if the command made fewer changes."""
    calls = []
    if not hasattr(os, "fork"):
        _as_if_in_a_child(calls, number, fault, arguments, how)
        return len(calls) >= number
    child = os.fork()
    if child:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != 0
    try:
        with _faulty_disk(calls, lambda: len(calls) == number and fault()):
            cli(*arguments, code=None, **how)
    finally:
        os._exit(len(calls) >= number)


def _as_if_in_a_child(calls, number, fault, arguments, how):
    """Windows cannot fork. Once the command is killed, none of its cleaning up reaches the disk."""
    with mock.patch("os._exit", side_effect=_Killed) as killed, contextlib.suppress(_Killed):

        def before_change():
            if killed.called:
                raise _Killed
            if len(calls) == number:
                fault()

        with _faulty_disk(calls, before_change):
            cli(*arguments, code=None, **how)


def _faulty_disk(calls, before_change):
    scratch, unlink = str(Path.cwd().parent), os.unlink

    def faulty(function):
        def call(*paths, **options):
            is_ours = any(str(path).startswith(scratch) and Path(path).name != "lock" for path in paths)
            if is_ours and (function is not unlink or os.path.lexists(paths[0])):
                calls.append(paths)
                before_change()
            return function(*paths, **options)

        return call

    changes = ("replace", "rename", "symlink", "unlink")
    return mock.patch.multiple(os, **{name: faulty(getattr(os, name)) for name in changes})


def briefed(heading, **options):
    return section(cli("memory", "brief", **options).out, heading)


def section(brief, heading):
    text = brief.partition(f"## {heading}\n")[2].partition("\n\n")[0]
    return [line.removeprefix("- ") for line in text.splitlines()]

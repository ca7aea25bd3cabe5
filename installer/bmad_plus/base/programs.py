"""Find, quote for and end other programs.

A program is never taken from the current folder, where a repository could have put it. An empty or relative
entry of PATH means that folder, and Windows looks there even without one.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from bmad_plus.base.errors import BmadError

if TYPE_CHECKING:
    import subprocess

_BATCH_ENDINGS = (".cmd", ".bat")
# A process can be stuck where no signal reaches it, or belong to another user.
_END_SECONDS = 5


def folders(env: Mapping[str, str]) -> list[str]:
    """Return the absolute entries of PATH."""
    entries = (entry.strip('"') for entry in env.get("PATH", os.defpath).split(os.pathsep))
    return [entry for entry in entries if os.path.isabs(entry)]


def search_path(env: Mapping[str, str]) -> str:
    """Return a PATH for a child that starts programs. An empty one would mean the current folder."""
    return os.pathsep.join(folders(env)) or os.devnull


def find(name: str, env: Mapping[str, str]) -> str | None:
    """Return a program's full path. A name with a folder in it is not searched for on PATH."""
    if os.path.dirname(name):
        return next(filter(os.path.isfile, _file_names(name, env)), name)
    for folder in folders(env):
        for file_name in _file_names(name, env):
            path = os.path.join(folder, file_name)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def is_batch_file(program: str) -> bool:
    """Whether Windows runs the program through cmd, which reinterprets the arguments, as for `npm.cmd`."""
    return sys.platform == "win32" and program.lower().endswith(_BATCH_ENDINGS)


def line_for_cmd(words: list[str]) -> str:
    """Return a command line in which no word becomes a pipe, a redirection or a second command."""
    for word in words:
        if re.search(r"[\r\n]|%[^%\s]+%", word):
            raise BmadError(f"Windows cannot pass {word!r} to a batch file unchanged. Put it in a script.")
    return " ".join(map(_quoted_for_cmd, words))


def quoted(word: str) -> str:
    """Quote a word of a command that the user is told to type. cmd knows no single quotes."""
    import shlex

    return _quoted_for_cmd(word) if sys.platform == "win32" else shlex.quote(word)


def kill(process: "subprocess.Popen[bytes]", with_group: bool) -> None:
    """Kill a process. `with_group` takes its children too, if it was started in a session of its own."""
    import signal

    with suppress(OSError):
        if sys.platform != "win32" and with_group:
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


@contextmanager
def ended_afterwards(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """On leaving, end a process and all its children. It has just been started, in a session of its own."""
    import subprocess

    try:
        with _in_a_job(process):
            yield
    finally:
        kill(process, with_group=True)
        with suppress(subprocess.TimeoutExpired):
            process.wait(_END_SECONDS)


@contextmanager
def _in_a_job(process: "subprocess.Popen[bytes]") -> Iterator[None]:
    """On Windows, end the process through a job object, which also holds orphans that `taskkill` misses."""
    if sys.platform != "win32":
        yield
        return
    import ctypes

    kernel = ctypes.WinDLL("kernel32")
    kernel.CreateJobObjectW.restype = kernel.OpenProcess.restype = ctypes.c_void_p
    set_quota_and_terminate = 0x0101
    job = ctypes.c_void_p(kernel.CreateJobObjectW(None, None))
    member = ctypes.c_void_p(kernel.OpenProcess(set_quota_and_terminate, False, process.pid))
    kernel.AssignProcessToJobObject(job, member)
    try:
        yield
    finally:
        kernel.TerminateJobObject(job, 1)
        kernel.CloseHandle(member)
        kernel.CloseHandle(job)


def _file_names(name: str, env: Mapping[str, str]) -> list[str]:
    """Return the names that a program's file may have. Windows adds an ending such as `.EXE`."""
    endings = list(filter(None, env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").upper().split(";")))
    is_whole = sys.platform != "win32" or os.path.splitext(name)[1].upper() in endings
    return [name] if is_whole else [name + ending for ending in endings]


def _quoted_for_cmd(word: str) -> str:
    if re.fullmatch(r"[\w@+:./\\-]+", word):
        return word
    # Backslashes before a quote would escape it for the program that the batch file starts.
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'

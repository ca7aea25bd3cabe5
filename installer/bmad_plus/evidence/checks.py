"""Run one check of a task, with no shell and with a time limit that also ends its children."""

import os
import shlex
import subprocess
import sys
import threading
import time
from typing import IO

from bmad_plus.base import files, paths, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line, printable
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TAIL_CHARACTERS, without_machine_paths
from bmad_plus.secrets import secrets

# A child that left the process group can hold the pipe open for ever.
_LAST_OUTPUT_SECONDS = 2
# Far more is held than is kept, so that a secret cut by the tail's edge is still recognised.
_HELD_BYTES = 64 * files.KIB
_TERMINAL_CODE = regex(r"\x1b\[[0-9;]*[A-Za-z]")


def run_check(workspace: Workspace, check: Record) -> Record:
    """Run a check, and return its exit code, its duration and the end of its output."""
    result: Record = {"id": check["id"], "exitCode": None, "timedOut": False}
    if not paths.real(workspace.root / check["cwd"]).is_relative_to(workspace.root):
        return result | {"output": f"{check['cwd']} leads outside the project."}
    started = time.monotonic()
    try:
        process = _start(workspace, check)
    except (OSError, ValueError, BmadError) as error:
        return result | {"output": _output_tail(workspace, f"It could not start: {error}")}
    held = bytearray()
    reader = threading.Thread(target=_hold_tail, args=(process.stdout, held), daemon=True)
    with programs.ended_afterwards(process):
        reader.start()
        try:
            result["exitCode"] = process.wait(check["timeoutMs"] / 1000)
        except subprocess.TimeoutExpired:
            result["timedOut"] = True
    reader.join(_LAST_OUTPUT_SECONDS)
    result["durationMs"] = round((time.monotonic() - started) * 1000)
    # Line by line, since the programs that a check starts need not agree on an encoding.
    output = "".join(files.decode_any(line).text for line in bytes(held).splitlines(keepends=True))
    result["output"] = _output_tail(workspace, output)
    return result


def command_line(check: Record) -> str:
    """Return a check as one line that is safe to show."""
    variables = [f"{name}={value}" for name, value in check["env"].items()]
    command = shlex.join([*variables, check["command"], *check["args"]])
    folder = "" if check["cwd"] == "." else f" (in {check['cwd']})"
    return one_line(secrets.mask(f"{check['id']}: {command}{folder}"))


def _start(workspace: Workspace, check: Record) -> "subprocess.Popen[bytes]":
    # Windows ignores the case of a variable's name, and Python gives the inherited ones in capitals.
    own = {name.upper() if sys.platform == "win32" else name: value for name, value in check["env"].items()}
    folder, env, command = workspace.root / check["cwd"], {**workspace.env, **own}, check["command"]
    # A program in the project counts only if the plan gives its path, or a PATH to it.
    searched = dict(env)
    if "PATH" in own:
        searched["PATH"] = os.pathsep.join(str(folder / entry) for entry in own["PATH"].split(os.pathsep))
    # Windows would look for a relative path from this process's folder.
    program = programs.find(str(folder / command) if os.path.dirname(command) else command, searched)
    if program is None:
        raise FileNotFoundError(f"{command} is not on PATH.")
    words, needs_cmd = [program, *check["args"]], programs.is_batch_file(program)
    return subprocess.Popen(
        programs.line_for_cmd(words) if needs_cmd else words,
        shell=needs_cmd,
        cwd=folder,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )


def _hold_tail(stream: IO[bytes], held: bytearray) -> None:
    with stream:
        while chunk := stream.read(_HELD_BYTES):
            held += chunk
            del held[:-_HELD_BYTES]


def _output_tail(workspace: Workspace, output: str) -> str:
    """Return the end of the output without secrets or this machine's paths, since it may be committed."""
    output = without_machine_paths(workspace, _TERMINAL_CODE.sub("", output))
    return printable(secrets.mask(output))[-TAIL_CHARACTERS:]

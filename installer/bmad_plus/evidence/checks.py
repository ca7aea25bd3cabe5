"""Run one check, with no shell and with a time limit that also ends its children."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from bmad_plus.base import files, programs
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.records import Record
from bmad_plus.evidence.wording import output_tail

_MS_PER_SECOND = 1000
# A child that left the process group can hold the pipe open for ever.
_LAST_OUTPUT_SECONDS = 2
# Far more is held than is kept, so that a secret cut by the tail's edge is still recognised.
_HELD_BYTES = 64 * files.KIB


def run(workspace: Workspace, check: Record) -> Record:
    result: Record = {"id": check["id"], "exitCode": None, "timedOut": False}
    if not files.real(workspace.root / check["cwd"]).is_relative_to(workspace.root):
        return result | {"output": f"{check['cwd']} leads outside the project."}
    started = time.monotonic()
    try:
        process = _start(workspace, check)
    except (OSError, ValueError) as error:
        return result | {"output": output_tail(workspace, f"It could not start: {error}")}
    held = bytearray()
    reader = threading.Thread(target=_hold_tail, args=(process.stdout, held), daemon=True)
    reader.start()
    try:
        result["exitCode"] = process.wait(check["timeoutMs"] / _MS_PER_SECOND)
    except subprocess.TimeoutExpired:
        result["timedOut"] = True
    finally:
        _end_with_children(process)
    reader.join(_LAST_OUTPUT_SECONDS)
    result["durationMs"] = round((time.monotonic() - started) * _MS_PER_SECOND)
    result["output"] = output_tail(workspace, bytes(held).decode("utf-8", "replace"))
    return result


def _start(workspace: Workspace, check: Record) -> "subprocess.Popen[bytes]":
    program = _program(workspace, check)
    if program is None:
        raise FileNotFoundError(f"{check['command']} is not on PATH.")
    return subprocess.Popen(
        [program, *check["args"]],
        cwd=workspace.root / check["cwd"],
        env={**workspace.env, **check["env"]},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )


def _program(workspace: Workspace, check: Record) -> str | None:
    """A program of the project runs only if the plan names it, by its path or with a PATH of its own."""
    env = dict(workspace.env)
    if "PATH" in check["env"]:
        entries = check["env"]["PATH"].split(os.pathsep)
        env["PATH"] = os.pathsep.join(str(workspace.root / check["cwd"] / entry) for entry in entries)
    return programs.find(check["command"], env)


def _hold_tail(stream: IO[bytes], held: bytearray) -> None:
    with stream:
        while chunk := stream.read(_HELD_BYTES):
            held += chunk
            del held[:-_HELD_BYTES]


def _end_with_children(process: "subprocess.Popen[bytes]") -> None:
    with suppress(OSError):
        if sys.platform == "win32":
            if taskkill := programs.find("taskkill", os.environ):
                subprocess.run([taskkill, "/F", "/T", "/PID", str(process.pid)], capture_output=True)
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
    process.wait()

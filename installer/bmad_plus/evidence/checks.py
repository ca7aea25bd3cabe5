"""Run one check, with no shell and with a time limit that also ends its children."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO

from bmad_plus.base import files, programs
from bmad_plus.base.text import printable
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.records import Record
from bmad_plus.notes import secrets

TAIL_CHARACTERS = 4000
# Far more is held than is kept, so that a secret cut by the tail's edge is still recognised.
_HELD_BYTES = 64 * files.KIB


def run(workspace: Workspace, check: Record) -> Record:
    folder = workspace.root / check["cwd"]
    result: Record = {"id": check["id"], "exitCode": None, "timedOut": False}
    if not files.real(folder).is_relative_to(workspace.root):
        return result | {"output": f"{check['cwd']} leads outside the project."}
    program = _program(workspace, check)
    if program is None:
        return result | {
            "output": _tail(workspace, f"It could not start: {check['command']} is not on PATH.")
        }
    started, held = time.monotonic(), bytearray()
    try:
        process = subprocess.Popen(
            [program, *check["args"]],
            cwd=folder,
            env={**workspace.env, **check["env"]},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        return result | {"output": _tail(workspace, f"It could not start: {error}")}
    reader = threading.Thread(target=_hold_tail, args=(process.stdout, held), daemon=True)
    reader.start()
    try:
        result["exitCode"] = process.wait(check["timeoutMs"] / 1000)
    except subprocess.TimeoutExpired:
        result["timedOut"] = True
    finally:
        _end_with_children(process)
    reader.join(2)
    elapsed = round((time.monotonic() - started) * 1000)
    return result | {
        "durationMs": elapsed,
        "output": _tail(workspace, bytes(held).decode("utf-8", "replace")),
    }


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


def _tail(workspace: Workspace, output: str) -> str:
    """The record may be committed, so it holds no secret and no path of this machine."""
    output = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output).replace(str(workspace.root), ".")
    if workspace.home and workspace.home.name:
        output = output.replace(str(workspace.home), "~")
    return printable(secrets.mask(output))[-TAIL_CHARACTERS:]

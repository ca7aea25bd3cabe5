"""Run a task's checks, and record the result with the files that were tested.

Run one check, with no shell and with a time limit that also ends its children.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO

from bmad_plus.base import codepages, files, paths, programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import runs
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import command_line, first_few, output_tail

_MS_PER_SECOND = 1000
# A child that left the process group can hold the pipe open for ever.
_LAST_OUTPUT_SECONDS = 2
# Far more is held than is kept, so that a secret cut by the tail's edge is still recognised.
_HELD_BYTES = 64 * files.KIB


def run_check(workspace: Workspace, check: Record) -> Record:
    result: Record = {"id": check["id"], "exitCode": None, "timedOut": False}
    if not paths.real(workspace.root / check["cwd"]).is_relative_to(workspace.root):
        return result | {"output": f"{check['cwd']} leads outside the project."}
    started = time.monotonic()
    try:
        process = _start(workspace, check)
    except (OSError, ValueError, BmadError) as error:
        return result | {"output": output_tail(workspace, f"It could not start: {error}")}
    held = bytearray()
    reader = threading.Thread(target=_hold_tail, args=(process.stdout, held), daemon=True)
    with programs.ended_afterwards(process):
        reader.start()
        try:
            result["exitCode"] = process.wait(check["timeoutMs"] / _MS_PER_SECOND)
        except subprocess.TimeoutExpired:
            result["timedOut"] = True
    reader.join(_LAST_OUTPUT_SECONDS)
    result["durationMs"] = round((time.monotonic() - started) * _MS_PER_SECOND)
    # Line by line, since the programs that a check starts need not agree on an encoding.
    output = b"".join(map(codepages.as_utf8, bytes(held).splitlines(keepends=True)))
    result["output"] = output_tail(workspace, output.decode("utf-8", "replace"))
    return result


def _start(workspace: Workspace, check: Record) -> "subprocess.Popen[bytes]":
    # Windows ignores the case of a variable's name, and Python gives the inherited ones in capitals.
    own = {name.upper() if sys.platform == "win32" else name: value for name, value in check["env"].items()}
    program = _program(workspace, check["command"], workspace.root / check["cwd"], own)
    if program is None:
        raise FileNotFoundError(f"{check['command']} is not on PATH.")
    words, needs_cmd = [program, *check["args"]], programs.is_batch_file(program)
    return subprocess.Popen(
        programs.line_for_cmd(words) if needs_cmd else words,
        shell=needs_cmd,
        cwd=workspace.root / check["cwd"],
        env={**workspace.env, **own},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )


def _program(workspace: Workspace, command: str, folder: Path, own: dict[str, str]) -> str | None:
    """A program of the project runs only if the plan names it, by its path or with a PATH of its own."""
    env = {**workspace.env, **own}
    if "PATH" in own:
        env["PATH"] = os.pathsep.join(str(folder / entry) for entry in own["PATH"].split(os.pathsep))
    if os.path.dirname(command):  # Windows would look from this process's folder
        command = str(folder / command)
    return programs.find(command, env)


def _hold_tail(stream: IO[bytes], held: bytearray) -> None:
    with stream:
        while chunk := stream.read(_HELD_BYTES):
            held += chunk
            del held[:-_HELD_BYTES]


_UNACCEPTED_KEPT = 5


def verify_task(workspace: Workspace, run_id: str, task_id: str, announce: Callable[[str], None]) -> Record:
    """`announce` is given each check's command line before it runs."""
    run = runs.load(workspace, run_id)
    task = runs.task_of(run, task_id)
    changed = runs.changed_resources(workspace, task)
    if changed:
        raise BmadError(
            f"The checks rely on {first_few(changed)}, which changed. Restore it, or create a new run."
        )
    before = runs.take(workspace.root, task["scope"])
    if not before:
        workspace.warn("The scope holds no file, or only ones that git ignores. Check its paths.")
    results = []
    for check in task["checks"]:
        announce(command_line(check))
        results.append(run_check(workspace, check))
    after = runs.take(workspace.root, task["scope"])
    problems = _failed_checks(results) + _file_problems(workspace, task, before, after)
    verification = {
        "ts": workspace.timestamp,
        "nonce": os.urandom(4).hex(),  # two runs in one second can be alike in all else
        "passed": not problems,
        "problems": problems,
        "checks": results,
        "files": after,
    }
    verification["id"] = runs.seal(run, task, verification)
    _record(workspace, run_id, task_id, verification)
    return verification


def _failed_checks(results: list[Record]) -> list[str]:
    problems = []
    for result in results:
        if result["timedOut"]:
            problems.append(f"check {result['id']} timed out")
        elif result["exitCode"] != 0:
            problems.append(f"check {result['id']} failed")
    return problems


def _file_problems(
    workspace: Workspace, task: Record, before: dict[str, str], after: dict[str, str]
) -> list[str]:
    missing = [path for path in task["artifacts"] if not (workspace.root / path).exists()]
    problems = [f"the artifact {path} is missing" for path in missing]
    # A check may leave new output, but what it tested must be what is recorded.
    changed = [name for name in runs.differences(before, after) if name in before]
    changed += runs.changed_resources(workspace, task)
    if changed:
        problems.append(f"{first_few(changed)} changed while the checks ran")
    return problems


def _record(workspace: Workspace, run_id: str, task_id: str, verification: Record) -> None:
    with workspace.locked():
        run = runs.load(workspace, run_id)  # again, since the checks ran without the lock
        task = runs.task_of(run, task_id)
        older = task["verifications"][:-_UNACCEPTED_KEPT]
        recent = task["verifications"][-_UNACCEPTED_KEPT:]
        # Receipts refer to accepted verifications, so only the others are ever dropped.
        task["verifications"] = [*filter(runs.is_accepted, older), *recent, verification]
        runs.save(workspace, run)

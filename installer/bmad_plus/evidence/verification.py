"""Run a task's checks, and record the result with the files that were tested."""

import os
from collections.abc import Callable

from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import checks, runs, snapshot, states
from bmad_plus.evidence.records import Record
from bmad_plus.evidence.wording import command_line, first_few

_UNACCEPTED_KEPT = 5


def verify(workspace: Workspace, run_id: str, task_id: str, announce: Callable[[str], None]) -> Record:
    """`announce` is given each check's command line before it runs."""
    run = runs.load(workspace, run_id)
    task = runs.task_of(run, task_id)
    changed = states.changed_resources(workspace, task)
    if changed:
        raise BmadError(
            f"The checks rely on {first_few(changed)}, which changed. Restore it, or create a new run."
        )
    before = snapshot.take(workspace.root, task["scope"])
    if not before:
        workspace.warn("The scope holds no file, or only ones that git ignores. Check its paths.")
    results = []
    for check in task["checks"]:
        announce(command_line(check))
        results.append(checks.run(workspace, check))
    after = snapshot.take(workspace.root, task["scope"])
    problems = _failed_checks(results) + _file_problems(workspace, task, before, after)
    verification = {
        "ts": workspace.timestamp,
        "nonce": os.urandom(4).hex(),  # two runs in one second can be alike in all else
        "passed": not problems,
        "problems": problems,
        "checks": results,
        "files": after,
    }
    verification["id"] = states.seal(run, task, verification)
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
    changed = [name for name in snapshot.differences(before, after) if name in before]
    changed += states.changed_resources(workspace, task)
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
        task["verifications"] = [*filter(states.is_accepted, older), *recent, verification]
        runs.save(workspace, run)

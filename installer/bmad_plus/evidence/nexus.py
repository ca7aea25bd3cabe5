"""Nexus: create, verify, accept and inspect tasks whose checks the tool itself runs."""

import os
from collections.abc import Callable

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import plans, runs
from bmad_plus.evidence.checks import command_line, run_check
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TaskState, first_few

_UNACCEPTED_KEPT = 5


def create(workspace: Workspace, plan: Record, replace: bool) -> Record:
    run = {"format": runs.FORMAT, "createdAt": workspace.timestamp, **plans.validate(plan)}
    if ignored := sorted(plans.ignored_keys(plan, run)):
        workspace.warn(f"These keys of the plan mean nothing here, and are ignored: {first_few(ignored)}.")
    for task in run["tasks"]:
        for path in task["resources"]:
            if not (workspace.root / path).exists():
                raise BmadError(f"Task {task['id']}: the resource {path} does not exist. Create it first.")
        task |= {"resourceHashes": runs.hash_files(workspace.root, task["resources"]), "verifications": []}
    with workspace.locked():
        if runs.path_of(workspace, run["id"]).exists():
            if not replace:
                raise BmadError(f"The run {run['id']} exists already. Use another id, or --replace.")
            old_tasks = runs.load(workspace, run["id"])["tasks"]
            if any(runs.is_accepted(one) for task in old_tasks for one in task["verifications"]):
                raise BmadError(f"The run {run['id']} has an accepted task, so it stays. Use another id.")
        runs.save(workspace, run)
    return run


def accept(workspace: Workspace, run_id: str, task_id: str) -> Record:
    with workspace.locked():
        run = runs.load(workspace, run_id)
        task = runs.task_of(run, task_id)
        state, reason = runs.status_of(workspace, run, task)
        if state not in (TaskState.VERIFIED, TaskState.ACCEPTED):
            raise BmadError(
                f"Task {task_id} cannot be accepted: it is {state} ({reason or 'never verified'}). "
                f"Run `bmad-plus nexus verify {run_id} {task_id}`."
            )
        verification: Record = task["verifications"][-1]
        verification.setdefault("acceptedAt", workspace.timestamp)
        runs.save(workspace, run)
    return verification


def inspect(workspace: Workspace, run_id: str | None) -> list[Record]:
    """Return that run, or all of them, with each task's plan and state."""
    trust.check_links(workspace.root / runs.FOLDER)
    found = [runs.load(workspace, run_id)] if run_id else _readable_runs(workspace)
    return [
        {"id": run["id"], "tasks": [_described(workspace, run, task) for task in run["tasks"]]}
        for run in found
    ]


def verify_task(workspace: Workspace, run_id: str, task_id: str, announce: Callable[[str], None]) -> Record:
    """Run a task's checks, and record the result with the hashes of the files that were tested.

    `announce` is given each check's command line before it runs.
    """
    run = runs.load(workspace, run_id)
    task = runs.task_of(run, task_id)
    if changed := runs.changed_resources(workspace, task):
        raise BmadError(
            f"The checks rely on {first_few(changed)}, which changed. Restore it, or create a new run."
        )
    before = runs.hash_files(workspace.root, task["scope"])
    if not before:
        workspace.warn("The scope holds no file, or only ones that git ignores. Check its paths.")
    results = []
    for check in task["checks"]:
        announce(command_line(check))
        results.append(run_check(workspace, check))
    after = runs.hash_files(workspace.root, task["scope"])
    failed = [result for result in results if result["exitCode"] != 0]
    problems = [f"check {one['id']} {'timed out' if one['timedOut'] else 'failed'}" for one in failed]
    problems += _file_problems(workspace, task, before, after)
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


def _readable_runs(workspace: Workspace) -> list[Record]:
    found = []
    for path in sorted((workspace.root / runs.FOLDER).glob("*.json")):
        try:
            found.append(runs.load(workspace, runs.id_of(path)))
        except BmadError as error:
            workspace.warn(str(error))
    return found


def _described(workspace: Workspace, run: Record, task: Record) -> Record:
    state, reason = runs.status_of(workspace, run, task)
    planned = {name: task[name] for name in ("id", "objective", "scope", "artifacts", "resources", "checks")}
    return planned | {"state": state, "reason": reason}


def _file_problems(
    workspace: Workspace, task: Record, before: dict[str, str], after: dict[str, str]
) -> list[str]:
    missing = [path for path in task["artifacts"] if not (workspace.root / path).exists()]
    problems = [f"the artifact {path} is missing" for path in missing]
    # A check may leave new output, but what it tested must be what is recorded.
    changed = [name for name in runs.changed_files(before, after) if name in before]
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

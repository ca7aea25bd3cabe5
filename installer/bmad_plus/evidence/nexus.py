"""Nexus: create, verify, accept and inspect tasks whose checks the tool itself runs."""

import os
from collections.abc import Callable

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import plans, runs
from bmad_plus.evidence.checks import command_line, run_check
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import Task, TaskState, first_few

_UNACCEPTED_KEPT = 5


def create(workspace: Workspace, plan: Record, replace: bool) -> Record:
    run = {"format": runs.FORMAT, "createdAt": workspace.timestamp, **plans.validate(plan)}
    if ignored := sorted(plans.ignored_keys(plan, run)):
        workspace.warn(f"These keys of the plan mean nothing here, and are ignored: {first_few(ignored)}.")
    for task in run["tasks"]:
        for path in task["resources"]:
            if not (workspace.root / path).exists():
                raise BmadError(f"Task {task['id']}: the resource {path} does not exist. Create it first.")
        task |= {"resourceHashes": Task(workspace.root, run, task).hashes("resources"), "verifications": []}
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
        task = runs.load_task(workspace, run_id, task_id)
        state, reason = task.status()
        if state not in (TaskState.VERIFIED, TaskState.ACCEPTED):
            raise BmadError(
                f"Task {task_id} cannot be accepted: it is {state} ({reason or 'never verified'}). "
                f"Run `bmad-plus nexus verify {run_id} {task_id}`."
            )
        verification: Record = task.record["verifications"][-1]
        verification.setdefault("acceptedAt", workspace.timestamp)
        runs.save(workspace, task.run)
    return verification


def inspect(workspace: Workspace, run_id: str | None) -> list[Record]:
    """Return that run, or all of them, with each task's plan and state."""
    trust.check_links(workspace.root / runs.FOLDER)
    if run_id:
        return [_described(workspace, runs.load(workspace, run_id))]
    readable = []
    for path in sorted((workspace.root / runs.FOLDER).glob("*.json")):
        try:
            readable.append(runs.load(workspace, runs.id_of(path)))
        except BmadError as error:
            workspace.warn(str(error))
    return [_described(workspace, run) for run in readable]


def verify_task(workspace: Workspace, run_id: str, task_id: str, announce: Callable[[str], None]) -> Record:
    """Run a task's checks, and record the result with the hashes of the files that were tested.

    `announce` is given each check's command line before it runs.
    """
    task = runs.load_task(workspace, run_id, task_id)
    if changed := task.changed_resources():
        raise BmadError(
            f"The checks rely on {first_few(changed)}, which changed. Restore it, or create a new run."
        )
    before = task.hashes("scope")
    if not before:
        workspace.warn("The scope holds no file, or only ones that git ignores. Check its paths.")

    results, problems = [], []
    for check in task.record["checks"]:
        announce(command_line(check))
        result = run_check(workspace, check)
        results.append(result)
        if result["exitCode"] != 0:
            problems.append(f"check {check['id']} {'timed out' if result['timedOut'] else 'failed'}")
    for path in task.record["artifacts"]:
        if not (workspace.root / path).exists():
            problems.append(f"the artifact {path} is missing")
    after = task.hashes("scope")
    # A check may leave new output, but what it tested must be what is recorded.
    changed = [name for name in before if before[name] != after.get(name)] + task.changed_resources()
    if changed:
        problems.append(f"{first_few(changed)} changed while the checks ran")

    verification = {
        "ts": workspace.timestamp,
        "nonce": os.urandom(4).hex(),  # two runs in one second can be alike in all else
        "passed": not problems,
        "problems": problems,
        "checks": results,
        "files": after,
    }
    verification["id"] = task.seal(verification)
    with workspace.locked():
        task = runs.load_task(workspace, run_id, task_id)  # again, since the checks ran without the lock
        stored = task.record["verifications"]
        # Receipts refer to accepted verifications, so only the others are ever dropped.
        stored[:-_UNACCEPTED_KEPT] = filter(runs.is_accepted, stored[:-_UNACCEPTED_KEPT])
        stored.append(verification)
        runs.save(workspace, task.run)
    return verification


def _described(workspace: Workspace, run: Record) -> Record:
    tasks = []
    for task in run["tasks"]:
        state, reason = Task(workspace.root, run, task).status()
        plan = {name: task[name] for name in ("id", "objective", "scope", "artifacts", "resources", "checks")}
        tasks.append(plan | {"state": state, "reason": reason})
    return {"id": run["id"], "tasks": tasks}

"""Nexus: create, accept and inspect tasks whose checks the tool itself runs."""

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import runs
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TaskState, first_few


def create(workspace: Workspace, plan: Record, replace: bool) -> Record:
    run = {"format": runs.FORMAT, "createdAt": workspace.timestamp, **runs.checked(plan)}
    ignored = sorted(runs.ignored_keys(plan, run))
    if ignored:
        workspace.warn(f"These keys of the plan mean nothing here, and are ignored: {first_few(ignored)}.")
    for task in run["tasks"]:
        task["resourceHashes"] = _resource_hashes(workspace, task)
        task["verifications"] = []
    with workspace.locked():
        if runs.path_of(workspace, run["id"]).exists():
            if not replace:
                raise BmadError(f"The run {run['id']} exists already. Use another id, or --replace.")
            _check_replaceable(runs.load(workspace, run["id"]))
        runs.save(workspace, run)
    return run


def _resource_hashes(workspace: Workspace, task: Record) -> dict[str, str]:
    for path in task["resources"]:
        if not (workspace.root / path).exists():
            raise BmadError(f"Task {task['id']}: the resource {path} does not exist. Create it first.")
    return runs.take(workspace.root, task["resources"])


def _check_replaceable(run: Record) -> None:
    for task in run["tasks"]:
        if any(map(runs.is_accepted, task["verifications"])):
            raise BmadError(f"The run {run['id']} has an accepted task, so it stays. Use another id.")


def accept(workspace: Workspace, run_id: str, task_id: str) -> Record:
    with workspace.locked():
        run = runs.load(workspace, run_id)
        task = runs.task_of(run, task_id)
        state, reason = runs.standing(workspace, run, task)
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
    """That run, or all of them, with each task's plan and state."""
    trust.check_links(workspace.root / runs.FOLDER)
    found = [runs.load(workspace, run_id)] if run_id else _readable_runs(workspace)
    return [
        {"id": run["id"], "tasks": [_described(workspace, run, task) for task in run["tasks"]]}
        for run in found
    ]


def _readable_runs(workspace: Workspace) -> list[Record]:
    found = []
    for path in sorted((workspace.root / runs.FOLDER).glob("*.json")):
        try:
            found.append(runs.load(workspace, runs.id_of(path)))
        except BmadError as error:
            workspace.warn(str(error))
    return found


def _described(workspace: Workspace, run: Record, task: Record) -> Record:
    state, reason = runs.standing(workspace, run, task)
    planned = {name: task[name] for name in ("id", "objective", "scope", "artifacts", "resources", "checks")}
    return planned | {"state": state, "reason": reason}

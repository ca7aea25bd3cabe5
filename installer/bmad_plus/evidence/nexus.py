"""Nexus: tasks whose checks the tool itself runs. One file per run, in `.bmad/nexus/`."""

import os
from collections.abc import Callable
from pathlib import Path

from bmad_plus.base import files, links
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import inputs, records, snapshot
from bmad_plus.evidence.records import Record

FOLDER = ".bmad/nexus"
FORMAT = 1
_FAILURES_KEPT = 5


def _path(workspace: Workspace, run_id: str) -> Path:
    return records.own_path(workspace, workspace.root / FOLDER / f"{inputs.identifier(run_id)}.json")


def _save(workspace: Workspace, run: Record) -> None:
    files.write(_path(workspace, run["id"]), f"{json_text(run, 2)}\n".encode())


def load(workspace: Workspace, run_id: str) -> Record:
    path = _path(workspace, run_id)
    run = files.read_json(path, files.NOTE_LIMIT)
    if run is None:
        raise BmadError(f"There is no run '{run_id}'. See `bmad-plus nexus inspect`.")
    try:
        if run.get("format") != FORMAT or run.get("id") != run_id:
            raise BmadError("Its format or id is not one that this version wrote.")
        for task, planned in zip(run["tasks"], inputs.checked(run)["tasks"], strict=True):
            task.update(planned)
            inputs.items(task, "verifications", "Each task", dict)
            if not isinstance(task["resourceHashes"], dict) or "verifications" not in task:
                raise KeyError
    except (BmadError, KeyError) as error:
        raise UnreadableError(f"{path} is damaged. {error} Restore it from git, or move it away.") from None
    return run


def task_of(run: Record, task_id: str) -> Record:
    task: Record | None = next((task for task in run["tasks"] if task["id"] == task_id), None)
    if task is None:
        known = ", ".join(task["id"] for task in run["tasks"])
        raise BmadError(f"Run {run['id']} has no task '{task_id}'. Its tasks: {known}.")
    return task


def create(workspace: Workspace, plan: Record, replace: bool) -> Record:
    run = {"format": FORMAT, "createdAt": workspace.timestamp, **inputs.checked(plan)}
    if ignored := inputs.ignored_keys(plan, run):
        workspace.warn(
            f"These keys of the plan mean nothing here, and are ignored: {_some(sorted(ignored))}."
        )
    for task in run["tasks"]:
        if absent := [path for path in task["resources"] if not (workspace.root / path).exists()]:
            raise BmadError(f"Task {task['id']}: the resource {absent[0]} does not exist. Create it first.")
        task |= {"resourceHashes": snapshot.take(workspace.root, task["resources"]), "verifications": []}
    with workspace.locked():
        if _path(workspace, run["id"]).exists():
            if not replace:
                raise BmadError(f"The run {run['id']} exists already. Use another id, or --replace.")
            if any(
                v.get("acceptedAt") for t in load(workspace, run["id"])["tasks"] for v in t["verifications"]
            ):
                raise BmadError(f"The run {run['id']} has an accepted task, so it stays. Use another id.")
        _save(workspace, run)
    return run


def _seal(run: Record, task: Record, verification: Record) -> str:
    """A hash that ties a result to the task as it was planned. It shows an edit; it is not a signature."""
    planned = {name: value for name, value in task.items() if name != "verifications"}
    result = {name: value for name, value in verification.items() if name not in ("id", "acceptedAt")}
    return records.digest([run["id"], planned, result], 16)


def _changed_resources(workspace: Workspace, task: Record) -> list[str]:
    return snapshot.differences(task["resourceHashes"], snapshot.take(workspace.root, task["resources"]))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if names[5:] else "")


def verify(workspace: Workspace, run_id: str, task_id: str, announce: Callable[[Record], None]) -> Record:
    from bmad_plus.evidence import checks

    run = load(workspace, run_id)
    task = task_of(run, task_id)
    if changed := _changed_resources(workspace, task):
        raise BmadError(
            f"The checks rely on {_some(changed)}, which changed. Restore it, or create a new run."
        )
    before = snapshot.take(workspace.root, task["scope"])
    if not before:
        workspace.warn("The scope holds no file, or only ones that git ignores. Check its paths.")
    results = []
    for check in task["checks"]:
        announce(check)
        results.append(checks.run(workspace, check))
    after = snapshot.take(workspace.root, task["scope"])
    problems = [
        f"check {r['id']} {'timed out' if r['timedOut'] else 'failed'}" for r in results if r["exitCode"] != 0
    ]
    problems += [
        f"the artifact {path} is missing"
        for path in task["artifacts"]
        if not (workspace.root / path).exists()
    ]
    # A check may leave new output, but what it tested must be what is recorded.
    if changed := [n for n in snapshot.differences(before, after) if n in before] + _changed_resources(
        workspace, task
    ):
        problems.append(f"{_some(changed)} changed while the checks ran")
    verification = {
        "ts": workspace.timestamp,
        "nonce": os.urandom(4).hex(),  # two runs in one second can be alike in all else
        "passed": not problems,
        "problems": problems,
        "checks": results,
        "files": after,
    }
    verification["id"] = _seal(run, task, verification)
    with workspace.locked():
        run = load(workspace, run_id)
        history = task_of(run, task_id)["verifications"]
        # Receipts refer to accepted verifications, so only the others are ever dropped.
        history[:-_FAILURES_KEPT] = [old for old in history[:-_FAILURES_KEPT] if old.get("acceptedAt")]
        history.append(verification)
        _save(workspace, run)
    return verification


def is_intact(run: Record, task: Record, verification: Record) -> bool:
    return verification.get("id") == _seal(run, task, verification) and isinstance(
        verification.get("files"), dict
    )


def staleness(workspace: Workspace, task: Record, verification: Record) -> str | None:
    """Why a verification no longer describes the code."""
    changed = snapshot.differences(verification["files"], snapshot.take(workspace.root, task["scope"]))
    changed += _changed_resources(workspace, task)
    return f"{_some(changed)} changed since the verification" if changed else None


def state(workspace: Workspace, run: Record, task: Record) -> tuple[str, str | None]:
    """pending, failed, verified, accepted or stale, with the reason for a failed or stale one."""
    if not task["verifications"]:
        return "pending", None
    latest = task["verifications"][-1]
    if not is_intact(run, task, latest):
        return "stale", "the task or its record was edited after the verification"
    if not latest["passed"]:
        return "failed", "; ".join(latest["problems"])
    if reason := staleness(workspace, task, latest):
        return "stale", reason
    return "accepted" if latest.get("acceptedAt") else "verified", None


def accept(workspace: Workspace, run_id: str, task_id: str) -> Record:
    with workspace.locked():
        run = load(workspace, run_id)
        task = task_of(run, task_id)
        current, reason = state(workspace, run, task)
        if current not in ("verified", "accepted"):
            raise BmadError(
                f"Task {task_id} cannot be accepted: it is {current} ({reason or 'never verified'}). "
                f"Run `bmad-plus nexus verify {run_id} {task_id}`."
            )
        verification: Record = task["verifications"][-1]
        verification.setdefault("acceptedAt", workspace.timestamp)
        _save(workspace, run)
    return verification


def inspect(workspace: Workspace, run_id: str | None) -> list[Record]:
    links.check(workspace.root / FOLDER)
    runs = [load(workspace, run_id)] if run_id else []
    for path in [] if run_id else sorted((workspace.root / FOLDER).glob("*.json")):
        try:
            runs.append(load(workspace, path.stem))
        except BmadError as error:
            workspace.warn(str(error))
    return [
        {"id": run["id"], "tasks": [_described(workspace, run, task) for task in run["tasks"]]}
        for run in runs
    ]


def _described(workspace: Workspace, run: Record, task: Record) -> Record:
    current, reason = state(workspace, run, task)
    planned = {name: task[name] for name in ("id", "objective", "scope", "artifacts", "resources", "checks")}
    return planned | {"state": current, "reason": reason}

"""Where a task stands, going by its last verification and the files as they are now."""

from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import records, snapshot
from bmad_plus.evidence.records import Record
from bmad_plus.evidence.wording import first_few

_SEAL_LENGTH = 16


class TaskState(StrEnum):
    PENDING = "pending"
    FAILED = "failed"
    VERIFIED = "verified"
    ACCEPTED = "accepted"
    STALE = "stale"


class TaskStanding(NamedTuple):
    state: TaskState
    reason: str | None = None  # for a failed or a stale task


def standing(workspace: Workspace, run: Record, task: Record) -> TaskStanding:
    if not task["verifications"]:
        return TaskStanding(TaskState.PENDING)
    latest = task["verifications"][-1]
    if not is_intact(run, task, latest):
        return TaskStanding(TaskState.STALE, "the task or its record was edited after the verification")
    if not latest["passed"]:
        return TaskStanding(TaskState.FAILED, "; ".join(latest["problems"]))
    reason = staleness(workspace, task, latest)
    if reason:
        return TaskStanding(TaskState.STALE, reason)
    return TaskStanding(TaskState.ACCEPTED if is_accepted(latest) else TaskState.VERIFIED)


def seal(run: Record, task: Record, verification: Record) -> str:
    """A hash that ties a result to the task as it was planned. It shows an edit; it is not a signature."""
    planned = {name: value for name, value in task.items() if name != "verifications"}
    result = {name: value for name, value in verification.items() if name not in ("id", "acceptedAt")}
    return records.digest([run["id"], planned, result], _SEAL_LENGTH)


def changed_resources(workspace: Workspace, task: Record) -> list[str]:
    return snapshot.differences(task["resourceHashes"], snapshot.take(workspace.root, task["resources"]))


def is_accepted(verification: Record) -> bool:
    return bool(verification.get("acceptedAt"))


def is_intact(run: Record, task: Record, verification: Record) -> bool:
    has_files = isinstance(verification.get("files"), dict)
    return has_files and verification.get("id") == seal(run, task, verification)


def staleness(workspace: Workspace, task: Record, verification: Record) -> str | None:
    """Why a verification no longer describes the code."""
    changed = snapshot.differences(verification["files"], snapshot.take(workspace.root, task["scope"]))
    changed += changed_resources(workspace, task)
    return f"{first_few(changed)} changed since the verification" if changed else None

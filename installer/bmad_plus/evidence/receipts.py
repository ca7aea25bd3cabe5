"""Receipts: a note, bound to the accepted verification of a task that it was applied to."""

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import citations, inputs, records, runs, states
from bmad_plus.evidence.records import Record
from bmad_plus.evidence.states import TaskState
from bmad_plus.secrets import secrets

FILE_NAME = "outcomes.ndjson"
SCHEMA = "bmad-plus-python/outcome/1"
_ID_LENGTH = 16


def read(workspace: Workspace) -> list[Record]:
    """Each receipt once, though a merge may have repeated its line."""
    unique = {records.digest(receipt): receipt for _, receipt in records.read(workspace, FILE_NAME)}
    return list(unique.values())


def is_intact(receipt: Record) -> bool:
    has_lists = all(isinstance(receipt.get(name), list) for name in ("supersedes", "contradicts", "scope"))
    return has_lists and receipt.get("schema") == SCHEMA and receipt.get("id") == _id_of(receipt)


def _id_of(receipt: Record) -> str:
    return records.digest({name: value for name, value in receipt.items() if name != "id"}, _ID_LENGTH)


def observe(workspace: Workspace, observation: Record, allow_secret: bool = False) -> Record:
    where = "The observation"
    run_id = inputs.text(observation, "runId", where)
    task_id = inputs.text(observation, "taskId", where)
    interpretation = inputs.text(observation, "interpretation", where)
    scope = inputs.paths(observation, "scope", where, required=True)
    supersedes = inputs.items(observation, "supersedes", where, str)
    contradicts = inputs.items(observation, "contradicts", where, str)
    secrets.refuse(interpretation, allow_secret)
    with workspace.locked():
        memory = _cited_note(workspace, observation.get("memory"))
        task = _accepted_task(workspace, run_id, task_id)
        _check_scope(scope, task)
        verification = task["verifications"][-1]["id"]
        _check_against_earlier(read(workspace), verification, related=supersedes + contradicts)
        content = {
            "schema": SCHEMA,
            "ts": workspace.timestamp,
            "runId": run_id,
            "taskId": task_id,
            "memory": memory,
            "scope": scope,
            "interpretation": interpretation,
            "supersedes": supersedes,
            "contradicts": contradicts,
            "verification": verification,
        }
        receipt = {"id": _id_of(content), **content}
        records.append(workspace, FILE_NAME, receipt)
    return receipt


def _cited_note(workspace: Workspace, memory: object) -> Record:
    if not isinstance(memory, dict):
        raise BmadError("The observation needs 'memory', as an object with 'file' and 'heading'.")
    file = trust.inside(inputs.text(memory, "file", "'memory'"))
    heading = inputs.text(memory, "heading", "'memory'")
    if not inputs.covers([MEMORY, RECORDS], file):
        raise BmadError(f"{file} is not a note. Name a file under {MEMORY}/.")
    sections = citations.named(citations.in_file(workspace, file), heading)
    if not sections:
        raise BmadError(f"No section of {file} has the heading '{heading}'. See `bmad-plus memory list`.")
    if len(sections) > 1:
        raise BmadError(
            f"Several sections of {file} have the heading '{heading}'. Give it whole, with its date."
        )
    return {"file": file, "heading": sections[0].names[0], "sha256": sections[0].digest}


def _accepted_task(workspace: Workspace, run_id: str, task_id: str) -> Record:
    run = runs.load(workspace, run_id)
    task = runs.task_of(run, task_id)
    state, reason = states.standing(workspace, run, task)
    if state is TaskState.ACCEPTED:
        return task
    problem = f"is stale: {reason}" if state is TaskState.STALE else f"is not accepted: it is {state}"
    raise BmadError(f"Task {task_id} {problem}. Verify and accept it first.")


def _check_scope(scope: list[str], task: Record) -> None:
    for path in scope:
        if not inputs.covers(task["scope"], path):
            raise BmadError(f"The scope {path} is beyond the task's ({', '.join(task['scope'])}). Narrow it.")


def _check_against_earlier(earlier: list[Record], verification: str, related: list[str]) -> None:
    for receipt in earlier:
        if receipt.get("verification") == verification:
            raise BmadError(
                f"This verification already has a receipt, {receipt.get('id')}. "
                "Verify and accept again for another."
            )
    known = [receipt.get("id") for receipt in earlier]
    for name in related:
        if name not in known:
            raise BmadError(f"The related receipt {name} is unknown. See `bmad-plus memory outcomes --all`.")

"""Receipts: a note, bound to the accepted verification of a task that it was applied to."""

import re
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import MEMORY, RECORDS
from bmad_plus.base.text import key, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import inputs, nexus, records
from bmad_plus.evidence.records import Record
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import secrets
from bmad_plus.notes.entry import ARCHIVED
from bmad_plus.notes.parse import parse

FILE_NAME = "outcomes.ndjson"
SCHEMA = "bmad-plus-python/outcome/1"
CAVEAT = "A receipt records provenance. It does not show that the note caused the success."
NOTE_CHANGED, CODE_CHANGED, UNAVAILABLE = "note changed", "code changed", "source unavailable"
SUPERSEDED, CONTRADICTED, ALTERED = "superseded", "contradicted", "altered"


class Section(NamedTuple):
    names: tuple[str, ...]
    entry_id: str
    digest: str


class Outcome(NamedTuple):
    receipt: Record
    reason: str | None
    detail: str | None = None
    entry_id: str | None = None

    def as_json(self) -> Record:
        return self.receipt | {"eligible": self.reason is None, "reason": self.reason, "detail": self.detail}


def _text_digest(text: str) -> str:
    return records.digest([line.rstrip() for line in to_lf(text).rstrip().split("\n")])


def _sections(workspace: Workspace, file: str) -> list[Section]:
    """The file's entries, then the headings inside them, such as the parts of a handoff."""
    path = workspace.root / file
    text = "" if files.leaves(path, workspace.root, workspace.memory) else files.read_text(path) or ""
    entries = parse(text, file)
    found = [Section((e.ref, ARCHIVED.sub("", e.ref), e.title), e.id, _text_digest(e.text)) for e in entries]
    for entry in entries:
        markdown = scan(entry.text)
        starts = [*(heading.line for heading in markdown.headings), len(markdown.lines)]
        for heading, end in zip(markdown.headings, starts[1:], strict=True):
            if heading.text != entry.ref:
                names = (heading.text, dates.without_date(heading.text, dates.find(heading.text[:300])))
                found.append(
                    Section(names, entry.id, _text_digest("".join(markdown.lines[heading.line : end])))
                )
    return found


def _named(sections: list[Section], heading: str) -> list[Section]:
    wanted = key(re.sub(r"^#+ ", "", heading))
    return [section for section in sections if wanted and wanted in map(key, section.names)]


def _receipt_id(receipt: Record) -> str:
    return records.digest({name: value for name, value in receipt.items() if name != "id"}, 16)


def observe(workspace: Workspace, observation: Record, allow_secret: bool = False) -> Record:
    where = "The observation"
    run_id, task_id, interpretation = (
        inputs.text(observation, n, where) for n in ("runId", "taskId", "interpretation")
    )
    scope = inputs.paths(observation, "scope", where, required=True)
    related = {name: inputs.items(observation, name, where, str) for name in ("supersedes", "contradicts")}
    secrets.refuse(interpretation, allow_secret)
    with workspace.locked():
        memory = _bound_note(workspace, observation.get("memory"))
        run = nexus.load(workspace, run_id)
        task = nexus.task_of(run, task_id)
        state, reason = nexus.state(workspace, run, task)
        if state != "accepted":
            problem = f"is stale: {reason}" if state == "stale" else f"is not accepted: it is {state}"
            raise BmadError(f"Task {task_id} {problem}. Verify and accept it first.")
        if beyond := [path for path in scope if not inputs.covers(task["scope"], path)]:
            raise BmadError(
                f"The scope {beyond[0]} is beyond the task's ({', '.join(task['scope'])}). Narrow it."
            )
        verification = task["verifications"][-1]["id"]
        earlier = [receipt for _, receipt in records.read(workspace, FILE_NAME)]
        if twin := next(
            (receipt for receipt in earlier if receipt.get("verification") == verification), None
        ):
            raise BmadError(
                f"This verification already has a receipt, {twin.get('id')}. "
                "Verify and accept again for another."
            )
        known = [receipt.get("id") for receipt in earlier]
        if unknown := [name for names in related.values() for name in names if name not in known]:
            raise BmadError(
                f"The related receipt {unknown[0]} is unknown. See `bmad-plus mem outcomes --all`."
            )
        receipt = {
            "schema": SCHEMA,
            "ts": workspace.timestamp,
            "runId": run_id,
            "taskId": task_id,
            "memory": memory,
        }
        receipt |= {"scope": scope, "interpretation": interpretation, **related, "verification": verification}
        receipt = {"id": _receipt_id(receipt), **receipt}
        records.append(workspace, FILE_NAME, receipt)
    return receipt


def _bound_note(workspace: Workspace, memory: object) -> Record:
    if not isinstance(memory, dict):
        raise BmadError("The observation needs 'memory', as an object with 'file' and 'heading'.")
    file, heading = (
        files.inside(inputs.text(memory, "file", "'memory'")),
        inputs.text(memory, "heading", "'memory'"),
    )
    if not inputs.covers([MEMORY, RECORDS], file):
        raise BmadError(f"{file} is not a note. Name a file under {MEMORY}/.")
    sections = _named(_sections(workspace, file), heading)
    if not sections:
        raise BmadError(f"No section of {file} has the heading '{heading}'. See `bmad-plus memory list`.")
    if sections[1:]:
        raise BmadError(
            f"Several sections of {file} have the heading '{heading}'. Give it whole, with its date."
        )
    return {"file": file, "heading": sections[0].names[0], "sha256": sections[0].digest}


def evaluate(workspace: Workspace) -> list[Outcome]:
    """Every receipt, with the reason why it no longer counts, if there is one."""
    receipts = list({records.digest(r): r for _, r in records.read(workspace, FILE_NAME)}.values())
    intact = {receipt["id"]: receipt for receipt in receipts if _is_intact(receipt)}
    lapsed = {old: (SUPERSEDED, f"by {name}") for name, r in intact.items() for old in r["supersedes"]}
    superseded = set(lapsed)
    for name, receipt in intact.items():
        for other in receipt["contradicts"]:
            if other in intact and not {name, other} & superseded:
                lapsed |= {name: (CONTRADICTED, f"with {other}"), other: (CONTRADICTED, f"with {name}")}
    judge = _Judge(workspace)
    outcomes = []
    for receipt in receipts:
        if _is_intact(receipt):
            outcome = judge.outcome(receipt)
            overruled = lapsed.get(receipt["id"])
            outcomes.append(
                outcome._replace(reason=overruled[0], detail=overruled[1]) if overruled else outcome
            )
        elif receipt.get("schema") == SCHEMA:
            outcomes.append(
                Outcome(receipt, ALTERED, "its content no longer matches its id", judge.entry_id(receipt))
            )
        else:
            outcomes.append(Outcome(receipt, UNAVAILABLE, "another tool wrote it", judge.entry_id(receipt)))
    return outcomes


def _is_intact(receipt: Record) -> bool:
    has_lists = all(isinstance(receipt.get(name), list) for name in ("supersedes", "contradicts", "scope"))
    return receipt.get("schema") == SCHEMA and receipt.get("id") == _receipt_id(receipt) and has_lists


class _Judge:
    """Compares receipts with the notes and the code, reading each file and run once."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._sections: dict[str, list[Section]] = {}
        self._runs: dict[str, Record] = {}

    def _candidates(self, receipt: Record) -> list[Section]:
        try:
            file = files.inside(receipt["memory"]["file"])
            if file not in self._sections:
                self._sections[file] = _sections(self._workspace, file)
            return _named(self._sections[file], receipt["memory"]["heading"])
        except (BmadError, KeyError, TypeError):
            return []

    def entry_id(self, receipt: Record) -> str | None:
        return next((section.entry_id for section in self._candidates(receipt)), None)

    def outcome(self, receipt: Record) -> Outcome:
        same = [s for s in self._candidates(receipt) if s.digest == receipt["memory"].get("sha256")]
        if not same:
            return Outcome(receipt, NOTE_CHANGED, "the section was edited or is gone", self.entry_id(receipt))
        try:
            stale = self._staleness(receipt)
        except (BmadError, OSError, KeyError, TypeError) as error:
            return Outcome(receipt, UNAVAILABLE, str(error), same[0].entry_id)
        return Outcome(receipt, CODE_CHANGED if stale else None, stale, same[0].entry_id)

    def _staleness(self, receipt: Record) -> str | None:
        if receipt["runId"] not in self._runs:
            self._runs[receipt["runId"]] = nexus.load(self._workspace, receipt["runId"])
        run = self._runs[receipt["runId"]]
        task = nexus.task_of(run, receipt["taskId"])
        for verification in task["verifications"]:
            is_accepted = verification.get("id") == receipt["verification"] and verification.get("acceptedAt")
            if is_accepted and nexus.is_intact(run, task, verification):
                return nexus.staleness(self._workspace, task, verification)
        raise BmadError("Its accepted verification is no longer on record.")


def labels(workspace: Workspace, context: list[str]) -> dict[str, str]:
    """For each entry with a receipt: "verified", or why its evidence does not count here."""
    found: dict[str, str] = {}
    for outcome in evaluate(workspace):
        if outcome.entry_id and found.get(outcome.entry_id) != "verified":
            scope = outcome.receipt.get("scope", [])
            applies = (
                outcome.reason
                or not context
                or any(
                    inputs.covers(scope, path) or any(inputs.covers([path], part) for part in scope)
                    for path in context
                )
            )
            found[outcome.entry_id] = outcome.reason or ("verified" if applies else "out of scope")
    return found

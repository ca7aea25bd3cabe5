"""Receipts, each of which ties a note to the accepted verification of a task that it was applied to.

A receipt stops counting as evidence once the note or the code changes, or another receipt overrules it.
"""

from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import product, zip_longest
from typing import NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.text import key, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import journal, runs
from bmad_plus.evidence.journal import Record, without
from bmad_plus.evidence.plans import Given, covers
from bmad_plus.evidence.runs import TaskState
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes.entry import ARCHIVED
from bmad_plus.notes.reader.parse import parse
from bmad_plus.secrets import secrets

FILE_NAME = "outcomes.ndjson"
SCHEMA = "bmad-plus-python/outcome/1"
CAVEAT = "A receipt records provenance. It does not show that the note caused the success."
_VERIFIED = "verified"
_UNAVAILABLE = "source unavailable"


class _Section(NamedTuple):
    """The part of a note that a receipt can cite: an entry, or a heading inside one."""

    names: list[str]  # its whole heading, then shorter ways to name it
    entry_id: str
    digest: str


class Lapse(NamedTuple):
    """Why a receipt no longer counts as evidence."""

    reason: str
    detail: str


class JudgedReceipt(NamedTuple):
    receipt: Record
    entry_id: str | None
    lapse: Lapse | None

    def as_json(self) -> Record:
        reason, detail = self.lapse or (None, None)
        return self.receipt | {"eligible": self.lapse is None, "reason": reason, "detail": detail}


def observe(workspace: Workspace, observation: Record, allow_secret: bool = False) -> Record:
    """Check an observation against the note and the task that it names, and store it as a receipt."""
    given = Given(observation, "The observation")
    receipt: Record = {
        "id": None,  # this and the note are filled in below, and keep their places in the stored line
        "schema": SCHEMA,
        "ts": workspace.timestamp,
        "runId": given.text("runId"),
        "taskId": given.text("taskId"),
        "memory": None,
        "scope": given.paths("scope", required=True),
        "interpretation": given.text("interpretation"),
        "supersedes": given.items("supersedes"),
        "contradicts": given.items("contradicts"),
    }
    secrets.refuse(receipt["interpretation"], allow_secret)
    with workspace.locked():
        receipt["memory"] = _cited_note(workspace, observation.get("memory"))
        receipt["verification"] = _accepted_verification(workspace, receipt)
        _check_against_earlier(receipt, journal.read(workspace, FILE_NAME))
        receipt["id"] = _id_of(receipt)
        journal.append(workspace, FILE_NAME, receipt)
    return receipt


def evaluate(workspace: Workspace) -> list[JudgedReceipt]:
    """Return every receipt, with the reason why it no longer counts, if there is one."""
    # A merge may have repeated a line.
    every = {journal.digest(receipt): receipt for receipt in journal.read(workspace, FILE_NAME)}.values()
    overruled = _overruled(every)
    sections_of = cache(partial(_sections_of, workspace))
    load_run = cache(partial(runs.load, workspace))
    judged = []
    for receipt in every:
        try:
            note = receipt["memory"]
            namesakes = _with_heading(sections_of(trust.inside(note["file"])), note["heading"])
        except (BmadError, KeyError, TypeError, AttributeError):
            namesakes = []
        unedited = [part for part in namesakes if part.digest == note.get("sha256")]
        lapse: Lapse | None
        if receipt.get("schema") != SCHEMA:
            lapse = Lapse(_UNAVAILABLE, "another tool wrote it")
        elif not _is_intact(receipt):
            lapse = Lapse("altered", "its content no longer matches its id")
        elif receipt["id"] in overruled:
            lapse = overruled[receipt["id"]]
        elif not unedited:
            lapse = Lapse("note changed", "the section was edited or is gone")
        else:
            lapse = _lapse_of_task(workspace, receipt, load_run)
        entry_id = next((part.entry_id for part in unedited or namesakes), None)
        judged.append(JudgedReceipt(receipt, entry_id, lapse))
    return judged


def labels(workspace: Workspace, context: list[str]) -> dict[str, str]:
    """Return, for each entry with a receipt, "verified" or why its evidence does not count here."""
    found: dict[str, str] = {}
    for judged in evaluate(workspace):
        if judged.entry_id and found.get(judged.entry_id) != _VERIFIED:
            found[judged.entry_id] = _label(judged, context)
    return found


def _lapse_of_task(workspace: Workspace, receipt: Record, load_run: Callable[[str], Record]) -> Lapse | None:
    """Return why the verification that a receipt cites no longer describes the code, if it does not."""
    try:
        task = runs.task_of(workspace, load_run(receipt["runId"]), receipt["taskId"])
        for verification in task.record["verifications"]:
            is_cited = verification.get("id") == receipt["verification"]
            if is_cited and runs.is_accepted(verification) and task.is_intact(verification):
                staleness = task.staleness(verification)
                return Lapse("code changed", staleness) if staleness else None
    except (BmadError, OSError, KeyError, TypeError) as error:
        return Lapse(_UNAVAILABLE, str(error))
    return Lapse(_UNAVAILABLE, "Its accepted verification is no longer on record.")


def _sections_of(workspace: Workspace, file: str) -> list[_Section]:
    """Return the file's entries, then the headings inside them, such as the parts of a handoff."""
    project = trust.Area("the project", workspace.root, workspace.memory)
    whole, inner = [], []
    for entry in parse(files.read_text(workspace.root / file, within=project) or "", file):
        names = [entry.ref, ARCHIVED.sub("", entry.ref), entry.title]
        whole.append(_Section(names, entry.id, _digest(entry.text)))
        markdown = scan(entry.text)
        ends = [heading.line for heading in markdown.headings[1:]]
        for heading, end in zip_longest(markdown.headings, ends):
            if heading.text != entry.ref:
                undated = dates.without_date(heading.text, dates.find_date(heading.text[: dates.MOST_READ]))
                text = "".join(markdown.lines[heading.line : end])
                inner.append(_Section([heading.text, undated], entry.id, _digest(text)))
    return whole + inner


def _with_heading(parts: list[_Section], heading: str) -> list[_Section]:
    wanted = key(heading)
    return [part for part in parts if wanted and wanted in map(key, part.names)]


def _digest(text: str) -> str:
    """Hash a section's text. Line ends and trailing spaces do not count as an edit."""
    return journal.digest([line.rstrip() for line in to_lf(text).rstrip().split("\n")])


def _is_intact(receipt: Record) -> bool:
    has_lists = all(isinstance(receipt.get(name), list) for name in ("supersedes", "contradicts", "scope"))
    return has_lists and receipt.get("schema") == SCHEMA and receipt.get("id") == _id_of(receipt)


def _id_of(receipt: Record) -> str:
    return journal.digest(without(receipt, "id"), 16)


def _cited_note(workspace: Workspace, memory: object) -> Record:
    if not isinstance(memory, dict):
        raise BmadError("The observation needs 'memory', as an object with 'file' and 'heading'.")
    given = Given(memory, "'memory'")
    file, heading = trust.inside(given.text("file")), given.text("heading")
    if not covers([MEMORY, RECORDS], file):
        raise BmadError(f"{file} is not a note. Name a file under {MEMORY}/.")
    sections = _with_heading(_sections_of(workspace, file), heading)
    if not sections:
        raise BmadError(f"No section of {file} has the heading '{heading}'. See `bmad-plus memory list`.")
    if len(sections) > 1:
        raise BmadError(
            f"Several sections of {file} have the heading '{heading}'. Give it whole, with its date."
        )
    return {"file": file, "heading": sections[0].names[0], "sha256": sections[0].digest}


def _accepted_verification(workspace: Workspace, receipt: Record) -> str:
    """Return the id of the task's last verification, which must be accepted and cover the receipt's scope."""
    task = runs.load_task(workspace, receipt["runId"], receipt["taskId"])
    state, reason = task.status()
    if state is not TaskState.ACCEPTED:
        problem = f"is stale: {reason}" if state is TaskState.STALE else f"is not accepted: it is {state}"
        raise BmadError(f"Task {receipt['taskId']} {problem}. Verify and accept it first.")
    scope = task.record["scope"]
    for path in receipt["scope"]:
        if not covers(scope, path):
            raise BmadError(f"The scope {path} is beyond the task's ({', '.join(scope)}). Narrow it.")
    return str(task.record["verifications"][-1]["id"])


def _check_against_earlier(receipt: Record, earlier: list[Record]) -> None:
    for other in earlier:
        if other.get("verification") == receipt["verification"]:
            raise BmadError(
                f"This verification already has a receipt, {other.get('id')}. "
                "Verify and accept again for another."
            )
    for name in receipt["supersedes"] + receipt["contradicts"]:
        if all(other.get("id") != name for other in earlier):
            raise BmadError(f"The related receipt {name} is unknown. See `bmad-plus memory outcomes --all`.")


def _label(judged: JudgedReceipt, context: list[str]) -> str:
    if judged.lapse:
        return judged.lapse.reason
    pairs = product(judged.receipt["scope"], context)
    overlaps = any(covers([one], other) or covers([other], one) for one, other in pairs)
    return _VERIFIED if overlaps or not context else "out of scope"


def _overruled(every: Iterable[Record]) -> dict[str, Lapse]:
    """Return the receipts that another one supersedes or contradicts, by id."""
    intact = {receipt["id"]: receipt for receipt in every if _is_intact(receipt)}
    lapses = {}
    for name, receipt in intact.items():
        for old in receipt["supersedes"]:
            lapses[old] = Lapse("superseded", f"by {name}")
    in_force = intact.keys() - lapses.keys()
    for name, receipt in intact.items():
        for other in receipt["contradicts"]:
            if name in in_force and other in in_force:
                lapses[name] = Lapse("contradicted", f"with {other}")
                lapses[other] = Lapse("contradicted", f"with {name}")
    return lapses

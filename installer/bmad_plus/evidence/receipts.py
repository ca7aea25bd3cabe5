"""Receipts, each of which ties a note to the accepted verification of a task that it was applied to.

A receipt stops counting as evidence once the note or the code changes, or another receipt overrules it.
"""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import journal, plans, runs
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TaskState
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes.entry import ARCHIVED, Entry
from bmad_plus.notes.reader.parse import parse
from bmad_plus.secrets import secrets

_HEADING_MARKS = regex(r"^#+ ")
_SEARCHED_FOR_A_DATE = 300  # characters of a heading
FILE_NAME = "outcomes.ndjson"
SCHEMA = "bmad-plus-python/outcome/1"
_ID_LENGTH = 16
CAVEAT = "A receipt records provenance. It does not show that the note caused the success."
_VERIFIED = "verified"
_UNAVAILABLE = "source unavailable"


class _Section(NamedTuple):
    """The part of a note that a receipt can cite: an entry, or a heading inside one."""

    names: tuple[str, ...]  # its whole heading, then shorter ways to name it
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


class _ReceiptJudge:
    """Compares receipts with the notes and the code, reading each file and run once."""

    def __init__(self, workspace: Workspace, overruled: dict[str, Lapse]) -> None:
        self._workspace = workspace
        self._overruled = overruled
        self._sections_of = cache(partial(_sections_of, workspace))
        self._load_run = cache(partial(runs.load, workspace))

    def judged(self, receipt: Record) -> JudgedReceipt:
        try:
            note = receipt["memory"]
            namesakes = _with_heading(self._sections_of(trust.inside(note["file"])), note["heading"])
        except (BmadError, KeyError, TypeError):
            namesakes = []
        is_intact = _is_intact(receipt)
        unedited = [part for part in namesakes if is_intact and part.digest == note.get("sha256")]
        entry_id = next((part.entry_id for part in unedited or namesakes), None)
        return JudgedReceipt(receipt, entry_id, self._lapse(receipt, is_note_unedited=bool(unedited)))

    def _lapse(self, receipt: Record, is_note_unedited: bool) -> Lapse | None:
        if receipt.get("schema") != SCHEMA:
            return Lapse(_UNAVAILABLE, "another tool wrote it")
        if not _is_intact(receipt):
            return Lapse("altered", "its content no longer matches its id")
        if receipt["id"] in self._overruled:
            return self._overruled[receipt["id"]]
        if not is_note_unedited:
            return Lapse("note changed", "the section was edited or is gone")
        try:
            staleness = self._staleness(receipt)
        except (BmadError, OSError, KeyError, TypeError) as error:
            return Lapse(_UNAVAILABLE, str(error))
        return Lapse("code changed", staleness) if staleness else None

    def _staleness(self, receipt: Record) -> str | None:
        run = self._load_run(receipt["runId"])
        task = runs.task_of(run, receipt["taskId"])
        for verification in task["verifications"]:
            is_cited = verification.get("id") == receipt["verification"]
            if is_cited and runs.is_accepted(verification) and runs.is_intact(run, task, verification):
                return runs.staleness(self._workspace, task, verification)
        raise BmadError("Its accepted verification is no longer on record.")


def read(workspace: Workspace) -> list[Record]:
    """Return each receipt once, though a merge may have repeated its line."""
    unique = {journal.digest(receipt): receipt for _, receipt in journal.read(workspace, FILE_NAME)}
    return list(unique.values())


def observe(workspace: Workspace, observation: Record, allow_secret: bool = False) -> Record:
    """Check an observation against the note and the task that it names, and store it as a receipt."""
    where = "The observation"
    run_id = plans.text_field(observation, "runId", where)
    task_id = plans.text_field(observation, "taskId", where)
    interpretation = plans.text_field(observation, "interpretation", where)
    scope = plans.paths_field(observation, "scope", where, required=True)
    supersedes = plans.list_field(observation, "supersedes", where, str)
    contradicts = plans.list_field(observation, "contradicts", where, str)
    secrets.refuse(interpretation, allow_secret)
    with workspace.locked():
        memory = _cited_note(workspace, observation.get("memory"))
        verification = _accepted_verification(workspace, run_id, task_id, scope)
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
        journal.append(workspace, FILE_NAME, receipt)
    return receipt


def evaluate(workspace: Workspace) -> list[JudgedReceipt]:
    """Return every receipt, with the reason why it no longer counts, if there is one."""
    every = read(workspace)
    judge = _ReceiptJudge(workspace, _overruled(every))
    return [judge.judged(receipt) for receipt in every]


def labels(workspace: Workspace, context: list[str]) -> dict[str, str]:
    """Return, for each entry with a receipt, "verified" or why its evidence does not count here."""
    found: dict[str, str] = {}
    for judged in evaluate(workspace):
        if judged.entry_id and found.get(judged.entry_id) != _VERIFIED:
            found[judged.entry_id] = _label(judged, context)
    return found


def _sections_of(workspace: Workspace, file: str) -> list[_Section]:
    """Return the file's entries, then the headings inside them, such as the parts of a handoff."""
    project = trust.Area("the project", workspace.root, workspace.memory)
    entries = parse(files.read_text(workspace.root / file, within=project) or "", file)
    whole = [
        _Section((entry.ref, ARCHIVED.sub("", entry.ref), entry.title), entry.id, _digest(entry.text))
        for entry in entries
    ]
    return whole + [section for entry in entries for section in _inner_headings(entry)]


def _with_heading(parts: list[_Section], heading: str) -> list[_Section]:
    wanted = key(_HEADING_MARKS.sub("", heading))
    return [part for part in parts if wanted and wanted in map(key, part.names)]


def _inner_headings(entry: Entry) -> Iterator[_Section]:
    markdown = scan(entry.text)
    starts = [*(heading.line for heading in markdown.headings), len(markdown.lines)]
    for heading, end in zip(markdown.headings, starts[1:], strict=True):
        if heading.text == entry.ref:
            continue
        undated = dates.without_date(heading.text, dates.find_date(heading.text[:_SEARCHED_FOR_A_DATE]))
        text = "".join(markdown.lines[heading.line : end])
        yield _Section((heading.text, undated), entry.id, _digest(text))


def _digest(text: str) -> str:
    """Hash a section's text. Line ends and trailing spaces do not count as an edit."""
    return journal.digest([line.rstrip() for line in to_lf(text).rstrip().split("\n")])


def _is_intact(receipt: Record) -> bool:
    has_lists = all(isinstance(receipt.get(name), list) for name in ("supersedes", "contradicts", "scope"))
    return has_lists and receipt.get("schema") == SCHEMA and receipt.get("id") == _id_of(receipt)


def _id_of(receipt: Record) -> str:
    return journal.digest({name: value for name, value in receipt.items() if name != "id"}, _ID_LENGTH)


def _cited_note(workspace: Workspace, memory: object) -> Record:
    if not isinstance(memory, dict):
        raise BmadError("The observation needs 'memory', as an object with 'file' and 'heading'.")
    file = trust.inside(plans.text_field(memory, "file", "'memory'"))
    heading = plans.text_field(memory, "heading", "'memory'")
    if not plans.covers([MEMORY, RECORDS], file):
        raise BmadError(f"{file} is not a note. Name a file under {MEMORY}/.")
    sections = _with_heading(_sections_of(workspace, file), heading)
    if not sections:
        raise BmadError(f"No section of {file} has the heading '{heading}'. See `bmad-plus memory list`.")
    if len(sections) > 1:
        raise BmadError(
            f"Several sections of {file} have the heading '{heading}'. Give it whole, with its date."
        )
    return {"file": file, "heading": sections[0].names[0], "sha256": sections[0].digest}


def _accepted_verification(workspace: Workspace, run_id: str, task_id: str, scope: list[str]) -> str:
    """Return the id of the task's last verification, which must be accepted and cover the scope."""
    run = runs.load(workspace, run_id)
    task = runs.task_of(run, task_id)
    state, reason = runs.status_of(workspace, run, task)
    if state is not TaskState.ACCEPTED:
        problem = f"is stale: {reason}" if state is TaskState.STALE else f"is not accepted: it is {state}"
        raise BmadError(f"Task {task_id} {problem}. Verify and accept it first.")
    for path in scope:
        if not plans.covers(task["scope"], path):
            raise BmadError(f"The scope {path} is beyond the task's ({', '.join(task['scope'])}). Narrow it.")
    return str(task["verifications"][-1]["id"])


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


def _label(judged: JudgedReceipt, context: list[str]) -> str:
    if judged.lapse:
        return judged.lapse.reason
    scope = judged.receipt["scope"]
    is_within = any(plans.covers(scope, path) for path in context)
    is_around = any(plans.covers(context, path) for path in scope)
    return _VERIFIED if not context or is_within or is_around else "out of scope"


def _overruled(every: list[Record]) -> dict[str, Lapse]:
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

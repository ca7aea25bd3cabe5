"""Judge whether each receipt still counts as evidence."""

from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import citations, inputs, receipts, runs, states
from bmad_plus.evidence.citations import Citable
from bmad_plus.evidence.records import Record

CAVEAT = "A receipt records provenance. It does not show that the note caused the success."
_VERIFIED = "verified"
_OUT_OF_SCOPE = "out of scope"


class LapseReason(StrEnum):
    NOTE_CHANGED = "note changed"
    CODE_CHANGED = "code changed"
    UNAVAILABLE = "source unavailable"
    SUPERSEDED = "superseded"
    CONTRADICTED = "contradicted"
    ALTERED = "altered"


class Lapse(NamedTuple):
    reason: LapseReason
    detail: str


class JudgedReceipt(NamedTuple):
    receipt: Record
    entry_id: str | None
    lapse: Lapse | None

    def as_json(self) -> Record:
        reason, detail = self.lapse or (None, None)
        return self.receipt | {"eligible": self.lapse is None, "reason": reason, "detail": detail}


def evaluate(workspace: Workspace) -> list[JudgedReceipt]:
    """Every receipt, with the reason why it no longer counts, if there is one."""
    every = receipts.read(workspace)
    judge = _ReceiptJudge(workspace, _overruled(every))
    return [judge.judged(receipt) for receipt in every]


def labels(workspace: Workspace, context: list[str]) -> dict[str, str]:
    """For each entry with a receipt: "verified", or why its evidence does not count here."""
    found: dict[str, str] = {}
    for judged in evaluate(workspace):
        if judged.entry_id and found.get(judged.entry_id) != _VERIFIED:
            found[judged.entry_id] = _label(judged, context)
    return found


def _label(judged: JudgedReceipt, context: list[str]) -> str:
    if judged.lapse:
        return judged.lapse.reason.value
    scope = judged.receipt["scope"]
    is_within = any(inputs.covers(scope, path) for path in context)
    is_around = any(inputs.covers(context, path) for path in scope)
    return _VERIFIED if not context or is_within or is_around else _OUT_OF_SCOPE


def _overruled(every: list[Record]) -> dict[str, Lapse]:
    """The receipts that another one supersedes or contradicts, by id."""
    intact = {receipt["id"]: receipt for receipt in every if receipts.is_intact(receipt)}
    lapses = {}
    for name, receipt in intact.items():
        for old in receipt["supersedes"]:
            lapses[old] = Lapse(LapseReason.SUPERSEDED, f"by {name}")
    standing = intact.keys() - lapses.keys()
    for name, receipt in intact.items():
        for other in receipt["contradicts"]:
            if name in standing and other in standing:
                lapses[name] = Lapse(LapseReason.CONTRADICTED, f"with {other}")
                lapses[other] = Lapse(LapseReason.CONTRADICTED, f"with {name}")
    return lapses


class _ReceiptJudge:
    """Compares receipts with the notes and the code, reading each file and run once."""

    def __init__(self, workspace: Workspace, overruled: dict[str, Lapse]) -> None:
        self._workspace = workspace
        self._overruled = overruled
        self._citable: dict[str, list[Citable]] = {}
        self._runs: dict[str, Record] = {}

    def judged(self, receipt: Record) -> JudgedReceipt:
        namesakes = self._namesakes(receipt)
        unedited = []
        lapse: Lapse | None
        if receipt.get("schema") != receipts.SCHEMA:
            lapse = Lapse(LapseReason.UNAVAILABLE, "another tool wrote it")
        elif not receipts.is_intact(receipt):
            lapse = Lapse(LapseReason.ALTERED, "its content no longer matches its id")
        else:
            unedited = [part for part in namesakes if part.digest == receipt["memory"].get("sha256")]
            lapse = self._lapse_of_intact(receipt, is_note_unedited=bool(unedited))
        cited = unedited or namesakes
        return JudgedReceipt(receipt, cited[0].entry_id if cited else None, lapse)

    def _namesakes(self, receipt: Record) -> list[Citable]:
        """The parts of the cited file that have the cited heading."""
        try:
            file = trust.inside(receipt["memory"]["file"])
            if file not in self._citable:
                self._citable[file] = citations.in_file(self._workspace, file)
            return citations.named(self._citable[file], receipt["memory"]["heading"])
        except (BmadError, KeyError, TypeError):
            return []

    def _lapse_of_intact(self, receipt: Record, is_note_unedited: bool) -> Lapse | None:
        if receipt["id"] in self._overruled:
            return self._overruled[receipt["id"]]
        if not is_note_unedited:
            return Lapse(LapseReason.NOTE_CHANGED, "the section was edited or is gone")
        try:
            staleness = self._staleness(receipt)
        except (BmadError, OSError, KeyError, TypeError) as error:
            return Lapse(LapseReason.UNAVAILABLE, str(error))
        return Lapse(LapseReason.CODE_CHANGED, staleness) if staleness else None

    def _staleness(self, receipt: Record) -> str | None:
        if receipt["runId"] not in self._runs:
            self._runs[receipt["runId"]] = runs.load(self._workspace, receipt["runId"])
        run = self._runs[receipt["runId"]]
        task = runs.task_of(run, receipt["taskId"])
        for verification in task["verifications"]:
            is_cited = verification.get("id") == receipt["verification"]
            if is_cited and states.is_accepted(verification) and states.is_intact(run, task, verification):
                return states.staleness(self._workspace, task, verification)
        raise BmadError("Its accepted verification is no longer on record.")

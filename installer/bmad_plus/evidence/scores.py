"""Pattern scores: an Elo rating, and counts of good and bad outcomes that fade with time.

Scores are self-reported, so they propose promotions and never affect recall.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text, key, parse_time
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import journal
from bmad_plus.evidence.journal import Record, Signals
from bmad_plus.formats.markdown import scan
from bmad_plus.notes.entry import Entry, NoteType

SCORES_FILE = "pattern-scores.json"
PROMOTIONS_FILE = "promotions.ndjson"
_WEIGHTS = (0.5, 0.3, 0.2)  # of the eval score, the acceptance and CI
_START_ELO = 1200
_ELO_STEP = 32
_ELO_PER_TENFOLD_ODDS = 400
_HALF_LIFE = timedelta(days=90)
_DECAY_PER_UPDATE = 0.98
_NEW = {"elo": _START_ELO, "alpha": 1, "beta": 1, "mean": 0.5, "updates": 0, "lastTs": None}
_PROMOTION_MEAN = 0.7
_PROMOTION_UPDATES = 3


class Reinforced(NamedTuple):
    patternId: str
    reward: float
    previous: Record
    next: Record
    promotion: Record | None


def reward(signals: Signals) -> float:
    """Return the weighted mean of the signals that were given."""
    total = weights = 0.0
    for weight, signal in zip(_WEIGHTS, signals, strict=True):
        if signal is not None:
            total += weight * (signal == "pass" if isinstance(signal, str) else signal)
            weights += weight
    return round(total / weights, 12)


def updated(score: Record, earned: float, now: datetime) -> Record:
    """Return the score after one more outcome, with `earned` between 0 and 1."""
    elapsed = now - (parse_time(score["lastTs"]) or now)
    kept = 0.5 ** max(elapsed / _HALF_LIFE, 0) * _DECAY_PER_UPDATE
    alpha = 1 + (score["alpha"] - 1) * kept + earned
    beta = 1 + (score["beta"] - 1) * kept + 1 - earned
    expected = 1 / (1 + 10 ** ((_START_ELO - score["elo"]) / _ELO_PER_TENFOLD_ODDS))
    return score | {
        "elo": score["elo"] + _ELO_STEP * (earned - expected),
        "alpha": alpha,
        "beta": beta,
        "mean": alpha / (alpha + beta),
        "updates": score["updates"] + 1,
    }


def find_pattern(entries: list[Entry], heading: str) -> Entry | None:
    """Return the pattern with this heading, or else the only one in which it now heads a part."""
    name, patterns = key(heading), [entry for entry in entries if entry.type == NoteType.PATTERN]
    if named := [entry for entry in patterns if name in (key(entry.ref), key(entry.title))]:
        return min(named, key=lambda entry: (entry.ref != heading, entry.is_archived))
    holding = [entry for entry in patterns if name in (key(part.text) for part in scan(entry.text).headings)]
    return holding[0] if len(holding) == 1 else None


def reinforce(
    workspace: Workspace, patterns: list[Entry], heading: str, signals: Signals, evidence: list[str]
) -> Reinforced:
    pattern = find_pattern(patterns, heading)
    if pattern is None:
        workspace.warn(f"No pattern has the heading '{heading}'. Its score is recorded all the same.")
    earned = reward(signals)

    def record() -> Reinforced:
        try:
            before, scores = _read(workspace)
            name = heading if heading in scores or pattern is None else pattern.ref
            previous = _completed(scores.get(name, {}))
            if previous is None:
                raise UnreadableError(f"{workspace.records / SCORES_FILE} has an invalid score for '{name}'.")
        except UnreadableError as error:
            raise BmadError(f"{error} The file is kept as it is: mend it or move it away.") from None
        score = updated(previous, earned, workspace.now) | {"lastTs": workspace.timestamp}
        # The score is written last, so that a rerun after a crash does not count twice.
        promotion = _propose(workspace, name, pattern, score, evidence)
        _write(workspace, before, scores | {name: score})
        return Reinforced(name, earned, previous, score, promotion)

    with workspace.locked():
        return atomic.retrying(record)


def rename(workspace: Workspace, old: str, new: str) -> None:
    """Move a score to its pattern's new heading. The caller holds the project's lock."""

    def move() -> None:
        before, scores = _read(workspace)
        if old in scores and new not in scores:
            _write(workspace, before, {new if name == old else name: score for name, score in scores.items()})

    try:
        atomic.retrying(move)
    except UnreadableError as error:
        workspace.warn(f"{error} The pattern's score stays under its old heading.")


def reasons_to_validate(workspace: Workspace) -> dict[str, str]:
    """Return why each heading's pattern should be validated. A proposal follows its score when that moves."""
    proposed = _proposed(workspace)
    try:
        scores = _read(workspace)[1] if proposed else {}
    except UnreadableError:
        return proposed
    earned = {name: _reason(_completed(stored) or _NEW) for name, stored in scores.items()}
    kept = {name: reason for name, reason in proposed.items() if name in scores or not scores}
    return {name: reason for name, reason in earned.items() if reason} | kept


def _proposed(workspace: Workspace) -> dict[str, str]:
    """Return the reason of each proposal on record, by heading."""
    records = journal.read(workspace, PROMOTIONS_FILE)
    return {
        str(one.get("patternId")): str(one.get("reason"))
        for one in records
        if one.get("status") == "PROPOSED"
    }


def _reason(score: Record) -> str | None:
    mean, updates = score["alpha"] / (score["alpha"] + score["beta"] or 1), score["updates"]
    is_earned = mean >= _PROMOTION_MEAN and updates >= _PROMOTION_UPDATES
    return f"mean reward {mean:.2f} over {updates} updates" if is_earned else None


def _completed(stored: object) -> Record | None:
    """Return a stored score with its defaults, or None if it is invalid."""
    if not isinstance(stored, dict):
        return None
    score = _NEW | stored
    numbers = (score[name] for name in ("elo", "alpha", "beta", "updates"))
    return score if all(isinstance(number, int | float) and 0 <= number < 1e9 for number in numbers) else None


def _read(workspace: Workspace) -> tuple[bytes | None, Record]:
    """Return the file's bytes, and the scores by heading."""
    path = journal.own_path(workspace, workspace.records / SCORES_FILE)
    data = files.read_bytes(path)
    return data, {} if data is None else files.parse_json(data, path)


def _write(workspace: Workspace, before: bytes | None, scores: Record) -> None:
    atomic.write_over(workspace.records / SCORES_FILE, before, f"{json_text(scores, 2)}\n".encode())


def _propose(
    workspace: Workspace, name: str, pattern: Entry | None, score: Record, evidence: list[str]
) -> Record | None:
    """Record and return a proposal to validate the pattern, the first time that its score earns one."""
    reason = _reason(score)
    status = (pattern and pattern.status) or "candidate"
    is_settled = status == "validated" or (pattern and not pattern.is_current)
    if reason is None or is_settled or name in _proposed(workspace):
        return None
    promotion = {
        "id": journal.digest([name, workspace.timestamp], 12),
        "patternId": name,
        "fromStatus": status,
        "toStatus": "validated",
        "reason": reason,
        "evidence": evidence,
        "score": score,
        "ts": workspace.timestamp,
        "status": "PROPOSED",
    }
    journal.append(workspace, PROMOTIONS_FILE, promotion)
    return promotion

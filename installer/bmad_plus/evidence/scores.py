"""Pattern scores: an Elo rating, and counts of good and bad outcomes that fade with time.

Scores are self-reported, so they propose promotions and never affect recall.
"""

from datetime import datetime
from pathlib import Path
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
_REWARD_DIGITS = 12
_START_ELO = 1200
_ELO_STEP = 32
_ELO_PER_TENFOLD_ODDS = 400
_HALF_LIFE_DAYS = 90
_SECONDS_PER_DAY = 86_400
_DECAY_PER_UPDATE = 0.98
_LARGEST_NUMBER = 1e9
_NEW = {"elo": _START_ELO, "alpha": 1, "beta": 1, "mean": 0.5, "updates": 0, "lastTs": None}
_PROMOTION_MEAN = 0.7
_PROMOTION_UPDATES = 3
_PROMOTION_ID_LENGTH = 12


class Reinforced(NamedTuple):
    patternId: str
    reward: float
    previous: Record
    next: Record
    promotion: Record | None


def reward(signals: Signals) -> float:
    """Return the weighted mean of the signals that were given."""
    pairs = zip(_WEIGHTS, signals, strict=True)
    given = [(weight, _as_number(signal)) for weight, signal in pairs if signal is not None]
    total = sum(weight * number for weight, number in given)
    return round(total / sum(weight for weight, _ in given), _REWARD_DIGITS)


def updated(score: Record, earned: float, now: datetime) -> Record:
    """Return the score after one more outcome, with `earned` between 0 and 1."""
    days = max((now - (parse_time(score["lastTs"]) or now)).total_seconds(), 0) / _SECONDS_PER_DAY
    kept = 0.5 ** (days / _HALF_LIFE_DAYS) * _DECAY_PER_UPDATE
    alpha = 1 + (score["alpha"] - 1) * kept + earned
    beta = 1 + (score["beta"] - 1) * kept + 1 - earned
    expected = 1 / (1 + 10 ** ((_START_ELO - score["elo"]) / _ELO_PER_TENFOLD_ODDS))
    elo = score["elo"] + _ELO_STEP * (earned - expected)
    return score | {
        "elo": elo,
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
    with workspace.locked():
        return atomic.retrying(lambda: _record(workspace, heading, pattern, reward(signals), evidence))


def rename(workspace: Workspace, old: str, new: str) -> None:
    """Move a score to its pattern's new heading. The caller holds the project's lock."""

    def move() -> None:
        path, before, scores = _read_scores(workspace)
        if old in scores and new not in scores:
            moved = {new if name == old else name: score for name, score in scores.items()}
            atomic.write_over(path, before, f"{json_text(moved, 2)}\n".encode())

    try:
        atomic.retrying(move)
    except UnreadableError as error:
        workspace.warn(f"{error} The pattern's score stays under its old heading.")


def proposed(workspace: Workspace) -> list[Record]:
    return [
        record for _, record in journal.read(workspace, PROMOTIONS_FILE) if record.get("status") == "PROPOSED"
    ]


def reasons_to_validate(workspace: Workspace) -> dict[str, str]:
    """Return why each heading's pattern should be validated. A proposal follows its score when that moves."""
    reasons = {str(record.get("patternId")): str(record.get("reason")) for record in proposed(workspace)}
    try:
        scores = _read_scores(workspace)[2] if reasons else {}
    except UnreadableError:
        return reasons
    kept = {name: reason for name, reason in reasons.items() if name in scores or not scores}
    valid = {
        name: _NEW | one for name, one in scores.items() if isinstance(one, dict) and _is_valid(_NEW | one)
    }
    return {name: reason for name, one in valid.items() if (reason := _reason(one))} | kept


def _reason(score: Record) -> str | None:
    mean, updates = score["alpha"] / (score["alpha"] + score["beta"] or 1), score["updates"]
    is_earned = mean >= _PROMOTION_MEAN and updates >= _PROMOTION_UPDATES
    return f"mean reward {mean:.2f} over {updates} updates" if is_earned else None


def _is_valid(score: Record) -> bool:
    numbers = (score[name] for name in ("elo", "alpha", "beta", "updates"))
    return all(isinstance(number, int | float) and 0 <= number < _LARGEST_NUMBER for number in numbers)


def _as_number(signal: str | float) -> float:
    return float(signal == "pass" if isinstance(signal, str) else signal)


def _read_scores(workspace: Workspace) -> tuple[Path, bytes | None, Record]:
    """Return the file's path, its bytes, and the scores by heading."""
    path = journal.own_path(workspace, workspace.records / SCORES_FILE)
    data = files.read_bytes(path)
    return path, data, {} if data is None else files.parse_json(data, path)


def _record(
    workspace: Workspace, heading: str, pattern: Entry | None, earned: float, evidence: list[str]
) -> Reinforced:
    try:
        path, before, scores = _read_scores(workspace)
        name = heading if heading in scores or pattern is None else pattern.ref
        stored = scores.get(name, {})
        if not isinstance(stored, dict) or not _is_valid(previous := _NEW | stored):
            raise UnreadableError(f"{path} has an invalid score for '{name}'.")
    except UnreadableError as error:
        raise BmadError(f"{error} The file is kept as it is: mend it or move it away.") from None
    scores[name] = updated(previous, earned, workspace.now) | {"lastTs": workspace.timestamp}
    # The score is written last, so that a rerun after a crash does not count twice.
    promotion = _propose(workspace, name, pattern, scores[name], evidence)
    atomic.write_over(path, before, f"{json_text(scores, 2)}\n".encode())
    return Reinforced(name, earned, previous, scores[name], promotion)


def _propose(
    workspace: Workspace, name: str, pattern: Entry | None, score: Record, evidence: list[str]
) -> Record | None:
    """Record and return a proposal to validate the pattern, the first time that its score earns one."""
    if (reason := _reason(score)) is None:
        return None
    status = pattern.status if pattern and pattern.status else "candidate"
    if status == "validated" or (pattern and not pattern.is_current):
        return None
    if any(earlier.get("patternId") == name for earlier in proposed(workspace)):
        return None
    promotion = {
        "id": journal.digest([name, workspace.timestamp], _PROMOTION_ID_LENGTH),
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

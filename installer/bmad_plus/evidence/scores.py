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
from bmad_plus.notes.entry import Entry

_EVAL_WEIGHT = 0.5
_ACCEPTANCE_WEIGHT = 0.3
_CI_WEIGHT = 0.2
_REWARD_DIGITS = 12
_START_ELO = 1200
_ELO_STEP = 32
_ELO_PER_TENFOLD_ODDS = 400
_HALF_LIFE_DAYS = 90
_DECAY_PER_UPDATE = 0.98
_LARGEST_NUMBER = 1e9
_NEW = {"elo": _START_ELO, "alpha": 1, "beta": 1, "mean": 0.5, "updates": 0, "lastTs": None}


SCORES_FILE = "pattern-scores.json"
PROMOTIONS_FILE = "promotions.ndjson"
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
    weighted = (
        (_EVAL_WEIGHT, signals.eval_score),
        (_ACCEPTANCE_WEIGHT, signals.acceptance),
        (_CI_WEIGHT, signals.ci),
    )
    given = [(weight, _as_number(signal)) for weight, signal in weighted if signal is not None]
    total = sum(weight * number for weight, number in given)
    return round(total / sum(weight for weight, _ in given), _REWARD_DIGITS)


def updated(score: Record, earned: float, now: datetime) -> Record:
    """Return the score after one more outcome, with `earned` between 0 and 1."""
    kept = 0.5 ** (_days_since(parse_time(score["lastTs"]), now) / _HALF_LIFE_DAYS) * _DECAY_PER_UPDATE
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
    name = key(heading)
    named = [
        entry for entry in entries if entry.type == "pattern" and name in (key(entry.ref), key(entry.title))
    ]
    return min(named, key=lambda entry: (entry.ref != heading, entry.is_archived), default=None)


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
        path = journal.own_path(workspace, workspace.records / SCORES_FILE)
        before = files.read_bytes(path)
        scores = {} if before is None else files.parse_json(before, path)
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


def _with_defaults(stored: object) -> Record | None:
    """Return a stored score with its defaults filled in, or None if it is invalid."""
    if not isinstance(stored, dict):
        return None
    score: Record = _NEW | stored
    for name in ("elo", "alpha", "beta", "updates"):
        if not isinstance(score[name], int | float) or not 0 <= score[name] < _LARGEST_NUMBER:
            return None
    return score


def _as_number(signal: str | float) -> float:
    if isinstance(signal, str):
        return 1.0 if signal == "pass" else 0.0
    return float(signal)


def _days_since(last: datetime | None, now: datetime) -> float:
    if last is None:
        return 0
    return max((now - last).total_seconds(), 0) / timedelta(days=1).total_seconds()


def _record(
    workspace: Workspace, heading: str, pattern: Entry | None, earned: float, evidence: list[str]
) -> Reinforced:
    path = journal.own_path(workspace, workspace.records / SCORES_FILE)
    try:
        before = files.read_bytes(path)
        scores = {} if before is None else files.parse_json(before, path)
        name = heading if heading in scores or pattern is None else pattern.ref
        previous = _with_defaults(scores.get(name, {}))
        if previous is None:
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
    if score["mean"] < _PROMOTION_MEAN or score["updates"] < _PROMOTION_UPDATES:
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
        "reason": f"mean reward {score['mean']:.2f} over {score['updates']} updates",
        "evidence": evidence,
        "score": score,
        "ts": workspace.timestamp,
        "status": "PROPOSED",
    }
    journal.append(workspace, PROMOTIONS_FILE, promotion)
    return promotion

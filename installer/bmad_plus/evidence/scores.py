"""Pattern scores. They are self-reported, so they propose promotions and never affect recall."""

import math
from datetime import datetime
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.clock import moment
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text, key
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import records
from bmad_plus.evidence.journal import Signals
from bmad_plus.notes.entry import Entry

SCORES_FILE = "pattern-scores.json"
PROMOTIONS_FILE = "promotions.ndjson"
_WEIGHTS = (0.5, 0.3, 0.2)
_START_ELO, _ELO_STEP = 1200, 32
_HALF_LIFE_DAYS, _DECAY_PER_UPDATE = 90, 0.98
_PROMOTION_MEAN, _PROMOTION_UPDATES = 0.7, 3
_NEW = {"elo": _START_ELO, "alpha": 1, "beta": 1, "mean": 0.5, "updates": 0, "lastTs": None}


class Reinforced(NamedTuple):
    patternId: str
    reward: float
    previous: dict[str, Any]
    next: dict[str, Any]
    promotion: records.Record | None


def reward(signals: Signals) -> float:
    given = [
        (weight, float(value == "pass") if isinstance(value, str) else float(value))
        for weight, value in zip(_WEIGHTS, signals, strict=True)
        if value is not None
    ]
    return round(sum(weight * value for weight, value in given) / sum(weight for weight, _ in given), 12)


def updated(score: dict[str, Any], earned: float, now: datetime) -> dict[str, Any]:
    last = moment(score["lastTs"])
    days = max((now - last).total_seconds(), 0) / 86400 if last else 0
    kept = 0.5 ** (days / _HALF_LIFE_DAYS) * _DECAY_PER_UPDATE
    alpha = 1 + (score["alpha"] - 1) * kept + earned
    beta = 1 + (score["beta"] - 1) * kept + 1 - earned
    expected = 1 / (1 + 10 ** ((_START_ELO - score["elo"]) / 400))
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
    path = records.own_path(workspace, workspace.records / SCORES_FILE)
    with workspace.locked():
        try:
            scores = files.read_json(path, files.NOTE_LIMIT) or {}
            name = heading if heading in scores or pattern is None else pattern.ref
            previous = _checked(scores.get(name, {}), f"{path} has an invalid score for '{name}'.")
        except UnreadableError as error:
            raise BmadError(f"{error} The file is kept as it is: mend it or move it away.") from None
        earned = reward(signals)
        scores[name] = updated(previous, earned, workspace.now) | {"lastTs": workspace.timestamp}
        files.write(path, f"{json_text(scores, 2)}\n".encode())
        promotion = _propose(workspace, name, pattern, scores[name], evidence)
    return Reinforced(name, earned, previous, scores[name], promotion)


def _checked(stored: object, complaint: str) -> dict[str, Any]:
    score: dict[str, Any] = _NEW | stored if isinstance(stored, dict) else {}
    numbers = [score.get(name) for name in ("elo", "alpha", "beta", "updates")]
    if not all(isinstance(n, int | float) and 0 <= n < 1e9 and math.isfinite(n) for n in numbers):
        raise UnreadableError(complaint)
    return score


def _propose(
    workspace: Workspace, name: str, pattern: Entry | None, score: dict[str, Any], evidence: list[str]
) -> records.Record | None:
    status = (pattern.status if pattern else None) or "candidate"
    is_due = score["mean"] >= _PROMOTION_MEAN and score["updates"] >= _PROMOTION_UPDATES
    if not is_due or status == "validated" or (pattern and not pattern.is_current):
        return None
    if any(earlier.get("patternId") == name for earlier in proposed(workspace)):
        return None
    promotion = {
        "id": records.digest([name, workspace.timestamp], 12),
        "patternId": name,
        "fromStatus": status,
        "toStatus": "validated",
        "reason": f"mean reward {score['mean']:.2f} over {score['updates']} updates",
        "evidence": evidence,
        "score": score,
        "ts": workspace.timestamp,
        "status": "PROPOSED",
    }
    records.append(workspace, PROMOTIONS_FILE, promotion)
    return promotion


def proposed(workspace: Workspace) -> list[records.Record]:
    return [
        record for _, record in records.read(workspace, PROMOTIONS_FILE) if record.get("status") == "PROPOSED"
    ]

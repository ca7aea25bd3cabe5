"""The arithmetic of a pattern's score: an Elo rating, and counts of good and bad that fade with time."""

from datetime import datetime, timedelta

from bmad_plus.base.text import parse_time
from bmad_plus.evidence.journal import Signals
from bmad_plus.evidence.records import Record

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


def completed(stored: object) -> Record | None:
    """A stored score with its defaults filled in, or None if it is invalid."""
    if not isinstance(stored, dict):
        return None
    score: Record = _NEW | stored
    for name in ("elo", "alpha", "beta", "updates"):
        if not isinstance(score[name], int | float) or not 0 <= score[name] < _LARGEST_NUMBER:
            return None
    return score


def reward(signals: Signals) -> float:
    """The weighted mean of the signals that were given."""
    weighted = (
        (_EVAL_WEIGHT, signals.eval_score),
        (_ACCEPTANCE_WEIGHT, signals.acceptance),
        (_CI_WEIGHT, signals.ci),
    )
    given = [(weight, _as_number(signal)) for weight, signal in weighted if signal is not None]
    total = sum(weight * number for weight, number in given)
    return round(total / sum(weight for weight, _ in given), _REWARD_DIGITS)


def _as_number(signal: str | float) -> float:
    if isinstance(signal, str):
        return 1.0 if signal == "pass" else 0.0
    return float(signal)


def updated(score: Record, earned: float, now: datetime) -> Record:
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


def _days_since(last: datetime | None, now: datetime) -> float:
    if last is None:
        return 0
    return max((now - last).total_seconds(), 0) / timedelta(days=1).total_seconds()

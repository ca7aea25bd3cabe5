"""What changes an entry's score besides its words: their exact wording, and its date."""

from datetime import date
from itertools import pairwise

from bmad_plus.base.text import fold
from bmad_plus.language import terms
from bmad_plus.language.dates import DAYS_TO_REPORT, Period

_EXACT_WORD_WEIGHT, _EXACT_PAIR_WEIGHT = 0.15, 0.2
_DATE_BOOST = 1.0
_EVENT_HALF_LIFE_DAYS = 30


def wording_points(wording: list[tuple[str, float]], text: str) -> float:
    """Credit for what stemming and stop words hide: the very words of the question, and their order."""
    written = terms.tokens(fold(text))
    present, neighbours = set(written), set(pairwise(written))
    exact = sum(weight for word, weight in dict(wording).items() if word in present)
    pairs = {(a, b): max(left, right) for (a, left), (b, right) in pairwise(wording) if (a, b) in neighbours}
    return _EXACT_WORD_WEIGHT * exact + _EXACT_PAIR_WEIGHT * sum(pairs.values())


def date_factor(day: str | None, period: Period | None) -> float:
    if day is None or period is None:
        return 1
    written = date.fromisoformat(day)
    if period.first <= written <= period.last:
        return 1 + _DATE_BOOST
    days_off = (written - period.last).days if written > period.last else 3 * (period.first - written).days
    return 1 + _DATE_BOOST * 0.8 * float(0.5 ** (days_off / DAYS_TO_REPORT))


def age_factor(day: str | None, today: date) -> float:
    """Journal events fade. Notes do not: a general boost for recent ones makes answers worse."""
    return (
        float(0.5 ** (max((today - date.fromisoformat(day)).days, 0) / _EVENT_HALF_LIFE_DAYS)) if day else 1
    )

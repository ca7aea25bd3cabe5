"""Score one entry against a question. docs/performance.md gives what this achieves."""

from collections import Counter
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.text import fold
from bmad_plus.language import terms
from bmad_plus.search.periods import DAYS_TO_REPORT, Period
from bmad_plus.search.question import Word

# Lengths, in terms, of the stretches in which the question's words are looked for together.
_WINDOWS = ((12, 0.35), (45, 0.4))
_WHOLE_WEIGHT = 0.4
_TITLE_WEIGHT = 0.35
_PHRASE_WEIGHT = 0.25
_RELATIVE_WEIGHT = 0.4
# A note tends to open with its subject.
_OPENING_TERMS, _OPENING_WEIGHT = 15, 0.25
_EXACT_WORD_WEIGHT, _EXACT_PAIR_WEIGHT = 0.15, 0.2
_SATURATION, _LENGTH_EFFECT = 1.2, 0.6
_DATE_BOOST = 1.0
_EVENT_HALF_LIFE_DAYS = 30


class Match(NamedTuple):
    score: float
    position: int  # of the best stretch, in terms


class Scorer:
    def __init__(self, words: list[Word], mean_length: float) -> None:
        self._weights = [word.weight for word in words]
        self._word_of = {term: n for n, word in reversed(list(enumerate(words))) for term in word.variants}
        self._relative_of = {term: n for n, word in enumerate(words) for term in word.relatives}
        self._mean_length = mean_length or 1

    def worth(self, found: list[str]) -> float:
        return sum(
            self._weights[word] for word in {self._word_of[term] for term in found if term in self._word_of}
        )

    def match(self, title: list[str], body: list[str], length: int) -> Match:
        hits = [(place, self._word_of[term]) for place, term in enumerate(body) if term in self._word_of]
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / self._mean_length)
        counts = Counter(word for _, word in hits)
        whole = sum(self._weights[word] * n * (_SATURATION + 1) / (n + damping) for word, n in counts.items())
        kin = {self._relative_of[term] for term in self._relative_of.keys() & body} - counts.keys()
        score = (
            _WHOLE_WEIGHT * whole
            + _TITLE_WEIGHT * self.worth(title)
            + _OPENING_WEIGHT * self.worth(body[:_OPENING_TERMS])
            + _PHRASE_WEIGHT * self._phrases(hits)
            + _RELATIVE_WEIGHT * sum(self._weights[word] for word in kin)
        )
        position = 0
        for size, weight in _WINDOWS:
            best, position = self._best_window(hits, size)
            score += weight * best
        return Match(score, position)

    def _phrases(self, hits: list[tuple[int, int]]) -> float:
        """Credit for words that follow each other in the note as they do in the question."""
        pairs = {a for (here, a), (there, b) in pairwise(hits) if b == a + 1 and there == here + 1}
        return sum(min(self._weights[word], self._weights[word + 1]) for word in pairs)

    def _best_window(self, hits: list[tuple[int, int]], size: int) -> tuple[float, int]:
        inside = [0] * len(self._weights)
        total = best = 0.0
        first = position = 0
        for place, word in hits:
            if not inside[word]:
                total += self._weights[word]
            inside[word] += 1
            while hits[first][0] <= place - size:
                left = hits[first][1]
                inside[left] -= 1
                if not inside[left]:
                    total -= self._weights[left]
                first += 1
            if total > best + 1e-9:
                best, position = total, (hits[first][0] + place) // 2
        return best, position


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

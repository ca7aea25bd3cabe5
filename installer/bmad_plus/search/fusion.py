"""Weigh nearness in meaning against a score by words. docs/meaning.md gives what this achieves."""

import heapq
import math
from collections.abc import Collection, Mapping

from bmad_plus.meaning.compare import Nearness

_WEIGHT = 0.6  # words have 1
# Something is always nearest. Below this, it is no reason to show a note that shares no word.
_FAINTEST = 0.15
# Among a handful of notes, a slight difference must not pass for a great one.
_LEAST_SPREAD = 0.02
_NEAREST = 30


def nearest(nearness: Mapping[int, Nearness], limit: int) -> list[int]:
    """The entries that are worth scoring for their meaning."""
    best = heapq.nlargest(max(limit, _NEAREST), nearness, key=nearness.__getitem__)
    return [number for number in best if nearness[number].value >= _FAINTEST]


def points(nearness: Mapping[int, Nearness], by_words: Mapping[int, float]) -> dict[int, float]:
    """What meaning adds to each score. The totals rank as a weighted sum of two z-scores would."""
    # Squared, since a strong likeness says far more than the vague one that most notes have.
    by_meaning = {number: max(near.value, 0) ** 2 for number, near in nearness.items()}
    word_spread = _spread([by_words.get(number, 0) for number in nearness]) or 1
    scale = _WEIGHT * word_spread / max(_spread(by_meaning.values()), _LEAST_SPREAD)
    return {number: scale * by_meaning.get(number, 0) for number in by_words}


def _spread(values: Collection[float]) -> float:
    """The standard deviation. The `statistics` module is slow to import."""
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / len(values))

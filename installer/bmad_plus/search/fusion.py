"""Weigh nearness in meaning against a score by words. docs/meaning.md gives what this achieves."""

import heapq
import math
from collections.abc import Collection, Mapping

from bmad_plus.meaning.compare import Nearness

# Something is always nearest. Below this, it is no reason to show a note that shares no word.
_FAINTEST = 0.15
# Among a handful of notes, a slight difference must not pass for a great one.
_LEAST_SPREAD = 0.05
_NEAREST = 30


def nearest(nearness: Mapping[int, Nearness], limit: int) -> list[int]:
    """The entries that are worth scoring for their meaning."""
    best = heapq.nlargest(max(limit, _NEAREST), nearness, key=nearness.__getitem__)
    return [number for number in best if nearness[number].value >= _FAINTEST]


def points(nearness: Mapping[int, Nearness], by_words: Mapping[int, float]) -> dict[int, float]:
    """What meaning adds to each score. The sums rank as the mean of two z-scores would."""
    if not nearness:
        return {}
    of_words = _spread([by_words.get(number, 0) for number in nearness]) or 1
    of_meaning = max(_spread([near.value for near in nearness.values()]), _LEAST_SPREAD)
    return {
        number: max(nearness[number].value, 0) * of_words / of_meaning
        for number in by_words.keys() & nearness.keys()
    }


def _spread(values: Collection[float]) -> float:
    """The standard deviation. The `statistics` module is slow to import."""
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / len(values))

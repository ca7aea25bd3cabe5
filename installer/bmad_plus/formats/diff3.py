"""A three-way merge of lines. The maintained libraries are GPL or hide conflicts."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from bmad_plus.base.text import split_lines

# Above this many line pairs, difflib may skip very common lines to stay fast.
_EXACT_DIFF_PAIRS = 1_000_000

# Combines the lines that the two sides added at the same place.
Join = Callable[[list[str], list[str]], list[str]]


class Conflict(NamedTuple):
    mine: list[str]
    theirs: list[str]


class MergedText(NamedTuple):
    text: str
    conflicts: list[Conflict]


def merge_file(name: str, base: str, mine: str, theirs: str, join: Join | None = None) -> MergedText:
    """Merge a file. Edits to neighbouring lines merge in prose, but clash in code, where they interact."""
    return merge(base, mine, theirs, join_additions=join, joins_neighbours=name.lower().endswith(".md"))


def merge(
    base: str,
    mine: str,
    theirs: str,
    labels: tuple[str, str] = ("mine", "theirs"),
    join_additions: Join | None = None,
    joins_neighbours: bool = False,
) -> MergedText:
    """Merge LF texts. Where the sides disagree, the text holds both between git's markers."""
    base_lines = _lines(base)
    output, conflicts = [], []
    for end, (old, left, right) in _stretches(base_lines, _lines(mine), _lines(theirs)):
        if left in (old, right):
            output += right
        elif right == old:
            output += left
        elif join_additions and not old:
            output += join_additions(left, right)
        elif joins_neighbours and (joined := _side_by_side(old, left, right)):
            output += joined
        else:
            conflicts.append(Conflict(left, right))
            output += [f"<<<<<<< {labels[0]}\n", *left, "=======\n", *right, f">>>>>>> {labels[1]}\n"]
        output += base_lines[end : end + 1]
    text = "".join(output)
    # The side that changed the final newline decides it.
    deciding = theirs if _is_ended(mine) == _is_ended(base) else mine
    if not conflicts and not _is_ended(deciding):
        text = text.removesuffix("\n")
    return MergedText(text, conflicts)


def _is_ended(text: str) -> bool:
    return not text or text.endswith("\n")


def _lines(text: str) -> list[str]:
    """Split into ended lines, so that dropping the final newline does not count as an edit."""
    return split_lines(text if _is_ended(text) else text + "\n")


def _side_by_side(base: list[str], mine: list[str], theirs: list[str]) -> list[str] | None:
    """Apply both sides' edits, or return None unless each line was changed by one side only."""
    if any(line.strip() for line in set(mine) & set(theirs)):
        return None  # both brought this line, and it would come twice
    stretches = [*_stretches(base, mine), *_stretches(base, theirs)]
    edits = [(end - len(old), end, new) for end, (old, new) in stretches if old or new]
    joined, last_start, last_end = [], -1, 0
    for start, end, new in sorted(edits):
        if not new:
            return None  # what was written beside a removed line may have been about it
        if start < last_end or end == last_start:
            return None  # they overlap, or both add at one place
        joined += base[last_end:start] + new
        last_start, last_end = start, end
    return joined + base[last_end:]


def _stretches(base: list[str], *sides: list[str]) -> Iterator[tuple[int, list[list[str]]]]:
    """Cut the texts at each line that all sides kept, and at their ends.

    Yields the number of that line in the base, and what the base and each side hold since the last cut.
    """
    kept = [_kept_lines(base, side) for side in sides]
    texts = [base, *sides]
    starts = [0] * len(texts)
    for number in sorted(set.intersection(*map(set, kept))):
        ends = [number, *(in_side[number] for in_side in kept)]
        yield number, [text[start:end] for text, start, end in zip(texts, starts, ends, strict=True)]
        starts = [end + 1 for end in ends]


def _kept_lines(base: list[str], side: list[str]) -> dict[int, int]:
    """Map the number of each unchanged line of the base, and of its end, to that in the side."""
    # Equal starts and ends are set aside, since difflib is slow on long texts.
    head = _shared_start(base, side)
    tail = _shared_start(base[head:][::-1], side[head:][::-1])
    kept = {n: n for n in range(head)}
    kept |= {len(base) - n: len(side) - n for n in range(tail + 1)}
    old = base[head : len(base) - tail]
    new = side[head : len(side) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _EXACT_DIFF_PAIRS)
    for start, target, size in matcher.get_matching_blocks():
        kept.update((head + start + n, head + target + n) for n in range(size))
    return kept


def _shared_start(one: list[str], other: list[str]) -> int:
    """Count the lines with which both texts begin."""
    return sum(takewhile(bool, map(eq, one, other)))

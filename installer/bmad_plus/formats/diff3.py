"""A three-way merge of lines. The maintained libraries are GPL or hide conflicts."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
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


class _Edit(NamedTuple):
    start: int  # the lines of the base that it replaces
    end: int
    lines: list[str]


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
    output: list[str] = []
    conflicts = []
    for region in _regions(_lines(base), _lines(mine), _lines(theirs), join_additions, joins_neighbours):
        if isinstance(region, Conflict):
            conflicts.append(region)
            output += [f"<<<<<<< {labels[0]}\n", *region.mine, "=======\n"]
            output += [*region.theirs, f">>>>>>> {labels[1]}\n"]
        else:
            output += region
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


def _regions(
    base: list[str], mine: list[str], theirs: list[str], join_additions: Join | None, joins_neighbours: bool
) -> Iterator[list[str] | Conflict]:
    in_mine = _kept_lines(base, mine)
    in_theirs = _kept_lines(base, theirs)
    # The lines that both sides kept cut the three texts into regions that can be compared.
    anchors = [(n, in_mine[n], in_theirs[n]) for n in range(len(base)) if n in in_mine and n in in_theirs]
    anchors.append((len(base), len(mine), len(theirs)))
    base_start = my_start = their_start = 0
    for base_end, my_end, their_end in anchors:
        old = base[base_start:base_end]
        left = mine[my_start:my_end]
        right = theirs[their_start:their_end]
        if left in (old, right):
            yield right
        elif right == old:
            yield left
        elif join_additions and not old:
            yield join_additions(left, right)
        elif joins_neighbours and (joined := _side_by_side(old, left, right)):
            yield joined
        else:
            yield Conflict(left, right)
        yield base[base_end : base_end + 1]
        base_start, my_start, their_start = base_end + 1, my_end + 1, their_end + 1


def _side_by_side(base: list[str], mine: list[str], theirs: list[str]) -> list[str] | None:
    """Apply both sides' edits, or return None unless each line was changed by one side only."""
    edits = sorted([*_edits(base, mine), *_edits(base, theirs)])
    if not all(edit.lines for edit in edits):
        return None  # what was written beside a removed line may have been about it
    if any(line.strip() for line in set(mine) & set(theirs)):
        return None  # both brought this line, and it would come twice
    for edit, following in pairwise(edits):
        if following.start < edit.end or following.end == edit.start:
            return None  # they overlap, or both add at one place
    joined, position = [], 0
    for edit in edits:
        joined += base[position : edit.start] + edit.lines
        position = edit.end
    return joined + base[position:]


def _edits(base: list[str], side: list[str]) -> Iterator[_Edit]:
    base_start = side_start = 0
    for base_end, side_end in [*sorted(_kept_lines(base, side).items()), (len(base), len(side))]:
        if base_start < base_end or side_start < side_end:
            yield _Edit(base_start, base_end, side[side_start:side_end])
        base_start, side_start = base_end + 1, side_end + 1


def _kept_lines(base: Sequence[str], side: Sequence[str]) -> dict[int, int]:
    """Map the number of each unchanged line of the base to its number in the side."""
    # Equal starts and ends are set aside, since difflib is slow on long texts.
    head = _shared_start(base, side)
    tail = _shared_start(base[head:][::-1], side[head:][::-1])
    kept = {n: n for n in range(head)}
    kept |= {len(base) - n: len(side) - n for n in range(1, tail + 1)}
    old = base[head : len(base) - tail]
    new = side[head : len(side) - tail]
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _EXACT_DIFF_PAIRS)
    for start, target, size in matcher.get_matching_blocks():
        kept.update((head + start + n, head + target + n) for n in range(size))
    return kept


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    for number, (line, other_line) in enumerate(zip(one, other, strict=False)):
        if line != other_line:
            return number
    return min(len(one), len(other))

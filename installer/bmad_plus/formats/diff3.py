"""A three-way merge of lines. The maintained libraries are GPL or hide conflicts."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bmad_plus.base.text import split_lines

# Above this many line pairs, difflib may skip very common lines to stay fast.
_EXACT_DIFF_PAIRS = 1_000_000

# Makes one run of lines out of the two that both sides added at one place.
Join = Callable[[list[str], list[str]], list[str]]


class Conflict(NamedTuple):
    mine: list[str]
    theirs: list[str]


class Merge(NamedTuple):
    text: str
    conflicts: list[Conflict]


def merge(
    base: str,
    mine: str,
    theirs: str,
    labels: tuple[str, str] = ("mine", "theirs"),
    join_additions: Join | None = None,
) -> Merge:
    """Merge LF texts. Where the sides disagree, the text holds both between git's markers."""
    output: list[str] = []
    conflicts = []
    for region in _regions(_lines(base), _lines(mine), _lines(theirs), join_additions):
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
    return Merge(text, conflicts)


def _is_ended(text: str) -> bool:
    return not text or text.endswith("\n")


def _lines(text: str) -> list[str]:
    """An editor that drops the final newline has not edited the last line."""
    return split_lines(text if _is_ended(text) else text + "\n")


def _regions(
    base: list[str], mine: list[str], theirs: list[str], join_additions: Join | None
) -> Iterator[list[str] | Conflict]:
    in_mine, in_theirs = _kept_lines(base, mine), _kept_lines(base, theirs)
    anchors = [(n, in_mine[n], in_theirs[n]) for n in range(len(base)) if n in in_mine and n in in_theirs]
    base_start = my_start = their_start = 0
    for base_end, my_end, their_end in [*anchors, (len(base), len(mine), len(theirs))]:
        old, left, right = base[base_start:base_end], mine[my_start:my_end], theirs[their_start:their_end]
        if left in (old, right):
            yield right
        elif right == old:
            yield left
        elif join_additions and not old:
            yield join_additions(left, right)
        else:
            yield Conflict(left, right)
        yield base[base_end : base_end + 1]
        base_start, my_start, their_start = base_end + 1, my_end + 1, their_end + 1


def _kept_lines(base: Sequence[str], side: Sequence[str]) -> dict[int, int]:
    """Where each line of the base that survives stands in the side."""
    shortest = min(len(base), len(side))
    head = next((n for n in range(shortest) if base[n] != side[n]), shortest)
    tail = next((n for n in range(shortest - head) if base[-1 - n] != side[-1 - n]), shortest - head)
    old, new = base[head : len(base) - tail], side[head : len(side) - tail]
    kept = {n: n for n in range(head)} | {len(base) - n: len(side) - n for n in range(1, tail + 1)}
    matcher = SequenceMatcher(None, old, new, autojunk=len(old) * len(new) > _EXACT_DIFF_PAIRS)
    for start, target, size in matcher.get_matching_blocks():
        kept.update((head + start + n, head + target + n) for n in range(size))
    return kept

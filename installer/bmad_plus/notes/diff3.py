"""A three-way merge of lines. The maintained libraries are GPL or hide conflicts."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from bmad_plus.text import split_lines

# Above this many line pairs, difflib may skip very common lines to stay fast.
_EXACT_DIFF_PAIRS = 1_000_000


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
    keeps_both_additions: bool = False,
) -> Merge:
    """Merge LF texts. Where the sides disagree, the text holds both between git's markers."""
    # An editor that drops the final newline has not edited the last line.
    ends = [not text or text.endswith("\n") for text in (base, mine, theirs)]
    sides = [split_lines(t if end else t + "\n") for t, end in zip((base, mine, theirs), ends, strict=True)]
    output: list[str] = []
    conflicts = []
    for region in _regions(sides[0], sides[1], sides[2], keeps_both_additions):
        if isinstance(region, Conflict):
            conflicts.append(region)
            output += [f"<<<<<<< {labels[0]}\n", *region.mine, "=======\n"]
            output += [*region.theirs, f">>>>>>> {labels[1]}\n"]
        else:
            output += region
    text = "".join(output)
    keeps_newline = conflicts or (ends[2] if ends[1] == ends[0] else ends[1])
    return Merge(text if keeps_newline else text.removesuffix("\n"), conflicts)


def _regions(
    base: list[str], mine: list[str], theirs: list[str], keeps_both_additions: bool
) -> Iterator[list[str] | Conflict]:
    in_mine, in_theirs = _kept_lines(base, mine), _kept_lines(base, theirs)
    anchors = [(n, in_mine[n], in_theirs[n]) for n in range(len(base)) if n in in_mine and n in in_theirs]
    b = m = t = 0
    for next_b, next_m, next_t in [*anchors, (len(base), len(mine), len(theirs))]:
        old, left, right = base[b:next_b], mine[m:next_m], theirs[t:next_t]
        if left in (old, right):
            yield right
        elif right == old:
            yield left
        elif keeps_both_additions and not old:
            yield left + right
        else:
            yield Conflict(left, right)
        yield base[next_b : next_b + 1]
        b, m, t = next_b + 1, next_m + 1, next_t + 1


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

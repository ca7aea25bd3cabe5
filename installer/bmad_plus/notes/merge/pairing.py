"""Cut each version of a note into blocks, and give one name to the blocks that are the same entry."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from rapidfuzz import fuzz, process

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key, words
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import fields
from bmad_plus.notes.entry import ARCHIVED, Entry, Level, NoteType, Shape
from bmad_plus.notes.reader.parse import parse

_LIKENESS = 70  # out of 100
_COMPARED_LENGTH = 2000
_MOST_COMPARISONS = 100_000
# Two people do not write this much word for word by chance.
_SHORTEST_DISTINCT_BODY = 40
_FEWEST_WORDS_REWORDED = 4
_STATUS_LINE = regex(r"^[-* ]{0,6}(?:status|statut)[* ]{0,3}:.*\n?", re.IGNORECASE | re.MULTILINE)
_FIELD_NAME = regex(r"^- \*\*[^*\n]{1,40}\*\*:", re.MULTILINE)

# A section of context.md, of which a merge needs only the heading and the offsets.
_BARE_SECTION = Entry("", NoteType.CONTEXT, Level.PROJECT, "", 0, "", "", "", None, None, Shape.SECTION)


class Name(NamedTuple):
    label: str
    number: int  # among the blocks that share the label


class Block(NamedTuple):
    """An entry, or the text between two entries."""

    lead: str  # the blank lines and separators above it
    text: str
    entry: Entry | None = None
    group: str = ""  # the heading that it stands under

    @property
    def place(self) -> tuple[bool, str]:
        return self.entry is not None and self.entry.is_archived, self.group


Blocks = dict[Name, Block]
END = Name("the end", 0)

Pairs = dict[Name, Name]


def split(text: str, file: str, is_context: bool) -> Blocks:
    """Cut a note into named blocks. Put end to end, they give the note back."""
    if text and not text.endswith("\n"):
        text += "\n"
    entries = _sections(text) if is_context else parse(text, file)
    blocks = {}
    seen: Counter[str] = Counter()
    for label, block in _labelled_blocks(text, entries):
        blocks[Name(label, seen[label])] = block
        seen[label] += 1
    return blocks


def named_as_in(base: Blocks, side: Blocks) -> Blocks:
    """Give each block the name that it has in the base, even if it was moved or its title was edited."""
    pairs: Pairs = {}
    for identity in (_by_text, _by_wording, _by_label):
        _pair_equal(side, base, identity, pairs)
    _pair_retitled(side, base, pairs)
    _pair_in_place(side, base, pairs)
    # A new block is numbered past all of the base's, which keeps it apart from its namesakes there.
    return {pairs.get(name, Name(name.label, len(base) + name.number)): block for name, block in side.items()}


def pair_additions(base: Blocks, ours: Blocks, theirs: Blocks) -> tuple[Blocks, Blocks]:
    """Return the base and their side, with one name for each entry that both sides added.

    After a cherry-pick or a squash merge, both sides hold an entry that the base lacks.
    """
    our_new, their_new = _new_entries(base, ours), _new_entries(base, theirs)
    pairs: Pairs = {}
    for identity in (_by_text, _by_wording):
        _pair_equal(their_new, our_new, identity, pairs)
    _pair_edited(their_new, our_new, pairs)
    _pair_equal(their_new, our_new, _by_body, pairs)
    _pair_reworded(their_new, our_new, pairs)

    base, renamed = dict(base), {}
    for name, block in theirs.items():
        if name in pairs:
            renamed[pairs[name]] = block
            if original := _before_retirement(ours[pairs[name]], block):
                base[pairs[name]] = original
        elif name in their_new:  # another entry, even if one of ours has its title
            renamed[Name(f"their {name.label}", name.number)] = block
        else:
            renamed[name] = block
    return base, renamed


def _labelled_blocks(text: str, entries: list[Entry]) -> Iterator[tuple[str, Block]]:
    place, group = 0, ""
    for entry in [*entries, None]:
        lead, between, gap = _split_gap(text[place : entry.start if entry else len(text)])
        if between:
            lines = between.split("\n")
            yield "the top" if place == 0 else f"text {key(lines[0])}", Block(lead, between)
            group = next((line for line in reversed(lines) if line.startswith("##")), group)
        if entry is None:
            yield END.label, Block(gap, "")
        else:
            label = "the file" if entry.shape == Shape.FILE else f"entry {entry.date} {key(entry.title)}"
            yield label, Block(gap, text[entry.start : entry.end], entry, group)
            place = entry.end


def _split_gap(gap: str) -> tuple[str, str, str]:
    """Split the text between two entries into blank lines and rules above, words, and those below."""
    lines = gap.split("\n")
    worded = [number for number, line in enumerate(lines) if line.strip(" \t-*_")]
    if not worded:
        return "", "", gap
    above = "".join(f"{line}\n" for line in lines[: worded[0]])
    between = "".join(f"{line}\n" for line in lines[worded[0] : worded[-1] + 1])
    return above, between, gap[len(above) + len(between) :]


def _sections(text: str) -> list[Entry]:
    """Return every section of a context file, empty ones too, so that both sides' additions meet."""
    markdown = scan(text)
    offsets = [0, *accumulate(map(len, markdown.lines))]
    starts = [offsets[heading.line] for heading in markdown.headings]
    found = []
    path: dict[int, str] = {}
    for heading, (start, end) in zip(markdown.headings, pairwise([*starts, len(text)]), strict=True):
        path = {level: title for level, title in path.items() if 1 < level < heading.level}
        path[heading.level] = heading.text
        title, own_end = " / ".join(path.values()), start + len(text[start:end].rstrip("\n")) + 1
        found.append(_BARE_SECTION._replace(ref=heading.text, title=title, start=start, end=own_end))
    return found


def _new_entries(base: Blocks, side: Blocks) -> Blocks:
    new = {name: block for name, block in side.items() if name not in base}
    return {name: block for name, block in new.items() if block.entry and block.entry.shape != Shape.FILE}


def _wording(block: Block) -> str:
    """Return the text without what archiving and superseding change, and the spaces that editors trim."""
    text = _STATUS_LINE.sub("", ARCHIVED.sub("", block.text))
    return "\n".join(line.rstrip() for line in text.strip().split("\n"))


def _body(block: Block) -> str:
    text = _wording(block)
    if block.entry and block.entry.shape == Shape.SECTION:
        text = text.partition("\n")[2]
    return " ".join(_FIELD_NAME.sub("", text).split())


def _by_text(name: Name, block: Block) -> Hashable:
    return name.label, block.text


def _by_wording(name: Name, block: Block) -> Hashable:
    return name.label, _wording(block)


def _by_label(name: Name, block: Block) -> Hashable:
    return name.label


def _by_body(name: Name, block: Block) -> Hashable:
    body = _body(block)
    if block.entry is None or len(body) < _SHORTEST_DISTINCT_BODY:
        return None
    return block.entry.date, body


def _unpaired(side: Blocks, other: Blocks, pairs: Pairs) -> tuple[list[Name], list[Name]]:
    taken = set(pairs.values())
    return [name for name in side if name not in pairs], [name for name in other if name not in taken]


def _pair_equal(
    side: Blocks, other: Blocks, identity: Callable[[Name, Block], Hashable], pairs: Pairs
) -> None:
    """Pair, in order, the remaining blocks that have one identity. None is no identity."""
    names, other_names = _unpaired(side, other, pairs)
    waiting = defaultdict(list)
    for name in reversed(other_names):
        waiting[identity(name, other[name])].append(name)
    waiting.pop(None, None)
    for name in names:
        if equals := waiting.get(identity(name, side[name])):
            pairs[name] = equals.pop()


def _pair_retitled(side: Blocks, base: Blocks, pairs: Pairs) -> None:
    new, gone = _unpaired(side, base, pairs)
    if not 0 < len(gone) * len(new) <= _MOST_COMPARISONS:
        return
    unclaimed = {name: side[name].text[:_COMPARED_LENGTH] for name in new}
    for old_name in gone:
        text = base[old_name].text[:_COMPARED_LENGTH]
        if best := process.extractOne(text, unclaimed, scorer=fuzz.ratio, score_cutoff=_LIKENESS):
            _, _, name = best
            pairs[name] = old_name
            del unclaimed[name]


def _pair_in_place(side: Blocks, base: Blocks, pairs: Pairs) -> None:
    """Pair an entry that is gone with a new one of its date in the same place, which is its rewrite."""
    next_in_base = dict(pairwise(base))
    taken = set(pairs.values())
    for above, name in pairwise(side):
        old_name = next_in_base.get(pairs[above]) if above in pairs else None
        if name in pairs or old_name is None or old_name in taken:
            continue
        new, old = side[name].entry, base[old_name].entry
        if new and old and new.date == old.date:
            pairs[name] = old_name


def _pair_edited(theirs: Blocks, ours: Blocks, pairs: Pairs) -> None:
    """Pair the entries that share a date, a title and most of their text."""
    their_names, our_names = _unpaired(theirs, ours, pairs)
    namesakes = defaultdict(list)
    for name in our_names:
        namesakes[name.label].append(name)
    for name in their_names:
        for candidate in namesakes[name.label]:
            if _are_alike(_body(theirs[name]), _body(ours[candidate])):
                pairs[name] = candidate
                namesakes[name.label].remove(candidate)
                break


def _pair_reworded(theirs: Blocks, ours: Blocks, pairs: Pairs) -> None:
    """Pair the bullets and rows of one date that say nearly the same. Their titles change with their text."""
    their_names, our_names = _unpaired(theirs, ours, pairs)
    if len(their_names) * len(our_names) > _MOST_COMPARISONS:
        return
    unclaimed = {name: _said(ours[name]) for name in our_names}
    for name in their_names:
        day, said = _said(theirs[name])
        for candidate, (other_day, other) in unclaimed.items():
            shorter = min(len(said), len(other))
            if day != other_day or shorter < _FEWEST_WORDS_REWORDED:
                continue
            if said[:shorter] == other[:shorter] or fuzz.ratio(said, other) >= _LIKENESS:
                pairs[name] = candidate
                del unclaimed[candidate]
                break


def _said(block: Block) -> tuple[str | None, list[str]]:
    """Return a bullet's or a row's date, and its words without that date and the usual labels."""
    if block.entry is None or block.entry.shape == Shape.SECTION:
        return None, []
    text = fields.content(block.entry.text[:_COMPARED_LENGTH])
    return block.entry.date, words(dates.without_date(text, dates.find_date(text)))


def _are_alike(first: str, second: str) -> bool:
    if first in second or second in first:
        return True
    return fuzz.ratio(first[:_COMPARED_LENGTH], second[:_COMPARED_LENGTH]) >= _LIKENESS


def _before_retirement(mine: Block, other: Block) -> Block | None:
    """Return the current copy as a base for both, if the other copy was only archived or superseded."""
    for current, retired in ((mine, other), (other, mine)):
        if current.entry and retired.entry and current.entry.is_current and not retired.entry.is_current:
            kept = set(_wording(retired).split("\n"))
            if kept.issuperset(_wording(current).split("\n")):
                return current
    return None

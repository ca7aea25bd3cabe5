"""Cut each version of a note into blocks, and give one name to the blocks that are the same entry."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from operator import attrgetter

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
_STATUS_LINE = regex(r"(?im)^[-* ]{0,6}(?:status|statut)[* ]{0,3}:.*\n?")
_FIELD_NAME = regex(r"(?m)^- \*\*[^*\n]{1,40}\*\*:")
# From the first line that is neither blank nor a rule, to the last such line.
_WORDED_LINES = regex(r"(?m)^[-*_ \t]*+.(?s:.*[^-*_ \t\n])?.*\n")

# A section of context.md, of which a merge needs only the heading and the offsets.
_BARE_SECTION = Entry("", NoteType.CONTEXT, Level.PROJECT, "", 0, "", "", "", None, None, Shape.SECTION)


@dataclass
class Block:
    """An entry, or the text between two entries."""

    label: str
    lead: str  # the blank lines and separators above it
    text: str
    entry: Entry | None = None
    group: str = ""  # the heading that it stands under

    @property
    def place(self) -> tuple[bool, str]:
        return self.entry is not None and self.entry.is_archived, self.group

    @property
    def date(self) -> str:
        return (self.entry and self.entry.date) or ""

    @cached_property
    def wording(self) -> str:
        """The text without what archiving and superseding change, and the spaces that editors trim."""
        text = _STATUS_LINE.sub("", ARCHIVED.sub("", self.text))
        return "\n".join(line.rstrip() for line in text.strip().split("\n"))

    @cached_property
    def body(self) -> str:
        is_section = self.entry and self.entry.shape == Shape.SECTION
        text = self.wording.partition("\n")[2] if is_section else self.wording
        return " ".join(_FIELD_NAME.sub("", text).split())

    @cached_property
    def said(self) -> list[str]:
        """A bullet's or a row's words, without its date and the usual labels."""
        if self.entry is None or self.entry.shape == Shape.SECTION:
            return []
        text = fields.content(self.entry.text[:_COMPARED_LENGTH])
        return words(dates.without_date(text, dates.find_date(text)))


Name = tuple[str, int]  # a block's label, and its number among those that share it
Blocks = dict[Name, Block]
END = "the end"


class _Pairing:
    """Pairs the blocks of two versions. `side` and `other` hold those that are still unpaired."""

    def __init__(self, side: Blocks, other: Blocks) -> None:
        """Start with the blocks that are equal, and then those that only archiving or superseding changed."""
        self.side, self.other = dict(side), dict(other)
        self.pairs: dict[Name, Name] = {}
        self.match(attrgetter("label", "text"))
        self.match(attrgetter("label", "wording"))

    @property
    def is_small(self) -> bool:
        """Whether there is time to compare each block with every other."""
        return len(self.side) * len(self.other) <= _MOST_COMPARISONS

    def add(self, name: Name, other_name: Name) -> None:
        self.pairs[name] = other_name
        del self.side[name], self.other[other_name]

    def match(
        self, identity: Callable[[Block], Hashable], are_alike: Callable[[Block, Block], bool] | None = None
    ) -> None:
        """Pair, in order, the blocks that have one identity and are alike. None is no identity."""
        waiting = defaultdict(list)
        for name, block in self.other.items():
            waiting[identity(block)].append(name)
        waiting.pop(None, None)
        for name, block in list(self.side.items()):
            candidates = waiting[identity(block)]
            for candidate in candidates:
                if are_alike is None or are_alike(block, self.other[candidate]):
                    self.add(name, candidate)
                    candidates.remove(candidate)
                    break


def split(text: str, file: str, is_context: bool) -> Blocks:
    """Cut a note into named blocks. Put end to end, they give the note back."""
    if text and not text.endswith("\n"):
        text += "\n"
    entries = _sections(text) if is_context else parse(text, file)
    blocks = {}
    seen: Counter[str] = Counter()
    for block in _blocks(text, entries):
        blocks[block.label, seen[block.label]] = block
        seen[block.label] += 1
    return blocks


def named_as_in(base: Blocks, side: Blocks) -> Blocks:
    """Give each block the name that it has in the base, even if it was moved or its title was edited."""
    pairing = _Pairing(side, base)
    pairing.match(attrgetter("label"))
    if pairing.is_small:
        _pair_retitled(pairing)
    # An entry that is gone, and a new one of its date in the same place, are a rewrite.
    pairs, next_in_base = pairing.pairs, dict(pairwise(base))
    for above, name in pairwise(side):
        old_name = next_in_base.get(pairs[above]) if above in pairs else None
        if name in pairing.side and old_name in pairing.other:
            new, old = side[name].entry, base[old_name].entry
            if new and old and new.date == old.date:
                pairing.add(name, old_name)
    # A new block is numbered past all of the base's, which keeps it apart from its namesakes there.
    return {pairs.get(name, (block.label, len(base) + name[1])): block for name, block in side.items()}


def pair_additions(base: Blocks, ours: Blocks, theirs: Blocks) -> tuple[Blocks, Blocks]:
    """Return the base and their side, with one name for each entry that both sides added.

    After a cherry-pick or a squash merge, both sides hold an entry that the base lacks.
    """
    pairing = _Pairing(_new_entries(base, theirs), _new_entries(base, ours))
    pairing.match(attrgetter("label"), _share_most_text)
    pairing.match(
        lambda block: (block.date, block.body) if len(block.body) >= _SHORTEST_DISTINCT_BODY else None
    )
    if pairing.is_small:
        pairing.match(attrgetter("date"), _say_the_same)

    base, renamed = dict(base), {}
    for name, block in theirs.items():
        if our_name := pairing.pairs.get(name):
            renamed[our_name] = block
            if original := _before_retirement(ours[our_name], block):
                base[our_name] = original
        elif name in pairing.side:  # another entry, even if one of ours has its title
            renamed[f"their {block.label}", name[1]] = block
        else:
            renamed[name] = block
    return base, renamed


def _blocks(text: str, entries: list[Entry]) -> Iterator[Block]:
    place, group = 0, ""
    for entry in [*entries, None]:
        lead, between, gap = _split_gap(text[place : entry.start if entry else len(text)])
        if between:
            lines = between.split("\n")
            yield Block("the top" if place == 0 else f"text {key(lines[0])}", lead, between)
            group = next((line for line in reversed(lines) if line.startswith("##")), group)
        if entry is None:
            yield Block(END, gap, "")
        else:
            label = "the file" if entry.shape == Shape.FILE else f"entry {entry.date} {key(entry.title)}"
            yield Block(label, gap, text[entry.start : entry.end], entry, group)
            place = entry.end


def _split_gap(gap: str) -> tuple[str, str, str]:
    """Split the text between two entries into blank lines and rules above, words, and those below."""
    worded = _WORDED_LINES.search(gap)
    return (gap[: worded.start()], worded[0], gap[worded.end() :]) if worded else ("", "", gap)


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


def _pair_retitled(pairing: _Pairing) -> None:
    """Pair each block that is gone from the base with the new one that is most like it."""
    unclaimed = {name: block.text[:_COMPARED_LENGTH] for name, block in pairing.side.items()}
    for old_name, old in list(pairing.other.items()):
        text = old.text[:_COMPARED_LENGTH]
        if best := process.extractOne(text, unclaimed, scorer=fuzz.ratio, score_cutoff=_LIKENESS):
            _, _, name = best
            pairing.add(name, old_name)
            del unclaimed[name]


def _share_most_text(first: Block, second: Block) -> bool:
    if first.body in second.body or second.body in first.body:
        return True
    return fuzz.ratio(first.body[:_COMPARED_LENGTH], second.body[:_COMPARED_LENGTH]) >= _LIKENESS


def _say_the_same(first: Block, second: Block) -> bool:
    """Whether one bullet or row rewords another. Their titles change with their text, so they are no help."""
    shorter, longer = sorted((first.said, second.said), key=len)
    if len(shorter) < _FEWEST_WORDS_REWORDED:
        return False
    return longer[: len(shorter)] == shorter or fuzz.ratio(shorter, longer) >= _LIKENESS


def _before_retirement(mine: Block, other: Block) -> Block | None:
    """Return the current copy as a base for both, if the other copy was only archived or superseded."""
    for current, retired in ((mine, other), (other, mine)):
        if current.entry and retired.entry and current.entry.is_current and not retired.entry.is_current:
            kept = set(retired.wording.split("\n"))
            if kept.issuperset(current.wording.split("\n")):
                return current
    return None

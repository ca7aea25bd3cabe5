"""Read a long note again after a small edit, without reading the entries that stayed as they were.

The middle of each long run of unchanged entries is cut out, and what is left is parsed as usual. The
entries at the ends of a run are witnesses: if one of them now reads another way, all the text is parsed.
"""

import re
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes.entry import Entry, Shape

_WITNESSES = 6
_FEW_RUNS, _WITNESSES_AMONG_MANY = 10, 2  # together, many runs show enough of how the file is laid out
_SHORTEST_RUN = 4 * _WITNESSES
_HEADING_LINE = regex(r"^#{1,6} .*", re.MULTILINE)
_BLOCK_OPENERS = ("```", "~~~", "<!--")


class EntrySpan(NamedTuple):
    """Where an entry stands, and enough to know it again. It holds none of the entry's text."""

    start: int
    end: int
    line: int
    id: str
    date: str | None
    is_listed: bool
    heading_level: int  # 0 unless it is a section
    content_digest: str  # differs as soon as a reader would see anything else
    name: str  # the id that it shares with its namesakes
    heading_sum: int  # each sum is a checksum of that part of the text
    text_sum: int
    stride: int = 0  # from its start to the next entry's; 0 if it must not be cut out
    stride_sum: int = 0


class _Run(NamedTuple):
    """Entries that follow each other, and whose text is unchanged."""

    shift: int  # how far it has moved
    spans: list[EntrySpan]


class Reading:
    """One version of a file: where all its entries stand, and the entries themselves on demand."""

    def __init__(
        self, spans: list[EntrySpan], entries: dict[int, Entry], parse_all: Callable[[], list[Entry]]
    ) -> None:
        self.spans = spans
        self.entries = entries  # by their start; only those that were parsed
        self._parse_all = parse_all

    def entry_at(self, span: EntrySpan) -> Entry:
        """Return the entry in one of `spans`, parsing the whole file if that entry was skipped."""
        if span.start not in self.entries:
            self.entries = {entry.start: entry for entry in self._parse_all()}
        return self.entries[span.start]


def read(text: str, known: list[EntrySpan], parse: Callable[[str], list[Entry]]) -> Reading:
    """Read the text as `parse` does, but skip what the `known` spans of an earlier version still cover."""
    runs = list(_unchanged_runs(text, known))
    entries, skipped = (runs and _parse_around(text, runs, known, parse)) or (parse(text), [])
    parsed = {entry.start: entry for entry in entries}
    return Reading(_all_spans(text, parsed, skipped), parsed, lambda: parse(text))


def content_digest_of(entry: Entry) -> str:
    """Return a digest of all that a reader sees of the entry, secrets included."""
    seen = (entry.id, entry.type, entry.date, entry.status, entry.shape, entry.ref, entry.title, entry.text)
    return digest(*map(str, seen), *entry.claims, *entry.columns)[:20]


def _checksum(text: str) -> int:
    """Combine two checksums of different kinds, which together are fast and all but certain."""
    data = text.encode("utf-8", "surrogatepass")
    return zlib.crc32(data) << 31 ^ zlib.adler32(data)


def _unchanged_runs(text: str, known: list[EntrySpan]) -> Iterator[_Run]:
    if len(known) < _SHORTEST_RUN or dates.reads_two_ways(text):  # any other date may settle such a one
        return
    # Namesakes are told apart by each other, so they are always parsed together.
    names = Counter(span.name for span in known)
    by_heading = {span.heading_sum: number for number, span in enumerate(known)}
    position = 0
    while heading := _HEADING_LINE.search(text, position):
        position = heading.end()
        if (first := by_heading.get(_checksum(heading[0]))) is None:
            continue
        run = _Run(heading.start() - known[first].start, [])
        for number in range(first, len(known)):
            span = known[number]
            start = span.start + run.shift
            is_plain = span.stride and names[span.name] == 1
            if not is_plain or _checksum(text[start : start + span.stride]) != span.stride_sum:
                break
            run.spans.append(span)
            position = start + span.stride
        if len(run.spans) >= _SHORTEST_RUN:
            yield run


def _parse_around(
    text: str, runs: list[_Run], known: list[EntrySpan], parse: Callable[[str], list[Entry]]
) -> tuple[list[Entry], list[EntrySpan]] | None:
    """Parse the text without the middles of the runs; return the entries and the skipped spans.

    Return None if the witnesses show that the shortened text does not read as the whole one would.
    """
    count = _WITNESSES if len(runs) <= _FEW_RUNS else _WITNESSES_AMONG_MANY
    cuts = [(run.spans[count], run.spans[-count], run.shift) for run in runs]
    bounds = [0, *(span.start + shift for first, last, shift in cuts for span in (first, last)), len(text)]
    pieces = [text[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    if scan(shortened := "".join(pieces)).unclosed:
        return None
    seams = list(accumulate(map(len, pieces[:-1])))
    characters_cut = [0, *accumulate(last.start - first.start for first, last, _ in cuts)]
    lines_cut = [0, *accumulate(last.line - first.line for first, last, _ in cuts)]
    entries = []
    for entry in parse(shortened):
        piece = bisect_right(seams, entry.start)
        if piece < len(seams) and entry.end > seams[piece]:
            return None
        start, end = entry.start + characters_cut[piece], entry.end + characters_cut[piece]
        entries.append(entry._replace(start=start, end=end, line=entry.line + lines_cut[piece]))
    by_start = {entry.start: entry for entry in entries}
    skipped = []
    for run in runs:
        for span in (*run.spans[:count], *run.spans[-count:]):
            witness = by_start.get(span.start + run.shift)
            if witness is None or content_digest_of(witness) != span.content_digest:
                return None
        lines = by_start[run.spans[0].start + run.shift].line - run.spans[0].line
        middle = run.spans[count:-count]
        skipped += [_moved(span, run.shift, lines) for span in middle] if run.shift or lines else middle
    return (entries, skipped) if _are_independent(text, entries, skipped, known) else None


def _moved(span: EntrySpan, characters: int, lines: int) -> EntrySpan:
    return EntrySpan(span.start + characters, span.end + characters, span.line + lines, *span[3:])


def _are_independent(
    text: str, entries: list[Entry], skipped: list[EntrySpan], known: list[EntrySpan]
) -> bool:
    """Whether nothing in the parsed entries can depend on those that were cut out."""
    names = {span.name for span in skipped}
    digests = {span.content_digest for span in known}
    texts = {span.text_sum for span in known}
    if len(names) < len(skipped):  # a run was pasted twice
        return False
    for entry in entries:
        if (entry.shared_id or entry.id) in names:
            return False
        # A new bullet or row may be a table of contents, which names the entries that were cut out.
        is_new = _checksum(text[entry.start : entry.end]) not in texts
        if not (is_new and entry.shape == Shape.SECTION) and content_digest_of(entry) not in digests:
            return False
    return True


def _all_spans(text: str, parsed: dict[int, Entry], skipped: list[EntrySpan]) -> list[EntrySpan]:
    spans = sorted([*skipped, *(_span_of(text, entry) for entry in parsed.values())])
    for number, (span, following) in enumerate(pairwise(spans)):
        if span.start in parsed and _can_be_cut_out(text, span, following):
            whole = text[span.start : following.start]
            spans[number] = span._replace(stride=len(whole), stride_sum=_checksum(whole))
    return spans


def _span_of(text: str, entry: Entry) -> EntrySpan:
    own = text[entry.start : entry.end]
    return EntrySpan(
        start=entry.start,
        end=entry.end,
        line=entry.line,
        id=entry.id,
        date=entry.date,
        is_listed=entry.shape != Shape.LOOSE,
        heading_level=entry.heading_level if entry.shape == Shape.SECTION else 0,
        content_digest=content_digest_of(entry),
        name=entry.shared_id or entry.id,
        heading_sum=_checksum(own.partition("\n")[0]),
        text_sum=_checksum(own),
    )


def _can_be_cut_out(text: str, span: EntrySpan, following: EntrySpan) -> bool:
    """Whether a sibling follows the section at once, and the section leaves no code or comment open."""
    if not span.heading_level or span.heading_level != following.heading_level:
        return False
    if text[span.end : following.start].strip(" \t\r\n-"):
        return False
    own = text[span.start : span.end]
    return not any(opener in own for opener in _BLOCK_OPENERS) or not scan(own).unclosed

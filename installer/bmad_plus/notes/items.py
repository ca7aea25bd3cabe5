"""Find the entries that have no heading: bullets, timestamped lines and table rows."""

from collections.abc import Callable, Container, Iterator
from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import COLOUR
from bmad_plus.formats.markdown import BLANK, CODE, RULE, TEXT, Heading, Markdown, is_table_rule, table_cells
from bmad_plus.language import boilerplate, dates
from bmad_plus.language.labels import ADDED_LABELS, DATE_LABELS, FIELD_LABELS, FILING_LABELS, bare_label
from bmad_plus.notes import fields
from bmad_plus.notes.entry import ARCHIVED, Shape

BULLET = verbose(rf"(?:{COLOUR})*+ [ ]? (?: [-*+•] | \d{{1,4}}[.)] ) (?: [ \t\xa0]+ | (?=\r) | $ )")
ANCHOR_LINK, _ANCHOR_WITHIN = "](#", 200  # it marks a line of a table of contents
_UNFILLED_STAMP = "[YYYY-MM-DD"


class Span(NamedTuple):
    """The lines of one entry."""

    start: int
    end: int
    shape: Shape
    heading: Heading | None = None
    group_date: str | None = None
    first_line: str = ""  # of an item or a row
    columns: tuple[str, ...] = ()


def unbulleted(line: str) -> str:
    bullet = BULLET.match(line)
    return line[bullet.end() :] if bullet else line


def unmarked(line: str) -> str:
    """Return the line without its bullet and its archive mark."""
    rest = unbulleted(line)
    mark = ARCHIVED.match(rest)
    return rest[mark.end() :] if mark else rest


def unticked(text: str) -> str:
    return text[4:] if text[:4].lower() in ("[x] ", "[ ] ") else text


def is_archived(line: str) -> bool:
    return ARCHIVED.match(unbulleted(line)) is not None


def is_dated(line: str) -> bool:
    rest = unticked(unmarked(line))
    return rest.startswith(_UNFILLED_STAMP) or dates.leading(rest) is not None


def states_a_date(line: str) -> bool:
    """Whether the line is a field such as "**Date:** 2031-01-02"."""
    is_labelled = not line[:1].isspace() and fields.label_of(unmarked(line)) in DATE_LABELS
    return is_labelled and dates.find_date(line[: dates.MOST_READ]) is not None


def find(markdown: Markdown, start: int, end: int) -> list[Span]:
    """Return every item between two lines. The bullets below a timestamped line belong to that line."""
    texts = lines_of(markdown, start, end)
    stamps = _stamps(markdown, texts)
    first_stamp = min(stamps, default=end)
    above = lines_of(markdown, start, first_stamp)
    archived = [n for n in texts if n > first_stamp and is_archived(texts[n])]
    bullets = {n: line for n, line in above.items() if BULLET.match(line)}
    openers = [n for n in bullets if not fields.is_field(bullets[n])]
    # Fields below a bullet or a timestamp belong to it, and bullets below a block of fields to that.
    blocks = _blocks_of_fields(markdown, texts) or _rounds_of_labels(bullets)
    if blocks and blocks[0] <= min(openers, default=first_stamp):
        openers = blocks
    spans = _rows(markdown, above)
    for opener, limit in pairwise([*sorted({*openers, *stamps, *archived}), end]):
        item = _item_at(markdown, opener, limit, is_bullet=bool(BULLET.match(texts[opener])))
        is_empty = fields.says_nothing(unmarked(markdown.visible(opener, item.end)))
        if not is_empty and ANCHOR_LINK not in item.first_line[:_ANCHOR_WITHIN]:
            spans.append(item)
    return sorted(spans)


def paragraph_starts(markdown: Markdown, texts: dict[int, str]) -> list[int]:
    """Return which of these lines of text open a paragraph."""
    starts = (n for n in texts if n == 0 or markdown.kinds[n - 1] != TEXT)
    return [n for n in starts if texts[n][0] not in " \t" and not fields.is_added(texts[n])]


def point_starts(markdown: Markdown, start: int, end: int) -> list[int]:
    """Return the first line of each bullet or paragraph. What is indented below one belongs to it."""
    starts = []
    is_open = False
    for number in range(start, end):
        line, kind = markdown.lines[number], markdown.kinds[number]
        is_wrapped = kind == TEXT and markdown.kinds[number - 1] == TEXT
        goes_on = is_open and not BULLET.match(line) and (is_wrapped or line[0] in " \t")
        if kind != BLANK and not goes_on and (is_open := kind == TEXT):
            starts.append(number)
    return starts


def cut_at(markdown: Markdown, starts: list[int], end: int) -> list[Span]:
    """Return an item for each of these first lines, which runs to the next one at most."""
    return [_item_at(markdown, n, limit) for n, limit in pairwise([*starts, end])]


def lines_of(markdown: Markdown, start: int, end: int, kinds: Container[int] = (TEXT,)) -> dict[int, str]:
    """Return the lines of some kinds between two lines, by their numbers."""
    return {n: markdown.lines[n] for n in range(start, end) if markdown.kinds[n] in kinds}


def marked_sections(markdown: Markdown, is_marked: Callable[[str], object]) -> Iterator[tuple[Heading, int]]:
    """Yield each outermost heading whose text is marked, as by a status, and the end of its section."""
    marked = None
    for heading in markdown.headings:
        if marked and heading.level <= marked.level:
            yield marked, heading.line
            marked = None
        if not marked and is_marked(heading.text):
            marked = heading
    if marked:
        yield marked, len(markdown.lines)


def _item_at(markdown: Markdown, start: int, limit: int, is_bullet: bool = False) -> Span:
    """Return the item that opens on this line, and ends before `limit`."""
    end = start + 1
    for number in range(start + 1, limit):
        line, kind = markdown.lines[number], markdown.kinds[number]
        is_new_paragraph = (
            number > end and kind == TEXT and line[0] not in " \t" and not fields.is_field(line)
        )
        if kind == RULE or (is_bullet and (is_new_paragraph or line[0] == "|")):
            break
        if kind in (TEXT, CODE):
            end = number + 1
    return Span(start, end, Shape.ITEM, first_line=markdown.lines[start])


def _stamps(markdown: Markdown, texts: dict[int, str]) -> list[int]:
    """Return the numbers of the lines that open with a date and no bullet."""
    stamps = []
    for number, line in texts.items():
        is_plain = line[0] not in " \t|>" and not BULLET.match(line)
        if (
            is_plain
            and (is_dated(line) or is_archived(line))
            and boilerplate.TEMPLATE_STAMP not in line.lower()
        ):
            stamps.append(number)
    if len(stamps) == 1 and texts[stamps[0]][0] not in "[*" and markdown.kinds[stamps[0] - 1] == TEXT:
        return []  # a sentence that happens to wrap before a date
    return stamps


def _blocks_of_fields(markdown: Markdown, texts: dict[int, str]) -> list[int]:
    """Return where blocks of fields start, if each block opens with the same field."""
    starts = [n for n in paragraph_starts(markdown, texts) if fields.is_field(unmarked(texts[n]))]
    if starts and states_a_date(texts[starts[0]]):  # a date needs no blank line above it
        starts = sorted({*starts, *(n for n in texts if n > starts[0] and states_a_date(texts[n]))})
    labels = {n: fields.label_of(unmarked(texts[n])) for n in starts}
    alike = [n for n in starts if labels[n] == labels[starts[0]]]
    return alike if len(alike) > 1 else []


def _rounds_of_labels(bullets: dict[int, str]) -> list[int]:
    """Return where each round starts, if bullets repeat their labels: "Mistake, Rule, Mistake, Rule"."""
    labels = {}
    for number, line in bullets.items():
        label = fields.label_of(unmarked(line))
        if label is None:
            return []
        if label not in ADDED_LABELS and label not in FILING_LABELS:
            labels[number] = label
    names = list(labels.values())
    if FIELD_LABELS.isdisjoint(names) or names.count(names[0]) < 2:
        return []
    length = names.index(names[0], 1)
    return list(labels)[::length] if names == names[:length] * (len(names) // length) else []


def _rows(markdown: Markdown, texts: dict[int, str]) -> list[Span]:
    spans: list[Span] = []
    columns: tuple[str, ...] = ()
    for number, line in texts.items():
        if "|" not in line or BULLET.match(line):
            columns = ()
        elif is_table_rule(line) and markdown.kinds[number - 1] != BLANK:
            columns = tuple(map(bare_label, table_cells(markdown.lines[number - 1])))
            if spans and spans[-1].start == number - 1:  # that row was this table's header
                spans.pop()
        elif columns and not fields.says_nothing(line.replace("YYYY-MM-DD", "")) and ANCHOR_LINK not in line:
            spans.append(Span(number, number + 1, Shape.ROW, first_line=line, columns=columns))
    return spans

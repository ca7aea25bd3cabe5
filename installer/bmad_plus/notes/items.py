"""Find the entries that have no heading: bullets, timestamped lines and table rows."""

from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import COLOUR
from bmad_plus.formats.markdown import BLANK, CODE, RULE, TEXT, Heading, Markdown, is_table_rule, table_cells
from bmad_plus.language import dates, headings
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
    columns: tuple[str, ...] = ()


def unmarked(line: str) -> str:
    """Return the line without its bullet and its archive mark."""
    bullet = BULLET.match(line)
    rest = line[bullet.end() :] if bullet else line
    mark = ARCHIVED.match(rest)
    return rest[mark.end() :] if mark else rest


def unticked(text: str) -> str:
    return text[4:] if text[:4].lower() in ("[x] ", "[ ] ") else text


def is_archived(line: str) -> bool:
    bullet = BULLET.match(line)
    return ARCHIVED.match(line, bullet.end() if bullet else 0) is not None


def is_dated(line: str) -> bool:
    rest = unticked(unmarked(line))
    return rest.startswith(_UNFILLED_STAMP) or dates.leading(rest) is not None


def states_a_date(line: str) -> bool:
    """Whether the line is a field such as "**Date:** 2031-01-02"."""
    field = fields.FIELD.match(unmarked(line)) if line[:1].strip() else None
    is_labelled = field is not None and headings.bare_label(field["name"]) in headings.DATE_LABELS
    return is_labelled and dates.find_date(line[: dates.MOST_READ]) is not None


def find(markdown: Markdown, start: int, end: int, group_date: str | None = None) -> list[Span]:
    """Return every item between two lines. The bullets below a timestamped line belong to that line."""
    lines = markdown.lines
    texts = lines_of_kind(markdown, start, end)
    stamps = _stamps(markdown, texts)
    first_stamp = stamps[0] if stamps else end
    above = [n for n in texts if n < first_stamp]
    archived = [n for n in texts if n > first_stamp and is_archived(lines[n])]
    openers = [n for n in above if BULLET.match(lines[n]) and not fields.is_field(lines[n])]
    # Fields below a bullet or a timestamp belong to it, and bullets below a block of fields to that.
    blocks = _blocks_of_fields(markdown, start, end) or _rounds_of_labels(markdown, above)
    if blocks and blocks[0] <= min([first_stamp, *openers]):
        openers = blocks
    spans = _rows(markdown, above, group_date)
    for opener, limit in pairwise([*sorted({*openers, *stamps, *archived}), end]):
        last = _item_end(markdown, opener, limit, is_bullet=BULLET.match(lines[opener]) is not None)
        is_empty = fields.says_nothing(unmarked(markdown.visible(opener, last)))
        if not is_empty and ANCHOR_LINK not in lines[opener][:_ANCHOR_WITHIN]:
            spans.append(Span(opener, last, Shape.ITEM, group_date=group_date))
    return sorted(spans)


def paragraph_starts(markdown: Markdown, start: int, end: int) -> list[int]:
    starts = (n for n in lines_of_kind(markdown, start, end) if n == 0 or markdown.kinds[n - 1] != TEXT)
    return [n for n in starts if markdown.lines[n][0] not in " \t" and not fields.is_added(markdown.lines[n])]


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
    return [Span(n, _item_end(markdown, n, limit), Shape.ITEM) for n, limit in pairwise([*starts, end])]


def lines_of_kind(markdown: Markdown, start: int, end: int, kind: int = TEXT) -> list[int]:
    """Return the numbers of the lines of one kind between two lines."""
    return [number for number in range(start, end) if markdown.kinds[number] == kind]


def _item_end(markdown: Markdown, start: int, limit: int, is_bullet: bool = False) -> int:
    """Return the line after an item's last, which is `limit` at most."""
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
    return end


def _is_stamp(line: str) -> bool:
    return line[0] not in " \t|>" and not BULLET.match(line) and (is_dated(line) or is_archived(line))


def _stamps(markdown: Markdown, texts: list[int]) -> list[int]:
    """Return the numbers of the lines that open with a date and no bullet."""
    lines = markdown.lines
    stamps = [n for n in texts if _is_stamp(lines[n]) and headings.TEMPLATE_STAMP not in lines[n].lower()]
    if len(stamps) == 1 and not lines[stamps[0]].startswith(("[", "*")):
        is_a_wrapped_sentence = markdown.kinds[stamps[0] - 1] == TEXT
        return [] if is_a_wrapped_sentence else stamps
    return stamps


def _blocks_of_fields(markdown: Markdown, start: int, end: int) -> list[int]:
    """Return where blocks of fields start, if each block opens with the same field."""
    lines = ((n, unmarked(markdown.lines[n])) for n in paragraph_starts(markdown, start, end))
    labels = {n: fields.label_of(line) for n, line in lines if fields.is_field(line)}
    if labels and states_a_date(markdown.lines[min(labels)]):  # a date needs no blank line above it
        dated = (n for n in lines_of_kind(markdown, min(labels), end) if states_a_date(markdown.lines[n]))
        labels |= {n: fields.label_of(unmarked(markdown.lines[n])) for n in dated}
    starts = sorted(n for n, label in labels.items() if label == next(iter(labels.values())))
    return starts if len(starts) > 1 else []


def _rounds_of_labels(markdown: Markdown, texts: list[int]) -> list[int]:
    """Return where each round starts, if bullets repeat their labels: "Mistake, Rule, Mistake, Rule"."""
    labels = {}
    for number in (n for n in texts if BULLET.match(markdown.lines[n])):
        label = fields.label_of(unmarked(markdown.lines[number]))
        if label is None:
            return []
        if label not in headings.ADDED_LABELS and label not in headings.FILING_LABELS:
            labels[number] = label
    names = list(labels.values())
    if headings.FIELD_LABELS.isdisjoint(names) or names.count(names[0]) < 2:
        return []
    length = names.index(names[0], 1)
    return list(labels)[::length] if names == names[:length] * (len(names) // length) else []


def _rows(markdown: Markdown, texts: list[int], group_date: str | None) -> list[Span]:
    spans: list[Span] = []
    columns: tuple[str, ...] = ()
    for number in texts:
        line = markdown.lines[number]
        if "|" not in line or BULLET.match(line):
            columns = ()
        elif is_table_rule(line) and markdown.kinds[number - 1] != BLANK:
            columns = tuple(headings.bare_label(cell) for cell in table_cells(markdown.lines[number - 1]))
            if spans and spans[-1].start == number - 1:  # that row was this table's header
                spans.pop()
        elif columns and not fields.says_nothing(line.replace("YYYY-MM-DD", "")) and ANCHOR_LINK not in line:
            spans.append(Span(number, number + 1, Shape.ROW, group_date=group_date, columns=columns))
    return spans

"""Entries that have no heading: bullets, timestamped lines and table rows."""

import re
from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.text import key
from bmad_plus.formats.markdown import BLANK, CODE, RULE, TEXT, Heading, Markdown
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields
from bmad_plus.notes.entry import ARCHIVED, Shape

BULLET = re.compile(r" ?(?:[-*+•]|\d{1,4}[.)])(?:[ \t\xa0]+|(?=\r)|$)")
_TABLE_RULE = re.compile(r"[ \t]*+\|?[ \t:]*+-[-:| \t]*+$")
_UNFILLED_STAMP = "[YYYY-MM-DD"


class Span(NamedTuple):
    """The lines of one entry."""

    start: int
    end: int
    shape: str
    heading: Heading | None = None
    group_date: str | None = None
    columns: tuple[str, ...] = ()


def cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]


def unmarked(line: str) -> str:
    """The line without its bullet and its archive mark."""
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


def _is_stamp(line: str) -> bool:
    return line[0] not in " \t|>" and not BULLET.match(line) and (is_dated(line) or is_archived(line))


def find(markdown: Markdown, start: int, end: int, group_date: str | None) -> list[Span]:
    """Every item between two lines. Timestamped lines come first: the bullets below one belong to it."""
    lines, kinds = markdown.lines, markdown.kinds
    texts = [number for number in range(start, end) if kinds[number] == TEXT]
    stamps = [n for n in texts if _is_stamp(lines[n]) and vocabulary.TEMPLATE_STAMP not in lines[n].lower()]
    # One bare date may just be a wrapped sentence.
    if len(stamps) == 1 and not lines[stamps[0]].startswith(("[", "*")) and kinds[stamps[0] - 1] == TEXT:
        stamps = []
    first_stamp = stamps[0] if stamps else end
    spans = _rows(markdown, [n for n in texts if n < first_stamp])
    bullets = [n for n in texts if n < first_stamp and BULLET.match(lines[n])]
    openers = [n for n in bullets if not fields.is_field(lines[n])]
    # Fields below a bullet or a timestamp belong to it, and bullets below a block of fields to that.
    records = _records(markdown, texts)
    records, openers = (
        (records, []) if records and records[0] <= min([first_stamp, *openers]) else ([], openers)
    )
    archived = [n for n in texts if n > first_stamp and is_archived(lines[n])]
    starts = sorted({*openers, *stamps, *archived, *records})
    for opener, limit in zip(starts, [*starts[1:], end], strict=False):
        last = _item_end(markdown, opener, limit, is_bullet=BULLET.match(lines[opener]) is not None)
        if (
            not fields.says_nothing(unmarked(markdown.visible(opener, last)))
            and "](#" not in lines[opener][:200]
        ):
            spans.append(Span(opener, last, Shape.ITEM))
    return sorted(span._replace(group_date=group_date) for span in spans)


def _paragraph_starts(markdown: Markdown, texts: list[int]) -> list[int]:
    return [
        n for n in texts if (n == 0 or markdown.kinds[n - 1] != TEXT) and markdown.lines[n][0] not in " \t"
    ]


def _records(markdown: Markdown, texts: list[int]) -> list[int]:
    """Blocks of fields with no heading, known by their opening with the same field each time."""
    lines = ((n, fields.FIELD.match(unmarked(markdown.lines[n]))) for n in _paragraph_starts(markdown, texts))
    labels = {n: vocabulary.label(found["name"]) for n, found in lines if found and fields.is_field(found[0])}
    starts = [n for n, label in labels.items() if label == next(iter(labels.values()))]
    return starts if len(starts) > 1 else []


def paragraphs(markdown: Markdown, start: int, end: int) -> list[Span]:
    starts = _paragraph_starts(markdown, [n for n in range(start, end) if markdown.kinds[n] == TEXT])
    return [
        Span(n, _item_end(markdown, n, limit, is_bullet=False), Shape.ITEM)
        for n, limit in pairwise([*starts, end])
    ]


def _item_end(markdown: Markdown, start: int, limit: int, is_bullet: bool) -> int:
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


def _rows(markdown: Markdown, texts: list[int]) -> list[Span]:
    spans: list[Span] = []
    columns: tuple[str, ...] = ()
    for number in texts:
        line = markdown.lines[number]
        if "|" not in line or BULLET.match(line):
            columns = ()
        elif _TABLE_RULE.match(line.rstrip()) and markdown.kinds[number - 1] != BLANK:
            columns = tuple(vocabulary.label(cell) for cell in cells(markdown.lines[number - 1]))
            if spans and spans[-1].start == number - 1:  # that row was this table's header
                spans.pop()
        elif columns and not fields.says_nothing(line.replace("YYYY-MM-DD", "")) and "](#" not in line:
            spans.append(Span(number, number + 1, Shape.ROW, columns=columns))
    return spans


def repeats_heading(markdown: Markdown, span: Span, titles: set[str]) -> bool:
    """A row or bullet of a table of contents."""
    line = unmarked(markdown.lines[span.start])
    return any(key(cell) in titles for cell in cells(line) if len(cell) > 3)

"""Headings at one level that make one entry together, as "## Decision" and "## Rationale" do."""

from collections.abc import Iterator

from bmad_plus.formats.markdown import TEXT
from bmad_plus.language import dates, headings
from bmad_plus.notes import items
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader.branches import MANY, Branch
from bmad_plus.notes.reader.sheet import Sheet


def of_siblings(siblings: list[Branch], sheet: Sheet) -> Iterator[list[Branch]]:
    """Each heading alone, or with the field headings that follow it and belong to it."""
    position = 0
    while position < len(siblings):
        first = siblings[position]
        following = _fields_after(first, siblings[position + 1 : position + MANY])
        run = [first, *following] if following and _can_lead(first, following, sheet) else [first]
        position += len(run)
        yield run


def _fields_after(first: Branch, following: list[Branch]) -> list[Branch]:
    """A field that comes a second time starts the next entry."""
    run = [first]
    for branch in following:
        if branch.date or not branch.is_field or branch.stands_alone:
            break
        if any(branch.label == earlier.label for earlier in run):
            break
        run.append(branch)
    return run[1:]


def _can_lead(first: Branch, following: list[Branch], sheet: Sheet) -> bool:
    if sheet.type == NoteType.CONTEXT or sheet.split or first.children:
        return False
    if first.is_field or first.looks_like_entry or first.part in headings.CORE_PARTS:
        return True
    # A title at the level of its own parts.
    return not first.has_body and not first.names_collection and not first.part and len(following) > 1


def logged(run: list[Branch]) -> list[Span]:
    """The entries of a memory bank that piles them up under one "## Decision" and one "## Rationale"."""
    first, last = run[0], run[-1]
    if first is last or not headings.is_generic(first.text):
        return []
    if not first.has_body:
        return [span for branch in run[1:] for span in _dated_items(branch)]
    found = _dated_items(first)
    return [*found, *stamped_after(run)] if len(found) > 1 else []


def stamped_after(run: list[Branch]) -> list[Span]:
    """Timestamped lines that were added to the end of such a file, and so stand in its last section."""
    first, last = run[0], run[-1]
    if first is last or not headings.is_generic(first.text):
        return []
    own_line = next((n for n in range(last.start, last.own_end) if last.markdown.kinds[n] == TEXT), last.end)
    known = {_stamp(first, span) for span in first.own_items}
    return [
        span
        for span in _dated_items(last)
        if last.markdown.lines[span.start].startswith("[")
        and _stamp(last, span) not in known
        and span.start > own_line
    ]


def _dated_items(branch: Branch) -> list[Span]:
    return [span for span in branch.own_items if items.is_dated(branch.markdown.lines[span.start])]


def _stamp(branch: Branch, span: Span) -> str:
    line = branch.markdown.lines[span.start]
    found = dates.find_date(line[: dates.MOST_READ])
    return line[found.start : found.end] if found else ""

"""Headings at one level that make one entry together, as "## Decision" and "## Rationale" do."""

from collections.abc import Iterator

from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.reader.branches import MANY, Branch
from bmad_plus.notes.reader.sheet import Sheet


def of_siblings(siblings: list[Branch], sheet: Sheet) -> Iterator[list[Branch]]:
    """Each heading alone, or with the field headings that follow it and belong to it."""
    position = 0
    while position < len(siblings):
        first = siblings[position]
        following = _fields_after(first, siblings[position + 1 : position + MANY])
        run = [first, *following] if following and _can_lead(first, sheet) else [first]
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


def _can_lead(first: Branch, sheet: Sheet) -> bool:
    if sheet.type == NoteType.CONTEXT or first.children:
        return False
    return first.is_field or first.looks_like_entry

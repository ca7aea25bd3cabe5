"""What a heading is for. The first rule that applies decides, and a heading that none fits is an entry."""

import re
from enum import Enum, auto

from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields, items
from bmad_plus.notes.entry import NUMBERED, NoteType, Shape
from bmad_plus.notes.reader import branches
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_LONGEST_INTRODUCTION = 300
_SIGN_OF_A_TEMPLATE = re.compile(r"yyyy | aaaa | ^\#{2,}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)


class Role(Enum):
    ENTRY = auto()
    GROUP = auto()  # its bullets, rows and subsections are the entries
    SAMPLE = auto()  # it shows how to write an entry, and is not even searched
    ASIDE = auto()  # it is searched, but is no entry


def _is_dated_and_undivided(branch: Branch, sheet: Sheet) -> bool:
    """Nothing else matters in "### 2031-01-02 — Older decisions": this is what `add` writes."""
    return branch.has_dated_title and not branch.children and branch is not sheet.title


def _is_named_as_a_sample(branch: Branch, sheet: Sheet) -> bool:
    return branch.label in vocabulary.SAMPLE_HEADINGS and not fields.facts(branch.body).date


def _shows_the_format(branch: Branch, sheet: Sheet) -> bool:
    """A template's "## Format" is empty, or holds a heading or a date to fill in."""
    if not _is_named_as_a_sample(branch, sheet):
        return False
    return not branch.has_body or _SIGN_OF_A_TEMPLATE.search(branch.body) is not None


def _is_about_a_format(branch: Branch, sheet: Sheet) -> bool:
    """Any other "## Format" says something, as in "We write dates day first"."""
    return _is_named_as_a_sample(branch, sheet)


def _is_navigation(branch: Branch, sheet: Sheet) -> bool:
    """A "## See also" only points elsewhere."""
    return branch.label in vocabulary.NAVIGATION_HEADINGS


def _heads_a_context(branch: Branch, sheet: Sheet) -> bool:
    """In a `context.md`, only the title and a heading with nothing but subsections group others."""
    if sheet.type != NoteType.CONTEXT:
        return False
    return branch is sheet.title or (bool(branch.children) and not branch.has_body)


def _is_a_section_of_a_context(branch: Branch, sheet: Sheet) -> bool:
    """The bullets of "## Known Issues" are read together."""
    return sheet.type == NoteType.CONTEXT


def _has_fields_as_headings(branch: Branch, sheet: Sheet) -> bool:
    """Headings such as "### Context" and "### Decision" are the parts of the heading above them."""
    if not branch.children or (branch.names_collection and not branch.date):
        return False
    return branches.are_mostly_fields(branch.children)


def _is_the_title(branch: Branch, sheet: Sheet) -> bool:
    """The file is not one record, so "# Decisions" stands over its entries."""
    return branch is sheet.title


def _is_a_story_in_parts(branch: Branch, sheet: Sheet) -> bool:
    """A dated title over "### Symptoms" and "### What we tried" is one story."""
    if not branch.has_dated_title or vocabulary.names_collection(branch.title):
        return False
    parts = [child for child in branch.children if not child.stands_alone]
    has_field = any(part.is_field or vocabulary.asks(part.text) for part in parts)
    return has_field and not any(part.looks_like_entry for part in parts)


def _only_introduces_subsections(branch: Branch, sheet: Sheet) -> bool:
    """With a line or two at most above its subsections, "## Backend" is their topic."""
    if not branch.children:
        return False
    if not branch.has_body:
        return True
    if branch.looks_like_entry:
        return False
    return len(branch.body) <= _LONGEST_INTRODUCTION or branch.names_collection


def _list_under(branch: Branch) -> list[items.Span]:
    """The items that could be entries: those of a heading that has no number, subsection or field first."""
    if branch.children or branch.is_archived or (not branch.date and NUMBERED.match(branch.text)):
        return []
    found = items.find(branch.markdown, branch.start, branch.end)
    if found and fields.known_count(branch.markdown.visible(branch.start, found[0].start)):
        return []
    return found


def _lists_dated_items(branch: Branch, sheet: Sheet) -> bool:
    """Under "## Kiln", bullets that mostly open with their own dates were written one at a time."""
    if branch.title and not branch.names_collection and not dates.YEAR.search(branch.body):
        return False
    found = _list_under(branch)
    dated = 0
    for span in found:
        line = branch.markdown.lines[span.start]
        if items.is_dated(line.lstrip("| ") if span.shape == Shape.ROW else line):
            dated += 1
    return dated > 1 and dated * 2 > len(found)


def _names_its_list(branch: Branch, sheet: Sheet) -> bool:
    """A bare date, or "## Older decisions", says nothing itself: its bullets do."""
    is_a_name = not branch.title or branch.names_collection
    return is_a_name and not branch.field_count and bool(_list_under(branch))


RULES = (
    (_is_dated_and_undivided, Role.ENTRY),
    (_shows_the_format, Role.SAMPLE),
    (_is_about_a_format, Role.ENTRY),
    (_is_navigation, Role.ASIDE),
    (_heads_a_context, Role.GROUP),
    (_is_a_section_of_a_context, Role.ENTRY),
    (_has_fields_as_headings, Role.ENTRY),
    (_is_the_title, Role.GROUP),
    (_is_a_story_in_parts, Role.ENTRY),
    (_only_introduces_subsections, Role.GROUP),
    (_lists_dated_items, Role.GROUP),
    (_names_its_list, Role.GROUP),
)


def role_of(branch: Branch, sheet: Sheet) -> Role:
    for applies, role in RULES:
        if applies(branch, sheet):
            return role
    return Role.ENTRY

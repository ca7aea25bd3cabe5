"""Whether a file is one record, or holds entries. The first rule that applies decides."""

import re

from bmad_plus.language import vocabulary
from bmad_plus.notes import items
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.reader import branches
from bmad_plus.notes.reader.sheet import Sheet

_RECORD_NAME = re.compile(
    r"""(?: adr [-_]? \d+ | \d{3,5} ) [-_]
        (?! \d\d [-_] )  # not a date""",
    re.IGNORECASE | re.VERBOSE,
)
_SHARE_OF_A_LIST = 0.6


def _is_context_or_named_prose(sheet: Sheet) -> bool:
    """With no sections to cut at, a `context.md` or a note with `name:` in its front matter is one thing."""
    return not sheet.top.children and (sheet.type == NoteType.CONTEXT or "name" in sheet.markdown.front)


def _is_context(sheet: Sheet) -> bool:
    """The sections of a `context.md`, such as "Current Focus", change one by one."""
    return sheet.type == NoteType.CONTEXT


def _has_dated_sections(sheet: Sheet) -> bool:
    """A heading such as "## 2031-01-02 Tabs" starts an entry, whatever the file is called."""
    return any(child.date and not child.is_field for child in sheet.top.children)


def _has_a_records_name(sheet: Sheet) -> bool:
    """`0004-tabs.md` is one of a series, even if it is titled "Record our decisions"."""
    return bool(_RECORD_NAME.match(sheet.stem) and (sheet.title or not sheet.top.children))


def _is_named_as_a_collection(sheet: Sheet) -> bool:
    """A file titled "Lessons" holds lessons, however few."""
    return vocabulary.names_collection(sheet.name)


def _has_fields_as_headings(sheet: Sheet) -> bool:
    """A title over "## Context" and "## Decision" is told in parts."""
    return sheet.title is not None and branches.are_mostly_fields(sheet.title.children)


def _is_an_assistants_note(sheet: Sheet) -> bool:
    """Assistants keep one note in each file, with `name:` and `description:` in its front matter."""
    return {"name", "description"} <= sheet.markdown.front.keys()


def _is_prose(sheet: Sheet) -> bool:
    """Text with no sections is one note, unless bullets or rows make up most of it."""
    if sheet.top.children:
        return False
    found = items.find(sheet.markdown, sheet.top.start, sheet.top.end)
    listed = sum(len(sheet.markdown.visible(span.start, span.end)) for span in found)
    return len(found) < 2 or listed < _SHARE_OF_A_LIST * len(sheet.top.body)


_ONE, _SEVERAL = True, False
RULES = (
    (_is_context_or_named_prose, _ONE),
    (_is_context, _SEVERAL),
    (_has_dated_sections, _SEVERAL),
    (_has_a_records_name, _ONE),
    (_is_named_as_a_collection, _SEVERAL),
    (_has_fields_as_headings, _ONE),
    (_is_an_assistants_note, _ONE),
    (_is_prose, _ONE),
)


def is_one_record(sheet: Sheet) -> bool:
    return next((answer for applies, answer in RULES if applies(sheet)), _SEVERAL)

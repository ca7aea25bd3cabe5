"""Whether a file is one record, or holds entries. The first rule that applies decides."""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, stated
from bmad_plus.notes.entry import NUMBERED, NoteType
from bmad_plus.notes.reader import branches, contents
from bmad_plus.notes.reader.roles import Role, role_of
from bmad_plus.notes.reader.sheet import Sheet

_SERIAL_NAME = regex(
    r"""(?: adr [-_]? \d+ | \d{3,5} ) [-_]
        (?! \d\d [-_] )  # not a date""",
    re.IGNORECASE | re.VERBOSE,
)
_CODED_NAME = regex(
    r"""(?: (?:adr|rfc) [-_ ]? \d+                         # adr7, RFC 12
          | [a-z]{1,8} [-_]? (?! (?:19|20)\d\d\b ) \d{3,5}  # oven-004, but not oven-2031
          | \d{3,5} (?! [-_]\d )                           # 0004
        ) (?: [-_. ] | $ )""",
    re.IGNORECASE | re.VERBOSE,
)
# Front matter that describes one decision or one problem, and could not describe a list of them.
_RECORD_KEYS = frozenset(
    "id problem_type symptom symptoms root_cause severity deciders decision-makers supersedes".split()
)
_ASSISTANTS_TYPES = ("user", "feedback", "project", "reference")
_SHARE_OF_A_LIST = 0.6
_LONGEST_INTRODUCTION = 400
_PARTS_THAT_OUTWEIGH_A_TITLE = 3


def _holds_entries(sheet: Sheet) -> bool:
    """Whether two or more of its sections have the marks of entries."""
    marked = (
        branch
        for branch in sheet.sections
        if branch.has_code or (not branch.part and branch.stands_alone and not branch.is_an_amendment)
    )
    return next(marked, None) is not None and next(marked, None) is not None


def is_serial(sheet: Sheet) -> bool:
    is_a_years_list = dates.YEAR.match(sheet.stem) and headings.is_only_a_collection(sheet.stem)
    return _SERIAL_NAME.match(sheet.stem) is not None and not is_a_years_list


def _is_context_or_named_prose(sheet: Sheet) -> bool:
    """With no sections to cut at, a `context.md` or a note with `name:` in its front matter is one thing."""
    return not sheet.sections and (sheet.type == NoteType.CONTEXT or "name" in sheet.markdown.front)


def _is_context(sheet: Sheet) -> bool:
    """The sections of a `context.md`, such as "Current Focus", change one by one."""
    return sheet.type == NoteType.CONTEXT


def _is_archived_whole(sheet: Sheet) -> bool:
    """Only a record is archived by its title, as in "# [ARCHIVED] Kiln notes"."""
    return sheet.top.is_archived and not any(branch.date for branch in sheet.sections)


def _is_one_section(sheet: Sheet) -> bool:
    """A file that is all under "## ADR-4: Tabs" is read as that section, whose id the entry has."""
    is_known_whole = (sheet.title and is_serial(sheet)) or _is_an_assistants_note(sheet)
    if not sheet.sections or sheet.top.has_body or is_known_whole:
        return False
    first, *others = sheet.sections
    if first.part or (sheet.title and (others or sheet.title.has_code)):
        return False
    if others:
        return first.looks_like_entry and not first.children and all(other.is_field for other in others)
    return role_of(first, sheet) == Role.ENTRY


def has_a_records_parts(sheet: Sheet) -> bool:
    """Sections such as Status, Context and Decision make a record, whatever words are in its title."""
    if not branches.are_a_records_parts(sheet.sections) or (_holds_entries(sheet) and not is_serial(sheet)):
        return False
    if not sheet.is_named_as_a_collection:
        return True
    is_clear = len(branches.core_parts(sheet.sections)) >= _PARTS_THAT_OUTWEIGH_A_TITLE
    return is_clear and not sheet.is_filed_as_a_collection


def _has_dated_sections(sheet: Sheet) -> bool:
    """A heading such as "## 2031-01-02 Tabs" starts an entry, whatever the file is called."""
    return any(branch.date and not (branch.is_field or branch.is_an_amendment) for branch in sheet.sections)


def _has_a_serial_name(sheet: Sheet) -> bool:
    """`0004-tabs.md` is one of a series, even if it is titled "Naming conventions"."""
    is_a_list = _holds_entries(sheet) and (not sheet.title or headings.is_only_a_collection(sheet.name))
    return is_serial(sheet) and not is_a_list


def _is_a_list_by_its_sections(sheet: Sheet) -> bool:
    """Whatever else it says of itself, a file with "## D1" and "## D2" holds entries."""
    return _holds_entries(sheet) and not _is_an_assistants_note(sheet)


def _has_a_code(sheet: Sheet) -> bool:
    """So is `oven-004.md` one of a series, a file titled "ADR 4: Tabs", and `4-tabs.md` titled "4. Tabs"."""
    if sheet.is_filed_as_a_collection or headings.is_only_a_collection(sheet.name):
        return False
    if _CODED_NAME.match(sheet.stem) or sheet.top.has_code:
        return True
    return sheet.type == NoteType.DECISION and bool(sheet.title and NUMBERED.match(sheet.name))


def _describes_one_record(sheet: Sheet) -> bool:
    """Front matter with `severity:`, or a decision's "Status: accepted" above its sections, is about one."""
    if sheet.is_filed_as_a_collection or headings.is_only_a_collection(sheet.name):
        return False
    front = sheet.markdown.front
    if not _RECORD_KEYS.isdisjoint(front):
        return True
    if not sheet.holds_one_type:
        return False
    has_status = "status" in front or stated.facts(sheet.top.prose).status is not None
    return has_status and not headings.names_knowledge(f"{sheet.stem} {sheet.name}")


def _is_one_memory(sheet: Sheet) -> bool:
    """Claude Code and Serena keep one memory in each file, even one titled "Testing conventions"."""
    if sheet.folders[-2:] == [".serena", "memories"]:
        return not sheet.is_filed_as_a_collection
    is_typed = _is_an_assistants_note(sheet) and sheet.markdown.front.get("type") in _ASSISTANTS_TYPES
    opens_as_a_list = not headings.COLLECTIONS.keys().isdisjoint(headings.name_words(sheet.stem)[:1])
    return is_typed and not opens_as_a_list and not _holds_entries(sheet)


def only_introduces(sheet: Sheet) -> bool:
    """A new `lessons.md` that says "This file records what we learn" has no entry yet."""
    text = sheet.top.body
    if sheet.sections or not sheet.is_filed_as_a_collection or fields.size(text) > _LONGEST_INTRODUCTION:
        return False
    return headings.describes_the_file(text) or headings.names_knowledge(f"{sheet.top.text} {text}")


def _is_prose_on_a_subject(sheet: Sheet) -> bool:
    """Under "# Deployment notes" in `deploy.md`, text with no section and no list is one note."""
    if sheet.sections or sheet.is_filed_as_a_collection or headings.is_only_a_collection(sheet.name):
        return False
    is_a_list = sheet.is_named_as_a_collection and contents.own_items(sheet.top, sheet, None)
    return not is_a_list and not items.find(sheet.markdown, sheet.top.start, sheet.end)


def _is_named_as_a_collection(sheet: Sheet) -> bool:
    """A file titled "Lessons" holds lessons, however few."""
    return sheet.is_named_as_a_collection


def _has_fields_as_headings(sheet: Sheet) -> bool:
    """A title over "## Details" and "## References" is told in parts."""
    has_a_list = any(branch.children and branch.names_knowledge for branch in sheet.sections)
    if sheet.title is None or (has_a_list and sheet.is_filed_as_a_collection):
        return False
    return branches.are_mostly_fields(sheet.sections)


def _is_an_assistants_note(sheet: Sheet) -> bool:
    """Assistants keep one note in each file, with `name:` and `description:` in its front matter."""
    return {"name", "description"} <= sheet.markdown.front.keys()


def _is_prose(sheet: Sheet) -> bool:
    """Text with no sections is one note, unless bullets or rows make up most of it."""
    if sheet.sections:
        return False
    found = items.find(sheet.markdown, sheet.top.start, sheet.end)
    listed = sum(fields.size(sheet.markdown.visible(span.start, span.end)) for span in found)
    return len(found) < 2 or listed < _SHARE_OF_A_LIST * fields.size(sheet.top.body)


_ONE, _SEVERAL = True, False
RULES = (
    (_is_context_or_named_prose, _ONE),
    (_is_context, _SEVERAL),
    (_is_archived_whole, _ONE),
    (_is_one_section, _SEVERAL),
    (has_a_records_parts, _ONE),
    (_has_dated_sections, _SEVERAL),
    (_has_a_serial_name, _ONE),
    (_is_a_list_by_its_sections, _SEVERAL),
    (_has_a_code, _ONE),
    (_describes_one_record, _ONE),
    (_is_one_memory, _ONE),
    (only_introduces, _SEVERAL),
    (_is_prose_on_a_subject, _ONE),
    (_is_named_as_a_collection, _SEVERAL),
    (_has_fields_as_headings, _ONE),
    (_is_an_assistants_note, _ONE),
    (_is_prose, _ONE),
)


def is_one_record(sheet: Sheet) -> bool:
    return next((answer for applies, answer in RULES if applies(sheet)), _SEVERAL)

"""Decide whether a file is one record or holds several entries.

The first of `RULES` that applies decides; each rule's docstring gives its reason. A file that was one record
stays that record when entries are added after it.
"""

import re

from bmad_plus.base.patterns import regex
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, NoteType
from bmad_plus.notes.reader import contents
from bmad_plus.notes.reader.headings import (
    MANY,
    HeadingNode,
    NoteDocument,
    are_a_records_parts,
    are_mostly_fields,
    core_parts,
)
from bmad_plus.notes.reader.section_rules import Role, role_of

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

_ONE, _SEVERAL = True, False

_WRITTEN_BY_A_HANDOFF = ("current focus", "recent changes", "open questions")
_USUAL_LEVEL = 3  # of the first heading that `add` writes in a file


def is_one_record(document: NoteDocument) -> bool:
    return next((answer for applies, answer in RULES if applies(document)), _SEVERAL)


def record_before(document: NoteDocument) -> NoteDocument | None:
    """Return the file as it was before entries were added to it, if it was one record then."""
    if document.type == NoteType.CONTEXT:
        return _context_before(document)
    position = next((n for n, node in enumerate(document.sections) if _may_be_added(node)), None)
    if position is None:
        return None
    earlier, first = document.above(position), document.sections[position]
    if not earlier.has_content or not is_one_record(earlier):
        return None
    if any(node.is_field and not node.stands_alone for node in document.sections[position:]):
        return None  # the record goes on below
    return earlier if _has_a_records_parts(earlier) or _is_no_introduction(earlier, first) else None


def _holds_entries(document: NoteDocument) -> bool:
    """Whether two or more of the file's sections have the marks of entries."""
    marked = (
        node.has_code or (not node.part and node.stands_alone and not node.is_an_amendment)
        for node in document.sections
    )
    return sum(marked) > 1


def _is_serial(document: NoteDocument) -> bool:
    """Whether the file is numbered like `0004-tabs.md`, and unlike `2031-decisions.md`."""
    is_a_years_list = dates.YEAR.match(document.stem) and headings.is_only_a_collection(document.stem)
    return _SERIAL_NAME.match(document.stem) is not None and not is_a_years_list


def _is_context_or_named_prose(document: NoteDocument) -> bool:
    """With no sections to cut at, a `context.md` or a note with `name:` in its front matter is one thing."""
    return not document.sections and (document.type == NoteType.CONTEXT or "name" in document.markdown.front)


def _is_context(document: NoteDocument) -> bool:
    """The sections of a `context.md`, such as "Current Focus", change one by one."""
    return document.type == NoteType.CONTEXT


def _is_archived_whole(document: NoteDocument) -> bool:
    """Only a record is archived by its title, as in "# [ARCHIVED] Kiln notes"."""
    return document.top.is_archived and not any(node.date for node in document.sections)


def _is_one_section(document: NoteDocument) -> bool:
    """A file that is all under "## ADR-4: Tabs" is read as that section, whose id the entry has."""
    is_known_whole = (document.title and _is_serial(document)) or _is_an_assistants_note(document)
    if not document.sections or document.top.has_body or is_known_whole:
        return False
    first, *others = document.sections
    if first.part or (document.title and (others or document.title.has_code)):
        return False
    if others:
        return first.looks_like_entry and not first.children and all(other.is_field for other in others)
    return role_of(first, document) == Role.ENTRY


def _has_a_records_parts(document: NoteDocument) -> bool:
    """Sections such as Status, Context and Decision make a record, whatever words are in its title."""
    if not are_a_records_parts(document.sections) or (_holds_entries(document) and not _is_serial(document)):
        return False
    if not document.is_named_as_a_collection:
        return True
    is_clear = len(core_parts(document.sections)) >= _PARTS_THAT_OUTWEIGH_A_TITLE
    return is_clear and not document.is_filed_as_a_collection


def _has_dated_sections(document: NoteDocument) -> bool:
    """A heading such as "## 2031-01-02 Tabs" starts an entry, whatever the file is called."""
    return any(node.date and not (node.is_field or node.is_an_amendment) for node in document.sections)


def _has_a_serial_name(document: NoteDocument) -> bool:
    """`0004-tabs.md` is one of a series, even if it is titled "Naming conventions"."""
    is_a_list = _holds_entries(document) and (
        not document.title or headings.is_only_a_collection(document.name)
    )
    return _is_serial(document) and not is_a_list


def _is_a_list_by_its_sections(document: NoteDocument) -> bool:
    """Whatever else it says of itself, a file with "## D1" and "## D2" holds entries."""
    return _holds_entries(document) and not _is_an_assistants_note(document)


def _has_a_code(document: NoteDocument) -> bool:
    """A code marks one of a series: `oven-004.md`, the title "ADR 4: Tabs", or a decision's "4. Tabs"."""
    if document.is_only_a_collection:
        return False
    if _CODED_NAME.match(document.stem) or document.top.has_code:
        return True
    return document.type == NoteType.DECISION and bool(document.title and NUMBERED.match(document.name))


def _describes_one_record(document: NoteDocument) -> bool:
    """Only one record has `severity:` in its front matter, or "Status: accepted" above its sections."""
    if document.is_only_a_collection:
        return False
    front = document.markdown.front
    if not _RECORD_KEYS.isdisjoint(front):
        return True
    if not document.holds_one_type:
        return False
    has_status = "status" in front or status.facts(document.top.prose).status is not None
    return has_status and not headings.names_knowledge(f"{document.stem} {document.name}")


def _is_one_memory(document: NoteDocument) -> bool:
    """Claude Code and Serena keep one memory in each file, even one titled "Testing conventions"."""
    if document.folders[-2:] == [".serena", "memories"]:
        return not document.is_filed_as_a_collection
    is_typed = _is_an_assistants_note(document) and document.markdown.front.get("type") in _ASSISTANTS_TYPES
    opens_as_a_list = not headings.COLLECTIONS.keys().isdisjoint(headings.name_words(document.stem)[:1])
    return is_typed and not opens_as_a_list and not _holds_entries(document)


def _tells_one_story(document: NoteDocument) -> bool:
    """Under a title with a subject, "## What I learned" and "## Key files" are the parts of one lesson."""
    sections, top = document.sections, document.top
    if not (top.title and document.holds_one_type and 0 < len(sections) < MANY):
        return False
    if document.is_only_a_collection or headings.mentions_gathering(document.name):
        return False
    topics = [node for node in sections if not node.part and not headings.asks(node.text)]
    if any(node.looks_like_entry or headings.is_sentence(node.label.split()) for node in topics):
        return False
    questions = [node for node in sections if headings.asks(node.text) and not node.text.endswith("?")]
    parts = len({*questions, *(node for node in sections if node.part in headings.CORE_PARTS)})
    is_dated = top.date or status.facts(top.prose).date or dates.in_name(document.stem)
    if not is_dated and "date" not in document.markdown.front:
        return parts >= max(len(topics), 2) and not document.is_named_as_a_collection
    return parts > 0 or (document.type == NoteType.LESSON and not document.is_named_as_a_collection)


def _only_introduces(document: NoteDocument) -> bool:
    """A new `lessons.md` that says "This file records what we learn" has no entry yet."""
    text = document.top.body
    is_short = fields.size(text) <= _LONGEST_INTRODUCTION
    if document.sections or not document.is_filed_as_a_collection or not is_short:
        return False
    return headings.describes_the_file(text) or headings.names_knowledge(f"{document.top.text} {text}")


def _is_prose_on_a_subject(document: NoteDocument) -> bool:
    """Under "# Deployment notes" in `deploy.md`, text with no section and no list is one note."""
    if document.sections or document.is_only_a_collection:
        return False
    is_a_list = document.is_named_as_a_collection and contents.own_items(document.top, document, None)
    return not is_a_list and not items.find(document.markdown, document.top.start, document.end)


def _is_named_as_a_collection(document: NoteDocument) -> bool:
    """A file titled "Lessons" holds lessons, however few."""
    return document.is_named_as_a_collection


def _has_fields_as_headings(document: NoteDocument) -> bool:
    """A title over "## Details" and "## References" is told in parts."""
    has_a_list = any(node.children and node.names_knowledge for node in document.sections)
    if document.title is None or (has_a_list and document.is_filed_as_a_collection):
        return False
    return are_mostly_fields(document.sections)


def _is_an_assistants_note(document: NoteDocument) -> bool:
    """Assistants keep one note in each file, with `name:` and `description:` in its front matter."""
    return {"name", "description"} <= document.markdown.front.keys()


def _is_prose(document: NoteDocument) -> bool:
    """Text with no sections is one note, unless bullets or rows make up most of it."""
    if document.sections:
        return False
    found = items.find(document.markdown, document.top.start, document.end)
    listed = sum(fields.size(document.markdown.visible(span.start, span.end)) for span in found)
    return len(found) < 2 or listed < _SHARE_OF_A_LIST * fields.size(document.top.body)


def _may_be_added(node: HeadingNode) -> bool:
    """Whether a heading opens with its date, or is a pattern as `add` writes it."""
    if node.date is None:
        return node.is_written_by_add
    return dates.leading(ARCHIVED.sub("", node.text)) is not None and not node.is_an_amendment


def _is_no_introduction(earlier: NoteDocument, first: HeadingNode) -> bool:
    """Whether the prose above dated entries is an entry itself. Usually it only presents them."""
    front = earlier.markdown.front
    if earlier.top.is_archived:
        return True
    if "name" in front or _is_serial(earlier) or earlier.top.has_code:
        is_a_list = headings.is_only_a_collection(front.get("name", earlier.name))
        return not is_a_list and (first.is_written_by_add or not headings.names_knowledge(earlier.name))
    has_usual_level = first.heading is not None and first.heading.level == _USUAL_LEVEL
    return first.is_written_by_add and (has_usual_level or bool(earlier.sections))


def _context_before(document: NoteDocument) -> NoteDocument | None:
    """Return a `context.md` as it was, if it had no sections until a handoff added its own."""
    if not document.sections or not document.top.has_body:
        return None
    if document.title:
        is_added = all(node.label in _WRITTEN_BY_A_HANDOFF for node in document.sections)
    else:
        is_added = document.sections[0].label in _WRITTEN_BY_A_HANDOFF
    is_a_template = headings.TEMPLATE_STAMP in document.top.body.lower()
    return document.above(0) if is_added and not is_a_template else None


RULES = (
    (_is_context_or_named_prose, _ONE),
    (_is_context, _SEVERAL),
    (_is_archived_whole, _ONE),
    (_is_one_section, _SEVERAL),
    (_has_a_records_parts, _ONE),
    (_has_dated_sections, _SEVERAL),
    (_has_a_serial_name, _ONE),
    (_is_a_list_by_its_sections, _SEVERAL),
    (_has_a_code, _ONE),
    (_describes_one_record, _ONE),
    (_is_one_memory, _ONE),
    (_only_introduces, _SEVERAL),
    (_is_prose_on_a_subject, _ONE),
    (_tells_one_story, _ONE),
    (_is_named_as_a_collection, _SEVERAL),
    (_has_fields_as_headings, _ONE),
    (_is_an_assistants_note, _ONE),
    (_is_prose, _ONE),
)

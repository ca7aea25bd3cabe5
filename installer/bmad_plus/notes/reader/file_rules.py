"""Decide whether a file is one record or holds several entries.

A file that was one record stays that record when entries are added after it.
"""

from bmad_plus.base.patterns import verbose
from bmad_plus.language import boilerplate, dates, headings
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

_SERIAL_NAME = verbose(r"(?i) (?: adr [-_]? \d+ | \d{3,5} ) [-_] (?! \d\d [-_] )")  # 0004-tabs, but no date
_CODED_NAME = verbose(r"""(?i) (?:
        (?:adr|rfc) [-_ ]? \d+                            # adr7, RFC 12
      | [a-z]{1,8} [-_]? (?! (?:19|20)\d\d\b ) \d{3,5}  # oven-004, but not oven-2031
      | \d{3,5} (?! [-_]\d )                             # 0004
    ) (?: [-_. ] | $ )""")
# Front matter that describes one decision or one problem, and could not describe a list of them.
_RECORD_KEYS = frozenset(
    "id problem_type symptom symptoms root_cause severity deciders decision-makers supersedes".split()
)
_ASSISTANTS_TYPES = ("user", "feedback", "project", "reference")
_SHARE_OF_A_LIST = 0.6
_LONGEST_INTRODUCTION = 400
_PARTS_THAT_OUTWEIGH_A_TITLE = 3

_WRITTEN_BY_A_HANDOFF = ("current focus", "recent changes", "open questions")


def is_one_record(document: NoteDocument) -> bool:
    sections = document.sections
    if document.type == NoteType.CONTEXT:  # its sections, such as "Current Focus", change one by one
        return not sections
    if document.top.is_archived and not any(node.date for node in sections):
        return True  # only a record is archived by its title, as in "# [ARCHIVED] Kiln notes"
    if _is_one_section(document):
        return False
    if _has_a_records_parts(document):
        return True
    if any(node.date and not (node.is_field or node.is_an_amendment) for node in sections):
        return False  # "## 2031-01-02 Tabs" starts an entry, whatever the file is called
    is_a_list = _holds_entries(document)
    has_a_subject = document.title and not headings.is_only_a_collection(document.name)
    if _is_serial(document) and (has_a_subject or not is_a_list):
        return True  # `0004-tabs.md` is one of a series, even if it is titled "Naming conventions"
    if is_a_list and not _is_an_assistants_note(document):
        return False
    if not document.is_only_a_collection and (_has_a_code(document) or _describes_one_record(document)):
        return True
    if _is_one_memory(document) or _tells_one_story(document):
        return True
    if not sections:
        return "name" in document.markdown.front or _is_prose(document)
    if document.is_named_as_a_collection:  # a file titled "Lessons" holds lessons, however few
        return False
    return _has_fields_as_headings(document) or _is_an_assistants_note(document)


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
    is_clear = len(core_parts(document.sections)) >= _PARTS_THAT_OUTWEIGH_A_TITLE
    return not document.is_named_as_a_collection or (is_clear and not document.is_filed_as_a_collection)


def _has_a_code(document: NoteDocument) -> bool:
    """A code marks one of a series: `oven-004.md`, the title "ADR 4: Tabs", or a decision's "4. Tabs"."""
    if _CODED_NAME.match(document.stem) or document.top.has_code:
        return True
    return document.type == NoteType.DECISION and bool(document.title and NUMBERED.match(document.name))


def _describes_one_record(document: NoteDocument) -> bool:
    """Only one record has `severity:` in its front matter, or "Status: accepted" above its sections."""
    front = document.markdown.front
    if not _RECORD_KEYS.isdisjoint(front):
        return True
    if not document.holds_one_type or headings.names_knowledge(f"{document.stem} {document.name}"):
        return False
    return "status" in front or status.facts(document.top.prose).status is not None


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
    parts = sum(node in questions or node.part in headings.CORE_PARTS for node in sections)
    is_dated = top.date or status.facts(top.prose).date or dates.in_name(document.stem)
    if not is_dated and "date" not in document.markdown.front:
        return parts >= max(len(topics), 2) and not document.is_named_as_a_collection
    return parts > 0 or (document.type == NoteType.LESSON and not document.is_named_as_a_collection)


def _has_fields_as_headings(document: NoteDocument) -> bool:
    """A title over "## Details" and "## References" is told in parts."""
    groups = (node.text for node in document.sections if node.children and node.names_collection)
    has_a_list = any(map(headings.names_knowledge, groups))
    if document.title is None or (has_a_list and document.is_filed_as_a_collection):
        return False
    return are_mostly_fields(document.sections)


def _is_an_assistants_note(document: NoteDocument) -> bool:
    """Assistants keep one note in each file, with `name:` and `description:` in its front matter."""
    return {"name", "description"} <= document.markdown.front.keys()


def _is_prose(document: NoteDocument) -> bool:
    """Whether a file with no sections is one note, and neither a list nor only the introduction to one."""
    top, size = document.top, fields.size(document.top.body)
    is_about_itself = boilerplate.describes_the_file(top.body) or headings.names_knowledge(
        f"{top.text} {top.body}"
    )
    if document.is_filed_as_a_collection and size <= _LONGEST_INTRODUCTION and is_about_itself:
        return False  # a new `lessons.md` that says "This file records what we learn" has no entry yet
    found = items.find(document.markdown, top.start, document.end)
    if document.is_named_as_a_collection:  # "# Deployment notes" in `deploy.md` may still be one note
        return not (document.is_only_a_collection or found or contents.own_items(top, document))
    listed = sum(fields.size(document.markdown.visible(span.start, span.end)) for span in found)
    return len(found) < 2 or listed < _SHARE_OF_A_LIST * size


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
    # `add` writes "###" in a file that has no section yet.
    return first.is_written_by_add and (first.level == 3 or bool(earlier.sections))


def _context_before(document: NoteDocument) -> NoteDocument | None:
    """Return a `context.md` as it was, if it had no sections until a handoff added its own."""
    if not document.sections or not document.top.has_body:
        return None
    added = document.sections if document.title else document.sections[:1]
    is_added = all(node.label in _WRITTEN_BY_A_HANDOFF for node in added)
    is_a_template = boilerplate.TEMPLATE_STAMP in document.top.body.lower()
    return document.above(0) if is_added and not is_a_template else None

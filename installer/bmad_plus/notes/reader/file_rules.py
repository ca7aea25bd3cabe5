"""Whether a file is one record, or holds entries. The first rule that applies decides.

A file that was one record stays that record when entries are added after it.

The type of a file's entries, from its front matter, its folders, its name or its title.
"""

import re
from collections.abc import Callable

from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import key
from bmad_plus.formats.markdown import Markdown
from bmad_plus.language import dates
from bmad_plus.language.headings import (
    COLLECTIONS,
    TEMPLATE_STAMP,
    describes_the_file,
    is_only_a_collection,
    name_words,
    names_collection,
    names_knowledge,
    section_of,
    type_named,
    type_of_place,
)
from bmad_plus.language.lists import grouped, phrases
from bmad_plus.language.words import READ
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, Hints, Level, NoteType
from bmad_plus.notes.reader import contents
from bmad_plus.notes.reader.headings import (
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


def _holds_entries(sheet: NoteDocument) -> bool:
    """Whether two or more of its sections have the marks of entries."""
    marked = (
        branch
        for branch in sheet.sections
        if branch.has_code or (not branch.part and branch.stands_alone and not branch.is_an_amendment)
    )
    return next(marked, None) is not None and next(marked, None) is not None


def is_serial(sheet: NoteDocument) -> bool:
    is_a_years_list = dates.YEAR.match(sheet.stem) and is_only_a_collection(sheet.stem)
    return _SERIAL_NAME.match(sheet.stem) is not None and not is_a_years_list


def _is_context_or_named_prose(sheet: NoteDocument) -> bool:
    """With no sections to cut at, a `context.md` or a note with `name:` in its front matter is one thing."""
    return not sheet.sections and (sheet.type == NoteType.CONTEXT or "name" in sheet.markdown.front)


def _is_context(sheet: NoteDocument) -> bool:
    """The sections of a `context.md`, such as "Current Focus", change one by one."""
    return sheet.type == NoteType.CONTEXT


def _is_archived_whole(sheet: NoteDocument) -> bool:
    """Only a record is archived by its title, as in "# [ARCHIVED] Kiln notes"."""
    return sheet.top.is_archived and not any(branch.date for branch in sheet.sections)


def _is_one_section(sheet: NoteDocument) -> bool:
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


def has_a_records_parts(sheet: NoteDocument) -> bool:
    """Sections such as Status, Context and Decision make a record, whatever words are in its title."""
    if not are_a_records_parts(sheet.sections) or (_holds_entries(sheet) and not is_serial(sheet)):
        return False
    if not sheet.is_named_as_a_collection:
        return True
    is_clear = len(core_parts(sheet.sections)) >= _PARTS_THAT_OUTWEIGH_A_TITLE
    return is_clear and not sheet.is_filed_as_a_collection


def _has_dated_sections(sheet: NoteDocument) -> bool:
    """A heading such as "## 2031-01-02 Tabs" starts an entry, whatever the file is called."""
    return any(branch.date and not (branch.is_field or branch.is_an_amendment) for branch in sheet.sections)


def _has_a_serial_name(sheet: NoteDocument) -> bool:
    """`0004-tabs.md` is one of a series, even if it is titled "Naming conventions"."""
    is_a_list = _holds_entries(sheet) and (not sheet.title or is_only_a_collection(sheet.name))
    return is_serial(sheet) and not is_a_list


def _is_a_list_by_its_sections(sheet: NoteDocument) -> bool:
    """Whatever else it says of itself, a file with "## D1" and "## D2" holds entries."""
    return _holds_entries(sheet) and not _is_an_assistants_note(sheet)


def _has_a_code(sheet: NoteDocument) -> bool:
    """So is `oven-004.md` one of a series, a file titled "ADR 4: Tabs", and `4-tabs.md` titled "4. Tabs"."""
    if sheet.is_filed_as_a_collection or is_only_a_collection(sheet.name):
        return False
    if _CODED_NAME.match(sheet.stem) or sheet.top.has_code:
        return True
    return sheet.type == NoteType.DECISION and bool(sheet.title and NUMBERED.match(sheet.name))


def _describes_one_record(sheet: NoteDocument) -> bool:
    """Front matter with `severity:`, or a decision's "Status: accepted" above its sections, is about one."""
    if sheet.is_filed_as_a_collection or is_only_a_collection(sheet.name):
        return False
    front = sheet.markdown.front
    if not _RECORD_KEYS.isdisjoint(front):
        return True
    if not sheet.holds_one_type:
        return False
    has_status = "status" in front or status.facts(sheet.top.prose).status is not None
    return has_status and not names_knowledge(f"{sheet.stem} {sheet.name}")


def _is_one_memory(sheet: NoteDocument) -> bool:
    """Claude Code and Serena keep one memory in each file, even one titled "Testing conventions"."""
    if sheet.folders[-2:] == [".serena", "memories"]:
        return not sheet.is_filed_as_a_collection
    is_typed = _is_an_assistants_note(sheet) and sheet.markdown.front.get("type") in _ASSISTANTS_TYPES
    opens_as_a_list = not COLLECTIONS.keys().isdisjoint(name_words(sheet.stem)[:1])
    return is_typed and not opens_as_a_list and not _holds_entries(sheet)


def only_introduces(sheet: NoteDocument) -> bool:
    """A new `lessons.md` that says "This file records what we learn" has no entry yet."""
    text = sheet.top.body
    if sheet.sections or not sheet.is_filed_as_a_collection or fields.size(text) > _LONGEST_INTRODUCTION:
        return False
    return describes_the_file(text) or names_knowledge(f"{sheet.top.text} {text}")


def _is_prose_on_a_subject(sheet: NoteDocument) -> bool:
    """Under "# Deployment notes" in `deploy.md`, text with no section and no list is one note."""
    if sheet.sections or sheet.is_filed_as_a_collection or is_only_a_collection(sheet.name):
        return False
    is_a_list = sheet.is_named_as_a_collection and contents.own_items(sheet.top, sheet, None)
    return not is_a_list and not items.find(sheet.markdown, sheet.top.start, sheet.end)


def _is_named_as_a_collection(sheet: NoteDocument) -> bool:
    """A file titled "Lessons" holds lessons, however few."""
    return sheet.is_named_as_a_collection


def _has_fields_as_headings(sheet: NoteDocument) -> bool:
    """A title over "## Details" and "## References" is told in parts."""
    has_a_list = any(branch.children and branch.names_knowledge for branch in sheet.sections)
    if sheet.title is None or (has_a_list and sheet.is_filed_as_a_collection):
        return False
    return are_mostly_fields(sheet.sections)


def _is_an_assistants_note(sheet: NoteDocument) -> bool:
    """Assistants keep one note in each file, with `name:` and `description:` in its front matter."""
    return {"name", "description"} <= sheet.markdown.front.keys()


def _is_prose(sheet: NoteDocument) -> bool:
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


def is_one_record(sheet: NoteDocument) -> bool:
    return next((answer for applies, answer in RULES if applies(sheet)), _SEVERAL)


_WRITTEN_BY_A_HANDOFF = ("current focus", "recent changes", "open questions")
_USUAL_LEVEL = 3  # of the first heading that `add` writes in a file


def record_before(sheet: NoteDocument) -> NoteDocument | None:
    """The file as it was before the additions, if it was one record then."""
    if sheet.type == NoteType.CONTEXT:
        return _context_before(sheet)
    position = next((n for n, branch in enumerate(sheet.sections) if _may_be_added(branch)), None)
    if position is None:
        return None
    earlier, first = sheet.above(position), sheet.sections[position]
    if not earlier.has_content or not is_one_record(earlier):
        return None
    if any(branch.is_field and not branch.stands_alone for branch in sheet.sections[position:]):
        return None  # the record goes on below
    return earlier if has_a_records_parts(earlier) or _is_no_introduction(earlier, first) else None


def _may_be_added(branch: HeadingNode) -> bool:
    """A heading that opens with its date, or a pattern as `add` writes it."""
    if branch.date is None:
        return branch.is_written_by_add
    return dates.leading(ARCHIVED.sub("", branch.text)) is not None and not branch.is_an_amendment


def _is_no_introduction(earlier: NoteDocument, first: HeadingNode) -> bool:
    """Prose above dated entries usually presents them. It takes more to be an entry itself."""
    front = earlier.markdown.front
    if earlier.top.is_archived:
        return True
    if "name" in front or is_serial(earlier) or earlier.top.has_code:
        is_a_list = is_only_a_collection(front.get("name", earlier.name))
        return not is_a_list and (first.is_written_by_add or not names_knowledge(earlier.name))
    has_usual_level = first.heading is not None and first.heading.level == _USUAL_LEVEL
    return first.is_written_by_add and (has_usual_level or bool(earlier.sections))


def _context_before(sheet: NoteDocument) -> NoteDocument | None:
    """A `context.md` that had no sections until a handoff added its own."""
    if not sheet.sections or not sheet.top.has_body:
        return None
    if sheet.title:
        is_added = all(branch.label in _WRITTEN_BY_A_HANDOFF for branch in sheet.sections)
    else:
        is_added = sheet.sections[0].label in _WRITTEN_BY_A_HANDOFF
    is_a_template = TEMPLATE_STAMP in sheet.top.body.lower()
    return sheet.above(0) if is_added and not is_a_template else None


_FOLDERS = grouped(lists.folders for lists in READ)
_CONTEXT_FILES = phrases(lists.context_files for lists in READ)
_ABSOLUTE = regex(r"/|\\\\|[A-Za-z]:[/\\]")
_TELLING_FOLDERS = 2  # of an absolute path
# The folders above one of these are about the code, as in packages/session/docs/.
_ROOTS_OF_NOTES = ("memory", "memories", "memory bank", "doc", "docs")


def type_of(source_file: str, level: str, markdown: Markdown, hints: Hints) -> NoteType:
    if hints.type:
        return hints.type
    if named := _named_type(source_file, level, markdown, type_of_place):
        return NoteType(named)
    if mentions_sessions(source_file, level, markdown) and _reports_work(markdown):
        return NoteType.SESSION
    folders, name = _place(source_file, level)
    is_in_a_bank = not _is_own(source_file, level) or "memory bank" in map(key, folders)
    if is_in_a_bank and " ".join(name_words(name.rpartition(".")[0])) in _CONTEXT_FILES:
        return NoteType.CONTEXT
    return hints.usual_type or (NoteType.SESSION if dates.leading(name) else NoteType.OTHER)


def _is_own(source_file: str, level: str) -> bool:
    """Whether it is in a folder of the tool's, where every folder's name was chosen to sort notes."""
    return source_file.startswith((f"{MEMORY}/", f"{RECORDS}/")) or (
        level == Level.BRAIN and not _ABSOLUTE.match(source_file)
    )


def _place(source_file: str, level: str) -> tuple[list[str], str]:
    """The folders that may say something about the type, and the file's name."""
    if _ABSOLUTE.match(source_file):
        *folders, name = re.split(r"[/\\]", source_file)
        folders = folders[-_TELLING_FOLDERS:]
    else:
        *folders, name = source_file.split("/")
    if _is_own(source_file, level):
        return folders, name
    roots = [n for n, folder in enumerate(folders) if key(folder) in _ROOTS_OF_NOTES]
    return folders[max(roots, default=0) :], name


def _named_type(
    source_file: str, level: str, markdown: Markdown, type_in: Callable[[str], str | None]
) -> str | None:
    folders, name = _place(source_file, level)
    by_folder = next(filter(None, map(type_in, reversed(folders))), None)
    if not _is_own(source_file, level):
        by_folder = _outside_own_notes(by_folder, folders, name)
    if by_folder == NoteType.SESSION:  # a handoff may be about anything
        return by_folder
    by_front = type_named(markdown.front.get("type", ""))
    return by_front or by_folder or type_in(name) or _by_title(markdown, type_in)


def _outside_own_notes(by_folder: str | None, folders: list[str], name: str) -> str | None:
    """`src/session/DECISIONS.md` holds decisions, and `docs/solutions/session-timeout.md` a lesson."""
    if by_folder and is_only_a_collection(name) and names_knowledge(name):
        return type_of_place(name) or by_folder
    return by_folder or next(filter(None, (_FOLDERS.get(key(folder)) for folder in reversed(folders))), None)


def _by_title(markdown: Markdown, type_in: Callable[[str], str | None]) -> str | None:
    if not markdown.headings or markdown.headings[0].level != 1:
        return None
    title = markdown.headings[0].text
    return type_in(title) if names_collection(title, is_title=True) else None


def mentions_sessions(source_file: str, level: str, markdown: Markdown) -> bool:
    """True of a handoff, and also of `session-cookies.md`."""
    return _named_type(source_file, level, markdown, type_named) == NoteType.SESSION


def _reports_work(markdown: Markdown) -> bool:
    return {"changes", "next"} <= {section_of(heading.text) for heading in markdown.headings}

"""What a heading is for. The first rule that applies decides, and a heading that none fits is an entry.

The rules for sections that are about a file's entries. `roles` puts them in order.

The rules for headings whose bullets or rows are the entries. `roles` puts them in order.
"""

import re
from enum import Enum, auto

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, words
from bmad_plus.formats.markdown import CODE, TEXT
from bmad_plus.language import dates
from bmad_plus.language.headings import (
    CLOSINGS,
    CORE_PARTS,
    NAVIGATION,
    OPENINGS,
    SAMPLES,
    SUMMARIES,
    asks,
    bare_label,
    has_code,
    is_a_guide,
    is_generic,
    is_only_a_collection,
    is_only_an_occasion,
    is_sentence,
    mentions_gathering,
    names_collection,
)
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NUMBERED, NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, entries
from bmad_plus.notes.reader.headings import HeadingNode, NoteDocument, are_a_records_parts, are_mostly_fields

_SIGN_OF_A_TEMPLATE = regex(r"yyyy | aaaa | ^\#{2,}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)
_HEADING_TO_FILL_IN = verbose(r"\#{1,4}[ ] .{0,80}? (?: YYYY | XXX | NNN | [\[<{] [^\W\d] )")
_LONGEST_CAPTION = 200
_FIRST_SECTIONS = ("context", "background", "scope")


def is_named_as_a_sample(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Any other "## Format" says something, as in "We write dates day first"."""
    return branch.label in SAMPLES and not status.facts(branch.body).date


def shows_the_format(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A template's "## Format" is empty, or holds a heading or a date to fill in."""
    if not is_named_as_a_sample(branch, sheet) or branch.is_written_by_add:
        return False
    return not branch.has_body or _SIGN_OF_A_TEMPLATE.search(branch.body) is not None


def is_navigation(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A "## See also" only points elsewhere."""
    return branch.label in NAVIGATION


def is_a_table_of_contents(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """In any language, it is a list of which every line links to a heading or repeats one."""
    if branch is sheet.title or branch.date:
        return False
    markdown, listed = sheet.markdown, 0
    for number in range(branch.start, branch.own_end):
        line = markdown.lines[number].lstrip()
        if markdown.kinds[number] != TEXT:
            continue
        is_listed = items.BULLET.match(line) is not None or line.startswith("|")
        if is_listed and (items.ANCHOR_LINK in line or _repeats_a_heading(line, sheet)):
            listed += 1
        elif listed or not line.rstrip().endswith((":", "：", "|")):  # a caption, or a table's header
            return False
    return listed > 1


def _repeats_a_heading(line: str, sheet: NoteDocument) -> bool:
    return bare_label(items.unmarked(line)) in sheet.heading_labels


def _may_be_aside(branch: HeadingNode, sheet: NoteDocument) -> bool:
    return branch is not sheet.title and sheet.type != NoteType.CONTEXT and not branch.is_marked_as_entry


def is_a_guide_section(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A section such as "## How to use these notes" speaks to the writer of entries."""
    return is_a_guide(branch.label) and _may_be_aside(branch, sheet)


def holds_a_form(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """In any language, a code block with a heading and a field to fill in is the form of an entry."""
    markdown = sheet.markdown
    code = [markdown.lines[n] for n in range(branch.start, branch.own_end) if markdown.kinds[n] == CODE]
    if not any(map(_HEADING_TO_FILL_IN.match, code)) or not any(map(fields.opens_field, code)):
        return False
    return fields.size(branch.prose) <= _LONGEST_CAPTION and _may_be_aside(branch, sheet)


def presents_the_file(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """In a file of decisions, "## Purpose" is not one of them. Nor is a "## Background" that comes first."""
    is_first = branch.label in _FIRST_SECTIONS and branch is sheet.sections[0]
    return (is_first or branch.label in OPENINGS) and sheet.holds_one_type and _may_be_aside(branch, sheet)


def sums_up_the_entries(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A "## Summary" or "## Decision index" repeats the entries, unless its list is all that there is."""
    name = " ".join(word for word in branch.label.split() if not is_generic(word))
    if name not in SUMMARIES or not sheet.holds_one_type or not _may_be_aside(branch, sheet):
        return False
    return sheet.has_marked_entries or not (branch.names_collection or "|" in branch.body)


def closes_the_file(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Nothing is decided or learned under "## References" or "## Open questions"."""
    return branch.label in CLOSINGS and sheet.holds_one_type and _may_be_aside(branch, sheet)


def lists_dropped_ideas(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """What stands under "## Rejected ideas" was never a decision."""
    name = re.sub(r"^[^:]*:|\(.*", "", branch.text)  # "Appendix: rejected ideas (and why)"
    return status.lists_dropped_ideas(key(name)) and _may_be_aside(branch, sheet)


_LONGEST_LIST_CAPTION = 300
_MOST_WORDS_IN_A_TOPIC = 4


def _list_under(branch: HeadingNode) -> list[Span]:
    """The items that could be entries: those of a heading that has no subsection, and no field first."""
    if branch.children or branch.is_archived or branch.has_code:
        return []
    found = branch.own_items
    if found and fields.known_count(branch.markdown.visible(branch.start, found[0].start)):
        return []
    return found


def _is_numbered(branch: HeadingNode) -> bool:
    return not branch.date and NUMBERED.match(branch.text) is not None


def _first_lines(branch: HeadingNode, found: list[Span]) -> list[str]:
    return [branch.markdown.lines[span.start] for span in found]


def _is_a_topic(branch: HeadingNode) -> bool:
    parts = branch.label.split()
    return len(parts) <= _MOST_WORDS_IN_A_TOPIC and not is_sentence(parts) and not branch.part


def has_a_table_of_entries(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Under "## Kiln", a table with a "Decision" column has a decision in each row."""
    if "|" not in branch.body or branch.field_count or branch.part in CORE_PARTS:
        return False
    found = [span for span in _list_under(branch) if span.shape == Shape.ROW]
    if not found or not entries.hold_entries(found[0].columns, _first_lines(branch, found)):
        return False
    around = "\n".join(line for line in branch.body.split("\n") if "|" not in line)
    if len(found) == 1:  # it may as well be the fields of the heading above it
        return (
            not around.strip() and len(branch.label.split()) <= 2 and _is_a_topic(branch) and not branch.date
        )
    return fields.size(around) <= _LONGEST_LIST_CAPTION and not is_sentence(words(branch.title))


def is_an_occasion_with_a_list(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Like a bare date, "## March 2031" and "## Session 2031-01-02" only date their bullets."""
    is_dated_list = branch.date is not None and is_only_a_collection(branch.title)
    is_when = is_only_an_occasion(branch.title) and (branch.date or not branch.title.isalpha())
    return (
        bool(is_when or is_dated_list)
        and sheet.holds_one_type
        and not branch.field_count
        and len(_list_under(branch)) > 1
    )


def lists_dated_items(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Under "## Kiln", bullets that mostly open with their own dates were written one at a time."""
    if _is_numbered(branch) or (
        branch.title and not dates.YEAR.search(branch.body) and not branch.names_collection
    ):
        return False
    lines = _first_lines(branch, _list_under(branch))
    dated = [line for line in lines if items.is_dated(line.lstrip("| ") if line[0] == "|" else line)]
    return len(dated) > 1 and len(dated) * 2 > len(lines)


def lists_whole_entries(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Under a topic, bullets that each open with a code or a bold sentence need no heading of their own."""
    if (
        not branch.body.lstrip().startswith(("- ", "* ", "1."))
        or not _is_a_topic(branch)
        or branch.field_count
    ):
        return False
    openings = [items.unmarked(line) for line in _first_lines(branch, _list_under(branch))]
    if len(openings) < 2:
        return False
    return all(map(has_code, openings)) or all(map(contents.opens_with_a_bold_sentence, openings))


def names_its_list(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A bare date, "## Older decisions" and "## Superseded" say nothing themselves: their items do."""
    is_a_name = not branch.title or branch.names_collection or status.named_by(branch.text)
    if not is_a_name or _is_numbered(branch) or branch.children or branch.is_archived:
        return False
    titled = contents.titled_paragraphs(branch)
    if titled and not branch.markdown.visible(branch.start, titled[0].start).strip():
        return True
    found = _list_under(branch)
    if not branch.field_count:
        return bool(found)
    # Fields make it one entry, unless they come round again.
    labels = {fields.label_of(items.unmarked(line)) for line in _first_lines(branch, found)}
    label = labels.pop() if len(labels) == 1 else None
    return len(found) > 1 and label is not None and (label in CORE_PARTS or is_generic(label))


_LONGEST_INTRODUCTION = 300


class Role(Enum):
    ENTRY = auto()
    GROUP = auto()  # its bullets, rows and subsections are the entries
    SAMPLE = auto()  # it shows how to write an entry, and is not even searched
    ASIDE = auto()  # its own text is searched, but is no entry
    APPENDIX = auto()  # nor are its subsections, unless they stand alone


def _is_written_by_add(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Nothing else matters in "### 2031-01-02 — Older decisions": what `add` writes is one entry."""
    return branch.is_written_by_add and not branch.children and branch is not sheet.title


def _is_dated_and_undivided(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """The bullets of "## 2031-01-02: Naming conventions" are its details."""
    return branch.has_dated_title and not branch.children and branch is not sheet.title


def _is_a_blank(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """An entry to fill in, such as "## ADR-NNN: Title", is dropped with its parts."""
    return branch.is_a_blank and branch is not sheet.title


def _heads_a_context(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """In a `context.md`, only the title and a heading with nothing but subsections group others."""
    if sheet.type != NoteType.CONTEXT:
        return False
    return branch is sheet.title or (bool(branch.children) and not branch.has_body)


def _is_a_section_of_a_context(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """The bullets of "## Known Issues" are read together."""
    return sheet.type == NoteType.CONTEXT


def _is_the_title(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """The file is not one record, so "# Decisions" stands over its entries."""
    return branch is sheet.title


def _has_fields_as_headings(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """Headings such as "### Context" and "### Decision" are the parts of the heading above them."""
    if not branch.children or (not branch.date and is_only_a_collection(branch.text)):
        return False
    if are_a_records_parts(branch.children) and not any(child.has_code for child in branch.children):
        return True
    return (branch.date is not None or not branch.names_collection) and are_mostly_fields(branch.children)


def _is_a_story_in_parts(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A dated title over "### Symptoms" and "### What we tried" is one story."""
    if not branch.has_dated_title or names_collection(branch.title):
        return False
    parts = [child for child in branch.children if not child.stands_alone]
    has_field = any(part.is_field or asks(part.text) for part in parts)
    return has_field and not any(part.looks_like_entry for part in parts)


def _is_one_of_a_series(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A heading such as "## ADR-4: Tabs" is an entry, whatever its subsections are called."""
    return branch.has_code and not any(child.has_code for child in branch.children[:1])


def _gathers_entries(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """A meeting, or a heading with only a date below it, over "### 1. Hours" and "### 2. Glaze"."""
    first_two = branch.children[:2]
    if len(first_two) < 2 or branch.has_code or any(child.part for child in first_two):
        return False
    if status.facts(branch.prose).status or branch.has_telling_fields:
        return False
    if all(child.has_code for child in first_two):
        return True
    if mentions_gathering(branch.title) and branch.looks_like_entry:
        return True
    is_outlined = all(
        child.text.startswith(branch.text.partition(" ")[0].rstrip(".") + ".") for child in first_two
    )
    return all(child.text[:1].isdigit() for child in first_two) and (is_outlined or not branch.has_prose)


def _only_introduces_subsections(branch: HeadingNode, sheet: NoteDocument) -> bool:
    """With a line or two at most above its subsections, "## Backend" is their topic."""
    if not branch.children:
        return False
    if not branch.has_body:
        return True
    if branch.looks_like_entry:
        return False
    return len(branch.body) <= _LONGEST_INTRODUCTION or branch.names_collection


RULES = (
    (_is_written_by_add, Role.ENTRY),
    (_is_a_blank, Role.ENTRY),
    (shows_the_format, Role.SAMPLE),
    (is_named_as_a_sample, Role.ENTRY),
    (is_navigation, Role.ASIDE),
    (is_a_table_of_contents, Role.ASIDE),
    (_heads_a_context, Role.GROUP),
    (_is_a_section_of_a_context, Role.ENTRY),
    (_is_the_title, Role.GROUP),
    (holds_a_form, Role.ASIDE),
    (is_a_guide_section, Role.APPENDIX),
    (presents_the_file, Role.ASIDE),
    (sums_up_the_entries, Role.ASIDE),
    (closes_the_file, Role.APPENDIX),
    (lists_dropped_ideas, Role.APPENDIX),
    (has_a_table_of_entries, Role.GROUP),
    (is_an_occasion_with_a_list, Role.GROUP),
    (_is_dated_and_undivided, Role.ENTRY),
    (_has_fields_as_headings, Role.ENTRY),
    (_is_a_story_in_parts, Role.ENTRY),
    (_is_one_of_a_series, Role.ENTRY),
    (_gathers_entries, Role.GROUP),
    (_only_introduces_subsections, Role.GROUP),
    (lists_dated_items, Role.GROUP),
    (lists_whole_entries, Role.GROUP),
    (names_its_list, Role.GROUP),
)


def role_of(branch: HeadingNode, sheet: NoteDocument) -> Role:
    role = next((role for applies, role in RULES if applies(branch, sheet)), Role.ENTRY)
    if sheet.split is None or role not in (Role.ENTRY, Role.GROUP) or branch.is_a_blank:
        return role
    return _as_the_user_says(branch, sheet)


def _as_the_user_says(branch: HeadingNode, sheet: NoteDocument) -> Role:
    if branch is sheet.title:
        return Role.GROUP
    if sheet.split == Split.BULLETS:
        is_its_body = branch.is_written_by_add and branch.field_count > 0
        return Role.GROUP if branch.children or (branch.own_items and not is_its_body) else Role.ENTRY
    has_parts = _has_fields_as_headings(branch, sheet) or _is_a_story_in_parts(branch, sheet)
    return Role.GROUP if branch.children and not has_parts else Role.ENTRY

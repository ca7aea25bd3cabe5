"""Decide what a heading is for: an entry, a group of entries, a sample or an aside.

The first of `RULES` that applies decides, and a heading that none fits is an entry. Each rule's docstring
gives its reason.
"""

import re
from enum import Enum, auto

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, split_lines, words
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NUMBERED, NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, entries
from bmad_plus.notes.reader.headings import HeadingNode, NoteDocument, are_a_records_parts, are_mostly_fields

_SIGN_OF_A_TEMPLATE = regex(r"yyyy | aaaa | ^\#{2,}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)
_HEADING_TO_FILL_IN = verbose(r"\#{1,4}[ ] .{0,80}? (?: YYYY | XXX | NNN | [\[<{] [^\W\d] )")
_FIRST_SECTIONS = ("context", "background", "scope")
_LONGEST_FORM_CAPTION, _LONGEST_INTRODUCTION = 200, 300
_MOST_WORDS_IN_A_TOPIC = 4


class Role(Enum):
    ENTRY = auto()
    GROUP = auto()  # its bullets, rows and subsections are the entries
    SAMPLE = auto()  # it shows how to write an entry, and is not even searched
    ASIDE = auto()  # its own text is searched, but is no entry
    APPENDIX = auto()  # an aside whose subsections are no entries either, unless they stand alone


def role_of(node: HeadingNode, document: NoteDocument) -> Role:
    role = next((role for applies, role in RULES if applies(node, document)), Role.ENTRY)
    if document.split is None or role not in (Role.ENTRY, Role.GROUP) or node.is_placeholder:
        return role
    return _role_under_split(node, document)


def _is_named_as_a_sample(node: HeadingNode, document: NoteDocument) -> bool:
    """A "## Format" that shows nothing to fill in says something, as in "We write dates day first"."""
    return node.label in headings.SAMPLES and not status.facts(node.body).date


def _shows_the_format(node: HeadingNode, document: NoteDocument) -> bool:
    """A template's "## Format" is empty, or holds a heading or a date to fill in."""
    if not _is_named_as_a_sample(node, document) or node.is_written_by_add:
        return False
    return not node.has_body or _SIGN_OF_A_TEMPLATE.search(node.body) is not None


def _is_navigation(node: HeadingNode, document: NoteDocument) -> bool:
    """A "## See also" only points elsewhere."""
    return node.label in headings.NAVIGATION


def _is_a_table_of_contents(node: HeadingNode, document: NoteDocument) -> bool:
    """In any language, it is a list of which every line links to a heading or repeats one."""
    if node is document.title or node.date:
        return False
    listed = 0
    for line in map(str.lstrip, split_lines(node.prose)):
        is_listed = items.BULLET.match(line) is not None or line.startswith("|")
        if is_listed and (items.ANCHOR_LINK in line or _repeats_a_heading(line, document)):
            listed += 1
        elif listed or not line.rstrip().endswith((":", "：", "|")):  # a caption, or a table's header
            return False
    return listed > 1


def _repeats_a_heading(line: str, document: NoteDocument) -> bool:
    return headings.bare_label(items.unmarked(line)) in document.heading_labels


def _may_be_aside(node: HeadingNode, document: NoteDocument) -> bool:
    return node is not document.title and document.type != NoteType.CONTEXT and not node.is_marked_as_entry


def _is_a_guide_section(node: HeadingNode, document: NoteDocument) -> bool:
    """A section such as "## How to use these notes" speaks to the writer of entries."""
    return headings.is_a_guide(node.label) and _may_be_aside(node, document)


def _holds_a_form(node: HeadingNode, document: NoteDocument) -> bool:
    """In any language, a code block with a heading and a field to fill in is the form of an entry."""
    code = [document.markdown.lines[n] for n in node.code_lines]
    if not any(map(_HEADING_TO_FILL_IN.match, code)) or not any(map(fields.opens_field, code)):
        return False
    return fields.size(node.prose) <= _LONGEST_FORM_CAPTION and _may_be_aside(node, document)


def _presents_the_file(node: HeadingNode, document: NoteDocument) -> bool:
    """In a file of decisions, "## Purpose" is not one of them. Nor is a "## Background" that comes first."""
    is_first = node.label in _FIRST_SECTIONS and node is document.sections[0]
    return (
        (is_first or node.label in headings.OPENINGS)
        and document.holds_one_type
        and _may_be_aside(node, document)
    )


def _sums_up_the_entries(node: HeadingNode, document: NoteDocument) -> bool:
    """A "## Summary" or "## Decision index" repeats the entries, unless its list is all that there is."""
    name = " ".join(word for word in node.label.split() if not headings.is_generic(word))
    if name not in headings.SUMMARIES or not document.holds_one_type or not _may_be_aside(node, document):
        return False
    return document.has_marked_entries or not (node.names_collection or "|" in node.body)


def _closes_the_file(node: HeadingNode, document: NoteDocument) -> bool:
    """Nothing is decided or learned under "## References" or "## Open questions", nor decided if pending."""
    is_pending = document.type == NoteType.DECISION and headings.is_undecided(node.text)
    is_closing = node.label in headings.CLOSINGS or headings.SECTIONS.get(node.label) == "questions"
    return (is_pending or is_closing) and document.holds_one_type and _may_be_aside(node, document)


def _lists_dropped_ideas(node: HeadingNode, document: NoteDocument) -> bool:
    """What stands under "## Rejected ideas" was never a decision."""
    name = re.sub(r"^[^:]*:|\(.*", "", node.text)  # "Appendix: rejected ideas (and why)"
    return status.lists_dropped_ideas(key(name)) and _may_be_aside(node, document)


def _list_under(node: HeadingNode) -> list[Span]:
    """Return the items that could be entries: those of a heading with no subsection and no field first."""
    if node.children or node.is_archived or node.has_code:
        return []
    found = node.own_items
    if found and fields.count_known(node.markdown.visible(node.start, found[0].start)):
        return []
    return found


def _is_numbered(node: HeadingNode) -> bool:
    return not node.date and NUMBERED.match(node.text) is not None


def _first_lines(node: HeadingNode, found: list[Span]) -> list[str]:
    return [node.markdown.lines[span.start] for span in found]


def _is_a_topic(node: HeadingNode) -> bool:
    parts = node.label.split()
    return len(parts) <= _MOST_WORDS_IN_A_TOPIC and not headings.is_sentence(parts) and not node.part


def _has_a_table_of_entries(node: HeadingNode, document: NoteDocument) -> bool:
    """Under "## Kiln", a table with a "Decision" column has a decision in each row."""
    if "|" not in node.body or node.field_count or node.part in headings.CORE_PARTS:
        return False
    found = [span for span in _list_under(node) if span.shape == Shape.ROW]
    if not found or not entries.rows_are_entries(found[0].columns, _first_lines(node, found)):
        return False
    around = "\n".join(line for line in node.body.split("\n") if "|" not in line)
    if len(found) == 1:  # it may as well be the fields of the heading above it
        return not around.strip() and len(node.label.split()) <= 2 and _is_a_topic(node) and not node.date
    return fields.size(around) <= _LONGEST_INTRODUCTION and not headings.is_sentence(words(node.title))


def _is_an_occasion_with_a_list(node: HeadingNode, document: NoteDocument) -> bool:
    """Like a bare date, "## March 2031" and "## Session 2031-01-02" only date their bullets."""
    is_dated_list = node.date is not None and headings.is_only_a_collection(node.title)
    is_when = headings.is_only_an_occasion(node.title) and (node.date or not node.title.isalpha())
    is_a_list = document.holds_one_type and not node.field_count and len(_list_under(node)) > 1
    return bool(is_when or is_dated_list) and is_a_list


def _lists_dated_items(node: HeadingNode, document: NoteDocument) -> bool:
    """Under "## Kiln", bullets that mostly open with their own dates were written one at a time."""
    if _is_numbered(node) or (node.title and not dates.YEAR.search(node.body) and not node.names_collection):
        return False
    lines = _first_lines(node, _list_under(node))
    dated = [line for line in lines if items.is_dated(line.lstrip("| ") if line[0] == "|" else line)]
    return len(dated) > 1 and len(dated) * 2 > len(lines)


def _is_a_log_of_fields(node: HeadingNode, document: NoteDocument) -> bool:
    """Under "## Log", each block that opens with "**Date:** 2031-01-02" was written on its own day."""
    if node.field_count < 2 or node.has_code or _is_numbered(node):
        return False
    return sum(map(items.states_a_date, _first_lines(node, _list_under(node)))) > 1


def _lists_whole_entries(node: HeadingNode, document: NoteDocument) -> bool:
    """Under a topic, bullets that each open with a code or a bold sentence need no heading of their own."""
    if not items.BULLET.match(node.body.lstrip()) or not _is_a_topic(node) or node.field_count:
        return False
    openings = [items.unmarked(line) for line in _first_lines(node, _list_under(node))]
    # A numbered list of one goes on under other topics.
    if len(openings) < (1 if node.body.lstrip()[0].isdigit() and not node.date else 2):
        return False
    return all(map(headings.has_code, openings)) or all(map(contents.opens_with_a_bold_sentence, openings))


def _names_its_list(node: HeadingNode, document: NoteDocument) -> bool:
    """A bare date, "## Older decisions" and "## Superseded" say nothing themselves: their items do."""
    is_a_name = not node.title or node.names_collection or status.named_by(node.text)
    if not is_a_name or _is_numbered(node) or node.children or node.is_archived:
        return False
    titled = contents.titled_paragraphs(node)
    if titled and not node.markdown.visible(node.start, titled[0].start).strip():
        return True
    found = _list_under(node)
    if not node.field_count:
        return bool(found)
    # Fields make it one entry, unless they come round again.
    labels = {fields.label_of(items.unmarked(line)) for line in _first_lines(node, found)}
    label = labels.pop() if len(labels) == 1 else None
    return (
        len(found) > 1 and label is not None and (label in headings.CORE_PARTS or headings.is_generic(label))
    )


def _is_written_by_add(node: HeadingNode, document: NoteDocument) -> bool:
    """Nothing else matters in "### 2031-01-02 — Older decisions": what `add` writes is one entry."""
    return node.is_written_by_add and not node.children and node is not document.title


def _is_dated_and_undivided(node: HeadingNode, document: NoteDocument) -> bool:
    """The bullets of "## 2031-01-02: Naming conventions" are its details."""
    return node.has_dated_title and not node.children and node is not document.title


def _is_placeholder(node: HeadingNode, document: NoteDocument) -> bool:
    """An entry to fill in, such as "## ADR-NNN: Title", is dropped with its parts."""
    return node.is_placeholder and node is not document.title


def _heads_a_context(node: HeadingNode, document: NoteDocument) -> bool:
    """In a `context.md`, only the title and a heading with nothing but subsections group others."""
    if document.type != NoteType.CONTEXT:
        return False
    return node is document.title or (bool(node.children) and not node.has_body)


def _is_a_section_of_a_context(node: HeadingNode, document: NoteDocument) -> bool:
    """The bullets of "## Known Issues" are read together."""
    return document.type == NoteType.CONTEXT


def _is_the_title(node: HeadingNode, document: NoteDocument) -> bool:
    """The file is not one record, so "# Decisions" stands over its entries."""
    return node is document.title


def _has_fields_as_headings(node: HeadingNode, document: NoteDocument) -> bool:
    """Headings such as "### Context" and "### Decision" are the parts of the heading above them."""
    if not node.children or (not node.date and headings.is_only_a_collection(node.text)):
        return False
    if are_a_records_parts(node.children) and not any(child.has_code for child in node.children):
        return True
    return (node.date is not None or not node.names_collection) and are_mostly_fields(node.children)


def _is_a_story_in_parts(node: HeadingNode, document: NoteDocument) -> bool:
    """A dated title over "### Symptoms" and "### What we tried" is one story."""
    if not node.has_dated_title or headings.names_collection(node.title):
        return False
    parts = [child for child in node.children if not child.stands_alone]
    has_field = any(part.is_field or headings.asks(part.text) for part in parts)
    return has_field and not any(part.looks_like_entry for part in parts)


def _is_one_of_a_series(node: HeadingNode, document: NoteDocument) -> bool:
    """A heading such as "## ADR-4: Tabs" is an entry, whatever its subsections are called."""
    return node.has_code and not any(child.has_code for child in node.children[:1])


def _gathers_entries(node: HeadingNode, document: NoteDocument) -> bool:
    """A meeting, or a heading with only a date below it, over "### 1. Hours" and "### 2. Glaze"."""
    first_two = node.children[:2]
    if len(first_two) < 2 or node.has_code or any(child.part for child in first_two):
        return False
    if status.facts(node.prose).status or node.has_content_fields:
        return False
    if all(child.has_code for child in first_two):
        return True
    if headings.mentions_gathering(node.title) and node.looks_like_entry:
        return True
    is_outlined = all(
        child.text.startswith(node.text.partition(" ")[0].rstrip(".") + ".") for child in first_two
    )
    return all(child.text[:1].isdigit() for child in first_two) and (is_outlined or not node.has_prose)


def _only_introduces_subsections(node: HeadingNode, document: NoteDocument) -> bool:
    """With a line or two at most above its subsections, "## Backend" is their topic."""
    if not node.children:
        return False
    if not node.has_body:
        return True
    if node.looks_like_entry:
        return False
    return len(node.body) <= _LONGEST_INTRODUCTION or node.names_collection


def _role_under_split(node: HeadingNode, document: NoteDocument) -> Role:
    """Return the role under a source's `split` setting, which overrules the choice of entry or group."""
    if node is document.title:
        return Role.GROUP
    if document.split == Split.BULLETS:
        is_its_body = node.is_written_by_add and node.field_count > 0
        return Role.GROUP if node.children or (node.own_items and not is_its_body) else Role.ENTRY
    has_parts = _has_fields_as_headings(node, document) or _is_a_story_in_parts(node, document)
    return Role.GROUP if node.children and not has_parts else Role.ENTRY


RULES = (
    (_is_written_by_add, Role.ENTRY),
    (_is_placeholder, Role.ENTRY),
    (_shows_the_format, Role.SAMPLE),
    (_is_named_as_a_sample, Role.ENTRY),
    (_is_navigation, Role.ASIDE),
    (_is_a_table_of_contents, Role.ASIDE),
    (_heads_a_context, Role.GROUP),
    (_is_a_section_of_a_context, Role.ENTRY),
    (_is_the_title, Role.GROUP),
    (_holds_a_form, Role.ASIDE),
    (_is_a_guide_section, Role.APPENDIX),
    (_presents_the_file, Role.ASIDE),
    (_sums_up_the_entries, Role.ASIDE),
    (_closes_the_file, Role.APPENDIX),
    (_lists_dropped_ideas, Role.APPENDIX),
    (_has_a_table_of_entries, Role.GROUP),
    (_is_an_occasion_with_a_list, Role.GROUP),
    (_is_dated_and_undivided, Role.ENTRY),
    (_has_fields_as_headings, Role.ENTRY),
    (_is_a_story_in_parts, Role.ENTRY),
    (_is_one_of_a_series, Role.ENTRY),
    (_gathers_entries, Role.GROUP),
    (_only_introduces_subsections, Role.GROUP),
    (_lists_dated_items, Role.GROUP),
    (_is_a_log_of_fields, Role.GROUP),
    (_lists_whole_entries, Role.GROUP),
    (_names_its_list, Role.GROUP),
)

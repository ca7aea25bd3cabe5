"""Decide what a heading is for: an entry, a group of entries, a sample or an aside."""

import re
from enum import Enum, auto

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import key, split_lines, words
from bmad_plus.language import boilerplate, dates, headings
from bmad_plus.language.labels import ENTRY_LABELS, FILING_LABELS, bare_label
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NUMBERED, NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, entries
from bmad_plus.notes.reader.headings import HeadingNode, NoteDocument, are_a_records_parts, are_mostly_fields

_SIGN_OF_A_TEMPLATE = verbose(r"(?im) yyyy | aaaa | ^\#{2,}")
_HEADING_TO_FILL_IN = verbose(r"\#{1,4}[ ] .{0,80}? (?: YYYY | XXX | NNN | [\[<{] [^\W\d] )")
_LONGEST_FORM_CAPTION, _LONGEST_INTRODUCTION = 200, 300


class Role(Enum):
    ENTRY = auto()
    GROUP = auto()  # its bullets, rows and subsections are the entries
    SAMPLE = auto()  # it shows how to write an entry, and is not even searched
    ASIDE = auto()  # its own text is searched, but is no entry
    APPENDIX = auto()  # an aside whose subsections are no entries either, unless they stand alone


def role_of(node: HeadingNode, document: NoteDocument) -> Role:
    """Return the heading's role. A source's `split` setting overrules the choice of entry or group."""
    role = _usual_role(node, document) if node.heading else Role.GROUP
    if document.split is None or role not in (Role.ENTRY, Role.GROUP) or node.is_placeholder:
        return role
    if node is document.top or node is document.root:
        return Role.GROUP
    if document.split == Split.BULLETS:
        is_group = node.children or (node.own_items and not (node.is_written_by_add and node.field_count))
    else:
        is_group = node.children and not _is_told_in_parts(node)
    return Role.GROUP if is_group else Role.ENTRY


def _usual_role(node: HeadingNode, document: NoteDocument) -> Role:
    is_title = node is document.title
    # What `add` writes is one entry, whatever its title. "## ADR-NNN: Title" is dropped with its parts.
    if not is_title and ((node.is_written_by_add and not node.children) or node.is_placeholder):
        return Role.ENTRY
    if node.label in boilerplate.SAMPLES and not status.facts(node.body).date:
        # A "## Format" with nothing to fill in says something, as in "We write dates day first".
        is_to_fill_in = not node.has_body or _SIGN_OF_A_TEMPLATE.search(node.body)
        return Role.SAMPLE if is_to_fill_in and not node.is_written_by_add else Role.ENTRY
    if node.label in boilerplate.NAVIGATION or _is_a_table_of_contents(node, document):
        return Role.ASIDE
    if is_title:
        return Role.GROUP
    if document.type == NoteType.CONTEXT:  # the bullets of "## Known Issues" are read together
        return Role.GROUP if node.children and not node.has_body else Role.ENTRY
    if (aside := _role_as_aside(node, document)) and not node.is_marked_as_entry:
        return aside
    is_group = _groups_subsections(node) if node.children else _groups_items(node, document)
    return Role.GROUP if is_group else Role.ENTRY


def _is_a_table_of_contents(node: HeadingNode, document: NoteDocument) -> bool:
    """In any language, it is a list of which every line links to a heading or repeats one."""
    if node is document.title or node.date:
        return False
    listed = 0
    for line in map(str.lstrip, split_lines(node.prose)):
        is_listed = items.BULLET.match(line) or line.startswith("|")
        label = bare_label(items.unmarked(line))
        if is_listed and (items.ANCHOR_LINK in line or label in document.heading_labels):
            listed += 1
        elif listed or not line.rstrip().endswith((":", "：", "|")):  # a caption, or a table's header
            return False
    return listed > 1


def _role_as_aside(node: HeadingNode, document: NoteDocument) -> Role | None:
    """Return the role of a section that is about the file, or about what is neither decided nor learned."""
    if _holds_a_form(node):
        return Role.ASIDE
    if boilerplate.is_a_guide(node.label):  # "## How to use these notes"
        return Role.APPENDIX
    if document.holds_one_type:
        if _presents_the_file(node, document) or _sums_up_the_entries(node, document):
            return Role.ASIDE
        if _closes_the_file(node, document):
            return Role.APPENDIX
    name = re.sub(r"^[^:]*:|\(.*", "", node.text)  # "Appendix: rejected ideas (and why)"
    return Role.APPENDIX if status.lists_dropped_ideas(key(name)) else None


def _holds_a_form(node: HeadingNode) -> bool:
    """In any language, a code block with a heading and a field to fill in is the form of an entry."""
    code = node.code_lines.values()
    is_a_form = any(map(_HEADING_TO_FILL_IN.match, code)) and any(map(fields.opens_field, code))
    return is_a_form and fields.size(node.prose) <= _LONGEST_FORM_CAPTION


def _presents_the_file(node: HeadingNode, document: NoteDocument) -> bool:
    """In a file of decisions, "## Purpose" is not one of them. Nor is a "## Background" that comes first."""
    is_first = node.label in ("context", "background", "scope") and node is document.sections[0]
    return is_first or node.label in boilerplate.OPENINGS


def _sums_up_the_entries(node: HeadingNode, document: NoteDocument) -> bool:
    """A "## Summary" or "## Decision index" repeats the entries, unless its list is all that there is."""
    name = " ".join(word for word in node.label.split() if not headings.is_generic(word))
    if name not in boilerplate.SUMMARIES:
        return False
    return document.has_marked_entries or not (node.names_collection or "|" in node.body)


def _closes_the_file(node: HeadingNode, document: NoteDocument) -> bool:
    """Nothing is decided or learned under "## References" or "## Open questions", nor decided if pending."""
    is_pending = document.type == NoteType.DECISION and headings.is_undecided(node.text)
    return (
        is_pending or node.label in boilerplate.CLOSINGS or headings.SECTIONS.get(node.label) == "questions"
    )


def _groups_subsections(node: HeadingNode) -> bool:
    # "## ADR-4: Tabs" is an entry, whatever its subsections are called.
    if _is_told_in_parts(node) or (node.has_code and not node.children[0].has_code):
        return False
    if not node.has_body or _gathers_entries(node):
        return True
    # With a line or two at most above its subsections, "## Backend" is their topic.
    return not node.looks_like_entry and (len(node.body) <= _LONGEST_INTRODUCTION or node.names_collection)


def _is_told_in_parts(node: HeadingNode) -> bool:
    """Headings such as "### Context" and "### Decision" are the parts of the heading above them."""
    if not node.date and headings.is_only_a_collection(node.text):
        return False
    if are_a_records_parts(node.children) and not any(child.has_code for child in node.children):
        return True
    if (node.date or not node.names_collection) and are_mostly_fields(node.children):
        return True
    # A dated title over "### Symptoms" and "### What we tried" is one story.
    if not node.has_dated_title or headings.names_collection(node.title):
        return False
    parts = [child for child in node.children if not child.stands_alone]
    has_field = any(part.is_field or headings.asks(part.text) for part in parts)
    return has_field and not any(part.looks_like_entry for part in parts)


def _gathers_entries(node: HeadingNode) -> bool:
    """A meeting, or a heading with only a date below it, over "### 1. Hours" and "### 2. Glaze"."""
    if len(node.children) < 2 or node.has_code or status.facts(node.prose).status:
        return False
    first, second = node.children[:2]
    labels = {label for label, _ in fields.labelled(node.prose)} - FILING_LABELS
    if first.part or second.part or labels & ENTRY_LABELS:
        return False
    is_a_meeting = headings.mentions_gathering(node.title) and node.looks_like_entry
    if is_a_meeting or (first.has_code and second.has_code):
        return True
    number = node.text.partition(" ")[0].rstrip(".") + "."
    is_outlined = first.text.startswith(number) and second.text.startswith(number)
    has_prose = any(line.strip() and not fields.FIELD.match(line) for line in node.body.split("\n"))
    return first.text[:1].isdigit() and second.text[:1].isdigit() and (is_outlined or not has_prose)


def _groups_items(node: HeadingNode, document: NoteDocument) -> bool:
    if node.has_code or node.is_archived:
        return False
    if _has_a_table_of_entries(node) or (document.holds_one_type and _is_an_occasion_with_a_list(node)):
        return True
    if node.has_dated_title:  # the bullets of "## 2031-01-02: Naming conventions" are its details
        return False
    if _lists_whole_entries(node):
        return True
    if NUMBERED.match(node.text) and not node.date:  # "## 4. Tabs"
        return False
    return _lists_dated_items(node) or _is_a_log_of_fields(node) or _names_its_list(node)


def _list_under(node: HeadingNode) -> list[Span]:
    """Return the items that could be entries: none, if a field comes first."""
    return [] if fields.count_known(node.introduction) else node.own_items


def _is_a_topic(node: HeadingNode, most_words: int) -> bool:
    parts = node.label.split()
    return len(parts) <= most_words and not headings.is_sentence(parts) and not node.part


def _has_a_table_of_entries(node: HeadingNode) -> bool:
    """Under "## Kiln", a table with a "Decision" column has a decision in each row."""
    if "|" not in node.body or node.field_count or node.part in headings.CORE_PARTS:
        return False
    rows = [span for span in _list_under(node) if span.shape == Shape.ROW]
    if not rows or not entries.rows_are_entries(rows):
        return False
    around = "\n".join(line for line in node.body.split("\n") if "|" not in line)
    if len(rows) == 1:  # it may as well be the fields of the heading above it
        return not around.strip() and _is_a_topic(node, most_words=2) and not node.date
    return fields.size(around) <= _LONGEST_INTRODUCTION and not headings.is_sentence(words(node.title))


def _is_an_occasion_with_a_list(node: HeadingNode) -> bool:
    """Like a bare date, "## March 2031" and "## Session 2031-01-02" only date their bullets."""
    is_dated_list = node.date and headings.is_only_a_collection(node.title)
    is_when = headings.is_only_an_occasion(node.title) and (node.date or not node.title.isalpha())
    return bool(is_when or is_dated_list) and not node.field_count and len(_list_under(node)) > 1


def _lists_whole_entries(node: HeadingNode) -> bool:
    """Under a topic, bullets that each open with a code or a bold sentence need no heading of their own."""
    body = node.body.lstrip()
    if not items.BULLET.match(body) or not _is_a_topic(node, most_words=4) or node.field_count:
        return False
    openings = [items.unmarked(span.first_line) for span in _list_under(node)]
    # A numbered list of one goes on under other topics.
    if len(openings) < (1 if body[0].isdigit() and not node.date else 2):
        return False
    return all(map(headings.has_code, openings)) or all(map(contents.opens_with_a_bold_sentence, openings))


def _lists_dated_items(node: HeadingNode) -> bool:
    """Under "## Kiln", bullets that mostly open with their own dates were written one at a time."""
    if node.title and not dates.YEAR.search(node.body) and not node.names_collection:
        return False
    lines = [span.first_line for span in _list_under(node)]
    dated = sum(items.is_dated(line.lstrip("| ") if line[0] == "|" else line) for line in lines)
    return dated > max(1, len(lines) / 2)


def _is_a_log_of_fields(node: HeadingNode) -> bool:
    """Under "## Log", each block that opens with "**Date:** 2031-01-02" was written on its own day."""
    return (
        node.field_count > 1 and sum(items.states_a_date(span.first_line) for span in _list_under(node)) > 1
    )


def _names_its_list(node: HeadingNode) -> bool:
    """A bare date, "## Older decisions" and "## Superseded" say nothing themselves: their items do."""
    if node.title and not node.names_collection and not status.named_by(node.text):
        return False
    titled = contents.titled_paragraphs(node)
    if titled and not node.markdown.visible(node.start, titled[0].start).strip():
        return True
    labels = [fields.label_of(items.unmarked(span.first_line)) or "" for span in _list_under(node)]
    if not node.field_count:
        return bool(labels)
    # Fields make it one entry, unless they come round again.
    is_repeated = len(labels) > len(set(labels)) == 1
    return is_repeated and (labels[0] in headings.CORE_PARTS or headings.is_generic(labels[0]))

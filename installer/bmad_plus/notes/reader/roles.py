"""What a heading is for. The first rule that applies decides, and a heading that none fits is an entry."""

from enum import Enum, auto

from bmad_plus.language import headings
from bmad_plus.notes import stated
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.hints import Split
from bmad_plus.notes.reader import asides, branches, listings
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_LONGEST_INTRODUCTION = 300


class Role(Enum):
    ENTRY = auto()
    GROUP = auto()  # its bullets, rows and subsections are the entries
    SAMPLE = auto()  # it shows how to write an entry, and is not even searched
    ASIDE = auto()  # its own text is searched, but is no entry
    APPENDIX = auto()  # nor are its subsections, unless they stand alone


def _is_written_by_add(branch: Branch, sheet: Sheet) -> bool:
    """Nothing else matters in "### 2031-01-02 — Older decisions": what `add` writes is one entry."""
    return branch.is_written_by_add and not branch.children and branch is not sheet.title


def _is_dated_and_undivided(branch: Branch, sheet: Sheet) -> bool:
    """The bullets of "## 2031-01-02: Naming conventions" are its details."""
    return branch.has_dated_title and not branch.children and branch is not sheet.title


def _is_a_blank(branch: Branch, sheet: Sheet) -> bool:
    """An entry to fill in, such as "## ADR-NNN: Title", is dropped with its parts."""
    return branch.is_a_blank and branch is not sheet.title


def _heads_a_context(branch: Branch, sheet: Sheet) -> bool:
    """In a `context.md`, only the title and a heading with nothing but subsections group others."""
    if sheet.type != NoteType.CONTEXT:
        return False
    return branch is sheet.title or (bool(branch.children) and not branch.has_body)


def _is_a_section_of_a_context(branch: Branch, sheet: Sheet) -> bool:
    """The bullets of "## Known Issues" are read together."""
    return sheet.type == NoteType.CONTEXT


def _is_the_title(branch: Branch, sheet: Sheet) -> bool:
    """The file is not one record, so "# Decisions" stands over its entries."""
    return branch is sheet.title


def _has_fields_as_headings(branch: Branch, sheet: Sheet) -> bool:
    """Headings such as "### Context" and "### Decision" are the parts of the heading above them."""
    if not branch.children or (not branch.date and headings.is_only_a_collection(branch.text)):
        return False
    if branches.are_a_records_parts(branch.children) and not any(child.has_code for child in branch.children):
        return True
    return (branch.date is not None or not branch.names_collection) and branches.are_mostly_fields(
        branch.children
    )


def _is_a_story_in_parts(branch: Branch, sheet: Sheet) -> bool:
    """A dated title over "### Symptoms" and "### What we tried" is one story."""
    if not branch.has_dated_title or headings.names_collection(branch.title):
        return False
    parts = [child for child in branch.children if not child.stands_alone]
    has_field = any(part.is_field or headings.asks(part.text) for part in parts)
    return has_field and not any(part.looks_like_entry for part in parts)


def _is_one_of_a_series(branch: Branch, sheet: Sheet) -> bool:
    """A heading such as "## ADR-4: Tabs" is an entry, whatever its subsections are called."""
    return branch.has_code and not any(child.has_code for child in branch.children[:1])


def _gathers_entries(branch: Branch, sheet: Sheet) -> bool:
    """A meeting, or a heading with only a date below it, over "### 1. Hours" and "### 2. Glaze"."""
    first_two = branch.children[:2]
    if len(first_two) < 2 or branch.has_code or any(child.part for child in first_two):
        return False
    if stated.facts(branch.prose).status or branch.has_telling_fields:
        return False
    if all(child.has_code for child in first_two):
        return True
    if headings.mentions_gathering(branch.title) and branch.looks_like_entry:
        return True
    is_outlined = all(
        child.text.startswith(branch.text.partition(" ")[0].rstrip(".") + ".") for child in first_two
    )
    return all(child.text[:1].isdigit() for child in first_two) and (is_outlined or not branch.has_prose)


def _only_introduces_subsections(branch: Branch, sheet: Sheet) -> bool:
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
    (asides.shows_the_format, Role.SAMPLE),
    (asides.is_named_as_a_sample, Role.ENTRY),
    (asides.is_navigation, Role.ASIDE),
    (asides.is_a_table_of_contents, Role.ASIDE),
    (_heads_a_context, Role.GROUP),
    (_is_a_section_of_a_context, Role.ENTRY),
    (_is_the_title, Role.GROUP),
    (asides.holds_a_form, Role.ASIDE),
    (asides.is_a_guide, Role.APPENDIX),
    (asides.presents_the_file, Role.ASIDE),
    (asides.sums_up_the_entries, Role.ASIDE),
    (asides.closes_the_file, Role.APPENDIX),
    (asides.lists_dropped_ideas, Role.APPENDIX),
    (listings.has_a_table_of_entries, Role.GROUP),
    (listings.is_an_occasion_with_a_list, Role.GROUP),
    (_is_dated_and_undivided, Role.ENTRY),
    (_has_fields_as_headings, Role.ENTRY),
    (_is_a_story_in_parts, Role.ENTRY),
    (_is_one_of_a_series, Role.ENTRY),
    (_gathers_entries, Role.GROUP),
    (_only_introduces_subsections, Role.GROUP),
    (listings.lists_dated_items, Role.GROUP),
    (listings.lists_whole_entries, Role.GROUP),
    (listings.names_its_list, Role.GROUP),
)


def role_of(branch: Branch, sheet: Sheet) -> Role:
    role = next((role for applies, role in RULES if applies(branch, sheet)), Role.ENTRY)
    if sheet.split is None or role not in (Role.ENTRY, Role.GROUP) or branch.is_a_blank:
        return role
    return _as_the_user_says(branch, sheet)


def _as_the_user_says(branch: Branch, sheet: Sheet) -> Role:
    if branch is sheet.title:
        return Role.GROUP
    if sheet.split == Split.BULLETS:
        is_its_body = branch.is_written_by_add and branch.field_count > 0
        return Role.GROUP if branch.children or (branch.own_items and not is_its_body) else Role.ENTRY
    has_parts = _has_fields_as_headings(branch, sheet) or _is_a_story_in_parts(branch, sheet)
    return Role.GROUP if branch.children and not has_parts else Role.ENTRY

"""The rules for sections that are about a file's entries. `roles` puts them in order."""

import re

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key
from bmad_plus.formats.markdown import CODE, TEXT
from bmad_plus.language import headings
from bmad_plus.notes import fields, items, stated, statuses
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_SIGN_OF_A_TEMPLATE = regex(r"yyyy | aaaa | ^\#{2,}", re.IGNORECASE | re.MULTILINE | re.VERBOSE)
_HEADING_TO_FILL_IN = verbose(r"\#{1,4}[ ] .{0,80}? (?: YYYY | XXX | NNN | [\[<{] [^\W\d] )")
_LONGEST_CAPTION = 200
_FIRST_SECTIONS = ("context", "background", "scope")


def is_named_as_a_sample(branch: Branch, sheet: Sheet) -> bool:
    """Any other "## Format" says something, as in "We write dates day first"."""
    return branch.label in headings.SAMPLES and not stated.facts(branch.body).date


def shows_the_format(branch: Branch, sheet: Sheet) -> bool:
    """A template's "## Format" is empty, or holds a heading or a date to fill in."""
    if not is_named_as_a_sample(branch, sheet) or branch.is_written_by_add:
        return False
    return not branch.has_body or _SIGN_OF_A_TEMPLATE.search(branch.body) is not None


def is_navigation(branch: Branch, sheet: Sheet) -> bool:
    """A "## See also" only points elsewhere."""
    return branch.label in headings.NAVIGATION


def is_a_table_of_contents(branch: Branch, sheet: Sheet) -> bool:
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


def _repeats_a_heading(line: str, sheet: Sheet) -> bool:
    return headings.bare_label(items.unmarked(line)) in sheet.heading_labels


def _may_be_aside(branch: Branch, sheet: Sheet) -> bool:
    return branch is not sheet.title and sheet.type != NoteType.CONTEXT and not branch.is_marked_as_entry


def is_a_guide(branch: Branch, sheet: Sheet) -> bool:
    """A section such as "## How to use these notes" speaks to the writer of entries."""
    return headings.is_a_guide(branch.label) and _may_be_aside(branch, sheet)


def holds_a_form(branch: Branch, sheet: Sheet) -> bool:
    """In any language, a code block with a heading and a field to fill in is the form of an entry."""
    markdown = sheet.markdown
    code = [markdown.lines[n] for n in range(branch.start, branch.own_end) if markdown.kinds[n] == CODE]
    if not any(map(_HEADING_TO_FILL_IN.match, code)) or not any(map(fields.opens_field, code)):
        return False
    return fields.size(branch.prose) <= _LONGEST_CAPTION and _may_be_aside(branch, sheet)


def presents_the_file(branch: Branch, sheet: Sheet) -> bool:
    """In a file of decisions, "## Purpose" is not one of them. Nor is a "## Background" that comes first."""
    is_first = branch.label in _FIRST_SECTIONS and branch is sheet.sections[0]
    return (
        (is_first or branch.label in headings.OPENINGS)
        and sheet.holds_one_type
        and _may_be_aside(branch, sheet)
    )


def sums_up_the_entries(branch: Branch, sheet: Sheet) -> bool:
    """A "## Summary" or "## Decision index" repeats the entries, unless its list is all that there is."""
    name = " ".join(word for word in branch.label.split() if not headings.is_generic(word))
    if name not in headings.SUMMARIES or not sheet.holds_one_type or not _may_be_aside(branch, sheet):
        return False
    return sheet.has_marked_entries or not (branch.names_collection or "|" in branch.body)


def closes_the_file(branch: Branch, sheet: Sheet) -> bool:
    """Nothing is decided or learned under "## References" or "## Open questions"."""
    return branch.label in headings.CLOSINGS and sheet.holds_one_type and _may_be_aside(branch, sheet)


def lists_dropped_ideas(branch: Branch, sheet: Sheet) -> bool:
    """What stands under "## Rejected ideas" was never a decision."""
    name = re.sub(r"^[^:]*:|\(.*", "", branch.text)  # "Appendix: rejected ideas (and why)"
    return statuses.lists_dropped_ideas(key(name)) and _may_be_aside(branch, sheet)

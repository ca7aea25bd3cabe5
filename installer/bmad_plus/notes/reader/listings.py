"""The rules for headings whose bullets or rows are the entries. `roles` puts them in order."""

from bmad_plus.base.text import words
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, statuses
from bmad_plus.notes.entry import NUMBERED, Shape
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, rows
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_LONGEST_CAPTION = 300
_MOST_WORDS_IN_A_TOPIC = 4


def _list_under(branch: Branch) -> list[Span]:
    """The items that could be entries: those of a heading that has no subsection, and no field first."""
    if branch.children or branch.is_archived or branch.has_code:
        return []
    found = branch.own_items
    if found and fields.known_count(branch.markdown.visible(branch.start, found[0].start)):
        return []
    return found


def _is_numbered(branch: Branch) -> bool:
    return not branch.date and NUMBERED.match(branch.text) is not None


def _first_lines(branch: Branch, found: list[Span]) -> list[str]:
    return [branch.markdown.lines[span.start] for span in found]


def _is_a_topic(branch: Branch) -> bool:
    parts = branch.label.split()
    return len(parts) <= _MOST_WORDS_IN_A_TOPIC and not headings.is_sentence(parts) and not branch.part


def has_a_table_of_entries(branch: Branch, sheet: Sheet) -> bool:
    """Under "## Kiln", a table with a "Decision" column has a decision in each row."""
    if "|" not in branch.body or branch.field_count or branch.part in headings.CORE_PARTS:
        return False
    found = [span for span in _list_under(branch) if span.shape == Shape.ROW]
    if not found or not rows.hold_entries(found[0].columns, _first_lines(branch, found)):
        return False
    around = "\n".join(line for line in branch.body.split("\n") if "|" not in line)
    if len(found) == 1:  # it may as well be the fields of the heading above it
        return (
            not around.strip() and len(branch.label.split()) <= 2 and _is_a_topic(branch) and not branch.date
        )
    return fields.size(around) <= _LONGEST_CAPTION and not headings.is_sentence(words(branch.title))


def is_an_occasion_with_a_list(branch: Branch, sheet: Sheet) -> bool:
    """Like a bare date, "## March 2031" and "## Session 2031-01-02" only date their bullets."""
    is_dated_list = branch.date is not None and headings.is_only_a_collection(branch.title)
    is_when = headings.is_only_an_occasion(branch.title) and (branch.date or not branch.title.isalpha())
    return (
        bool(is_when or is_dated_list)
        and sheet.holds_one_type
        and not branch.field_count
        and len(_list_under(branch)) > 1
    )


def lists_dated_items(branch: Branch, sheet: Sheet) -> bool:
    """Under "## Kiln", bullets that mostly open with their own dates were written one at a time."""
    if _is_numbered(branch) or (
        branch.title and not dates.YEAR.search(branch.body) and not branch.names_collection
    ):
        return False
    lines = _first_lines(branch, _list_under(branch))
    dated = [line for line in lines if items.is_dated(line.lstrip("| ") if line[0] == "|" else line)]
    return len(dated) > 1 and len(dated) * 2 > len(lines)


def lists_whole_entries(branch: Branch, sheet: Sheet) -> bool:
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
    return all(map(headings.has_code, openings)) or all(map(contents.opens_with_a_bold_sentence, openings))


def names_its_list(branch: Branch, sheet: Sheet) -> bool:
    """A bare date, "## Older decisions" and "## Superseded" say nothing themselves: their items do."""
    is_a_name = not branch.title or branch.names_collection or statuses.named_by(branch.text)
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
    return (
        len(found) > 1 and label is not None and (label in headings.CORE_PARTS or headings.is_generic(label))
    )

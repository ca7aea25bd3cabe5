"""Give an entry's text another title, body or field. Whatever is not named stays as it was written."""

import re
from collections.abc import Collection, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import line_end, one_line, printable, split_lines, uncoloured, yaml_string
from bmad_plus.formats.markdown import (
    BLANK,
    FRONT,
    HEADING,
    TEXT,
    Markdown,
    as_body,
    cell_starts,
    table_cells,
)
from bmad_plus.language.labels import (
    ADDED_LABELS,
    DATE_LABELS,
    FIELD_LABELS,
    FILING_LABELS,
    STATUS_LABELS,
    bare_label,
)
from bmad_plus.notes import fields, splice
from bmad_plus.notes.entry import Entry, Shape

_NUMBER = regex(r"(?:[A-Z]{1,12}[- ]?\d{1,6}[:.]|\d{1,6}\.)(?: +[—–-])? +|[A-Z]{1,12}-\d{1,6} +[—–-] +")
_SHORTEST_UNDERLINE = 3
_FRONT_KEY = regex(r"([^\W\d][\w -]*):")
# Holds a value's place while its field is written. Its middle character is of private use, so no note has it.
_SLOT = "x\ue000x"


class _FieldLines(NamedTuple):
    label: str
    kind: int  # of its first line
    start: int
    end: int


def with_title(block: str, entry: Entry, title: str, newline: str) -> str:
    """Replace the title by one that is already escaped. A date, number or archive mark beside it stays."""
    markdown = splice.scanned(block, entry)
    lines, place = list(markdown.lines), splice.title_line(markdown, entry)
    if entry.shape == Shape.FILE and not entry.heading_level:
        lines.insert(place, f"# {title}{newline}{newline}")
        return "".join(lines)
    line, old = lines[place], entry.title
    if (number := _NUMBER.match(old)) and not _NUMBER.match(title):
        old = old[number.end() :]
    if entry.shape == Shape.ROW:
        title = title.replace("|", "\\|")
    if old and old in line:
        before, _, after = line.rpartition(old) if entry.heading_level else line.partition(old)
        lines[place] = before + title + after
    elif entry.heading_level and not entry.indexed.is_masked:
        # The heading is a bare date, and the first line below it gave the title.
        lines[place] = re.sub(r"(?:[ \t]+#+)?\s*\Z", lambda end: f" — {title}{end[0]}", line, count=1)
    else:
        raise needs_the_editor(entry, "title")
    if _below_the_title(markdown, entry) > place + 1:  # an underline must fit its title
        underline = lines[place + 1]
        width = max(len(lines[place].strip()), _SHORTEST_UNDERLINE)
        lines[place + 1] = underline[0] * width + line_end(underline)
    return "".join(lines)


def with_body(block: str, entry: Entry, body: str, newline: str) -> str:
    """Replace all of the entry but its title and its fields."""
    if entry.shape == Shape.ROW:
        raise needs_the_editor(entry, "body")
    markdown = splice.scanned(block, entry)
    lines = markdown.lines
    top = _below_the_title(markdown, entry)
    kept = {number for part in _find_fields(markdown, entry) for number in range(part.start, part.end)}
    place = next((n for n in range(top, len(lines)) if n not in kept and markdown.kinds[n] != BLANK), top)

    def fields_among(numbers: range) -> str:
        """Return the fields alone, with a blank line wherever anything stood between two."""
        runs = (run for is_kept, run in groupby(numbers, kept.__contains__) if is_kept)
        return newline.join("".join(lines[n] for n in run) for run in runs).rstrip("\r\n")

    indent = splice.inner_indent(block, entry)
    text = as_body(printable(body).strip("\n").rstrip(), indent)
    new = (indent + text).replace("\n", newline) if text else ""
    parts = fields_among(range(top, place)), new, fields_among(range(place, len(lines)))
    rest = (newline if indent else newline * 2).join(filter(None, parts))
    title = splice.ended("".join(lines[:top]), newline)
    gap = newline if title and markdown.kinds[top : top + 1] == [BLANK] else ""
    return (title + gap + rest).rstrip("\r\n") + line_end(block)


def with_value(
    block: str, entry: Entry, name: str, value: str, newline: str, synonyms: Collection[str] = ()
) -> str:
    """Set a field where the entry has it, under any of its names. An empty value removes it."""
    value = printable(value).strip()
    if entry.shape == Shape.ROW:
        return _with_cell(block, entry, name, value, newline)
    markdown = splice.scanned(block, entry)
    lines = list(markdown.lines)
    own = [part for part in _find_fields(markdown, entry) if part.label in {bare_label(name), *synonyms}]
    for part in reversed(own):
        if value and part == own[0]:
            lines[part.start : part.end] = [_with_new_value(lines, part, value, newline)]
        else:
            splice.remove_field(lines, part.start, part.end)
    changed = "".join(lines).rstrip("\r\n") + line_end(block)
    if own or not value:
        return changed
    changed = splice.with_field_set(changed, entry, name, _SLOT, newline)
    line = next(line for line in split_lines(changed) if _SLOT in line)
    return changed.replace(f" {_SLOT}", _after_the_label(line, value, newline))


def needs_the_editor(entry: Entry, what: str) -> BmadError:
    return BmadError(
        f"{entry.place} is written in a way that does not let its {what} be set like this, so it is left "
        f"as it is. Use your editor: `bmad-plus memory edit {entry.id}`."
    )


def _with_cell(row: str, entry: Entry, name: str, value: str, newline: str) -> str:
    """Set a row's field in its column, if the table has one. The notes that the tool added to it stay."""
    label = bare_label(name)
    labels = next((group for group in (STATUS_LABELS, DATE_LABELS) if label in group), {label})
    number = next((n for n, column in enumerate(entry.columns) if column in labels), None)
    if number is None or label in ADDED_LABELS:  # these are read from a note only
        return splice.with_field_set(row, entry, name, value or None, newline)
    row = fields.without_row_notes(row, labels)
    if number >= len(cells := table_cells(row)):
        raise needs_the_editor(entry, name)
    start, old = cell_starts(row)[number], cells[number]
    notes = "".join(found[0] for _, found in fields.row_notes(old))
    new = as_body(one_line(value)).replace("|", "\\|") + notes + ("" if old else " ")
    return row[:start] + new + row[start + len(old) :]


def _below_the_title(markdown: Markdown, entry: Entry) -> int:
    if entry.shape == Shape.FILE and not entry.heading_level:
        return markdown.body_start
    below = splice.title_line(markdown, entry) + 1
    is_underlined = entry.heading_level and not uncoloured(markdown.lines[below - 1]).lstrip().startswith("#")
    return below + 1 if is_underlined else below


def _find_fields(markdown: Markdown, entry: Entry) -> Iterator[_FieldLines]:
    yield from _front_matter_fields(markdown)
    by_line = {heading.line: heading for heading in markdown.headings}
    number = _below_the_title(markdown, entry)
    while number < len(markdown.lines):
        line, heading = markdown.lines[number], by_line.get(number)
        end = number + 1
        if heading and (label := bare_label(heading.text)) in FIELD_LABELS:
            for below in range(end, len(markdown.lines)):
                if _is_added(markdown, below) or (below in by_line and by_line[below].level <= heading.level):
                    break
                if markdown.kinds[below] != BLANK:
                    end = below + 1
            yield _FieldLines(label, HEADING, number, end)
        elif markdown.kinds[number] == TEXT and fields.opens_field(line):
            end = fields.end_for_edit(markdown, number)
            yield _FieldLines(fields.label_of(line) or "", TEXT, number, end)
        number = end


def _is_added(markdown: Markdown, number: int) -> bool:
    """Whether the line is a field that the tool put at the entry's end, under whatever heading."""
    line = markdown.lines[number]
    is_filing = fields.label_of(line) in FILING_LABELS and line.startswith("- **")
    return markdown.kinds[number] == TEXT and (is_filing or fields.is_added(line))


def _front_matter_fields(markdown: Markdown) -> Iterator[_FieldLines]:
    closing = markdown.body_start - 1
    starts = [n for n in range(1, closing) if not markdown.lines[n].startswith((" ", "\t", "- "))]
    for start, end in pairwise([*starts, closing]):
        if key := _FRONT_KEY.match(markdown.lines[start]):
            yield _FieldLines(bare_label(key[1]), FRONT, start, end)


def _with_new_value(lines: list[str], part: _FieldLines, value: str, newline: str) -> str:
    first, ending = lines[part.start], line_end(lines[part.end - 1])
    if part.kind == FRONT:
        written = value if re.fullmatch(r"[\w-]+", value) else yaml_string(one_line(value))
        return f"{first.partition(':')[0]}: {written}{ending}"
    if part.kind == HEADING:
        has_a_gap = part.end == part.start + 1 or lines[part.start + 1].isspace()
        opening = first.rstrip("\r\n") + (newline * 2 if has_a_gap else newline)
        return opening + as_body(value).replace("\n", newline) + ending
    return fields.label_text(first) + _after_the_label(first, value, newline) + ending


def _after_the_label(line: str, value: str, newline: str) -> str:
    """Return a value as it follows the label on `line`, with its further lines indented below."""
    text = as_body(value, " " * (fields.indent(line) + 2))
    return (text if text.startswith("\n") else f" {text}").replace("\n", newline)

"""Give an entry's text another title, body or field. Whatever is not named stays as it was written."""

import re
from collections.abc import Collection, Iterator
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
    scan,
    table_cells,
)
from bmad_plus.language.headings import (
    ADDED_LABELS,
    DATE_LABELS,
    FIELD_LABELS,
    FILING_LABELS,
    STATUS_LABELS,
    bare_label,
)
from bmad_plus.notes import fields, items, splice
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
    markdown = scan(block, entry.shape == Shape.FILE)
    lines = list(markdown.lines)
    if entry.shape == Shape.FILE and not entry.heading_level:
        lines.insert(markdown.body_start, f"# {title}{newline}{newline}")
        return "".join(lines)
    place = _title_line(markdown, entry)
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
    markdown = scan(block, entry.shape == Shape.FILE)
    lines = markdown.lines
    top = _below_the_title(markdown, entry)
    parts = [part for part in _find_fields(markdown, entry) if part.start >= top]
    kept = {number for part in parts for number in range(part.start, part.end)}
    written = [n for n in range(top, len(lines)) if n not in kept and markdown.kinds[n] != BLANK]
    place = written[0] if written else top
    above = _text_of_fields(lines, [part for part in parts if part.start < place], newline)
    below = _text_of_fields(lines, [part for part in parts if part.start >= place], newline)
    is_bullet = entry.shape == Shape.ITEM and items.BULLET.match(block)
    indent = "  " if is_bullet else ""
    text = as_body(printable(body).strip("\n").rstrip(), indent)
    new = (indent + text).replace("\n", newline) if text else ""
    title = "".join(lines[:top])
    gap = newline if top < len(lines) and markdown.kinds[top] == BLANK and title else ""
    rest = (newline if is_bullet else newline * 2).join(filter(None, (above, new, below)))
    if title and not title.endswith(("\n", "\r")):
        title += newline
    return (title + gap + rest).rstrip("\r\n") + line_end(block)


def with_value(
    block: str, entry: Entry, name: str, value: str, newline: str, synonyms: Collection[str] = ()
) -> str:
    """Set a field where the entry has it, under any of its names. An empty value removes it."""
    value = printable(value).strip()
    if entry.shape == Shape.ROW:
        return _with_cell(block, entry, name, value, newline)
    markdown = scan(block, entry.shape == Shape.FILE)
    lines = list(markdown.lines)
    own = [part for part in _find_fields(markdown, entry) if part.label in {bare_label(name), *synonyms}]
    for part in reversed(own):
        if value and part == own[0]:
            lines[part.start : part.end] = [_with_new_value(lines, part, value, newline)]
        else:
            stands_apart = part.end == len(lines) or markdown.kinds[part.end] == BLANK
            has_a_gap = stands_apart and part.start > 0 and markdown.kinds[part.start - 1] == BLANK
            del lines[part.start - 1 if has_a_gap else part.start : part.end]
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


def _title_line(markdown: Markdown, entry: Entry) -> int:
    return markdown.headings[0].line if entry.heading_level and markdown.headings else 0


def _below_the_title(markdown: Markdown, entry: Entry) -> int:
    if entry.shape == Shape.FILE and not entry.heading_level:
        return markdown.body_start
    below = _title_line(markdown, entry) + 1
    is_underlined = entry.heading_level and not uncoloured(markdown.lines[below - 1]).lstrip().startswith("#")
    return below + 1 if is_underlined else below


def _find_fields(markdown: Markdown, entry: Entry) -> Iterator[_FieldLines]:
    yield from _front_matter_fields(markdown)
    headings = {heading.line: heading for heading in markdown.headings}
    number = _below_the_title(markdown, entry)
    while number < len(markdown.lines):
        line, heading = markdown.lines[number], headings.get(number)
        end = number + 1
        if heading and (label := bare_label(heading.text)) in FIELD_LABELS:
            ends = [h.line for h in markdown.headings if h.line > number and h.level <= heading.level]
            ends += [n for n in range(end, len(markdown.lines)) if _is_added(markdown, n)]
            limit = min(ends, default=len(markdown.lines))
            end = max(n for n in range(number, limit) if markdown.kinds[n] != BLANK) + 1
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
    keys = [(n, key[1]) for n in range(1, closing) if (key := _FRONT_KEY.match(markdown.lines[n]))]
    for start, name in keys:
        end = start + 1
        while end < closing and markdown.lines[end].startswith((" ", "\t", "- ")):
            end += 1
        yield _FieldLines(bare_label(name), FRONT, start, end)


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


def _text_of_fields(lines: list[str], parts: list[_FieldLines], newline: str) -> str:
    """Return the text of these fields alone, with a blank line wherever anything stood between two."""
    text, position = "", None
    for part in parts:
        gap = newline if position not in (None, part.start) else ""
        text += gap + "".join(lines[part.start : part.end])
        position = part.end
    return text.rstrip("\r\n")

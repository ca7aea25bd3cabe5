"""Add, change or remove one field in the text of an entry. Every other character stays."""

import re

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import line_end, one_line, split_lines
from bmad_plus.formats.markdown import CODE, COMMENT, FRONT, HEADING, TEXT, Markdown, as_body, scan
from bmad_plus.language import headings
from bmad_plus.notes import fields, items, stated, statuses
from bmad_plus.notes.entry import Entry, Shape

_WORDS = regex(r"[^\W_](?:.*[^\W_])?")


def with_field(block: str, entry: Entry, name: str, value: str, newline: str) -> str:
    """The entry's text with one more field. A table row has no room for one, except in its last cell."""
    content = block.rstrip("\r\n")
    if entry.shape == Shape.ROW:
        row = content.rstrip().removesuffix("|").rstrip()
        note = f"{name}: {value}".replace("|", "\\|")
        return f"{row} ({note}){block[len(row) :]}"
    last = split_lines(content)[-1]
    indent = "  " if entry.shape == Shape.ITEM and items.BULLET.match(block) else ""
    gap = "" if indent or items.BULLET.match(last) or fields.is_field(last) or last[0] in " \t#" else newline
    return f"{content}{newline}{gap}{indent}- **{name}**: {value}{block[len(content) :]}"


def with_field_set(block: str, entry: Entry, name: str, value: str | None, newline: str) -> str:
    """The entry's text with this field set to one line of text, or without the field if that is None."""
    label = headings.bare_label(name)
    value = None if value is None else as_body(one_line(value))
    if entry.shape == Shape.ROW:
        return _with_row_note(block, entry, name, value, newline)
    markdown = scan(block if entry.shape == Shape.FILE else f"\n{block}")  # only a file has front matter
    lines = list(markdown.lines)
    places = [n for n in range(len(lines)) if _is_own_field(markdown, n, label, entry)]
    for number in reversed(places):
        end = _end_of_field(markdown, number)
        if value is not None and number == places[0]:
            lines[number:end] = [_with_value(lines[number], value) + line_end(lines[end - 1])]
        else:
            _remove(lines, number, end)
    block = "".join(lines if entry.shape == Shape.FILE else lines[1:])
    if places or value is None:
        return block
    if entry.shape == Shape.FILE:
        return _with_field_in_header(markdown, entry, name, value, newline)
    return with_field(block, entry, name, value, newline)


def _with_row_note(row: str, entry: Entry, name: str, value: str | None, newline: str) -> str:
    bare = fields.without_row_notes(row, {headings.bare_label(name)})
    if value is None:
        return bare
    noted = with_field(bare, entry, name, value, newline)
    if fields.without_row_notes(noted, {headings.bare_label(name)}).split() != bare.split():
        raise BmadError(f"{entry.place} is a table's row, which cannot hold this {name}. Edit it by hand.")
    return noted


def _is_own_field(markdown: Markdown, number: int, label: str, entry: Entry) -> bool:
    is_its_title = entry.shape == Shape.ITEM and number == 1
    return (
        markdown.kinds[number] == TEXT
        and not is_its_title
        and fields.label_of(markdown.lines[number]) == label
    )


def _end_of_field(markdown: Markdown, start: int) -> int:
    """A value goes on in the lines that are indented further, and in a list that it announces."""
    lines = markdown.lines
    found = fields.FIELD.match(lines[start])
    announces = (
        found is not None and not found["value"].strip() and not items.BULLET.match(lines[start].lstrip())
    )
    end = start + 1
    while end < len(lines) and markdown.kinds[end] == TEXT and not fields.is_field(lines[end]):
        is_listed = announces and items.BULLET.match(lines[end])
        if fields.indent(lines[end]) <= fields.indent(lines[start]) and not is_listed:
            break
        end += 1
    return end


def _with_value(line: str, value: str) -> str:
    found = fields.FIELD.match(line)
    opening = line[: found.start("value")] if found else line
    return f"{opening.rstrip()} {value}".rstrip()


def _remove(lines: list[str], start: int, end: int) -> None:
    """Take out a field's lines, and the blank line that only set them off."""
    is_last, ending = end == len(lines), line_end(lines[end - 1])
    if start > 1 and lines[start - 1].isspace() and (is_last or lines[end].isspace()):
        start -= 1
    elif start == 0 and not is_last and lines[end].isspace():
        end += 1
    del lines[start:end]
    if is_last and lines and not ending:
        lines[-1] = lines[-1].rstrip("\r\n")


def _with_field_in_header(markdown: Markdown, entry: Entry, name: str, value: str, newline: str) -> str:
    """Above a record's first section, where it is not taken for a part of that section."""
    sections = markdown.headings[1:] if entry.heading_level else markdown.headings
    limit = sections[0].line if sections else len(markdown.lines)
    written = [n for n in range(limit) if markdown.kinds[n] in (TEXT, CODE, HEADING, FRONT)]
    place = written[-1] + 1 if written else 0
    header, rest = "".join(markdown.lines[:place]), "".join(markdown.lines[place:])
    if not header:
        return f"- **{name}**: {value}{newline}{newline}{rest}"
    return with_field(header, entry, name, value, newline) + rest


def with_status(block: str, entry: Entry, status: str, newline: str) -> str:
    """The entry's text with the word in its status field replaced, or with that field added."""
    markdown = scan(block)
    prose = "".join(
        _blanked(line) if kind in (CODE, COMMENT) else line
        for line, kind in zip(markdown.lines, markdown.kinds, strict=True)
    )
    # Every character keeps its place.
    field = stated.status_field(prose.replace("\r\n", " \n").replace("\r", "\n"))
    if field is None:
        return with_field(block, entry, "Status", status, newline)
    start = field.start
    if statuses.is_bare(field.value) and "~~" not in field.value and (word := _WORDS.search(field.value)):
        return block[: start + word.start()] + status + block[start + word.end() :]
    return f"{block[:start]}{status}{statuses.FORMERLY}{block[start:]}"  # the user's own words stay


def _blanked(line: str) -> str:
    return re.sub(r"[^\r\n]", " ", line)

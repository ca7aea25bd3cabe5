"""Append, archive and restore entries, and set their one-line fields. Every other character stays.

`source` is a whole file's text and `block` is one entry's, both with the file's own line ends.
"""

import re
from collections.abc import Iterator

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import COLOUR, line_end, one_line, split_lines, to_lf
from bmad_plus.formats.markdown import CODE, COMMENT, FRONT, HEADING, TEXT, Markdown, as_body, scan
from bmad_plus.language import dates
from bmad_plus.language.labels import bare_label
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import ARCHIVED, Entry, Shape, Status

_WORDS = regex(r"[^\W_](?:.*[^\W_])?")
_HEADING_MARKS = regex(rf"(?:{COLOUR})* *#*[ \t\xa0\u3000]*")

_ARCHIVE_MARK = "[ARCHIVED] "
_TAIL_LENGTH = 200  # enough of a file to tell whether its last line is blank


def scanned(block: str, entry: Entry) -> Markdown:
    return scan(block, is_whole_file=entry.shape == Shape.FILE)


def title_line(markdown: Markdown, entry: Entry) -> int:
    """Return the number of the line that has the entry's title, or would have it."""
    return markdown.headings[0].line if entry.heading_level and markdown.headings else markdown.body_start


def inner_indent(block: str, entry: Entry) -> str:
    """Return the indent of an entry's further lines, which only a bullet has."""
    return "  " if entry.shape == Shape.ITEM and items.BULLET.match(block) else ""


def ended(text: str, newline: str) -> str:
    """Return the text with a line end after its last line."""
    return text + newline if text and not line_end(text) else text


def with_field(block: str, entry: Entry, name: str, value: str, newline: str) -> str:
    """Return the entry's text with one more field. A table's row gets it in its last cell."""
    content = block.rstrip("\r\n")
    if entry.shape == Shape.ROW:
        row = content.rstrip().removesuffix("|").rstrip()
        note = f"{name}: {value}".replace("|", "\\|")
        return f"{row} ({note}){block[len(row) :]}"
    last = split_lines(content)[-1]
    indent = inner_indent(block, entry)
    gap = "" if indent or items.BULLET.match(last) or fields.is_field(last) or last[0] in " \t#" else newline
    return f"{content}{newline}{gap}{indent}- **{name}**: {value}{block[len(content) :]}"


def with_field_set(block: str, entry: Entry, name: str, value: str | None, newline: str) -> str:
    """Return the entry's text with this field set to one line, or without the field for None."""
    value = None if value is None else as_body(one_line(value))
    if entry.shape == Shape.ROW:
        return _with_row_note(block, entry, name, value, newline)
    markdown = scanned(block, entry)
    lines = list(markdown.lines)
    texts = items.lines_of(markdown, 1 if entry.shape == Shape.ITEM else 0, len(lines))  # past its title
    places = [n for n in texts if fields.label_of(texts[n]) == bare_label(name)]
    for number in reversed(places):
        end = fields.end_for_edit(markdown, number, is_one_line=True)
        if value is not None and number == places[0]:
            label_text = fields.label_text(lines[number])
            lines[number:end] = [f"{label_text} {value}".rstrip() + line_end(lines[end - 1])]
        else:
            remove_field(lines, number, end)
    if places or value is None:
        return "".join(lines)
    if entry.shape == Shape.FILE:
        return _with_field_in_header(markdown, entry, name, value, newline)
    return with_field(block, entry, name, value, newline)


def with_status(block: str, entry: Entry, word: str, newline: str) -> str:
    """Return the entry's text with the word in its status field replaced, or with that field added."""
    markdown = scan(block)
    prose = "".join(
        re.sub(r"[^\r\n]", " ", line) if kind in (CODE, COMMENT) else line
        for line, kind in zip(markdown.lines, markdown.kinds, strict=True)
    )
    # Every character keeps its place.
    field = status.status_field(prose.replace("\r\n", " \n").replace("\r", "\n"))
    if field is None:
        return with_field(block, entry, "Status", word, newline)
    start = field.start
    if status.is_bare(field.value) and "~~" not in field.value and (old := _WORDS.search(field.value)):
        return block[: start + old.start()] + word + block[start + old.end() :]
    return f"{block[:start]}{word}{status.FORMERLY}{block[start:]}"  # the user's own words stay


def append(source: str, block: str, newline: str) -> str:
    """Add a block, given with LF line ends, at the end of the file and after a blank line."""
    return _with_blank_line(source, newline) + block.rstrip("\n").replace("\n", newline) + newline


def replace(source: str, entry: Entry, block: str) -> str:
    return source[: entry.start] + block + source[entry.end :]


def archive(
    source: str, entry: Entry, newline: str, remark: tuple[str, str] | None = None, moves: bool = True
) -> str:
    """Mark an entry and move it to the end of its file; a row moves to the end of its table."""
    block = source[entry.start : entry.end]
    if remark:
        block = with_field(block, entry, *remark, newline)
    if entry.date and entry.shape not in (Shape.ROW, Shape.FILE) and not _states_its_date(entry):
        block = with_field(block, entry, "Date", entry.date, newline)  # it leaves the group that dated it
    block = _with_archive_mark(block, entry, newline)
    before, after = source[: entry.start], source[entry.end :]
    if not moves or entry.shape == Shape.FILE or not after.strip():
        return before + block + after
    if entry.shape == Shape.ROW:
        rest_of_table = re.match(r"(?:[^\r\n|]*+\|[^\r\n]*+(?:\r\n|\r|\n|$))*+", after)
        rows = rest_of_table[0] if rest_of_table else ""
        return before + ended(rows, newline) + block + after[len(rows) :]
    if before.endswith(newline * 2) or not before:
        after = after.removeprefix(newline)
    return _with_blank_line(before + after, newline) + block


def restorations(source: str, entry: Entry, entries: list[Entry], newline: str) -> Iterator[str]:
    """Yield the file's text with the entry restored in each possible place, best first.

    Archiving moved the entry to the end. There, without its mark, a bullet may become a part of the entry
    above it, so the caller reads each text back.
    """
    yield _restore(source, entry, newline)
    above = [other for other in entries if other.end <= entry.start and other.shape != Shape.LOOSE]
    if entry.shape in (Shape.FILE, Shape.ROW) or not above:
        return
    alike = [other for other in above if other.shape == entry.shape and other.is_current]
    same_day = [other for other in alike if other.date == entry.date]
    places = [*(other.end for other in (*same_day[-1:], *alike[-1:])), above[0].start]
    for place in dict.fromkeys(places):
        yield _restore(source, entry, newline, place)


def _with_row_note(row: str, entry: Entry, name: str, value: str | None, newline: str) -> str:
    bare = fields.without_row_notes(row, {bare_label(name)})
    if value is None:
        return bare
    noted = with_field(bare, entry, name, value, newline)
    if fields.without_row_notes(noted, {bare_label(name)}).split() != bare.split():
        raise BmadError(f"{entry.place} is a table's row, which cannot hold this {name}. Edit it by hand.")
    return noted


def remove_field(lines: list[str], start: int, end: int) -> None:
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
    """Add a field above a record's first section, where it is not taken for a part of that section."""
    sections = markdown.headings[1:] if entry.heading_level else markdown.headings
    limit = sections[0].line if sections else len(markdown.lines)
    place = max(items.lines_of(markdown, 0, limit, (TEXT, CODE, HEADING, FRONT)), default=-1) + 1
    header, rest = "".join(markdown.lines[:place]), "".join(markdown.lines[place:])
    if not header:
        return f"- **{name}**: {value}{newline}{newline}{rest}"
    return with_field(header, entry, name, value, newline) + rest


def _with_blank_line(source: str, newline: str) -> str:
    is_blank = not source or (line_end(source) and split_lines(source[-_TAIL_LENGTH:])[-1].isspace())
    return source if is_blank else ended(source, newline) + newline


def _restore(source: str, entry: Entry, newline: str, place: int | None = None) -> str:
    """Take the archive mark off an entry, and move it up to the offset `place` if one is given."""
    markdown = scanned(source[entry.start : entry.end], entry)
    lines, title = markdown.lines, title_line(markdown, entry) if entry.heading_level else 0
    lines[title] = ARCHIVED.sub("", lines[title], count=1)
    block = "".join(lines)
    if status.facts(to_lf(block)).status == Status.ARCHIVED:
        block = with_status(block, entry, Status.ACTIVE, newline)
    if place is None:
        return replace(source, entry, block)
    between, after = source[place : entry.start], source[entry.end :]
    if not after.strip() and between.endswith(newline * 2):
        between = between.removesuffix(newline)
    block = ended(block, newline)
    if inner_indent(block, entry) and not between.startswith("#"):
        return source[:place] + block + between + after
    gap = "" if between.startswith(("\n", "\r")) else newline
    return _with_blank_line(source[:place], newline) + block + gap + between + after


def _states_its_date(entry: Entry) -> bool:
    return entry.date in (dates.iso(entry.ref[: dates.MOST_READ]), status.facts(entry.body).date)


def _with_archive_mark(block: str, entry: Entry, newline: str) -> str:
    markdown = scanned(block, entry)
    title = title_line(markdown, entry)
    above, rest = "".join(markdown.lines[:title]), "".join(markdown.lines[title:])
    if entry.shape == Shape.FILE and not entry.heading_level:
        return f"{above}# {_ARCHIVE_MARK}{entry.ref}{newline}{newline}{rest}"
    if entry.shape == Shape.ROW:
        place = rest.find(entry.ref or rest.lstrip("| "))
    elif entry.shape == Shape.ITEM:
        place = len(rest) - len(items.unbulleted(rest))
    else:
        place = len(rest) - len(_HEADING_MARKS.sub("", rest, count=1))
    if place < 0:
        raise BmadError(
            f"{entry.place} cannot be marked safely. Put {_ARCHIVE_MARK}before its title by hand."
        )
    return above + rest[:place] + _ARCHIVE_MARK + rest[place:]

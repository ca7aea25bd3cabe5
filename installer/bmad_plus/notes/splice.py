"""Edit a note by splicing its source. Everything outside the entry stays byte for byte."""

import re

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import split_lines
from bmad_plus.formats.markdown import CODE, COMMENT, scan
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields, items, statuses
from bmad_plus.notes.entry import Entry, Shape

MARK = "[ARCHIVED] "
_ENDS = ("\n", "\r")
_WORDS = re.compile(r"[^\W_](?:.*[^\W_])?")


def append(source: str, block: str, newline: str) -> str:
    """Add LF text at the end."""
    return _with_blank_line(source, newline) + block.rstrip("\n").replace("\n", newline) + newline


def _with_blank_line(source: str, newline: str) -> str:
    if not source:
        return source
    if not source.endswith(_ENDS):
        return source + newline * 2
    return source if split_lines(source[-200:])[-1].isspace() else source + newline


def replace(source: str, entry: Entry, block: str) -> str:
    return source[: entry.start] + block + source[entry.end :]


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


def with_status(block: str, entry: Entry, status: str, newline: str) -> str:
    """The entry's text with the word in its status field replaced, or with that field added."""
    markdown = scan(block)
    pairs = zip(markdown.lines, markdown.kinds, strict=True)
    prose = "".join(
        re.sub(r"[^\r\n]", " ", line) if kind in (CODE, COMMENT) else line for line, kind in pairs
    )
    for name, found in fields.labelled(prose.replace("\r", "\n")):
        value, start = found["value"].rstrip(), found.start("value")
        if name not in vocabulary.STATUS_LABELS or not statuses.of_field(value):
            continue
        if statuses.is_bare(value) and (word := _WORDS.search(value)):
            return block[: start + word.start()] + status + block[start + word.end() :]
        return f"{block[:start]}{status}; was: {block[start:]}"  # the user's own words stay
    return with_field(block, entry, "Status", status, newline)


def archive(
    source: str, entry: Entry, newline: str, remark: tuple[str, str] | None = None, moves: bool = True
) -> str:
    """Mark an entry and move it to the end of its file; a row moves to the end of its table."""
    block = source[entry.start : entry.end]
    if remark:
        block = with_field(block, entry, *remark, newline)
    if entry.shape == Shape.FILE:
        return _marked_file(block, entry, newline)
    if entry.date and entry.shape != Shape.ROW and not _carries_date(entry):
        block = with_field(block, entry, "Date", entry.date, newline)  # it leaves the group that dated it
    block = _marked(block, entry)
    before, after = source[: entry.start], source[entry.end :]
    if not (moves and after.strip()):
        return before + block + after
    if entry.shape == Shape.ROW:
        rest_of_table = re.match(r"(?:[^\r\n|]*+\|[^\r\n]*+(?:\r\n|\r|\n|$))*+", after)
        rows = rest_of_table[0] if rest_of_table else ""
        gap = newline if rows and not rows.endswith(_ENDS) else ""
        return before + rows + gap + block + after[len(rows) :]
    if before.endswith(newline * 2) or not before:
        after = after.removeprefix(newline)
    return _with_blank_line(before + after, newline) + block


def _carries_date(entry: Entry) -> bool:
    return entry.date in (dates.iso(entry.ref[:300]), fields.facts(entry.body).date)


def _marked(block: str, entry: Entry) -> str:
    if entry.shape == Shape.ROW:
        place = block.find(entry.ref) if entry.ref else len(block) - len(block.lstrip("| "))
    elif entry.shape == Shape.SECTION:
        place = len(block) - len(block.lstrip(" ").lstrip("#").lstrip(" \t\xa0\u3000"))
    else:
        bullet = items.BULLET.match(block)
        place = bullet.end() if bullet else 0
    if place < 0:
        raise BmadError(f"{entry.place} cannot be marked safely. Put {MARK}before its title by hand.")
    return block[:place] + MARK + block[place:]


def _marked_file(block: str, entry: Entry, newline: str) -> str:
    markdown = scan(block)
    if entry.heading_level:
        line = markdown.headings[0].line
        title = _marked(markdown.lines[line], entry._replace(shape=Shape.SECTION))
        return "".join([*markdown.lines[:line], title, *markdown.lines[line + 1 :]])
    front, body = markdown.lines[: markdown.body_start], markdown.lines[markdown.body_start :]
    return "".join([*front, f"# {MARK}{entry.ref}{newline}{newline}", *body])

"""Edit a note by splicing its source. Everything outside the entry stays byte for byte."""

import re
from collections.abc import Iterator

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import split_lines, to_lf
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import items, stated
from bmad_plus.notes.entry import ARCHIVED, Entry, Shape, Status
from bmad_plus.notes.field_edits import with_field, with_status

MARK = "[ARCHIVED] "
_ENDING = 200
_ENDS = ("\n", "\r")


def append(source: str, block: str, newline: str) -> str:
    """Add LF text at the end."""
    return _with_blank_line(source, newline) + block.rstrip("\n").replace("\n", newline) + newline


def _with_blank_line(source: str, newline: str) -> str:
    if not source:
        return source
    if not source.endswith(_ENDS):
        return source + newline * 2
    return source if split_lines(source[-_ENDING:])[-1].isspace() else source + newline


def replace(source: str, entry: Entry, block: str) -> str:
    return source[: entry.start] + block + source[entry.end :]


def archive(
    source: str, entry: Entry, newline: str, remark: tuple[str, str] | None = None, moves: bool = True
) -> str:
    """Mark an entry and move it to the end of its file; a row moves to the end of its table."""
    block = source[entry.start : entry.end]
    if remark:
        block = with_field(block, entry, *remark, newline)
    if entry.shape == Shape.FILE:
        return replace(source, entry, _marked_file(block, entry, newline))
    if entry.date and entry.shape != Shape.ROW and not _carries_date(entry):
        block = with_field(block, entry, "Date", entry.date, newline)  # it leaves the group that dated it
    block = _marked(block, entry)
    before, after = source[: entry.start], source[entry.end :]
    if not moves or not after or after.isspace():
        return before + block + after
    if entry.shape == Shape.ROW:
        rest_of_table = re.match(r"(?:[^\r\n|]*+\|[^\r\n]*+(?:\r\n|\r|\n|$))*+", after)
        rows = rest_of_table[0] if rest_of_table else ""
        gap = newline if rows and not rows.endswith(_ENDS) else ""
        return before + rows + gap + block + after[len(rows) :]
    if before.endswith(newline * 2) or not before:
        after = after.removeprefix(newline)
    ending = before[-_ENDING:] + after[-_ENDING:]  # a long file is copied only once
    return "".join((before, after, _with_blank_line(ending, newline)[len(ending) :], block))


def restore(source: str, entry: Entry, newline: str, place: int | None = None) -> str:
    """Take the archive mark off an entry, and move it up to the offset `place` if one is given."""
    block = source[entry.start : entry.end]
    if entry.shape == Shape.FILE and entry.heading_level:
        markdown = scan(block)
        title = sum(map(len, markdown.lines[: markdown.headings[0].line]))
    else:
        title = 0
    line = split_lines(block[title:])[0]
    block = block[:title] + ARCHIVED.sub("", line, count=1) + block[title + len(line) :]
    if stated.facts(to_lf(block)).status == Status.ARCHIVED:
        block = with_status(block, entry, Status.ACTIVE, newline)
    if place is None:
        return replace(source, entry, block)
    between, after = source[place : entry.start], source[entry.end :]
    if not after.strip() and between.endswith(newline * 2):
        between = between.removesuffix(newline)
    block = block if block.endswith(_ENDS) else block + newline
    if entry.shape == Shape.ITEM and items.BULLET.match(block) and not between.startswith("#"):
        return source[:place] + block + between + after
    gap = "" if between.startswith(_ENDS) else newline
    return _with_blank_line(source[:place], newline) + block + gap + between + after


def restorations(source: str, entry: Entry, entries: list[Entry], newline: str) -> Iterator[str]:
    """The ways to restore one of a file's entries, best first. The caller reads each back.

    Archiving moved it to the end. There, without its mark, a bullet may become a part of the entry above it.
    """
    yield restore(source, entry, newline)
    above = [other for other in entries if other.end <= entry.start and other.shape != Shape.LOOSE]
    if entry.shape in (Shape.FILE, Shape.ROW) or not above:
        return
    alike = [other for other in above if other.shape == entry.shape and other.is_current]
    same_day = [other for other in alike if other.date == entry.date]
    places = [*(other.end for other in (*same_day[-1:], *alike[-1:])), above[0].start]
    for place in dict.fromkeys(places):
        yield restore(source, entry, newline, place)


def _carries_date(entry: Entry) -> bool:
    return entry.date in (dates.iso(entry.ref[:300]), stated.facts(entry.body).date)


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

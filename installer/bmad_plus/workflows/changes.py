"""Change one entry of a project's notes. The caller holds the project's lock."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import date
from itertools import product
from pathlib import Path

from bmad_plus.base import files, links
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import to_lf, words, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import splice, statuses
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.parse import parse, told_apart
from bmad_plus.notes.store import Store
from bmad_plus.packs import builtin

_DEFAULT_HEADING_LEVEL = 3
_NEXT_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)


class UnsafeEditError(BmadError):
    """The entry is left as it was."""


def writable_path(store: Store, level: str, source_file: str) -> Path:
    path = store.root(level) / source_file
    links.check(path)
    if store.leads_outside(path):
        raise BmadError(f"{path} is a link that leaves the project and the brain. Replace it with a file.")
    return path


def blank_note(workspace: Workspace, name: str) -> str:
    values = {"date": workspace.today.isoformat(), "project": yaml_string(workspace.root.name)}
    return builtin.fill(builtin.note_template(name), **values)


def _heading_level(entries: list[Entry]) -> int:
    """The one that the file already uses."""
    levels = Counter(entry.heading_level for entry in entries if entry.shape == Shape.SECTION)
    return levels.most_common(1)[0][0] if levels else _DEFAULT_HEADING_LEVEL


def _new_group(text: str, level: int, today: date) -> str:
    """A heading to open, if the file ends in a group such as "Superseded" or "April"."""
    ceiling, misleading = level, 0
    for heading in reversed(scan(text).headings):
        if 1 < heading.level < ceiling:
            ceiling, day = heading.level, dates.iso(heading.text)
            is_period = dates.YEAR.fullmatch(heading.text) or not dates.MONTHS.keys().isdisjoint(
                words(heading.text)[:1]
            )
            if statuses.of_group(heading.text) or (day != str(today) if day else is_period):
                misleading = heading.level
    return f"{'#' * misleading} {today}\n\n" if misleading else ""


def reading(entries: list[Entry]) -> Counter[tuple[str | None, ...]]:
    """All that a reader sees of the entries, apart from their places."""
    return Counter((e.id, e.shape, e.type, e.title, e.text, e.date, e.status) for e in entries)


def appended(
    document: files.Document, text: str, source_file: str, level: str, today: date
) -> tuple[str, Entry]:
    """The source with one more entry, given from its title on, once every entry is certain to read right."""
    before = parse(document.text, source_file, level)
    text = told_apart(text, before)
    for heading_level in dict.fromkeys([_heading_level(before), 2, 3]):
        block = f"{'#' * heading_level} {text}"
        source = splice.append(
            document.source, _new_group(document.text, heading_level, today) + block, document.newline
        )
        after = parse(document._replace(source=source).text, source_file, level)
        is_whole = bool(after) and [after[-1].text] == [entry.text for entry in _alone(block)]
        if is_whole and reading(after[:-1]) == reading(before):
            return source, after[-1]
    raise UnsafeEditError(
        f"{source_file} reads as one record, or has an open code fence or comment, so a new entry would "
        "change how it is read. Close that, or write to another file."
    )


def _alone(block: str) -> list[Entry]:
    """The entry as it reads in a file of its own, which leaves out a closing comment or rule."""
    return parse(f"# Notes\n\n{block}", "notes.md")


def written_text(text: str, entry: Entry) -> str:
    """An entry of this file from its title on, with the comments that close it."""
    following = _NEXT_HEADING.search(text, entry.end)
    whole = text[entry.start : following.start() if following else len(text)]
    tail = whole[entry.end - entry.start :]
    written = to_lf(whole if tail.lstrip().startswith("<!--") else entry.text)
    return untagged(written).lstrip("#").strip()


def untagged(text: str) -> str:
    """Without the field by which the tool tells namesakes apart."""
    return re.sub(r"\n+- \*\*Namesake\*\*: \w+", "", text)


def _rewrite(store: Store, entry: Entry, versions: Callable[[files.Document, Entry], Iterator[str]]) -> None:
    """Take the first of the versions in which every other entry reads as before."""
    if entry.level != Level.PROJECT:
        raise BmadError(
            f"'{entry.title}' is in the brain, which this command does not change. Edit it there."
        )

    def locate_and_change(document: files.Document) -> str:
        present = parse(document.text, entry.source_file)
        same = [found for found in present if found.text == entry.text]
        if not same:
            raise UnsafeEditError(f"{entry.place} has changed meanwhile, and is left as it is. Look again.")
        found = min(same, key=lambda found: abs(found.line - entry.line))
        others = reading(present) - reading([found])
        for source in versions(document, found):
            after = parse(document._replace(source=source).text, entry.source_file)
            if len(after) == len(present) and not others - reading(after):
                return source
        raise UnsafeEditError(
            f"Changing {entry.place} would change how its neighbours are read, so it is left as it is. "
            "Edit it by hand."
        )

    files.edit(writable_path(store, entry.level, entry.source_file), locate_and_change)


def archive(store: Store, entry: Entry, remark: tuple[str, str] | None = None) -> None:
    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        for note, moves in dict.fromkeys(product((remark, None), (True, False))):
            yield splice.archive(document.source, found, document.newline, note, moves)

    _rewrite(store, entry, versions)


def set_status(store: Store, entry: Entry, status: str) -> None:
    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        block = splice.with_status(document.source[found.start : found.end], found, status, document.newline)
        yield splice.replace(document.source, found, block)

    _rewrite(store, entry, versions)

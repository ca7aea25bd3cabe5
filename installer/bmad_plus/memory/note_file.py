"""Change the entries of a note file. Each edit is read back first. The caller holds the project's lock.

Put a new entry at the end of a note file, in a way that leaves the others reading as they did.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from datetime import date
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, paths, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import is_own_file
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline, to_lf, words, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import splice, status
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.reader.parse import parse, told_apart
from bmad_plus.sources import config

Field = tuple[str, str]


class UnsafeEditError(BmadError):
    """The file is left as it was."""


class Change(NamedTuple):
    entry: Entry
    # The file's source with the entry changed, in the best way first. The entry is given as it stands there.
    versions: Callable[[files.Document, Entry], Iterator[str]]


def archiving(entry: Entry, remark: Field | None = None) -> Change:
    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        for field, moves in dict.fromkeys(product((remark, None), (True, False))):
            yield splice.archive(document.source, found, document.newline, field, moves)

    return Change(entry, versions)


def rewriting(entry: Entry, rewritten: Callable[[str, Entry, str], str]) -> Change:
    """`rewritten` is given the entry's text, the entry as it stands in its file, and that file's line end."""

    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        block = document.source[found.start : found.end]
        yield splice.replace(document.source, found, rewritten(block, found, document.newline))

    return Change(entry, versions)


def setting_status(entry: Entry, status: str) -> Change:
    return rewriting(entry, lambda block, found, end: splice.with_status(block, found, status, end))


def setting_field(entry: Entry, name: str, value: str | None) -> Change:
    """None removes the field."""
    return rewriting(entry, lambda block, found, end: splice.with_field_set(block, found, name, value, end))


def writable_path(catalogue: Catalogue, level: str, source_file: str) -> Path:
    path = paths.match_case(catalogue.path_of(level, source_file))
    trust.check_links(path)
    if trust.leaves(
        path,
        catalogue.workspace.root,
        catalogue.workspace.memory,
        catalogue.source_of(level, source_file).root,
    ):
        raise BmadError(f"{path} is a link that leaves the project and the brain. Replace it with a file.")
    return path


def check_changeable(catalogue: Catalogue, entry: Entry) -> None:
    if entry.level != Level.PROJECT:
        raise BmadError(
            f"'{entry.title}' is in the brain, which this command does not change. Edit it there."
        )
    if not is_own_file(entry.source_file):
        raise BmadError(
            f"'{entry.title}' is in {inline(entry.source_file)}, a source that the tool never edits. "
            "Edit that file yourself, or replace the entry with `bmad-plus memory add --supersedes`."
        )
    atomic.check_writable(writable_path(catalogue, entry.level, entry.source_file))


def apply(catalogue: Catalogue, changes: list[Change]) -> None:
    """Each file is written once, however many of its entries change."""
    by_file = defaultdict(list)
    for change in changes:
        check_changeable(catalogue, change.entry)
        by_file[change.entry.source_file].append(change)
    for done, (source_file, own) in enumerate(by_file.items()):
        catalogue.workspace.progress("Changing files", done, len(by_file))
        editor = _Editor(catalogue.reader(Level.PROJECT, source_file), own)
        atomic.edit(writable_path(catalogue, Level.PROJECT, source_file), editor.change)
    catalogue.look_again()


def listed(reading: Reading) -> list[EntrySpan]:
    return [place for place in reading.places if place.is_listed]


class _Editor:
    def __init__(self, reader: FileReader, changes: list[Change]) -> None:
        self._reader, self._changes = reader, changes

    def change(self, document: files.Document) -> str:
        if len(self._changes) > 1 and (source := self._all_at_once(document)) is not None:
            return source
        for change in self._changes:
            document = document._replace(source=self._one(document, change))
        return document.source

    def _all_at_once(self, document: files.Document) -> str | None:
        """From the bottom up, so that no change moves an entry that is still to come."""
        before = self._reader.read(document.text)
        located = zip(self._locate(document, before, self._changes), self._changes, strict=True)
        for found, change in sorted(located, key=lambda pair: -pair[0].start):
            document = document._replace(source=next(change.versions(document, found)))
        return document.source if self._spares_the_others(before, document, self._changes) else None

    def _one(self, document: files.Document, change: Change) -> str:
        before = self._reader.read(document.text)
        (found,) = self._locate(document, before, [change])
        for source in change.versions(document, found):
            if self._spares_the_others(before, document._replace(source=source), [change]):
                return source
        raise UnsafeEditError(
            f"Changing {change.entry.place} would change how its neighbours are read, so it is left "
            "as it is. Edit it by hand."
        )

    def _locate(self, document: files.Document, reading: Reading, changes: list[Change]) -> list[Entry]:
        """The entries as they stand in the document, secrets included."""
        places, parsed = {place.content_digest: place for place in reading.places}, reading.entries
        if any(change.entry.is_masked for change in changes):
            parsed = {entry.start: entry for entry in self._reader.parse(document.text)}
        found = []
        for entry, _ in changes:
            if (place := places.get(entry.content_digest)) is None:
                raise UnsafeEditError(
                    f"{entry.place} has changed meanwhile, and is left as it is. Look again."
                )
            found.append(parsed.get(place.start) or entry._replace(start=place.start, end=place.end))
        return found

    def _spares_the_others(self, before: Reading, changed: files.Document, changes: list[Change]) -> bool:
        old, new = listed(before), listed(self._reader.read(changed.text))
        others = Counter(place.content_digest for place in old) - Counter(
            change.entry.content_digest for change in changes
        )
        return len(new) == len(old) and not others - Counter(place.content_digest for place in new)


_USUAL_HEADING_LEVELS = (3, 2)
_NEXT_HEADING = regex(r"^#{1,6} ", re.MULTILINE)


def blank_note(workspace: Workspace, name: str) -> str:
    from bmad_plus.packs import builtin

    values = {"date": workspace.today.isoformat(), "project": yaml_string(config.name_of(workspace))}
    return builtin.fill(builtin.note_template(name), **values)


def appended(
    reader: FileReader, document: files.Document, before: Reading, text: str, today: date
) -> tuple[str, Entry]:
    """The source with one more entry, which is given from its title on, and that entry."""
    places = listed(before)
    for level in _heading_levels(places):
        opening = f"{_new_group(document.text, level, today)}{'#' * level} "
        source, after = _with(reader, document, opening + text)
        if any(entry.shared_id for entry in _last(after)):  # a namesake, which would change the other's id
            text = told_apart(text, [e for e in reader.parse(document.text) if e.shape != Shape.LOOSE])
            source, after = _with(reader, document, opening + text)
        alone = parse(f"# Notes\n\n{'#' * level} {text}", "notes.md")  # leaves out a closing comment or rule
        is_whole = [entry.text for entry in _last(after)] == [entry.text for entry in alone]
        if alone and is_whole and _readings(listed(after)[:-1]) == _readings(places):
            return source, _last(after)[0]
    raise UnsafeEditError(
        f"{reader.name} reads as one record, or has an open code fence or comment, so a new entry would "
        "change how it is read. Close that, or write to another file."
    )


def all_appended(reader: FileReader, document: files.Document, texts: list[str], today: date) -> str:
    """The source with several more entries. Halves are tried in turn if they cannot all go in at once."""
    before = reader.read(document.text)
    if len(texts) == 1:
        return appended(reader, document, before, texts[0], today)[0]
    places = listed(before)
    marks = "#" * _heading_levels(places)[0]
    blocks = [f"{marks} {text}" for text in texts]
    source, after = _with(
        reader, document, _new_group(document.text, len(marks), today) + "\n\n".join(blocks)
    )
    added = [after.entries.get(place.start) for place in listed(after)[len(places) :]]
    are_whole = [entry and not entry.shared_id and entry.text for entry in added] == blocks
    if are_whole and _readings(listed(after)[: len(places)]) == _readings(places):
        return source
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        document = document._replace(source=all_appended(reader, document, half, today))
    return document.source


def _heading_levels(places: list[EntrySpan]) -> list[int]:
    """Those to try, starting with the one that the file already uses."""
    used = Counter(place.heading_level for place in places if place.heading_level)
    return list(dict.fromkeys([*(level for level, _ in used.most_common(1)), *_USUAL_HEADING_LEVELS]))


def _with(reader: FileReader, document: files.Document, block: str) -> tuple[str, Reading]:
    source = splice.append(document.source, block, document.newline)
    return source, reader.read(document._replace(source=source).text)


def _last(reading: Reading) -> list[Entry]:
    return [reading.entries[place.start] for place in listed(reading)[-1:]]


def _readings(places: list[EntrySpan]) -> list[str]:
    return [place.content_digest for place in places]


def _new_group(text: str, level: int, today: date) -> str:
    """A heading to open, if the file ends in a group such as "Superseded" or "April"."""
    if not re.search(rf"(?m)(?:^|\r) {{0,3}}(?:#{{2,{max(level - 1, 2)}}}(?!#)|----)", text):
        return ""  # no heading could be a group's, which spares a long file the scan
    ceiling, misleading = level, 0
    for heading in reversed(scan(text).headings):
        if 1 < heading.level < ceiling:
            ceiling = heading.level
            if status.of_group(heading.text) or _names_another_time(heading.text, today):
                misleading = heading.level
    return f"{'#' * misleading} {today}\n\n" if misleading else ""


def _names_another_time(heading: str, today: date) -> bool:
    if day := dates.iso(heading):
        return day != str(today)
    return bool(dates.YEAR.fullmatch(heading)) or any(word in dates.MONTHS for word in words(heading)[:1])


def written_text(text: str, place: EntrySpan) -> str:
    """An entry of this text from its title on, with its closing comments and without the tool's tag."""
    following = _NEXT_HEADING.search(text, place.end)
    end = following.start() if following else len(text)
    if not text[place.end : end].lstrip().startswith("<!--"):
        end = place.end
    return untagged(to_lf(text[place.start : end])).lstrip("#").strip()


def untagged(text: str) -> str:
    """Without the field by which the tool tells namesakes apart."""
    return re.sub(r"\n+- \*\*Namesake\*\*: \w+", "", text)

"""Change the entries of a note file. Each edit is read back first. The caller holds the project's lock."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, paths, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import is_own_file
from bmad_plus.base.text import inline
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.notes import splice
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.reader.incremental import EntrySpan, Reading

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
        places, parsed = {place.reading: place for place in reading.places}, reading.entries
        if any(change.entry.is_masked for change in changes):
            parsed = {entry.start: entry for entry in self._reader.parse(document.text)}
        found = []
        for entry, _ in changes:
            if (place := places.get(entry.reading)) is None:
                raise UnsafeEditError(
                    f"{entry.place} has changed meanwhile, and is left as it is. Look again."
                )
            found.append(parsed.get(place.start) or entry._replace(start=place.start, end=place.end))
        return found

    def _spares_the_others(self, before: Reading, changed: files.Document, changes: list[Change]) -> bool:
        old, new = listed(before), listed(self._reader.read(changed.text))
        others = Counter(place.reading for place in old) - Counter(change.entry.reading for change in changes)
        return len(new) == len(old) and not others - Counter(place.reading for place in new)

"""Archive an entry, or take that back."""

from collections.abc import Iterator

from bmad_plus.base import files
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes import splice
from bmad_plus.notes.entry import Entry, Shape, only
from bmad_plus.workflows import changes, lookup


def archive(catalogue: Catalogue, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call archived it."""
    with catalogue.workspace.locked():
        entry = lookup.listed(catalogue, wanted)
        if entry.is_archived:
            return entry, False
        changes.apply(catalogue, [changes.archiving(entry)])
        return catalogue.with_id(entry.id) or entry, True


def restore(catalogue: Catalogue, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call restored it."""
    with catalogue.workspace.locked():
        archived = catalogue.matching(wanted, _is_archived)
        if not archived:
            return lookup.listed(catalogue, wanted), False
        entry = only(archived, wanted)
        reader = catalogue.reader(entry.level, entry.source_file)

        def versions(document: files.Document, found: Entry) -> Iterator[str]:
            entries = reader.parse(document.text)
            for source in splice.restorations(document.source, found, entries, document.newline):
                # Under a heading such as "Archive", it would stay archived without any mark.
                after = reader.parse(document._replace(source=source).text)
                if sum(map(_is_archived, after)) < sum(map(_is_archived, entries)):
                    yield source

        changes.apply(catalogue, [changes.Change(entry, versions)])
        namesakes = (e for e in catalogue.in_file(entry.level, entry.source_file) if e.title == entry.title)
        return catalogue.with_id(entry.id) or next(namesakes, entry), True


def _is_archived(entry: Entry) -> bool:
    return entry.is_archived and entry.shape != Shape.LOOSE

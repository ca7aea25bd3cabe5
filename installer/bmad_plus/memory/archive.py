"""Archive an entry, restore it, or confirm that it still holds."""

from collections.abc import Iterator

from bmad_plus.base import files
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.memory import code_links, lookup, note_file
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import naming, splice
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.fields import REVIEWED


def archive(memory: Memory, wanted: str) -> tuple[Entry, bool]:
    """Archive an entry. Return it, and whether it was not archived before."""
    catalogue = memory.catalogue()
    with memory.locked():
        entry = lookup.listed_entry(catalogue, wanted)
        if not entry.is_archived:
            note_file.apply(catalogue, [note_file.archiving(entry)])
        return _current(catalogue, [entry])[0], not entry.is_archived


def restore(memory: Memory, wanted: str) -> tuple[Entry, bool]:
    """Bring an archived entry back. Return it, and whether it was archived before."""
    catalogue = memory.catalogue()
    with memory.locked():
        archived = catalogue.matching(wanted, _is_archived)
        if not archived:
            return _current(catalogue, [lookup.listed_entry(catalogue, wanted)])[0], False
        entry = naming.only(archived, wanted)
        reader = catalogue.reader(entry.level, entry.source_file)

        def versions(document: files.Document, found: Entry) -> Iterator[str]:
            entries = reader.parse(document.text)
            for source in splice.restorations(document.text, found, entries, document.newline):
                # Under a heading such as "Archive", it would stay archived without any mark.
                after = reader.parse(source)
                if sum(map(_is_archived, after)) < sum(map(_is_archived, entries)):
                    yield source

        note_file.apply(catalogue, [note_file.Change(entry, versions)])
        namesakes = (e for e in catalogue.in_file(entry.level, entry.source_file) if e.title == entry.title)
        restored = catalogue.with_id(entry.id) or next(namesakes, entry)
        return code_links.attach(catalogue, [restored])[0], True


def confirm(memory: Memory, wanted: list[str], dry_run: bool) -> list[Entry]:
    """Record that someone checked these entries against the code today."""
    today = memory.workspace.today.isoformat()
    catalogue = memory.catalogue()
    with memory.locked(unless=dry_run):
        entries = list(dict.fromkeys(lookup.listed_entry(catalogue, name) for name in wanted))
        for entry in entries:
            note_file.check_changeable(catalogue, entry)
        if not dry_run:
            due = [entry for entry in entries if entry.indexed.reviewed != today]
            note_file.apply(catalogue, [note_file.setting_field(entry, REVIEWED, today) for entry in due])
        return _current(catalogue, entries)


def _is_archived(entry: Entry) -> bool:
    return entry.is_archived and entry.shape != Shape.LOOSE


def _current(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Return the entries as they read after a change, with their paths and drift."""
    return code_links.attach(catalogue, [catalogue.with_id(entry.id) or entry for entry in entries])

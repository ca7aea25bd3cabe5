"""Archive an entry, or take that back.

Record that someone checked some entries against the code today.
"""

from collections.abc import Iterator

from bmad_plus.base import files
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.memory import memory, note_file
from bmad_plus.notes import splice
from bmad_plus.notes.entry import Entry, Shape, only
from bmad_plus.notes.fields import REVIEWED


def archive(catalogue: Catalogue, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call archived it."""
    with catalogue.workspace.locked():
        entry = memory.listed(catalogue, wanted)
        if entry.is_archived:
            return entry, False
        note_file.apply(catalogue, [note_file.archiving(entry)])
        return catalogue.with_id(entry.id) or entry, True


def restore(catalogue: Catalogue, wanted: str) -> tuple[Entry, bool]:
    """The entry, and whether this call restored it."""
    with catalogue.workspace.locked():
        archived = catalogue.matching(wanted, _is_archived)
        if not archived:
            return memory.listed(catalogue, wanted), False
        entry = only(archived, wanted)
        reader = catalogue.reader(entry.level, entry.source_file)

        def versions(document: files.Document, found: Entry) -> Iterator[str]:
            entries = reader.parse(document.text)
            for source in splice.restorations(document.source, found, entries, document.newline):
                # Under a heading such as "Archive", it would stay archived without any mark.
                after = reader.parse(document._replace(source=source).text)
                if sum(map(_is_archived, after)) < sum(map(_is_archived, entries)):
                    yield source

        note_file.apply(catalogue, [note_file.Change(entry, versions)])
        namesakes = (e for e in catalogue.in_file(entry.level, entry.source_file) if e.title == entry.title)
        return catalogue.with_id(entry.id) or next(namesakes, entry), True


def _is_archived(entry: Entry) -> bool:
    return entry.is_archived and entry.shape != Shape.LOOSE


def confirm(catalogue: Catalogue, wanted: list[str], dry_run: bool) -> list[Entry]:
    today = catalogue.workspace.today.isoformat()
    with catalogue.workspace.locked(unless=dry_run):
        entries = list(dict.fromkeys(memory.listed(catalogue, name) for name in wanted))
        for entry in entries:
            note_file.check_changeable(catalogue, entry)
        if not dry_run:
            due = [entry for entry in entries if entry.reviewed != today]
            note_file.apply(catalogue, [note_file.setting_field(entry, REVIEWED, today) for entry in due])
        return [catalogue.with_id(entry.id) or entry for entry in entries]

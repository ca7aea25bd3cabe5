"""Archive an entry, restore it, or confirm that it still holds."""

import re
from collections.abc import Iterator

from bmad_plus.base import files, git
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.memory import code_links, drift, lookup, note_file
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.repository import PathIndex
from bmad_plus.notes import fields, naming, splice
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.fields import FILES, REVIEWED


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
    """Record that someone checked these entries against the code today, and follow their renamed files."""
    catalogue, today, root = memory.catalogue(), memory.workspace.today, memory.workspace.checkout
    with memory.locked(unless=dry_run):
        entries = _current(catalogue, list(dict.fromkeys(lookup.listed_entry(catalogue, n) for n in wanted)))
        for entry in entries:
            note_file.check_changeable(catalogue, entry)
        if dry_run:
            return entries
        head, edited = git.run(root, "rev-parse", "HEAD") or "", set(git.uncommitted(root) or ())
        renames = code_links.renames(catalogue)

        def confirming(entry: Entry) -> note_file.Change:
            paths = entry.code.paths
            value = drift.review_value(today, head if paths else "", not edited.isdisjoint(paths))
            moved = {old: renames[old] for old in paths if old in renames}

            def confirmed(block: str, found: Entry, newline: str) -> str:
                block = _with_new_names(block, found, moved, newline)
                return splice.with_field_set(block, found, REVIEWED, value, newline)

            return note_file.rewriting(entry, confirmed)

        due = [entry for entry in entries if entry.indexed.reviewed != str(today) or entry.code.paths]
        note_file.apply(catalogue, list(map(confirming, due)))
        return _current(catalogue, entries)


def _with_new_names(block: str, entry: Entry, moved: dict[str, str], newline: str) -> str:
    """Put the new names of renamed files in an entry's Files field. Its prose and remarks stay as written."""
    listed, old_names = fields.read_marks(block).files, PathIndex(moved)
    if moved and not listed:
        return splice.with_field_set(block, entry, FILES, fields.files_value([*moved.values()]), newline)
    for name in listed:
        if old := old_names.meant_by(name, entry.source_file):
            written = re.escape(name).replace("/", r"[/\\]")
            for place in reversed([*re.finditer(written, block)]):
                changed = block[: place.start()] + moved[old] + block[place.end() :]
                if name not in (now := fields.read_marks(changed).files) and moved[old] in now:
                    block = changed
                    break
    return block


def _is_archived(entry: Entry) -> bool:
    return entry.is_archived and entry.shape != Shape.LOOSE


def _current(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Return the entries as they read after a change, with their paths and drift."""
    return code_links.attach(catalogue, [catalogue.with_id(entry.id) or entry for entry in entries])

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


def set_archived(memory: Memory, wanted: str, is_archived: bool) -> tuple[Entry, bool]:
    """Archive an entry or bring it back. Return it, and whether that changed anything."""
    catalogue = memory.catalogue()

    def restorations(document: files.Document, found: Entry) -> Iterator[str]:
        reader = catalogue.reader(found.level, found.source_file)
        entries = reader.parse(document.text)
        for source in splice.restorations(document.text, found, entries, document.newline):
            # Under a heading such as "Archive", it would stay archived without any mark.
            if sum(map(_is_archived, reader.parse(source))) < sum(map(_is_archived, entries)):
                yield source

    with memory.locked():
        archived = [] if is_archived else catalogue.matching(wanted, _is_archived)
        entry = naming.only(archived, wanted) if archived else lookup.listed_entry(catalogue, wanted)
        if is_due := entry.is_archived != is_archived:
            change = note_file.archiving(entry) if is_archived else note_file.EntryChange(entry, restorations)
            note_file.apply(catalogue, [change])
        return _current(catalogue, [entry])[0], is_due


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
        renames, changes = code_links.renames(catalogue), []
        for entry in entries:
            paths = entry.code.paths
            if paths or entry.indexed.reviewed != str(today):
                review = drift.review_value(today, head if paths else "", not edited.isdisjoint(paths))
                moved = {old: renames[old] for old in paths if old in renames}
                changes.append(note_file.rewriting(entry, _confirmed, review, moved))
        note_file.apply(catalogue, changes)
        return _current(catalogue, entries)


def _confirmed(block: str, entry: Entry, review: str, moved: dict[str, str], newline: str) -> str:
    """Set the Reviewed field, and put renamed files' new names in Files. Prose and remarks stay."""
    listed, old_names = fields.read_marks(block).files, PathIndex(moved)
    if moved and not listed:
        value = fields.files_value([*moved.values()])
        block = splice.with_field_set(block, entry, fields.FILES, value, newline)
    for name in listed:
        if old := old_names.meant_by(name, entry.source_file):
            written = re.escape(name).replace("/", r"[/\\]")
            for place in reversed([*re.finditer(written, block)]):
                changed = block[: place.start()] + moved[old] + block[place.end() :]
                if name not in (now := fields.read_marks(changed).files) and moved[old] in now:
                    block = changed
                    break
    return splice.with_field_set(block, entry, fields.REVIEWED, review, newline)


def _is_archived(entry: Entry) -> bool:
    return entry.is_archived and entry.shape != Shape.LOOSE


def _current(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    """Return the entries as they read after a change, which may give a new id, with their paths and drift."""

    def namesake(entry: Entry) -> Entry:
        in_its_file = catalogue.in_file(entry.level, entry.source_file)
        return next((other for other in in_its_file if other.title == entry.title), entry)

    return code_links.attach(catalogue, [catalogue.with_id(e.id) or namesake(e) for e in entries])

"""Add a decision, a lesson or a pattern."""

import re
from contextlib import suppress
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import EncodingError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.memory import memory, note_file
from bmad_plus.notes import compose, entry, status
from bmad_plus.notes.compose import Draft
from bmad_plus.notes.entry import KNOWLEDGE, RETIRED, Entry, Level, Shape, Status
from bmad_plus.notes.reader.incremental import Reading
from bmad_plus.search.similar import of_new_entry
from bmad_plus.sources import config

_LONGEST_HEADING = 1000


class Added(NamedTuple):
    entry: Entry  # as it was written, secrets included
    is_new: bool
    similar: list[Entry]
    superseded: Entry | None


def add(catalogue: Catalogue, draft: Draft, dry_run: bool = False) -> Added:
    draft = draft._replace(files=tuple(memory.for_a_note(catalogue.workspace, draft.files)))
    compose.check(draft)
    with catalogue.workspace.locked(unless=dry_run):
        old = _to_supersede(catalogue, draft)
        entry, is_new = _write(catalogue, draft, old, dry_run)
        similar = of_new_entry(catalogue, entry) if is_new else []
        if old and not dry_run:
            _mark_superseded(catalogue, old)
    return Added(entry, is_new, [other for other in similar if not (old and other.id == old.id)], old)


def _mark_superseded(catalogue: Catalogue, old: Entry) -> None:
    """For those who read the file itself. The new entry's Supersedes field retires the old one anyway."""
    if (
        is_own_file(old.source_file)
        and old.shape != Shape.ROW
        and status.facts(old.body).status not in RETIRED
    ):
        with suppress(note_file.UnsafeEditError, EncodingError):
            note_file.apply(catalogue, [note_file.setting_status(old, Status.SUPERSEDED)])


def _write(catalogue: Catalogue, draft: Draft, old: Entry | None, dry_run: bool) -> tuple[Entry, bool]:
    """Into the usual file, or into a second one if the first cannot take it safely."""
    if config.layout_of(catalogue.workspace) == entry.NoteLayout.FILE_PER_NOTE:
        return _write_alone(catalogue, draft, old, dry_run)
    usual, second = (f"{MEMORY}/{draft.kind}s{suffix}.md" for suffix in ("", "-2"))
    try:
        return _write_into(catalogue, usual, draft, old, dry_run)
    except note_file.UnsafeEditError:
        reason = "reads as one record, or has an open code fence or comment"
    except EncodingError:
        reason = "is not valid UTF-8"
    written = _write_into(catalogue, second, draft, old, dry_run)
    catalogue.workspace.warn(f"{usual} {reason}, so the entry is in {second}.")
    return written


def _write_alone(catalogue: Catalogue, draft: Draft, old: Entry | None, dry_run: bool) -> tuple[Entry, bool]:
    """Into a file of its own, unless the same draft was written before, into whichever file."""
    namesakes = catalogue.matching(draft.title, lambda entry: entry.type == draft.kind)
    for file in {e.source_file for e in namesakes if e.level == Level.PROJECT and is_own_file(e.source_file)}:
        reader, text = catalogue.reader(Level.PROJECT, file), catalogue.unmasked_text(Level.PROJECT, file)
        if attempt := _earlier_attempt(reader, text, reader.read(text), draft, old):
            return attempt, False
    today = catalogue.workspace.today.isoformat()
    name = compose.of_note(draft.kind, today, draft.title, compose.entry_text(draft, today, old))
    file = compose.free(catalogue.workspace.root, name)
    return _write_into(catalogue, file, draft, old, dry_run, compose.opening_of(file))


def _write_into(
    catalogue: Catalogue, source_file: str, draft: Draft, old: Entry | None, dry_run: bool, opening: str = ""
) -> tuple[Entry, bool]:
    workspace = catalogue.workspace
    path = note_file.writable_path(catalogue, Level.PROJECT, source_file)
    source_file = f"{source_file.rpartition('/')[0]}/{path.name}"  # it may be there in another case
    reader = catalogue.reader(Level.PROJECT, source_file)
    text = compose.entry_text(draft, workspace.today.isoformat(), old)
    results = []

    def change(document: files.Document) -> str:
        if not document.source:
            document = document._replace(
                source=opening or note_file.blank_note(workspace, f"{draft.kind}s.md")
            )
        before = reader.read(document.text)
        if attempt := _earlier_attempt(reader, document.text, before, draft, old):
            results.append((attempt, False))
            return document.source
        source, entry = note_file.appended(reader, document, before, text, workspace.today)
        results.append((entry, True))
        return source

    if dry_run:
        document = files.decode(files.read_bytes(path) or b"", path)
        document.encode(change(document))
    else:
        atomic.edit(path, change)
    return results[-1]


def _earlier_attempt(
    reader: FileReader, text: str, reading: Reading, draft: Draft, old: Entry | None
) -> Entry | None:
    """The entry that this very draft wrote, perhaps on another day."""
    title = compose.title_text(draft.title)
    if title not in text:
        return None
    for place in note_file.listed(reading):
        if text.find(title, place.start, min(place.end, place.start + _LONGEST_HEADING)) < 0:
            continue
        if note_file.written_text(text, place) == compose.entry_text(draft, place.date or "", old):
            entry = reading.entries.get(place.start) or next(
                e for e in reader.parse(text) if e.id == place.id
            )
            if entry.status == status.facts(entry.body).status:  # or its place in the file has retired it
                return entry
    return None


def _to_supersede(catalogue: Catalogue, draft: Draft) -> Entry | None:
    if draft.supersedes is None:
        return None
    # On a retry the new entry exists too, and its title may well contain the same words.
    retried = catalogue.matching(draft.title, lambda entry: _was_written_by(draft, entry))

    def is_candidate(entry: Entry) -> bool:
        return entry.type in KNOWLEDGE and entry.shape != Shape.LOOSE and entry not in retried

    matches = catalogue.matching(draft.supersedes, is_candidate)
    if retried:  # of several versions under one title, a retry means the last that was retired
        preferred = [entry for entry in matches if not entry.is_current][-1:]
    else:
        preferred = [entry for entry in matches if entry.is_current]
    return entry.only(preferred or matches, draft.supersedes)


def _was_written_by(draft: Draft, entry: Entry) -> bool:
    text, claims = re.subn(r"\n+- \*\*Supersedes\*\*: .*", "", note_file.untagged(entry.text))
    if not claims or not entry.is_current or entry.id == draft.supersedes:
        return False
    return text.lstrip("#").strip() == compose.entry_text(draft, entry.date or "", None)

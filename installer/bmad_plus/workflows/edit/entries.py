"""Rewrite one entry where it stands. The edit is read back first, and the earlier text is kept."""

from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL
from bmad_plus.base.text import digest, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.evidence import scores
from bmad_plus.notes import compose, splice
from bmad_plus.notes.entry import Entry, NoteType
from bmad_plus.notes.reader import parse
from bmad_plus.notes.reader.incremental import EntrySpan
from bmad_plus.secrets import secrets
from bmad_plus.workflows import attempts, changes, given_paths, lookup
from bmad_plus.workflows.edit import links, request
from bmad_plus.workflows.edit.request import Correction

_TAG_LENGTH = 8


class Edited(NamedTuple):
    entry: Entry
    previous: Entry
    is_changed: bool
    earlier_text: str | None = None  # the file that keeps it, from the project's root


class Opened(NamedTuple):
    """An entry for the user's editor, so with its secrets: a mask would be saved in their place."""

    id: str
    text: str
    draft: Path


class _Version(NamedTuple):
    source: str  # of the whole file
    old: Entry
    new: Entry


def for_the_editor(catalogue: Catalogue, wanted: str) -> Opened:
    """The draft outlives a refused edit, and is taken up again for as long as the entry is unchanged."""
    workspace = catalogue.workspace
    with workspace.locked():
        entry = _changeable(catalogue, wanted)
        text = catalogue.unmasked_text(entry.level, entry.source_file)
        found = _as_it_stands(catalogue.reader(entry.level, entry.source_file), text, entry)[0]
        own = to_lf(text[found.start : found.end])
        draft = workspace.root / _local_name(workspace, "drafts", entry, own)
        if not (files.read_text(draft) or "").strip():
            atomic.write(draft, own.encode("utf-8", "replace"))
    return Opened(entry.id, own, draft)


def edit(catalogue: Catalogue, wanted: str, asked: Correction, dry_run: bool = False) -> Edited:
    workspace = catalogue.workspace
    if asked.files is not None:
        asked = asked._replace(files=tuple(given_paths.for_a_note(workspace, asked.files)))
    request.check(asked)
    with workspace.locked(unless=dry_run):
        command = digest(wanted, repr(asked))
        if not dry_run and (finished := finish_retitling(catalogue)).get("command") == command:
            wanted = finished["id"]  # the old title names it no more
        entry = _changeable(catalogue, wanted)
        path = changes.writable_path(catalogue, entry.level, entry.source_file)
        reader = catalogue.reader(entry.level, entry.source_file)
        document = files.decode(files.read_bytes(path) or b"", path)
        planned = _version(reader, document, entry, asked)
        document.encode(planned.source)  # whatever can be refused is refused before anything is written
        is_changed = planned.source != document.source
        if dry_run or not is_changed:
            return Edited(parse.masked(planned.new) if is_changed else entry, entry, is_changed)
        old, new = planned.old._replace(replaced_by=entry.replaced_by), planned.new
        replacements = queries.replacements(catalogue)
        earlier_text = _keep(workspace, document, planned)
        if (old.id, old.ref) != (new.id, new.ref):
            facts = {
                "command": command,
                "id": new.id,
                "headings": [old.ref, new.ref],
                "is_pattern": old.type == NoteType.PATTERN,
                "citations": [old.replaced_by, compose.cited(old), compose.cited(new)],
            }
            attempts.save(workspace, "edit", facts)
        links.cite_both(catalogue, old, new)
        atomic.edit(path, lambda current: _version(reader, current, entry, asked).source)
        catalogue.look_again()
        finish_retitling(catalogue)
        links.warn_of_changes(catalogue, replacements, old, new)
        return Edited(catalogue.with_id(new.id) or parse.masked(new), entry, True, earlier_text)


def finish_retitling(catalogue: Catalogue) -> dict[str, Any]:
    """Make the citation and the score follow the last new title, even after a crash.

    Returns the record of that edit, which is empty unless the title was written. The caller holds the lock.
    """
    facts = attempts.load(catalogue.workspace, "edit")
    entry = catalogue.with_id(facts["id"]) if facts else None
    is_written = entry is not None and entry.ref == secrets.mask(facts["headings"][1])
    if is_written:
        links.drop_old_citation(catalogue, *facts["citations"])
        if facts["is_pattern"]:
            scores.rename(catalogue.workspace, *facts["headings"])
    attempts.forget(catalogue.workspace, "edit")
    return facts if is_written else {}


def _changeable(catalogue: Catalogue, wanted: str) -> Entry:
    entry = lookup.listed(catalogue, wanted)
    changes.check_changeable(catalogue, entry)
    return entry


def _as_it_stands(reader: FileReader, text: str, entry: Entry) -> tuple[Entry, list[EntrySpan]]:
    """The entry with its offsets and its secrets, and the places of all the file's entries."""
    reading = reader.read(text)
    places = changes.listed(reading)
    for place in places:
        if place.reading == entry.reading:
            found = reading.entries.get(place.start) or next(
                parsed for parsed in reader.parse(text) if parsed.start == place.start
            )
            return found._replace(is_masked=entry.is_masked), places
    raise changes.UnsafeEditError(f"{entry.place} has changed meanwhile, and is left as it is. Look again.")


def _version(reader: FileReader, document: files.Document, entry: Entry, asked: Correction) -> _Version:
    old, before = _as_it_stands(reader, document.text, entry)
    old_text = document.text[old.start : old.end]
    if asked.opened_on is not None and asked.opened_on != to_lf(old_text):
        raise BmadError(f"{entry.place} has changed since the editor opened, and is left as it is.")
    block = request.applied(asked, document.source[old.start : old.end], old, document.newline)
    request.check_secrets(asked, old_text, block)
    changed = document._replace(source=splice.replace(document.source, old, block))
    new = _read_back(reader, changed.text, old, before)
    if asked.text is None and not asked.status and new.is_current and not old.is_current:
        # The old title or body said that it was retired, and it still is.
        block = splice.with_status(block, old, old.status or "", document.newline)
        changed = document._replace(source=splice.replace(document.source, old, block))
        new = _read_back(reader, changed.text, old, before)
    request.check_outcome(asked, old, new)
    return _Version(changed.source, old, new)


def _read_back(reader: FileReader, text: str, old: Entry, before: list[EntrySpan]) -> Entry:
    """The edited entry, provided that it is still one entry and that the others read as they did."""
    reading = reader.read(text)
    after = changes.listed(reading)
    position = next(number for number, place in enumerate(before) if place.start == old.start)
    if len(after) != len(before):
        raise changes.UnsafeEditError(
            f"The new text of {old.place} would not be read as one entry, so it is left as it is. "
            "Keep its first line's form, and make any heading inside it a smaller one."
        )
    name = after[position].name
    if name != before[position].name and any(place.name == name for place in before):
        raise BmadError(f"Another entry of that day in {old.source_file} has this title. Choose another.")
    for number, (was, now) in enumerate(zip(before, after, strict=True)):
        only_loses_a_namesake = was.name == before[position].name and was.text_sum == now.text_sum
        if number != position and was.reading != now.reading and not only_loses_a_namesake:
            raise changes.UnsafeEditError(
                f"Changing {old.place} would change how its neighbours are read, so it is left as it is."
            )
    start = after[position].start
    return reading.entries.get(start) or next(found for found in reader.parse(text) if found.start == start)


def _keep(workspace: Workspace, document: files.Document, planned: _Version) -> str | None:
    """Save the earlier text, which git may not have yet, unless all its lines stay and in their order."""
    text = document.source[planned.old.start : planned.old.end]
    end = planned.old.end + len(planned.source) - len(document.source)
    remaining = iter(planned.source[planned.old.start : end].splitlines())
    if all(line in remaining for line in text.splitlines()):
        return None
    name = _local_name(workspace, "edited", planned.old, text)
    atomic.write(workspace.root / name, document.encode(text) if document.has_stray_bytes else text.encode())
    return name


def _local_name(workspace: Workspace, folder: str, entry: Entry, text: str) -> str:
    return trust.own_name(workspace.root, f"{LOCAL}/{folder}/{entry.id}-{digest(text)[:_TAG_LENGTH]}.md")

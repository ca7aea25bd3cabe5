"""Copy entries into the project's own notes: from a source, from any Markdown, or from an export."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import one_line
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.memory import export, note_file, promote, replies
from bmad_plus.memory.manage_sources import check_readable, name_of
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import NoteFile
from bmad_plus.notes import compose, ids
from bmad_plus.notes.entry import Entry, NoteLayout, NoteType, Shape
from bmad_plus.sources.config import Listed
from bmad_plus.sources.sources import SourceGroup, listed_source


class Copy(NamedTuple):
    entry: Entry  # masked, to be shown
    target: str
    text: str  # what is written, secrets included
    is_whole_file: bool


class Import(NamedTuple):
    copies: list[Copy]
    present: list[Entry]  # those that the project has already
    with_secrets: list[Entry]

    def as_json(self, written: list[Copy]) -> replies.Json:
        targets = {copy.entry: copy.target for copy in (*self.copies, *written)}
        return {
            "entries": [replies.entry(entry) | {"target": target} for entry, target in targets.items()],
            "imported": [copy.entry.id for copy in written],
            "present": [entry.id for entry in self.present],
            "refused": [entry.id for entry in self.with_secrets],
        }


def prepare(memory: Memory, given: str, only: list[str], kind: str | None, allow_secret: bool) -> Import:
    """Decide what importing from a path does, and write nothing."""
    workspace, own = memory.workspace, memory.catalogue()
    name = name_of(workspace, given)
    check_readable(workspace, name)
    if is_own_file(name):
        raise BmadError(f"{name} is among the project's own notes already.")
    known = _own_fingerprints(own)
    result = Import([], [], [])
    with _catalogue_of(own, name, kind) as theirs:
        entries = theirs.entries(Filters(with_archived=True))
        if unknown := set(only) - {entry.id for entry in entries}:
            raise BmadError(
                f"Nothing was imported: no entry there has the id {min(unknown)}. Look again without --only."
            )
        for entry in (entry for entry in entries if not only or entry.id in only):
            if (mark := ids.fingerprint(entry.text)) in known:
                result.present.append(entry)
            elif entry.indexed.is_masked and not allow_secret:
                result.with_secrets.append(entry)
            else:
                known.add(mark)
                result.copies.append(_copy(theirs, entry, own.config.layout))
    return result


def apply(memory: Memory, copies: list[Copy]) -> list[Copy]:
    """Write the copies that the notes lack, and return those, with their files. A rerun writes any rest."""
    own, root = memory.catalogue(), memory.workspace.root
    with memory.locked():
        known = _own_fingerprints(own)
        due = [copy for copy in copies if ids.fingerprint(copy.entry.text) not in known]
        by_target, written_to = defaultdict(list), {}
        for copy in due:
            if copy.is_whole_file:
                written_to[copy] = compose.free(root, copy.target)
                NoteFile(own, written_to[copy]).create(copy.text, is_last=False)
            else:
                by_target[copy.target].append(copy)
        for target, group in by_target.items():
            texts, opening = [copy.text for copy in group], f"# {Path(target).stem.capitalize()}\n"
            last, _ = note_file.to_log(own, target, partial(NoteFile.append, texts=texts, opening=opening))
            written_to |= dict.fromkeys(group, last.source_file)
        own.index_changes()
    return [copy._replace(target=written_to[copy]) for copy in due]


def _own_fingerprints(own: Catalogue) -> set[str]:
    """Return the fingerprints of the project's own entries, and of the entries they were copied from."""
    entries = [entry for entry in own.entries(Filters(with_archived=True)) if is_own_file(entry.source_file)]
    return {mark for e in entries for mark in (ids.fingerprint(e.text), ids.copied_from(e.text)) if mark}


@contextmanager
def _catalogue_of(own: Catalogue, name: str, kind: str | None) -> Iterator[Catalogue]:
    """Open the entries at a path. Inside a source they are read as that source is, so their ids agree."""
    workspace = own.workspace
    source = listed_source(workspace, Listed(name, kind))
    if listed := [other for other in own.scope[SourceGroup.NOTES] if other.is_listed and other.holds(name)]:
        hints = max(listed, key=lambda other: len(other.name)).hints
        source = source._replace(hints=hints._replace(type=source.hints.type or hints.type))
    packed = export.notes_in(source.root) if source.root.is_file() else {}
    with tempfile.TemporaryDirectory() as folder:
        for packed_name, text in packed.items():
            path = Path(folder, trust.inside(packed_name))
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(text.encode())
        if packed:  # an export's own name must say nothing about the type of its entries
            hints = source.hints._replace(usual_type=None)
            source = source._replace(name="export", root=Path(folder), hints=hints)
        with Catalogue(workspace, {SourceGroup.NOTES: [source]}, variant=None) as catalogue:
            yield catalogue


def _copy(theirs: Catalogue, entry: Entry, layout: NoteLayout) -> Copy:
    """Return an entry as the project will hold it, with a field that names its original."""
    path = Path(entry.source_file)
    origin = ids.origin_field(one_line(path.name if path.is_absolute() else entry.source_file), entry.text)
    if entry.type == NoteType.SESSION and entry.shape == Shape.FILE:
        dated = path.stem if not entry.date or entry.date in path.stem else f"{entry.date}-{path.stem}"
        text = f"{note_file.unmasked(theirs, entry).text}\n\n## Origin\n\n- **{origin[0]}**: {origin[1]}\n"
        if layout == NoteLayout.FILE_PER_NOTE:
            dated += f"-{compose.tag(text)}"
        return Copy(entry, f"{MEMORY}/sessions/{dated}.md", text, is_whole_file=True)
    text = promote.standalone_text(theirs, entry, origin)
    if layout == NoteLayout.FILE_PER_NOTE:
        target = compose.own_file(entry.type, entry.date, entry.title, text)
        return Copy(entry, target, f"{compose.own_file_title(target)}\n### {text}\n", is_whole_file=True)
    stem = f"{entry.type}s" if entry.type in compose.FIELDS else "notes"
    return Copy(entry, f"{MEMORY}/{stem}.md", text, is_whole_file=False)

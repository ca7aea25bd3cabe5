"""Copy entries into the project's own notes: from a source, from any Markdown, or from an export."""

import os
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError, EncodingError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import one_line
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.memory import export, note_file, promote
from bmad_plus.memory.manage_sources import check_readable, name_of
from bmad_plus.notes import compose, ids
from bmad_plus.notes.entry import Entry, Level, NoteLayout, NoteType, Shape
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed
from bmad_plus.sources.sources import Source, SourceGroup, listed_source

_FILE_OF = {
    NoteType.DECISION.value: "decisions.md",
    NoteType.LESSON.value: "lessons.md",
    NoteType.PATTERN.value: "patterns.md",
}
_FILE_OF_THE_REST = "notes.md"


class Copy(NamedTuple):
    entry: Entry  # as it is shown
    target: str
    text: str  # what is written, secrets included
    is_whole_file: bool


class Import(NamedTuple):
    copies: list[Copy]
    present: list[Entry]  # those that the project has already
    with_secrets: list[Entry]


def prepare(own: Catalogue, given: str, only: list[str], kind: str | None, allow_secret: bool) -> Import:
    """What importing would do. Nothing is written."""
    workspace = own.workspace
    name = name_of(workspace, given)
    check_readable(workspace, name)
    if is_own_file(name):
        raise BmadError(f"{name} is among the project's own notes already.")
    known = _known(own)
    layout = config.layout_of(workspace)
    result = Import([], [], [])
    with _opened(own, name, kind) as theirs:
        for entry in _selected(theirs.entries(Filters(with_archived=True)), only):
            if (mark := ids.fingerprint(entry.text)) in known:
                result.present.append(entry)
            elif entry.is_masked and not allow_secret:
                result.with_secrets.append(entry)
            else:
                known.add(mark)
                result.copies.append(_copy(theirs, entry, layout))
    return result


def _known(own: Catalogue) -> set[str]:
    """The fingerprints of the project's own entries, and of those that they were copied from."""
    entries = [entry for entry in own.entries(Filters(with_archived=True)) if is_own_file(entry.source_file)]
    return {mark for e in entries for mark in (ids.fingerprint(e.text), ids.copied_from(e.text)) if mark}


def _selected(entries: list[Entry], only: list[str]) -> list[Entry]:
    if unknown := set(only) - {entry.id for entry in entries}:
        raise BmadError(
            f"Nothing was imported: no entry there has the id {min(unknown)}. Look again without --only."
        )
    return [entry for entry in entries if not only or entry.id in only]


@contextmanager
def _opened(own: Catalogue, name: str, kind: str | None) -> Iterator[Catalogue]:
    """The entries at a path, read as they are where it is a source, so that they have the same ids."""
    workspace = own.workspace
    source = listed_source(workspace, Listed(name, kind))
    if listed := [other for other in own.scope[SourceGroup.NOTES] if other.is_listed and other.holds(name)]:
        hints = max(listed, key=lambda other: len(other.name)).hints
        source = source._replace(hints=hints._replace(type=source.hints.type or hints.type))
    packed = (
        export.files_in(files.read_text(source.root, 8 * files.NOTE_LIMIT) or "")
        if source.root.is_file()
        else {}
    )
    with tempfile.TemporaryDirectory() as folder:
        if packed:
            source = _unpacked(packed, Path(folder), source)
        with Catalogue(workspace, {SourceGroup.NOTES: [source]}, variant=None) as catalogue:
            yield catalogue


def _unpacked(packed: dict[str, str], folder: Path, source: Source) -> Source:
    for name, text in packed.items():
        path = folder / trust.inside(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    # An export's own name must say nothing about the type of its entries.
    return source._replace(name="export", root=folder, hints=source.hints._replace(usual_type=None))


def _copy(theirs: Catalogue, entry: Entry, layout: NoteLayout) -> Copy:
    is_outside = os.path.isabs(entry.source_file)
    name = one_line(os.path.basename(entry.source_file) if is_outside else entry.source_file)
    origin = ids.field(name, entry.text)
    if entry.type == NoteType.SESSION and entry.shape == Shape.FILE:
        stem = Path(entry.source_file).stem
        dated = stem if not entry.date or entry.date in stem else f"{entry.date}-{stem}"
        text = f"{promote.unmasked(theirs, entry).text}\n\n## Origin\n\n- **{origin[0]}**: {origin[1]}\n"
        if layout == NoteLayout.FILE_PER_NOTE:
            dated += f"-{compose.tag(text)}"
        return Copy(entry, f"{MEMORY}/sessions/{dated}.md", text, is_whole_file=True)
    text = promote.text_of(theirs, entry, origin)
    if layout == NoteLayout.FILE_PER_NOTE:
        target = compose.of_note(entry.type, entry.date, entry.title, text)
        return Copy(entry, target, f"{compose.opening_of(target)}\n### {text}\n", is_whole_file=True)
    return Copy(entry, f"{MEMORY}/{_FILE_OF.get(entry.type, _FILE_OF_THE_REST)}", text, is_whole_file=False)


def apply(own: Catalogue, copies: list[Copy]) -> list[Copy]:
    """Returns those that it wrote. After a crash, a second run writes the rest."""
    with own.workspace.locked():
        known = _known(own)
        due = [copy for copy in copies if ids.fingerprint(copy.entry.text) not in known]
        by_target = defaultdict(list)
        for copy in due:
            if copy.is_whole_file:
                root = own.workspace.root
                atomic.write_over(root / compose.free(root, copy.target), None, copy.text.encode())
            else:
                by_target[copy.target].append(copy.text)
        for target, texts in by_target.items():
            try:
                _append(own, target, texts)
            except (note_file.UnsafeEditError, EncodingError):
                _append(own, re.sub(r"\.md$", "-2.md", target), texts)
    return due


def _append(own: Catalogue, target: str, texts: list[str]) -> None:
    reader = own.reader(Level.PROJECT, target)
    title = Path(target).stem.partition("-")[0].capitalize()

    def change(document: files.Document) -> str:
        return note_file.all_appended(reader, document, texts, own.workspace.today)

    atomic.edit(note_file.writable_path(own, Level.PROJECT, target), change, f"# {title}\n")

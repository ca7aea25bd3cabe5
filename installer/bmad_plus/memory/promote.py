"""Move or copy an entry from a project to the brain.

Write an entry out so that it can stand in another file, whatever shape it had in its own.
"""

import os
import re
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line, split_lines
from bmad_plus.brain import setup
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats import markdown
from bmad_plus.formats.markdown import as_body, scan
from bmad_plus.language import dates
from bmad_plus.memory import note_file
from bmad_plus.notes import items, splice, status
from bmad_plus.notes.entry import Entry, Level, NoteType, Shape
from bmad_plus.notes.reader.incremental import content_digest_of
from bmad_plus.secrets import secrets
from bmad_plus.sources import config

# Front matter that the new heading and its file say already.
_SAID_ELSEWHERE = regex(r"(?i) *(?:type|metadata) *:[ \w]*$")


def unmasked(catalogue: Catalogue, entry: Entry) -> Entry:
    if not entry.is_masked:
        return entry
    text = catalogue.unmasked_text(entry.level, entry.source_file)
    for found in catalogue.reader(entry.level, entry.source_file).parse(text):
        if content_digest_of(found) == entry.content_digest:
            return found._replace(status=entry.status)
    raise BmadError(f"{entry.place} has changed meanwhile. Look again.")


def text_of(catalogue: Catalogue, entry: Entry, origin: tuple[str, str]) -> str:
    """The entry from its title on, with all that its place in the file said of it, and one more field."""
    entry = unmasked(catalogue, entry)
    body = _row_as_fields(catalogue, entry) if entry.shape == Shape.ROW else _body(entry)
    is_section, facts = entry.shape == Shape.SECTION, status.facts(body)
    heading = entry.ref if is_section and entry.title in entry.ref else entry.title
    if entry.date not in (None, dates.iso(heading[:300]), facts.date if is_section else None):
        heading = f"{entry.date} — {heading}"
    block, section = f"{heading}\n{body}".rstrip(), entry._replace(shape=Shape.SECTION)
    if entry.status and entry.status != facts.status:
        block = splice.with_status(block, section, entry.status, "\n")
    return splice.with_field(block, section, *origin, "\n")


def _row_as_fields(catalogue: Catalogue, entry: Entry) -> str:
    above = split_lines(catalogue.unmasked_text(entry.level, entry.source_file))[: entry.line - 1]
    table = list(takewhile(lambda line: "|" in line, reversed(above)))
    cells = zip_longest(
        markdown.table_cells(table[-1]) if table else [], markdown.table_cells(entry.text), fillvalue=""
    )
    return "\n".join(f"- **{name.strip('*') or 'Note'}**: {value}" for name, value in cells if value)


def _body(entry: Entry) -> str:
    markdown = scan(entry.text)
    lines = list(markdown.lines)
    for own in markdown.headings:  # its subheadings would be read as further entries
        lines[own.line] = f"**{own.text}**\n" if own.text != entry.ref else ""
    body = "".join(lines[markdown.body_start :]).strip("\n")
    if entry.shape == Shape.SECTION:
        return body
    front = "".join(_front_matter_as_fields(lines[: markdown.body_start]))
    return as_body(f"{front}\n{items.unmarked(body) if entry.shape == Shape.ITEM else body}".strip())


def _front_matter_as_fields(lines: list[str]) -> Iterator[str]:
    for line in lines:
        if line.strip("-. \n") and not _SAID_ELSEWHERE.match(line):
            yield f"  {line}" if line.startswith((" ", "-")) else f"- {line}"


class Promotion(NamedTuple):
    entry: Entry
    brain: Brain
    file: str  # from the brain's root
    is_teams: bool  # so the project's copy stays, unless the user asks to move it

    @property
    def target(self) -> Path:
        return self.brain.path / self.file


def prepare(
    catalogue: Catalogue, entry: Entry, brain: Brain | None, to: str | None, allow_secret: bool = False
) -> Promotion:
    if brain is None:
        raise BmadError("No brain is linked to this project. Run `bmad-plus brain link`.")
    if entry.is_archived:
        raise BmadError(f"'{entry.title}' is archived, perhaps because it was promoted already.")
    secrets.refuse(unmasked(catalogue, entry).text, allow_secret)
    if to is None and brain.type != GLOBAL:
        hint = f" Its entry point, {page}, may say where." if (page := brain.entry_point()) else ""
        raise BmadError(f"{brain.path} has a layout of its own: name the file to write with --to FILE.{hint}")
    if to is None and entry.type not in (NoteType.DECISION, NoteType.LESSON, NoteType.PATTERN):
        raise BmadError("It is no decision, lesson or pattern: name the brain's file with --to FILE.")
    named = brain.path / os.path.expanduser(to or f"{entry.type}s.md")
    target = paths.match_case(Path(os.path.normpath(named)))
    if not target.is_relative_to(brain.path) or target.suffix.lower() != ".md":
        raise BmadError(f"--to must name a Markdown file inside the brain, {brain.path}.")
    return Promotion(entry, brain, target.relative_to(brain.path).as_posix(), is_teams(catalogue, entry))


def is_teams(catalogue: Catalogue, entry: Entry) -> bool:
    """Whether git tracks the entry's file in a repository with a remote. If git cannot say, it may."""
    path = paths.real(catalogue.workspace.root / entry.source_file)
    return entry.level == Level.PROJECT and git.tracks(path) and git.run(path.parent, "remote") != ""


def apply(catalogue: Catalogue, promotions: list[Promotion], keep: bool) -> None:
    """The brain comes first, so a crash leaves two copies, never none. The caller holds the lock."""
    archivings = []
    for promotion in promotions:
        if not keep:
            note_file.check_changeable(catalogue, promotion.entry)
            pointer = ("Promoted to", f"the brain, {promotion.file}, on {catalogue.workspace.today}")
            archivings.append(note_file.archiving(promotion.entry, pointer))
    for promotion in promotions:
        _copy_to_brain(catalogue, promotion)
    note_file.apply(catalogue, archivings)


def _copy_to_brain(catalogue: Catalogue, promotion: Promotion) -> None:
    workspace, reader = catalogue.workspace, catalogue.reader(Level.BRAIN, promotion.file)
    origin = f"{one_line(config.name_of(workspace))}, promoted {workspace.today}"
    text = text_of(catalogue, promotion.entry, ("Origin", origin))

    def add_to_brain(document: files.Document) -> str:
        before = reader.read(document.text)
        if any(_says(note_file.written_text(document.text, place)) == _says(text) for place in before.places):
            return document.source
        return note_file.appended(reader, document, before, text, workspace.today)[0]

    with setup.locked(workspace) if promotion.brain.type == GLOBAL else nullcontext():
        atomic.edit(
            note_file.writable_path(catalogue, Level.BRAIN, promotion.file), add_to_brain, "# Notes\n"
        )


def _says(text: str) -> str:
    """All of a promoted entry but the line that says where and when it was promoted."""
    return re.sub(r"\n+- \*\*Origin\*\*: .*, promoted [\d-]{10}$", "", text.strip())

"""Move or copy an entry from a project to the brain."""

import os
import re
from contextlib import nullcontext
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line, split_lines
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import home
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.formats.markdown import as_body, scan
from bmad_plus.language import dates
from bmad_plus.notes import fields, items, secrets, splice
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import Store
from bmad_plus.workflows import changes


class Promotion(NamedTuple):
    entry: Entry
    brain: Brain
    file: str  # from the brain's root

    @property
    def target(self) -> Path:
        return self.brain.path / self.file


def prepare(entry: Entry, brain: Brain | None, to: str | None, allow_secret: bool = False) -> Promotion:
    if brain is None:
        raise BmadError("No brain is linked to this project. Run `bmad-plus brain link`.")
    if entry.is_archived:
        raise BmadError(
            f"'{secrets.mask(entry.title)}' is archived, perhaps because it was promoted already."
        )
    secrets.refuse(entry.text, allow_secret)
    if to is None and brain.type != GLOBAL:
        hint = f" Its entry point, {page}, may say where." if (page := brain.entry_point()) else ""
        raise BmadError(f"{brain.path} has a layout of its own: name the file to write with --to FILE.{hint}")
    if to is None and entry.type not in ("decision", "lesson", "pattern"):
        raise BmadError("It is no decision, lesson or pattern: name the brain's file with --to FILE.")
    target = Path(os.path.normpath(brain.path / os.path.expanduser(to or f"{entry.type}s.md")))
    if not target.is_relative_to(brain.path) or target.suffix.lower() != ".md":
        raise BmadError(f"--to must name a Markdown file inside the brain, {brain.path}.")
    return Promotion(entry, brain, target.relative_to(brain.path).as_posix())


def apply(workspace: Workspace, promotion: Promotion, keep: bool) -> None:
    """The brain comes first, so a crash leaves two copies, never none. The caller holds the lock."""
    notes, entry = Store(workspace, promotion.brain.path), promotion.entry
    origin = f"{one_line(workspace.root.name)}, promoted {workspace.today}"
    text = _as_brain_entry(workspace, entry, origin)

    def add_to_brain(document: files.Document) -> str:
        for other in parse(document.text, promotion.file, Level.BRAIN):
            if not other.is_archived and _says(changes.written_text(document.text, other)) == _says(text):
                return document.source
        return changes.appended(document, text, promotion.file, Level.BRAIN, workspace.today)[0]

    if not keep:
        files.check_writable(workspace.root / entry.source_file)
    with home.locked(workspace) if promotion.brain.type == GLOBAL else nullcontext():
        files.edit(changes.writable_path(notes, Level.BRAIN, promotion.file), add_to_brain, "# Notes\n")
    if not keep:
        changes.archive(notes, entry, ("Promoted to", f"the brain, {promotion.file}, on {workspace.today}"))


def _says(text: str) -> str:
    """All of a promoted entry but the line that says where and when it was promoted."""
    return re.sub(r"\n+- \*\*Origin\*\*: .*, promoted [\d-]{10}$", "", text.strip())


def _body(workspace: Workspace, entry: Entry) -> str:
    if entry.shape == Shape.ROW:
        above = split_lines(files.read_text(workspace.root / entry.source_file) or "")[: entry.line - 1]
        table = list(takewhile(lambda line: "|" in line, reversed(above)))
        cells = zip_longest(items.cells(table[-1]) if table else [], items.cells(entry.text), fillvalue="")
        return "\n".join(f"- **{name.strip('*') or 'Note'}**: {value}" for name, value in cells if value)
    markdown = scan(entry.text)
    lines = list(markdown.lines)
    for own in markdown.headings:  # its subheadings would be read as further entries
        lines[own.line] = f"**{own.text}**\n" if own.text != entry.ref else ""
    body = "".join(lines[markdown.body_start :]).strip("\n")
    if entry.shape == Shape.SECTION:
        return body
    front = "".join(f"- {line}" for line in lines[: markdown.body_start] if line.strip("-. \n"))
    return as_body(f"{front}\n{items.unmarked(body) if entry.shape == Shape.ITEM else body}".strip())


def _as_brain_entry(workspace: Workspace, entry: Entry, origin: str) -> str:
    """The entry from its title on, whatever shape it had, with all that its place in the file said of it."""
    body = _body(workspace, entry)
    heading = entry.ref if entry.shape == Shape.SECTION and entry.title in entry.ref else entry.title
    stated = fields.facts(body)
    is_dated = entry.date in (
        None,
        dates.iso(heading[:300]),
        stated.date if entry.shape == Shape.SECTION else None,
    )
    block = f"{heading if is_dated else f'{entry.date} — {heading}'}\n{body}".rstrip()
    section = entry._replace(shape=Shape.SECTION)
    if entry.status and entry.status != stated.status:
        block = splice.with_status(block, section, entry.status, "\n")
    return splice.with_field(block, section, "Origin", origin, "\n")

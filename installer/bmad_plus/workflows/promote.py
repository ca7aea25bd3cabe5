"""Move or copy an entry from a project to the brain."""

import os
import re
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line
from bmad_plus.brain import setup
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Entry, Level, NoteType
from bmad_plus.secrets import secrets
from bmad_plus.sources import config
from bmad_plus.workflows import appending, changes, standalone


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
    secrets.refuse(standalone.unmasked(catalogue, entry).text, allow_secret)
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
            changes.check_changeable(catalogue, promotion.entry)
            pointer = ("Promoted to", f"the brain, {promotion.file}, on {catalogue.workspace.today}")
            archivings.append(changes.archiving(promotion.entry, pointer))
    for promotion in promotions:
        _copy_to_brain(catalogue, promotion)
    changes.apply(catalogue, archivings)


def _copy_to_brain(catalogue: Catalogue, promotion: Promotion) -> None:
    workspace, reader = catalogue.workspace, catalogue.reader(Level.BRAIN, promotion.file)
    origin = f"{one_line(config.name_of(workspace))}, promoted {workspace.today}"
    text = standalone.text_of(catalogue, promotion.entry, ("Origin", origin))

    def add_to_brain(document: files.Document) -> str:
        before = reader.read(document.text)
        if any(_says(appending.written_text(document.text, place)) == _says(text) for place in before.places):
            return document.source
        return appending.appended(reader, document, before, text, workspace.today)[0]

    with setup.locked(workspace) if promotion.brain.type == GLOBAL else nullcontext():
        atomic.edit(changes.writable_path(catalogue, Level.BRAIN, promotion.file), add_to_brain, "# Notes\n")


def _says(text: str) -> str:
    """All of a promoted entry but the line that says where and when it was promoted."""
    return re.sub(r"\n+- \*\*Origin\*\*: .*, promoted [\d-]{10}$", "", text.strip())

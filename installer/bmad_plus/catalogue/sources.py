"""A source is a place with notes: the project's own folder, the journal, the brain."""

import time
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.places import JOURNAL, MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Level


class Part(StrEnum):
    """Sources that are read together. A command opens only the parts that it needs."""

    NOTES = "notes"
    JOURNAL = "journal"
    BRAIN = "brain"


class Source(NamedTuple):
    name: str  # how the names of its files begin
    root: Path  # a folder, or a single file
    part: Part
    is_writable: bool = False

    @property
    def level(self) -> Level:
        return Level.BRAIN if self.part == Part.BRAIN else Level.PROJECT

    @property
    def manner(self) -> str:
        """All but a file's bytes that decides how it reads."""
        return f"{time.tzname} {time.timezone}" if self.part == Part.JOURNAL else ""

    def holds(self, source_file: str) -> bool:
        return not self.name or f"{source_file}/".startswith(f"{self.name}/")


Scope = dict[Part, list[Source]]


def of_project(workspace: Workspace) -> Scope:
    own = [Source(name, workspace.root / name, Part.NOTES, is_writable=True) for name in (MEMORY, RECORDS)]
    return {Part.NOTES: own}


def of_journal(workspace: Workspace) -> Scope:
    return {Part.JOURNAL: [Source(JOURNAL, workspace.root / JOURNAL, Part.JOURNAL)]}


def of_brain(folder: Path | None) -> Scope:
    return {Part.BRAIN: [Source("", folder, Part.BRAIN)] if folder else []}

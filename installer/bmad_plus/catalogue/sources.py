"""A source is a place with notes: the project's own folder, an ADR folder, the journal, the brain."""

import time
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.paths import JOURNAL, MEMORY, RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import NO_HINTS, Hints, Level


class Part(StrEnum):
    """Sources that are read together. A command opens only the parts that it needs."""

    NOTES = "notes"
    JOURNAL = "journal"
    BRAIN = "brain"


def level_of(part: str) -> Level:
    return Level.BRAIN if part == Part.BRAIN else Level.PROJECT


class Source(NamedTuple):
    name: str  # how the names of its files begin: a path from the project's root, or a full one
    root: Path  # a folder, or a single file
    part: Part = Part.NOTES
    is_writable: bool = False
    hints: Hints = NO_HINTS
    is_listed: bool = False  # someone named it, so it is missed if it is not there

    @property
    def level(self) -> Level:
        return level_of(self.part)

    @property
    def is_foreign(self) -> bool:
        """Whether it holds the project's notes in a layout that is not the tool's."""
        return self.part == Part.NOTES and not self.is_writable

    @property
    def manner(self) -> str:
        """All but a file's bytes that decides how it reads."""
        if self.part == Part.JOURNAL:
            return f"{time.tzname} {time.timezone}"
        return f"{self.name} {self.hints}" if self.is_listed else ""

    def holds(self, source_file: str) -> bool:
        return not self.name or f"{source_file}/".startswith(f"{self.name}/")


Scope = dict[Part, list[Source]]


def own(workspace: Workspace) -> list[Source]:
    return [Source(name, workspace.root / name, is_writable=True) for name in (MEMORY, RECORDS)]


def of_journal(workspace: Workspace) -> Scope:
    return {Part.JOURNAL: [Source(JOURNAL, workspace.root / JOURNAL, Part.JOURNAL)]}


def of_brain(folder: Path | None) -> Scope:
    return {Part.BRAIN: [Source("", folder, Part.BRAIN)] if folder else []}

"""The session in which a command, a hook or an MCP call works with a project's notes.

Each operation is a function in its own module that takes the session, such as `add.add(memory, draft)`.
The paths that a user gives to those operations are resolved here too. Hooks load this module at every
prompt, so its imports stay light.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Self

from bmad_plus.base import paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.sources import sources
from bmad_plus.sources.config import Config
from bmad_plus.sources.sources import SourceGroup


class Memory:
    """The workspace, its config, its brain and one catalogue connection. Each is read when first needed."""

    def __init__(self, workspace: Workspace, portfolio: Brain | None = None) -> None:
        """`portfolio` stands in for the project's own brain."""
        self.workspace, self._portfolio = workspace, portfolio
        self._catalogue = Catalogue(workspace, {}, str(portfolio.path) if portfolio else "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the connection. The catalogue opens it again if it is used later."""
        self._catalogue.close()

    @cached_property
    def brain(self) -> Brain | None:
        return self._portfolio or detect.in_use(self.workspace)

    @property
    def config(self) -> Config:
        return self._catalogue.config

    def catalogue(self, *more: SourceGroup, is_quiet: bool = False) -> Catalogue:
        """Return the session's catalogue, which from now on covers the project's notes and `more`."""
        scope: sources.Scope = {}
        if SourceGroup.JOURNAL in more:
            scope |= sources.of_journal(self.workspace)
        if SourceGroup.BRAIN in more:
            scope |= sources.of_brain(self.brain and self.brain.path)
        self._catalogue.cover(scope)
        self._catalogue.is_quiet = is_quiet
        return self._catalogue

    def whole_catalogue(self, is_quiet: bool = False) -> Catalogue:
        """Return the catalogue of all that recall can find: the notes, the journal and the brain."""
        return self.catalogue(SourceGroup.JOURNAL, SourceGroup.BRAIN, is_quiet=is_quiet)

    def everyday_catalogue(self) -> Catalogue:
        """Return the catalogue for briefs and reminders. It leaves out a brain that can be a whole vault."""
        is_vault = self.brain and self.brain.type != GLOBAL
        return self.catalogue() if is_vault else self.catalogue(SourceGroup.BRAIN)

    @contextmanager
    def locked(self, unless: bool = False) -> Iterator[None]:
        """Hold the project's write lock, and see whatever was written before it was taken."""
        with self.workspace.locked(unless):
            self._catalogue.look_again()
            yield


def from_root(workspace: Workspace, given: str, start: Path | None = None) -> str | None:
    """Return a given path as a path from the project's root, or None if it lies outside.

    A relative path starts in the current folder, or else at the root.
    """
    root, written = workspace.checkout, given.replace("\\", "/")
    path = (start or workspace.start or root) / written
    if not _exists(path) and _exists(root / written):
        path = root / written
    plain = Path(os.path.normpath(path))
    for place in (plain, paths.real(plain.parent) / plain.name):
        if place.is_relative_to(root):
            return place.relative_to(root).as_posix()
    return None


def path_in_project(workspace: Workspace, given: str) -> str:
    """Return a given path as a path from the project's root, or refuse it if it lies outside."""
    path = None if "\0" in given else from_root(workspace, given)
    if path is None:
        raise BmadError(
            f"{shorten(given, 200)} is outside the project. Give a path inside {workspace.checkout}."
        )
    return path


def for_a_note(workspace: Workspace, given: Iterable[str]) -> list[str]:
    """Return the paths for a note's Files field. Each value is one path, or several with commas between."""
    found = []
    for value in given:
        is_one = os.path.lexists(workspace.checkout / value.replace("\0", ""))
        for part in [value] if is_one else re.split(r",(?![^{}]*\})", value):
            if re.search(r"[`\x00-\x1f]", part.strip()):
                raise BmadError(f"{part!r} cannot be written in a note. Name its folder instead.")
            if part.strip():
                found.append(path_in_project(workspace, part.strip()))
    return ["**" if path == "." else path for path in found]


def missing_paths(workspace: Workspace, given: Iterable[str]) -> list[str]:
    """Return those of the paths for a note that do not exist."""
    return [path for path in for_a_note(workspace, given) if not _exists(workspace.checkout / path)]


def _exists(path: Path) -> bool:
    """Whether a path exists, or for a glob, the folder in which it starts."""
    return os.path.lexists(re.sub(r"[^/\\]*[*?{].*", "", str(path)))

"""The session in which a command, a hook or an MCP call works with a project's notes.

Each operation is a function in its own module that takes the session, such as `add.add(memory, draft)`.
Hooks load this module at every prompt, so its imports stay light.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.sources import sources
from bmad_plus.sources.sources import SourceGroup


class Memory:
    """The workspace, its brain and one catalogue connection. Each is read when first needed."""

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

    def catalogue(self, *more: SourceGroup, is_quiet: bool = False) -> Catalogue:
        """Return the session's catalogue, which from now on covers the project's notes and `more`."""
        scope: sources.Scope = {}
        if SourceGroup.JOURNAL in more:
            scope |= sources.of_journal(self.workspace)
        if SourceGroup.BRAIN in more:
            scope |= sources.of_brain(self.brain and self.brain.path)
        if SourceGroup.BRANCHES in more:
            scope[SourceGroup.BRANCHES] = []  # the catalogue finds them
        self._catalogue.cover(scope)
        self._catalogue.is_quiet = is_quiet
        return self._catalogue

    def whole_catalogue(self, is_quiet: bool = False) -> Catalogue:
        """Return the catalogue of all that recall can find."""
        return self.catalogue(*SourceGroup, is_quiet=is_quiet)

    def everyday_catalogue(self) -> Catalogue:
        """Return the catalogue for briefs and reminders. It leaves out a brain that can be a whole vault."""
        is_vault = self.brain and self.brain.type != GLOBAL
        return self.catalogue(SourceGroup.BRANCHES, *([] if is_vault else [SourceGroup.BRAIN]))

    @contextmanager
    def locked(self, unless: bool = False) -> Iterator[None]:
        """Hold the project's write lock, and see whatever was written before it was taken."""
        with self.workspace.locked(unless):
            self._catalogue.look_again()
            yield

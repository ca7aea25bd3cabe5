"""Choose the handoffs that speak for the branch that is checked out."""

import posixpath
from collections.abc import Collection, Iterator
from functools import cached_property

from bmad_plus.base.branches import TRUNKS, Branches
from bmad_plus.workflows import timeline
from bmad_plus.workflows.steps.ledger import Ledger


class Lineage:
    def __init__(self, ledger: Ledger) -> None:
        self._branches, self._ledger = Branches(ledger.catalogue.workspace.checkout), ledger
        self.branch = self._branches.current

    def nearest(self, having: Collection[str]) -> set[str | None]:
        """The names of this branch, or else of the nearest that it came from, that are among the given.

        A handoff that names no branch speaks for every one.
        """
        named = set(having)
        found = next((names for names in self._line() if names & named), set()) if named else set()
        return {None, "", *found}

    def last_handoff(self) -> timeline.Handoff | None:
        """The last that speaks for this branch, or else the last of any."""
        current = [one for one in self._ledger.sessions if one.is_current]
        names = self.nearest(self._ledger.branches.with_handoffs)
        return timeline.last_among(
            self._ledger.catalogue, [one for one in current if one.branch in names] or current
        )

    @cached_property
    def own(self) -> set[str]:
        return self._names_of(self.branch) if self.branch else set()

    def _line(self) -> Iterator[set[str]]:
        """Git is asked only as far as the answer is needed."""
        yield self.own
        name: str | None = self.branch
        seen = set()
        while name and name not in seen:
            if name in TRUNKS:
                return
            seen.add(name)
            if name := self._branches.created_from(name):
                yield self._names_of(name)
        yield from map(self._names_of, self._by_history)

    def _names_of(self, name: str) -> set[str]:
        names = {name, *self._branches.former_names(name)}
        if name in TRUNKS:  # someone else may have renamed it
            others = set(TRUNKS).intersection(self._ledger.branches.with_handoffs) - names
            names |= {other for other in others if not self._branches.exists(other)}
        return names

    @cached_property
    def _by_history(self) -> list[str]:
        """For a branch that was made in another clone: those that it is stacked on, then the trunks."""
        trunks = self._branches.trunks
        others = {
            one.source_file: one.branch
            for one in self._ledger.sessions
            if one.branch and one.branch not in self.own and one.branch not in trunks
        }
        folders = sorted({posixpath.dirname(file) or "." for file in others})
        newest: dict[str, str] = {}
        for commit, file in self._branches.unmerged_additions(folders) if others else ():
            if file in others:
                newest.setdefault(others[file], commit)
        # After a squash merge or a cherry-pick, a handoff is in a commit that its own branch lacks.
        return [*(name for name, commit in newest.items() if self._branches.holds(name, commit)), *trunks]

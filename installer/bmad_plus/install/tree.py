"""The project's files as they will be: the planner writes here, and the disk is changed afterwards."""

import os
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import reach


class Link(NamedTuple):
    target: str


State = bytes | Link | None


class Change(NamedTuple):
    path: str
    before: State
    after: State


def state_on_disk(root: Path, path: str) -> State:
    """A file link inside the project is followed; only a pack folder's link is a state of its own."""
    place = root / path
    reach.check(root, path)
    if place.is_symlink():
        if reach.is_pack_folder(path):
            return Link(os.readlink(place).replace(os.sep, "/"))
        reach.check_file_link(root, path)
    return files.read_bytes(place)


def check_writable(root: Path, change: Change) -> None:
    """A link is made or removed in its folder, whatever it leads to."""
    place = root / change.path
    files.check_writable(place.parent if reach.is_pack_folder(change.path) else place)


def write_state(root: Path, path: str, state: State) -> None:
    place = root / path
    if isinstance(state, bytes):
        files.write(place, state)
    elif state is None:
        files.remove(place if isinstance(state_on_disk(root, path), Link) else files.real(place))
    else:
        files.link(place, state.target)


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._names: dict[Path, str] = {}
        self._start: dict[str, State] = {}
        self._now: dict[str, State] = {}

    def name(self, path: str) -> str:
        """One name for all the paths that links lead to the same file."""
        place = self.root / path
        resolved = files.real(place.parent) / place.name if reach.is_pack_folder(path) else files.real(place)
        return self._names.setdefault(resolved, path)

    def read(self, path: str) -> State:
        name = self.name(path)
        if name != path:
            reach.check(self.root, path)
        if name not in self._now:
            self._start[name] = self._now[name] = state_on_disk(self.root, name)
        return self._now[name]

    def document(self, path: str) -> files.Document | None:
        state = self.read(path)
        return files.decode(state, path) if isinstance(state, bytes) else None

    def text(self, path: str) -> str:
        document = self.document(path)
        return document.text if document else ""

    def exists(self, path: str) -> bool:
        try:
            return self.read(path) is not None
        except UnreadableError:
            return True

    def write(self, path: str, state: State) -> None:
        self.read(path)
        name = self.name(path)
        del self._now[name]  # changes are applied in the order of their last write
        self._now[name] = state

    def assume(self, path: str, state: State) -> None:
        """Plan as though the file held this."""
        self._start[self.name(path)] = self._now[self.name(path)] = state

    def changes(self) -> list[Change]:
        return [
            Change(path, self._start[path], now)
            for path, now in self._now.items()
            if now != self._start[path]
        ]

    def writes(self) -> list[Change]:
        """What must happen on disk. It differs from `changes` only after an interrupted run."""
        found = (Change(path, state_on_disk(self.root, path), now) for path, now in self._now.items())
        return [change for change in found if change.before != change.after]

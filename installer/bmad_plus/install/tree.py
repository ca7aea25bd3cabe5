"""The project's files as they will be: the planner writes here, and the disk is changed afterwards."""

import os
from collections.abc import Collection
from pathlib import Path

from bmad_plus.base import files, paths, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST
from bmad_plus.install import disk, reach
from bmad_plus.install.disk import FileBytes, FileChange, State
from bmad_plus.install.ownership import is_skill_folder


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.empty_folders: list[str] = []  # to be made, though they get no file
        self._names: dict[str, str] = {}
        self._first_names: dict[Path, str] = {}
        self._real_folders: dict[str, Path] = {}
        self._on_disk: dict[str, State] = {}
        self._cleared: set[str] = set()
        self._start: dict[str, State] = {}
        self._now: dict[str, State] = {}

    def name(self, path: str) -> str:
        """One name for all the paths that links lead to the same file."""
        if path not in self._names:
            folder, _, leaf = path.rpartition("/")
            if folder not in self._real_folders:
                self._real_folders[folder] = paths.real(self.root / folder)
            resolved = self._real_folders[folder] / leaf
            if os.path.lexists(resolved) and not is_skill_folder(path):
                resolved = paths.real(resolved)
            self._names[path] = self._first_names.setdefault(resolved, path)
        return self._names[path]

    def read(self, path: str) -> State:
        name = self.name(path)
        if name != path:
            reach.check(self.root, path)
        if name not in self._now:
            state = disk.read(self.root, name, self._cleared)
            self._on_disk[name] = self._start[name] = self._now[name] = state
            self._cleared.update(disk.parents(name))
        return self._now[name]

    def data(self, path: str) -> bytes | None:
        state = self.read(path)
        return state.data if isinstance(state, FileBytes) else None

    def files_in(self, folder: str) -> set[str]:
        """Those on disk, and those that the plan has put there so far."""
        planned = (name for name, state in self._now.items() if isinstance(state, FileBytes))
        return {
            *disk.files_in(self.root, folder),
            *(name for name in planned if name.startswith(f"{folder}/")),
        }

    def document(self, path: str) -> files.Document | None:
        data = self.data(path)
        return None if data is None else files.decode(data, path)

    def text(self, path: str) -> str:
        document = self.document(path)
        return document.text if document else ""

    def exists(self, path: str) -> bool:
        try:
            return self.read(path) is not None
        except UnreadableError:
            return True

    def is_free(self, path: str, once_gone: Collection[str] = ()) -> bool:
        """Whether no file is there, below it, or in the place of a folder on the way."""
        place = self.root / path
        is_folder = os.path.isdir(place) and not trust.is_link(place)
        inside = disk.files_in(self.root, path) if is_folder else {path}
        above = [folder for folder in disk.parents(path) if os.path.isfile(f"{self.root}/{folder}")]
        return not any(self.exists(other) for other in (*inside, *above) if other not in once_gone)

    def write(self, path: str, state: State) -> None:
        self.read(path)
        name = self.name(path)
        del self._now[name]  # changes are applied in the order of their last write
        self._now[name] = state

    def put(self, path: str, data: bytes) -> None:
        """Give a file new content, and keep its mode."""
        state = self.read(path)
        self.write(path, FileBytes(data, isinstance(state, FileBytes) and state.is_executable))

    def remove(self, path: str) -> None:
        self.write(path, None)

    def assume(self, path: str, state: State) -> None:
        """Plan as though the file held this."""
        self.read(path)
        self._start[self.name(path)] = self._now[self.name(path)] = state

    def changes(self) -> list[FileChange]:
        return self._changes_from(self._start)

    def writes(self) -> list[FileChange]:
        """What must happen on disk. It differs from `changes` only after an interrupted run."""
        return self._changes_from(self._on_disk)

    def _changes_from(self, earlier: dict[str, State]) -> list[FileChange]:
        """Removals follow writes, unless they are in the way. The manifest is last."""
        found = [
            FileChange(path, earlier[path], now) for path, now in self._now.items() if now != earlier[path]
        ]
        written = {change.path for change in found if change.after is not None}
        folders = {parent for path in written for parent in disk.parents(path)}

        def turn(change: FileChange) -> tuple[bool, bool, bool]:
            is_in_the_way = change.path in folders or not written.isdisjoint(disk.parents(change.path))
            return change.path == MANIFEST, not is_in_the_way, change.after is None

        return sorted(found, key=turn)

    def new_folders(self, made_earlier: list[str]) -> list[str]:
        """The folders that applying the tree creates."""
        written = [change.path for change in self.changes() if change.after is not None]
        parents = {parent for path in written for parent in disk.parents(path)}
        needed = sorted({*parents, *self.empty_folders})
        return [
            folder for folder in needed if folder in made_earlier or not os.path.isdir(self.root / folder)
        ]

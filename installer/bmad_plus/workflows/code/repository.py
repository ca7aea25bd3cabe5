"""Which of the project's files a note means by a name."""

import os
import posixpath
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from bmad_plus.base import trust, worktree
from bmad_plus.notes import references
from bmad_plus.notes.references import is_glob


class Names:
    """Some paths, which a note may give whole or by their end."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_leaf = defaultdict(list)
        for path in paths:
            self._by_leaf[path.rpartition("/")[2]].append(path)

    def meant_by(self, name: str, note_file: str) -> str | None:
        """The path itself, that path from the note's folder, or the only one that ends with it."""
        alike = self._by_leaf.get(name.rpartition("/")[2], [])
        beside_the_note = posixpath.normpath(posixpath.join(posixpath.dirname(note_file), name))
        for path in (name, beside_the_note):
            if path in alike:
                return path
        ending = [path for path in alike if path.endswith(f"/{name}")]
        return ending[0] if len(ending) == 1 else None


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _paths(self) -> list[str]:
        return worktree.names(self.root)

    @cached_property
    def files(self) -> Names:
        return Names(self._paths)

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self._paths:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    def is_folder(self, path: str) -> bool:
        return path in self._folders

    def holds(self, pattern: str) -> bool:
        """Whether a file, a folder or a glob has anything on disk, even something that git ignores."""
        if is_glob(pattern):
            return any(references.covers(pattern, path) for path in self._paths)
        if pattern.startswith("../"):
            return True  # what lies outside the project is not looked at
        return not trust.is_trusted((self.root / pattern).parent) or os.path.lexists(self.root / pattern)

"""Ask the project's repository which files it has, and how they changed."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, trust, worktree
from bmad_plus.notes import references
from bmad_plus.notes.references import is_glob

_RAW_FORMAT = ("--raw", "-z", "--no-abbrev", "--relative", "--no-color", "--no-ext-diff")
_MOST_PATHSPECS = 150  # with more, the whole log is faster, and the command line stays short
_MOST_COMMITS = 5000
_MOST_RENAMES_FOLLOWED = 5


class Revision(NamedTuple):
    commit: str
    day: str
    before: str | None  # the content's name in git, or None where there was no file
    after: str | None


class PathIndex:
    """A set of paths, in which a note may name one whole or by its end."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._by_leaf = defaultdict(list)
        for path in paths:
            self._by_leaf[path.rpartition("/")[2]].append(path)

    def meant_by(self, name: str, note_file: str) -> str | None:
        """Return the path that is the name, or is it from the note's folder, or alone ends with it."""
        alike = self._by_leaf.get(name.rpartition("/")[2], [])
        beside_the_note = posixpath.normpath(posixpath.join(posixpath.dirname(note_file), name))
        for path in (name, beside_the_note):
            if path in alike:
                return path
        ending = [path for path in alike if path.endswith(f"/{name}")]
        return ending[0] if len(ending) == 1 else None


class Repository:
    """The files of the working tree."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def _paths(self) -> list[str]:
        return worktree.names(self.root)

    @cached_property
    def files(self) -> PathIndex:
        return PathIndex(self._paths)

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


class History:
    """The changes since a day to every file whose path is, or ends with, one of some names."""

    def __init__(self, root: Path, names: set[str], since: date, seconds: float) -> None:
        self._root, self._seconds = root, seconds
        self._renames: dict[str, dict[str, str]] = {}
        self.changes: dict[str, list[Revision]] = defaultdict(list)  # oldest first
        escaped = [re.sub(r"([\[\]*?\\])", r"\\\1", name) for name in sorted(names)]
        pathspecs = [f":(glob)**/{name}" for name in escaped] if len(names) <= _MOST_PATHSPECS else ["."]
        flags = ("--no-renames", "--format=%x01%H %ct", f"--since={since} 00:00", f"-{_MOST_COMMITS}")
        printed = self._run("log", *_RAW_FORMAT, *flags, "--", *pathspecs)
        self.is_known = printed is not None
        items, commit, day = iter(printed or ()), "", ""
        for item in items:
            if item.startswith("\x01"):
                commit, time = item[1:].split()
                day = datetime.fromtimestamp(int(time)).date().isoformat()
            elif item.startswith(":"):
                before, after = (name if name.strip("0") else None for name in item.split()[2:4])
                self.changes[next(items)].insert(0, Revision(commit, day, before, after))

    def _run(self, *arguments: str) -> list[str] | None:
        return git.names(self._root, *arguments, seconds=self._seconds)

    def staged_removals(self) -> list[str]:
        flags = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=D")
        return self._run("diff", "--cached", *flags) or []

    def new_name(self, path: str, commit: str | None) -> str | None:
        """Return a file's name now, if it was renamed in the commit, or with no commit, in the index."""
        for _ in range(_MOST_RENAMES_FOLLOWED):
            renamed = self._renames_in(commit or "").get(path)
            if renamed is None or (self._root / renamed).exists():
                return renamed
            path = renamed
            last = self._run("log", "-1", "--format=%H", "--diff-filter=D", "--", f":(literal){path}")
            commit = last[0].strip() if last else None
        return None

    def _renames_in(self, commit: str) -> dict[str, str]:
        if commit not in self._renames:
            asked = ("diff-tree", "-r", "--no-commit-id", commit) if commit else ("diff", "--cached")
            items = self._run(*asked, "-z", "--name-status", "--relative", "-M", "--diff-filter=R") or []
            self._renames[commit] = dict(zip(items[1::3], items[2::3], strict=False))
        return self._renames[commit]

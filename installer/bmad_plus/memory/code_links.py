"""Give entries their paths and their drift. The result is kept until git or one of those files changes.

Which of the project's files a note means by a name.

What git knows of how some files changed.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, trust, worktree
from bmad_plus.catalogue import memo, queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.database import ANCHORS
from bmad_plus.notes import references
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.references import NamedPath, is_glob

_SECONDS_FOR_GIT = 20
_CHANGED_BY_ANY_COMMIT = ("index", "HEAD", "logs/HEAD")


def attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    return catalogue.read_snapshot(lambda: _attach(catalogue, entries))


def _attach(catalogue: Catalogue, entries: list[Entry]) -> list[Entry]:
    by_number = queries.named_by(catalogue, (entry.number for entry in entries))
    named = {entry: by_number[entry.number] for entry in entries if entry.number in by_number}
    if not named:
        return entries
    root = catalogue.workspace.checkout
    state = _state_of_git(root)
    stored = memo.some(catalogue, ANCHORS, [entry.id for entry in named]) if state else {}
    done = {}
    for entry in named:
        inputs, (found, drift) = stored.get(entry.id, ("", ([], [])))
        if inputs == _inputs(root, state, entry, [*named[entry], *found]):
            done[entry] = with_paths(entry, [NamedPath(*path) for path in found], drift)
    if due := {entry: listed for entry, listed in named.items() if entry not in done}:
        done |= _resolved(catalogue, due, state)
    return [done.get(entry, entry) for entry in entries]


def of_unsaved(catalogue: Catalogue, entry: Entry) -> Entry:
    """The same for an entry that the catalogue has not seen yet."""
    from bmad_plus.notes import fields, references

    found = fields.read_marks(entry.text)
    entry = entry._replace(is_pinned=found.is_pinned, reviewed=found.reviewed)
    named = references.find_paths(entry.text, found.files)
    return _resolved(catalogue, {entry: named}, state=None)[entry] if named else entry


def with_paths(entry: Entry, found: list[NamedPath], drift: list[str]) -> Entry:
    listed = tuple(path.target for path in found if path.is_listed)
    return entry._replace(paths=tuple(path.target for path in found), listed_paths=listed, drift=tuple(drift))


def _resolved(
    catalogue: Catalogue, named: dict[Entry, list[NamedPath]], state: str | None
) -> dict[Entry, Entry]:
    from bmad_plus.memory.drift import Resolver

    workspace = catalogue.workspace
    seconds = workspace.time_budget_seconds or _SECONDS_FOR_GIT
    resolver = Resolver(workspace.checkout, named, workspace.today, seconds)
    results = resolver.resolve()
    if state and resolver.is_complete:
        values = {
            entry.id: (_inputs(workspace.checkout, state, entry, [*named[entry], *result.paths]), result)
            for entry, result in results.items()
        }
        memo.keep(catalogue, ANCHORS, values)
    return {entry: with_paths(entry, *result) for entry, result in results.items()}


def _inputs(root: Path, state: str | None, entry: Entry, named: list[NamedPath]) -> str:
    stamps = (_stamp(os.path.join(root, target)) for target in sorted({target for target, _ in named}))
    return ascii(f"{root} {state} {entry.content_digest} {entry.status} {' '.join(stamps)}")


def _stamp(path: str) -> str:
    with suppress(OSError, ValueError):
        info = os.lstat(path)
        return f"{info.st_mtime_ns}.{info.st_ctime_ns}.{info.st_size}"
    return "-"


def _state_of_git(root: Path) -> str | None:
    """Read without starting git. None outside a repository, where nothing tells that files came or went."""
    folder = git.own_folder(root)
    if folder is None:
        return None
    return " ".join(_stamp(os.path.join(folder, name)) for name in _CHANGED_BY_ANY_COMMIT)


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


_RAW = ("--raw", "-z", "--no-abbrev", "--relative", "--no-color", "--no-ext-diff")
_MOST_PATHSPECS = 150  # with more, the whole log is faster, and the command line stays short
_MOST_COMMITS = 5000
_MOST_RENAMES_FOLLOWED = 5


class Revision(NamedTuple):
    commit: str
    day: str
    before: str | None  # the content's name in git, or None where there was no file
    after: str | None


class History:
    def __init__(self, root: Path, names: set[str], since: date, seconds: float) -> None:
        """The changes since a day to every file whose path is, or ends with, one of the names."""
        self._root, self._seconds = root, seconds
        self._renames: dict[str, dict[str, str]] = {}
        self.changes: dict[str, list[Revision]] = defaultdict(list)  # oldest first
        escaped = [re.sub(r"([\[\]*?\\])", r"\\\1", name) for name in sorted(names)]
        pathspecs = [f":(glob)**/{name}" for name in escaped] if len(names) <= _MOST_PATHSPECS else ["."]
        flags = ("--no-renames", "--format=%x01%H %ct", f"--since={since} 00:00", f"-{_MOST_COMMITS}")
        printed = self._run("log", *_RAW, *flags, "--", *pathspecs)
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
        """What the file is called now, if the commit that removed it, or else the index, renamed it."""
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

"""Ask the project's repository which files it has, and how they changed."""

import os
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git, trust, worktree
from bmad_plus.base.branches import Branches
from bmad_plus.base.text import composed, spellings
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.references import covers_any, first_covered, is_glob

_RAW_FORMAT = ("--raw", "-z", "--no-abbrev", "--relative", "--no-color", "--no-ext-diff")
_MOST_PATHSPECS = 200  # with more, the whole log is faster, and the command line stays short
_MOST_COMMITS = 5000
_DAYS_BACK_IF_UNDATED = 365
_SECONDS_FOR_GIT = 20


class Revision(NamedTuple):
    commit: str
    day: str
    before: str | None  # the content's name in git, or None where there was no file
    after: str | None


class PathIndex:
    """A set of paths, in which a note may name one whole or by its end."""

    def __init__(self, paths: Iterable[str]) -> None:
        self.stored = {composed(path): path for path in paths}

    @cached_property
    def _by_leaf(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for path in self.stored:
            found[path.rpartition("/")[2]].append(path)
        return found

    @cached_property
    def in_order(self) -> list[str]:
        return sorted(self.stored)

    def ending_with(self, name: str) -> list[str]:
        alike = self._by_leaf.get(name.rpartition("/")[2], [])
        return [self.stored[path] for path in alike if path.endswith(f"/{name}")]

    def meant_by(self, name: str, note_file: str) -> str | None:
        """Return the path that is the name, or is it from the note's folder, or alone ends with it."""
        name = composed(name)
        beside_the_note = posixpath.normpath(posixpath.join(posixpath.dirname(note_file), name))
        if path := self.stored.get(name) or self.stored.get(beside_the_note):
            return path
        ending = self.ending_with(name)
        return ending[0] if len(ending) == 1 else None


class Repository:
    """The files of the working tree."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.samples: dict[str, str | None] = {}  # for each glob, a file that it matches or once matched

    @cached_property
    def files(self) -> PathIndex:
        return PathIndex(worktree.names(self.root))

    @cached_property
    def _outside_the_checkout(self) -> PathIndex:
        tagged = git.names(self.root, "ls-files", "-z", "-t") or []
        return PathIndex(line[2:] for line in tagged if line.startswith("S"))

    def is_folder(self, path: str) -> bool:
        return not is_glob(path) and covers_any(path, self.files.in_order)

    def holds(self, pattern: str) -> bool:
        """Whether a file, a folder or a glob has anything in the project, even something that git ignores."""
        if is_glob(pattern):
            if self.samples.get(pattern) not in self.files.stored:
                self.samples[pattern] = first_covered(pattern, self.files.in_order)
            return self.samples[pattern] is not None
        if pattern.startswith("../") or not trust.is_trusted((self.root / pattern).parent):
            return True  # what lies outside the project is not looked at
        is_on_disk = any(os.path.lexists(self.root / name) for name in spellings(pattern))
        return is_on_disk or self.leaves_out(pattern)

    def leaves_out(self, path: str) -> bool:
        """Whether a missing path is only not checked out: in a sparse checkout, or an empty submodule."""
        if composed(path) in self.files.stored or self.is_folder(path):
            sparse = self._outside_the_checkout
            return composed(path) in sparse.stored or covers_any(path, sparse.in_order)
        submodules = (self.root / f for f in Path(path).parents if f.as_posix() in self.files.stored)
        return any(folder.is_dir() and not os.listdir(folder) for folder in submodules)


def first_day(written: str | None, today: date) -> str:
    """Return the day from which changes count for a note with this date."""
    return max(written or (today - timedelta(_DAYS_BACK_IF_UNDATED)).isoformat(), "1971-01-01")


class History:
    """The changes to every file whose path or folder is, or ends with, a name that some notes give."""

    def __init__(self, workspace: Workspace, named: list[tuple[str, str | None]]) -> None:
        """`named` has each name with its note's date. What came before the oldest is not read."""
        self._root, self._seconds = workspace.checkout, workspace.time_budget_seconds or _SECONDS_FOR_GIT
        # Many notes ask the same.
        self.commits_after, self._renames_in = cache(self._list_commits_after), cache(self._find_renames)
        self.is_known = True  # until git fails to answer
        self._cut_on = ""  # the day of the oldest commit that was read, if there were more
        self.changes: dict[str, list[Revision]] = defaultdict(list)  # oldest first
        since = min(first_day(written, workspace.today) for _, written in named)
        names = {form for name, _ in named for form in (*spellings(name), name.lstrip("./"))}
        names = {name for name in names if name and not is_glob(name) and not name.startswith("../")}
        escaped = [re.sub(r"([\[\]*?\\])", r"\\\1", name) for name in sorted(names)]
        pathspecs = [f":(glob)**/{name}{inside}" for name in escaped for inside in ("", "/**")]
        pathspecs = pathspecs if len(pathspecs) <= _MOST_PATHSPECS else ["."]
        flags = ("--no-renames", "--format=%x01%H %ct", f"--since={since} 00:00", f"-{_MOST_COMMITS}")
        head = ("--ignore-missing", "HEAD")  # a new repository has none
        items = iter(self._run("log", *_RAW_FORMAT, *flags, *head, "--", *pathspecs) if names else ())
        commit, day, count = "", "", 0
        for item in items:
            if item.startswith("\x01"):
                commit, time = item[1:].split()
                day, count = datetime.fromtimestamp(int(time)).date().isoformat(), count + 1
            elif item.startswith(":"):
                before, after = (name if name.strip("0") else None for name in item.split()[2:4])
                self.changes[next(items)].insert(0, Revision(commit, day, before, after))
        if count == _MOST_COMMITS:
            self._cut_on = day

    def _run(self, *arguments: str) -> list[str]:
        printed = git.names(self._root, *arguments, seconds=self._seconds) if self.is_known else None
        self.is_known = printed is not None
        return printed or []

    def contents(self, objects: set[str]) -> dict[str, str]:
        found = git.blobs(self._root, objects, self._seconds)
        self.is_known &= found is not None
        return {name: blob.decode("utf-8", "replace") for name, blob in (found or {}).items()}

    @cached_property
    def _shallow_until(self) -> str:
        if not Branches(self._root).is_shallow:
            return ""
        return max(self._run("log", "-z", "--max-parents=0", "--format=%cs"), default="")

    def gap_since(self, day: str) -> str | None:
        """Say why some changes since that day are not known, if so."""
        if day <= self._cut_on:
            return f"only the last {_MOST_COMMITS:,} commits are read"
        return "this clone is shallow" if day < self._shallow_until else None

    def _list_commits_after(self, commit: str, touching: str = "") -> list[str] | None:
        """List the commits that HEAD has and `commit` lacks, newest first. None unless HEAD has `commit`."""
        paths = [f":(literal){touching}"] if touching else []
        asked = ("rev-list", "--left-right", f"{commit}...HEAD", "--", *paths)
        listed = git.run(self._root, *asked, seconds=self._seconds)
        return None if listed is None or "<" in listed else listed.replace(">", "").split()

    @cached_property
    def removals(self) -> dict[str, Revision | None]:
        """The commit that removed each file or folder that is gone, or None if that is not committed."""
        found: dict[str, Revision | None] = {}
        flags = ("-z", "--name-only", "--relative", "--no-renames", "--diff-filter=D")
        staged = dict.fromkeys(self._run("diff", "--cached", *flags))
        last = {path: change for path, changes in self.changes.items() for change in changes[-1:]}
        gone = sorted((pair for pair in last.items() if not pair[1].after), key=lambda pair: pair[1].day)
        for path, change in (*gone, *staged.items()):
            found[path] = change
            while (path := posixpath.dirname(path)) and not os.path.lexists(self._root / path):
                found[path] = change
        return found

    @cached_property
    def removed(self) -> PathIndex:
        return PathIndex(self.removals)

    def new_name(self, path: str) -> str | None:
        """Return the name that a removed file or folder has now, if it was renamed."""
        seen, commit = set(), removal.commit if (removal := self.removals.get(path)) else ""
        while path not in seen and (renamed := self._renames_in(commit).get(path)):
            if (self._root / renamed).exists():
                return renamed
            seen.add(path)
            path = renamed
            last = self._run("log", "-1", "--format=%H", "--diff-filter=D", "--", f":(literal){path}")
            commit = "".join(last).strip()
        return None

    def _find_renames(self, commit: str) -> dict[str, str]:
        asked = ("diff-tree", "-r", "--no-commit-id", commit) if commit else ("diff", "--cached")
        items = self._run(*asked, "-z", "--name-status", "--relative", "-M", "--diff-filter=R")
        moves = Counter[tuple[str, str]]()
        for old, new in zip(items[1::3], items[2::3], strict=False):
            moves[old, new] += 1
            while "/" in old and "/" in new and posixpath.basename(old) == posixpath.basename(new):
                old, new = posixpath.dirname(old), posixpath.dirname(new)
                moves[old, new] += 1
        return dict(sorted(moves, key=moves.__getitem__))  # a folder goes where most of its files went

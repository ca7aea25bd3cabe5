"""What git knows of how some files changed."""

import re
from collections import defaultdict
from datetime import date, datetime
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import git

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

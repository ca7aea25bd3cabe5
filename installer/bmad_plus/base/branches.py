"""Which branch is checked out, and where it came from. Git's own files answer first, as that is quicker."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from bmad_plus.base import files, git
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line

TRUNKS = ("main", "master", "trunk")
HEADS, _REMOTES = "refs/heads/", "refs/remotes/"
_KEPT_IN_A_REFTABLE = ".invalid"
# HEAD is on no branch during a rebase, and these files name the one that it returns to.
_HEAD_FILES = ("HEAD", "rebase-merge/head-name", "rebase-apply/head-name")
_CREATED = regex(r"\S+ (?P<commit>\S+) [^\t]* (?P<time>\d+) \S+\tbranch: Created from (?P<start>.+)")
_RENAMED = regex(r"\t[Bb]ranch: renamed refs/heads/(\S+) to ")


class Branches:
    """A repository's branches. Names are printable, and have no remote's name in front."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._own = git.own_folder(folder)
        # A worktree has a HEAD of its own, and shares the rest.
        self.shared_folder = self._own and self._own / _git_file(self._own, "commondir").strip()

    @cached_property
    def current(self) -> str:
        """The checked-out branch. Empty outside a repository, and with a detached HEAD."""
        for file in _HEAD_FILES:
            ref = _git_file(self._own, file).strip().removeprefix("ref: ")
            if ref == HEADS + _KEPT_IN_A_REFTABLE:
                ref = (git.run(self._folder, "symbolic-ref", "-q", "HEAD") or "").strip()
            if ref.startswith(HEADS):
                return one_line(ref.removeprefix(HEADS))
        return ""

    @property
    def is_shallow(self) -> bool:
        return bool(_git_file(self.shared_folder, "shallow"))

    def former_names(self, name: str) -> list[str]:
        return _RENAMED.findall(self._reflog(name))

    def created_from(self, name: str) -> str | None:
        """Return the branch that this one started from. Only the reflog of the clone that made it knows."""
        created = _CREATED.match(self._reflog(name))
        if created is None:
            return None
        names = [name, *self.former_names(name)]
        start: str | None = created["start"]
        if start == "HEAD":
            start = self._checked_out_before(names, created["commit"], int(created["time"]))
        if start and not self._reflog(start):
            start = self._branch_named(start)
        return None if start in names else start

    def exists(self, name: str) -> bool:
        return bool(self._refs_of(name))

    @property
    def trunks(self) -> list[str]:
        """The remote's default branch, then those with a trunk's usual name."""
        defaults = [_short(target) for target in self._refs.values() if target]
        return list(dict.fromkeys([*defaults, *TRUNKS]))

    def is_finished(self, name: str) -> bool:
        """Whether a branch was deleted. A merged remote ref, which lingers until a prune, does not count."""
        refs = self._refs_of(name)
        if refs and (HEADS + name in refs or f"moving from {name} to " not in self._checkouts):
            return False
        return all(ref in self._merged for ref in refs)

    @cached_property
    def _checkouts(self) -> str:
        return _git_file(self._own, "logs/HEAD")

    @cached_property
    def _merged(self) -> list[str]:
        listed = git.run(self._folder, "for-each-ref", "--format=%(refname)", "--merged=HEAD", _REMOTES)
        return (listed or "").split()

    @cached_property
    def beyond_trunk(self) -> set[str]:
        """The files that this branch has added or changed since it left the trunk."""
        flags = ("-z", "--name-only", "--no-renames", "--relative")
        refs = (ref for name in self.trunks for ref in self._refs_of(name))  # the local one may be behind
        changed = [set(git.names(self._folder, "diff", *flags, f"{ref}...HEAD", "--") or ()) for ref in refs]
        return set.intersection(*changed) if changed else set()

    def unmerged_additions(self, paths: list[str]) -> Iterator[tuple[str, str]]:
        """Yield (commit, added file) for this branch's own commits that no trunk has, newest first."""
        merged = [f"^{ref}" for trunk in self.trunks for ref in self._refs_of(trunk)]
        return additions(self._folder, "%H", ["--first-parent", "--no-merges", *merged], paths)

    def holds(self, name: str, commit: str) -> bool:
        """Whether the branch, here or on a remote, contains the commit."""
        refs = self._refs_of(name)
        return bool(refs and git.run(self._folder, "for-each-ref", "--contains", commit, *refs))

    def _checked_out_before(self, names: list[str], commit: str, since: int) -> str | None:
        """Return the branch that was checked out just before the new one."""
        wanted = "|".join(map(re.escape, names))
        move = rf"(?m)^{commit} {commit} [^\t]* (\d+) \S+\tcheckout: moving from (\S+) to (?:{wanted})$"
        moves = re.findall(move, self._checkouts)
        return next((left for time, left in moves if int(time) >= since), None)

    def _branch_named(self, start: str) -> str | None:
        """Return the branch that `origin/x` or a full ref stands for. None for a tag or a commit."""
        for ref in (start, HEADS + start, _REMOTES + start):
            if ref in self._refs:
                return _short(self._refs[ref] or ref)
        return None

    def _reflog(self, name: str) -> str:
        return "" if ".." in name else _git_file(self.shared_folder, f"logs/{HEADS}{name}")

    @cached_property
    def _refs(self) -> dict[str, str]:
        """Each branch's ref, mapped to its target if it is a remote's HEAD."""
        listed = git.run(self._folder, "for-each-ref", "--format=%(refname) %(symref)", HEADS, _REMOTES)
        pairs = (line.partition(" ") for line in (listed or "").split("\n"))
        return {ref: target for ref, _, target in pairs}

    def _refs_of(self, name: str) -> list[str]:
        return [ref for ref in self._refs if ref and _short(ref) == name]


def additions(folder: Path, header: str, limits: list[str], paths: list[str]) -> Iterator[tuple[str, str]]:
    """Yield (commit, added file) under the paths, newest first. `header` is git's format for the commit."""
    flags = ("-z", f"--format=%x01{header}", "--diff-filter=A", "--name-only", "--relative", "--no-renames")
    commit = ""
    for item in git.names(folder, "--literal-pathspecs", "log", *flags, "HEAD", *limits, "--", *paths) or []:
        if item.startswith("\x01"):
            commit = item[1:]
        else:
            yield commit, item


def _short(ref: str) -> str:
    if ref.startswith(_REMOTES):
        return one_line(ref.removeprefix(_REMOTES).partition("/")[2])
    return one_line(ref.removeprefix(HEADS))


def _git_file(folder: Path | None, name: str) -> str:
    try:
        content = files.read_bytes(folder / name) if folder else None
    except (UnreadableError, ValueError):
        return ""
    return (content or b"").decode("utf-8", "surrogateescape")

"""The lessons that this user saved on other branches, as one source for each branch.

Git holds the only copy. What was found is kept with a stamp of git's files, so a warm hook starts no git.
"""

import os
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from bmad_plus.base import files, git, paths
from bmad_plus.base.branches import Branches
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry
from bmad_plus.sources.listing import SETTLING_SECONDS, SUFFIXES, FoundFiles, ListedFile
from bmad_plus.sources.sources import Source, SourceGroup

if TYPE_CHECKING:
    from bmad_plus.sources.branch_reader import BranchReader

LESSONS = f"{MEMORY}/lessons"  # how the name of each file or folder of lessons begins
WITHHELD = "bmad-plus-withheld"  # in git's folder: checksums of the lessons that a redaction could not reach


class Memo(Protocol):
    """A value that the catalogue keeps, with a stamp of what it was made from."""

    def read(self) -> tuple[str | None, Any]: ...

    def write(self, inputs: str, value: object) -> Any: ...


class OtherBranches:
    """The kind of source that reads a branch: from its worktree if it has one, else from its last commit."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._branches = workspace, Branches(workspace.root)
        self._shown: dict[str, dict[str, list[str]]] = {}  # by branch and file, the marks of its lessons

    def sources(self, shown: Memo, written: Memo) -> list[Source]:
        """Return a source for each branch that has lessons to show. The memos keep the reader's results."""
        shared, own = self._branches.shared_folder, git.own_folder(self._workspace.root)
        if shared is None or own is None:
            return []
        logs = files.walk(shared / "logs/refs/heads")
        reflogs = {name: _stamp(entry.path) for name, entry in logs if not entry.is_dir()}
        reflogs.pop(self._branches.current, None)
        reftable = _stamp(shared / "reftable/tables.list")
        worktrees = {str(root): _worktree_stamp(root) for root in self._other_worktrees(shared)}
        if not (reflogs or reftable or worktrees):
            return []
        settings = self._settings_stamp(shared)
        head = f"{_stamp(own / 'HEAD')} {_stamp(own / 'logs/HEAD')}"
        stamp = checksum(f"{settings} {head} {reftable} {reflogs} {worktrees}")
        kept_stamp, self._shown = shown.read()
        if kept_stamp != stamp:
            found = self.reader.written(written.read()[1] or {}, settings, reflogs, worktrees)
            self._shown = self.reader.awaiting_review(found)
            if self.reader.is_complete:
                written.write("", found)
                shown.write(stamp, self._shown)
        root = self._workspace.memory
        return [
            Source(f"{branch}:{MEMORY}", root, SourceGroup.BRANCHES, kind=self, branch=branch)
            for branch in self._shown
        ]

    @cached_property
    def reader(self) -> "BranchReader":
        from bmad_plus.sources.branch_reader import BranchReader  # a warm hook needs none

        return BranchReader(self._workspace)

    def list_files(self, source: Source, found: FoundFiles) -> Iterator[ListedFile]:
        for name, marks in self._shown[source.branch].items():
            shown = f"{source.branch}:{name}"
            yield ListedFile(source, shown, shown, " ".join(marks), size=0, saved_at=0)

    def read(self, source: Source, name: str) -> bytes:
        return self.reader.texts(source.branch).get(source.name_in_git(name), "").encode()

    def lessons(self, source: Source, name: str) -> list[Entry]:
        """Return the entries to show of a listed file. Its other entries are the team's, or a stranger's."""
        name = source.name_in_git(name)
        return self.reader.lessons(source.branch, name, self._shown[source.branch][name])

    def _other_worktrees(self, shared: Path) -> Iterator[Path]:
        """Yield the project's root in each other worktree."""
        root = self._workspace.root
        top = git.top_level(root) or root
        markers = [shared] if paths.real(shared).name == ".git" else []
        for pointer in sorted(shared.glob("worktrees/*/gitdir")):
            with suppress(OSError):
                markers.append(pointer.parent / os.fsdecode(pointer.read_bytes().strip()))
        tops = (paths.real(marker).parent for marker in markers)
        return (other / root.relative_to(top) for other in tops if other != paths.real(top))

    def _settings_stamp(self, shared: Path) -> str:
        """Return a stamp of what says who the user is, and which lessons are withheld."""
        env, home = self._workspace.env, self._workspace.home or shared
        users = env.get("GIT_CONFIG_GLOBAL") or home / ".gitconfig"
        second = Path(env.get("XDG_CONFIG_HOME") or home / ".config", "git/config")
        stamps = map(_stamp, (shared / "config", shared / WITHHELD, users, second))
        return checksum(f"{env.get('GIT_AUTHOR_EMAIL')} {list(stamps)}")


def lesson_files(root: Path) -> dict[str, str] | None:
    """Return the path of each file of lessons in a worktree, by name. None if git's copy must be used."""
    folder, own = root / MEMORY, git.own_folder(root)
    is_merging = own and any(os.path.exists(own / name) for name in ("MERGE_HEAD", "CHERRY_PICK_HEAD"))
    if is_merging or not folder.is_dir() or paths.real(folder) != paths.real(root) / MEMORY:
        return None
    start = str(root / LESSONS)
    return {
        f"{MEMORY}/{name}": entry.path
        for name, entry in files.walk(folder, skip=lambda entry: not entry.path.startswith(start))
        if entry.is_file(follow_symlinks=False) and name.lower().endswith(SUFFIXES)
    }


def checksum(text: str) -> str:
    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):x}{len(data):x}"


def _worktree_stamp(root: Path) -> str:
    own, found = git.own_folder(root), lesson_files(root)
    stamps = found and {name: _stamp(path) + _unsettled_content(path) for name, path in found.items()}
    return checksum(f"{own and _stamp(own / 'HEAD')} {stamps}")


def _unsettled_content(path: str) -> str:
    """Return a checksum of a file that is so new that it could change again and keep its time."""
    with suppress(OSError, UnreadableError):
        if abs(time.time() - os.stat(path).st_ctime) < SETTLING_SECONDS:
            return str(zlib.crc32(files.read_bytes(Path(path)) or b""))
    return ""


def _stamp(path: Path | str) -> str:
    try:
        info = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{info.st_mtime_ns} {info.st_ctime_ns} {info.st_size} {info.st_ino}"

"""Find when a project last changed.

Starting git for each project would make a scan slow, so dulwich reads the refs, the objects and the index.
It is never shown a repository's configuration, and so runs nothing that is named there. Git itself is asked
about whatever dulwich cannot read or leaves in doubt.
"""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git

FileStats = dict[str, os.stat_result]


class _Checkout(NamedTuple):
    last_commit: int
    # Each tracked file's modification time and size in the index. None if a change may be staged.
    tracked: dict[str, tuple[object, int]] | None = None


def last_change(root: Path, found: FileStats) -> float | None:
    """Return the time of the last commit or uncommitted edit, or without git that of the newest file.

    File times alone would make every fresh clone look active.
    """
    checkout = (_read_checkout(root / ".git") or _ask_git(root)) if os.path.exists(root / ".git") else None
    if checkout is None:
        return max((info.st_mtime for info in found.values()), default=None)
    return max([checkout.last_commit, *_edit_times(root, found, checkout)])


def _read_checkout(git_folder: Path) -> _Checkout | None:
    """Read a `.git` folder with dulwich. Return None if it is damaged, or of a kind that needs git."""
    from dulwich.index import Index, IndexEntry
    from dulwich.object_store import DiskObjectStore, iter_tree_contents
    from dulwich.objects import Commit
    from dulwich.refs import HEADREF, DiskRefsContainer, Ref

    unread = {os.path.join(git_folder, name) for name in ("hooks", "logs", "lfs", "modules")}
    entries = files.walk(git_folder, skip=lambda entry: entry.path in unread)
    if not all(entry.is_file() or files.is_folder(entry) for _, entry in entries):
        return None  # on a pipe, dulwich would wait for ever
    # dulwich's errors for a damaged repository have no common base.
    with suppress(Exception), closing(DiskObjectStore(git_folder / "objects")) as store:
        refs = DiskRefsContainer(git_folder)
        head = store[refs[HEADREF]]
        if not isinstance(head, Commit):
            return None
        tips = [head, *(store[tip] for tip in refs.as_dict(Ref(b"refs/heads")).values() if tip != head.id)]
        newest = max(tip.commit_time for tip in tips if isinstance(tip, Commit))
        index = {name: e for name, e in Index(git_folder / "index").items() if isinstance(e, IndexEntry)}
        if _is_after((git_folder / "index").stat(), newest):  # or else nothing was staged since
            committed = {entry.path: entry.sha for entry in iter_tree_contents(store, head.tree)}
            if committed != {name: entry.sha for name, entry in index.items()}:
                return _Checkout(newest)
        return _Checkout(newest, {os.fsdecode(name): (e.mtime, e.size) for name, e in index.items()})
    return None


def _ask_git(root: Path) -> _Checkout | None:
    branches = ("--branches",) if (root / ".git").is_dir() else ()  # a worktree counts only its own commits
    # Naming the folder stops git from climbing to an outer repository when this one is broken.
    output = git.run(root, "--git-dir=.git", "log", "-1", "--format=%ct", *branches, "HEAD", "--") or ""
    return _Checkout(int(output)) if output.strip().isdigit() else None


def _edit_times(root: Path, found: FileStats, checkout: _Checkout) -> list[float]:
    """Return the times of the edits since the last commit. Git starts only if the index leaves a doubt."""
    tracked = checkout.tracked or {}
    # Tracked files count even in a folder that is not walked, and so does deleting one.
    unwalked = {name: _nearest_stat(root / name) for name in tracked.keys() - found.keys()}
    newer = {name: info for name, info in (found | unwalked).items() if _is_after(info, checkout.last_commit)}
    touched = [
        info.st_mtime
        for name, info in newer.items()
        if tracked.get(name) != (divmod(info.st_mtime_ns, 10**9), info.st_size)
    ]
    if checkout.tracked is not None and not touched:
        return []
    edited = git.uncommitted(root)
    if edited is None:
        return touched
    newer |= {name: _nearest_stat(root / name) for name in edited if not os.path.lexists(root / name)}
    return [newer[name].st_mtime for name in edited if name in newer]


def _is_after(info: os.stat_result, commit_time: int) -> bool:
    return info.st_mtime > commit_time + 1  # git keeps whole seconds


def _nearest_stat(path: Path) -> os.stat_result:
    """Return the file's status or, for a deleted file, that of the folder which it was in."""
    return os.lstat(next(place for place in (path, *path.parents) if os.path.lexists(place)))

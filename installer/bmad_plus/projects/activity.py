"""Find when a project last changed."""

import os
from pathlib import Path

from bmad_plus.base import git, gitindex
from bmad_plus.projects import gitfiles

# Git keeps a commit's time in whole seconds.
_COMMIT_PRECISION_SECONDS = 1


def last_change(root: Path, found: dict[str, os.stat_result]) -> float | None:
    """The last commit or uncommitted edit. File times alone would make every fresh clone look active."""
    committed = _last_commit(root) if os.path.exists(f"{root}/.git") else None
    if committed is None:
        return max((info.st_mtime for info in found.values()), default=None)
    return max([committed, *_edit_times(root, found, committed)])


def _edit_times(root: Path, found: dict[str, os.stat_result], committed: int) -> list[float]:
    """When files were edited after the last commit. Git is started only if its index leaves a doubt."""
    index = gitindex.read(root / ".git")
    is_committed = index is not None and index.is_committed
    tracked = index.files if index and is_committed else {}
    # Tracked files count even in a folder that is not walked, and so does deleting one.
    unwalked = {name: _status(root / name) for name in tracked.keys() - found.keys()}
    after_commit = committed + _COMMIT_PRECISION_SECONDS
    newer = {name: info for name, info in (found | unwalked).items() if info.st_mtime > after_commit}
    touched = [info for name, info in newer.items() if tracked.get(name) != (info.st_mtime_ns, info.st_size)]
    if is_committed and not touched:
        return []
    edited = git.uncommitted(root)
    if edited is None:
        return [info.st_mtime for info in touched]
    newer |= {name: _status(root / name) for name in edited if not os.path.lexists(root / name)}
    return [newer[name].st_mtime for name in edited if name in newer]


def _status(path: Path) -> os.stat_result:
    """For a file that is gone, that of the folder which it left."""
    return os.lstat(next(place for place in (path, *path.parents) if os.path.lexists(place)))


def _last_commit(root: Path) -> int | None:
    time = gitfiles.last_commit_time(f"{root}/.git")
    if time is not None:
        return time
    # Naming the folder stops git from climbing to an outer repository when this one is broken.
    branches = ("--branches",) if (root / ".git").is_dir() else ()
    output = git.run(root, "--git-dir=.git", "log", "-1", "--format=%ct", *branches, "HEAD", "--") or ""
    return int(output) if output.strip().isdigit() else None

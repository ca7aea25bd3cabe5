"""Walk the folders that hold a person's own work, and find when it last changed."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import git
from bmad_plus.projects import gitfiles

_NOT_OWN_WORK = frozenset(
    {
        *("node_modules", "bower_components", "vendor", "Pods", "site-packages", "venv", "__pycache__"),
        *("dist", "build", "_build", "target", "DerivedData"),
        *("AppData", "System Volume Information", "$RECYCLE.BIN", "lost+found"),
    }
)
_SYSTEM_FOLDERS = frozenset(
    {"/proc", "/sys", "/dev", "/usr", "/etc", "/var", "/System", "/Library", "/Applications"}
    | {"C:\\Windows", "C:\\Program Files", "C:\\Program Files (x86)", "C:\\ProgramData"}
)
_CLUTTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})


def is_skipped(folder: os.DirEntry[str]) -> bool:
    return folder.name.startswith(".") or folder.name in _NOT_OWN_WORK or folder.path in _SYSTEM_FOLDERS


def is_environment(names: set[str]) -> bool:
    """A virtual environment, whatever it is called."""
    return "pyvenv.cfg" in names or "conda-meta" in names


def own_files(root: str) -> Iterator[tuple[str, os.stat_result]]:
    """Each file's path from the root, with `/`, and its status."""
    pending = [(root, "")]
    while pending:
        folder, prefix = pending.pop()
        with suppress(OSError):
            entries = list(os.scandir(folder))
            if prefix and is_environment({entry.name for entry in entries}):
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    if not is_skipped(entry) or entry.name == ".github":
                        pending.append((entry.path, f"{prefix}{entry.name}/"))
                elif entry.name not in _CLUTTER and entry.name != ".git":
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)


def last_change(root: Path, found: dict[str, os.stat_result]) -> float | None:
    """The last commit or uncommitted edit. File times alone would make every fresh clone look active."""
    git_dir = f"{root}/.git"
    committed = _last_commit(root) if os.path.exists(git_dir) else None
    if committed is None:
        return max((info.st_mtime for info in found.values()), default=None)
    tracked = gitfiles.checked_out_files(git_dir)
    # Tracked files count even in a folder that is not walked, and so does deleting one.
    others = {name: _status(root / name) for name in (tracked or {}).keys() - found.keys()}
    newer = {name: info for name, info in (found | others).items() if info.st_mtime > committed + 1}
    touched = {n for n, info in newer.items() if (tracked or {}).get(n) != (info.st_mtime_ns, info.st_size)}
    if (touched or tracked is None) and (edited := git.uncommitted(root)) is not None:
        gone = (name for name in edited if not os.path.lexists(root / name))
        newer |= {name: _status(root / name) for name in gone}
        touched = set(edited) & newer.keys()
    return max([committed, *(newer[name].st_mtime for name in touched)])


def _status(path: Path) -> os.stat_result:
    """For a file that is gone, that of the folder which it left."""
    return os.lstat(next(place for place in (path, *path.parents) if os.path.lexists(place)))


def _last_commit(root: Path) -> int | None:
    if (time := gitfiles.last_commit_time(f"{root}/.git")) is not None:
        return time
    # Naming the folder stops git from climbing to an outer repository when this one is broken.
    branches = ("--branches",) if (root / ".git").is_dir() else ()
    output = git.run(root, "--git-dir=.git", "log", "-1", "--format=%ct", *branches, "HEAD", "--") or ""
    return int(output) if output.strip().isdigit() else None

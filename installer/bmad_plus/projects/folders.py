"""Walk the folders that hold a person's own work."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from bmad_plus.base import trust
from bmad_plus.base.patterns import regex

_NOT_OWN_WORK = frozenset(
    {
        *("node_modules", "bower_components", "vendor", "Pods", "site-packages", "venv", "__pycache__"),
        *("dist", "build", "_build", "target", "DerivedData"),
        *("AppData", "System Volume Information", "$RECYCLE.BIN", "$Recycle.Bin", "lost+found"),
    }
)
_SYSTEM_FOLDERS = frozenset(
    {"/proc", "/sys", "/dev", "/usr", "/etc", "/var", "/System", "/Library", "/Applications"}
)
_WINDOWS_SYSTEM_FOLDER = regex(
    r"""
    (?: [a-z]: | /mnt/[a-z] ) [\\/]   # any drive, also as WSL mounts it
    (?: Windows (?:\.old|Apps)? | Program\ Files (?:\ \(x86\))? | ProgramData | Recovery | PerfLogs )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_CLUTTER = frozenset({".DS_Store", "Thumbs.db", "desktop.ini"})


def is_skipped(folder: os.DirEntry[str]) -> bool:
    return folder.name.startswith(".") or folder.name in _NOT_OWN_WORK or is_of_the_system(folder.path)


def is_of_the_system(path: str) -> bool:
    return path in _SYSTEM_FOLDERS or _WINDOWS_SYSTEM_FOLDER.fullmatch(path) is not None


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
                if entry.is_dir(follow_symlinks=False) and not trust.is_link(entry):
                    if not is_skipped(entry) or entry.name == ".github":
                        pending.append((entry.path, f"{prefix}{entry.name}/"))
                elif entry.name not in _CLUTTER and entry.name != ".git":
                    yield prefix + entry.name, entry.stat(follow_symlinks=False)

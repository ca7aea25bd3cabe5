"""Walk the folders that hold a person's own work."""

import os
from collections.abc import Iterator
from contextlib import suppress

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

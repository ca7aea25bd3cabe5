"""Index many notes in a process of its own, so that no hook waits for it.

The process keeps a marker file fresh while it works, so that hooks start no second one.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from bmad_plus.base.errors import TooSlowError
from bmad_plus.base.workspace import Workspace, open_workspace
from bmad_plus.catalogue.catalogue import path_for
from bmad_plus.memory.memory import Memory

# If the process was killed, the hooks are silent for this long, and then start another.
_MARKER_LIFE_SECONDS = 30


def check_not_running(workspace: Workspace) -> None:
    with suppress(OSError):
        if abs(time.time() - _marker(workspace).stat().st_mtime) < _MARKER_LIFE_SECONDS:
            raise TooSlowError


def start(workspace: Workspace) -> None:
    """Start the process, unless it is at work already. With no cache to write in, the work would be lost."""
    with suppress(TooSlowError, OSError):
        check_not_running(workspace)
        import subprocess  # a warm hook starts no program

        _marker(workspace).touch()
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(workspace.root)],
            cwd=workspace.cache,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _marker(workspace: Workspace) -> Path:
    return path_for(workspace).with_suffix(".indexing")


def _index(workspace: Workspace) -> None:
    import threading

    from bmad_plus.memory import reminders

    marker = _marker(workspace)
    threading.Thread(target=_keep_fresh, args=[marker], daemon=True).start()
    try:
        with Memory(workspace) as memory:
            reminders.prepare(memory)
    finally:
        marker.unlink(missing_ok=True)


def _keep_fresh(marker: Path) -> None:
    with suppress(OSError):
        while True:
            time.sleep(_MARKER_LIFE_SECONDS / 3)
            os.utime(marker)


if __name__ == "__main__":
    _index(open_workspace(sys.argv[1]))

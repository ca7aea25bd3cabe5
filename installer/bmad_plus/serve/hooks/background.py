"""Index many notes in a process of its own, so that no hook waits for it."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from bmad_plus.base.workspace import Workspace, open_workspace

# If the process was killed, the hooks are silent for this long, and then start another.
_SECONDS_WITHOUT_A_SIGN = 30


def _sign(workspace: Workspace) -> Path:
    from bmad_plus.catalogue.catalogue import path_for

    return path_for(workspace).with_suffix(".indexing")


def is_running(workspace: Workspace) -> bool:
    with suppress(OSError):
        return abs(time.time() - _sign(workspace).stat().st_mtime) < _SECONDS_WITHOUT_A_SIGN
    return False


def start(workspace: Workspace) -> None:
    import subprocess

    with suppress(OSError):  # with no cache to write in, the work would be lost
        _sign(workspace).touch()
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(workspace.root)],
            cwd=workspace.cache,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _index(workspace: Workspace) -> None:
    import threading

    from bmad_plus.memory.memory import Memory

    sign = _sign(workspace)

    def keep_the_sign_fresh() -> None:
        with suppress(OSError):
            while True:
                time.sleep(_SECONDS_WITHOUT_A_SIGN / 3)
                os.utime(sign)

    threading.Thread(target=keep_the_sign_fresh, daemon=True).start()
    try:
        Memory(workspace).prepare()
    finally:
        sign.unlink(missing_ok=True)


if __name__ == "__main__":
    _index(open_workspace(sys.argv[1]))

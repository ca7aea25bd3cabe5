"""Wait for another program to let go of a file.

Windows neither replaces nor removes a file that is open, nor opens one that is being replaced.
A search, an editor or a virus scanner holds a file only for a moment.
"""

import errno
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

OPEN_FILES_BLOCK = sys.platform == "win32"
_CHANGE_SECONDS = 5.0
_READ_SECONDS = 0.5  # a file that is really forbidden gives the same error, and costs the whole wait
_PAUSE_SECONDS = 0.01
_Result = TypeVar("_Result")


def _retried(attempt: Callable[[], _Result], seconds: float) -> _Result:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except PermissionError:
            if not OPEN_FILES_BLOCK or time.monotonic() >= deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


def reading(attempt: Callable[[], _Result]) -> _Result:
    return _retried(attempt, _READ_SECONDS)


def changing(path: Path, attempt: Callable[[], _Result]) -> _Result:
    try:
        return _retried(attempt, _CHANGE_SECONDS)
    except PermissionError:
        if not OPEN_FILES_BLOCK:
            raise
        raise OSError(errno.EBUSY, "Another program has it open, or it is protected", str(path)) from None


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file that stands at the target is replaced."""
    changing(target, lambda: os.replace(source, target))

"""Operating-system locks, which end with their process."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bmad_plus.base.errors import BmadError

_WAIT_SECONDS = 120
_RETRY_SECONDS = 0.02


def _busy(path: Path) -> BmadError:
    return BmadError(f"Another bmad-plus command still holds {path}. Try again when it ends.")


if sys.platform == "win32":
    from bmad_plus.base.text import digest

    @contextmanager
    def on_file(path: Path) -> Iterator[None]:
        from filelock import FileLock, Timeout

        try:
            with FileLock(path, timeout=_WAIT_SECONDS):
                yield
        except Timeout:
            raise _busy(path) from None

    @contextmanager
    def on_folder(folder: Path) -> Iterator[None]:
        """Windows cannot open a folder, so a file among the user's temporary ones stands for it."""
        import tempfile

        name = digest(os.path.normcase(os.path.realpath(folder)))
        with on_file(Path(tempfile.gettempdir(), f"bmad-plus-{name}.lock")):
            yield

else:
    # filelock takes half as long to import as the interpreter takes to start, so it serves Windows alone.
    import fcntl

    @contextmanager
    def _held(path: Path, flags: int) -> Iterator[None]:
        descriptor, deadline = os.open(path, flags, 0o666), time.monotonic() + _WAIT_SECONDS
        try:
            while not _take(descriptor):
                if time.monotonic() > deadline:
                    raise _busy(path)
                time.sleep(_RETRY_SECONDS)
            yield
        finally:
            os.close(descriptor)

    def _take(descriptor: int) -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    @contextmanager
    def on_file(path: Path) -> Iterator[None]:
        with _held(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW):
            yield

    @contextmanager
    def on_folder(folder: Path) -> Iterator[None]:
        """Projects that link to one notes folder have different project locks, but share this one."""
        with ExitStack() as stack:
            with suppress(OSError):  # network file systems may not lock a folder
                stack.enter_context(_held(folder, os.O_RDONLY))
            yield

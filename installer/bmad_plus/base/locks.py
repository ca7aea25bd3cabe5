"""Locks between bmad-plus commands. The operating system ends each lock with its process."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import home_folder
from bmad_plus.base.text import digest

_WAIT_SECONDS = 120
_RETRY_SECONDS = 0.02
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)  # as on some network drives


@contextmanager
def on_file(path: Path) -> Iterator[None]:
    """Hold the lock file at `path`, which must lie where git ignores it."""
    import filelock  # slow to load, and hooks take no lock

    remedy = "Try again when it ends."
    try:
        try:
            lock = filelock.FileLock(path).acquire(_WAIT_SECONDS, _RETRY_SECONDS)
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
            # This lock is held for as long as its file exists, so it can outlive a crash.
            path, remedy = path.with_suffix(".held"), "If none is running, delete that file."
            lock = filelock.SoftFileLock(path).acquire(_WAIT_SECONDS, _RETRY_SECONDS)
    except filelock.Timeout:
        raise BmadError(f"Another bmad-plus command still holds {path}. {remedy}") from None
    with lock:
        yield


@contextmanager
def on_folder(folder: Path) -> Iterator[None]:
    """Lock a folder that several projects may link to, since each of them has a project lock of its own.

    The lock file lies among the temporary files, because git would pick it up in the folder itself.
    """
    import tempfile

    name = digest(str(home_folder()), os.path.normcase(os.path.realpath(folder)))
    with ExitStack() as stack:
        with suppress(OSError):  # a sandbox may allow no temporary file; a write still notices a rival's
            stack.enter_context(on_file(Path(tempfile.gettempdir(), f"bmad-plus-{name}.lock")))
        yield

"""Replace files whole, so that a crash tears none and an editor's save is never overwritten."""

import errno
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import links, sharing
from bmad_plus.base.errors import ChangedMeanwhileError, UnreadableError
from bmad_plus.base.reading import read_bytes

TEMPORARY = ".bmad-tmp"  # how the name of an unfinished file ends
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
# File systems allow about 255, and the temporary file's name adds some.
_NAME_CHARACTERS = 200
_WRITERS = 8


class Rewrite(NamedTuple):
    """A file's new content, and what it held when that was worked out: None if it did not exist."""

    path: Path
    before: bytes | None
    after: bytes


def check_writable(path: Path) -> None:
    """Fail before anything is written. A rename would even replace a read-only file."""
    links.check(path)
    _check_replaceable(path)


def _check_replaceable(path: Path) -> None:
    if links.is_pointer_file(path):
        raise UnreadableError(
            f"{path} is a link that git checked out as a text file, and an edit would break it for everyone. "
            "Turn links on with `git config core.symlinks true`, and check it out again."
        )
    place = next(place for place in (path, *path.parents) if os.path.exists(place))
    if place != path and not place.is_dir():
        raise OSError(errno.ENOTDIR, "It is not a folder", str(place))
    if not os.access(place, os.W_OK) or (place.is_file() and not place.stat().st_mode & _WRITE_BITS):
        read_only_mount = sys.platform != "win32" and os.statvfs(place).f_flag & os.ST_RDONLY
        code = errno.EROFS if read_only_mount else errno.EACCES
        raise OSError(code, "It is read-only", str(place))


def write(path: Path, data: bytes) -> None:
    """Replace a file whole, keeping its mode and any link to it. The caller holds a lock."""
    _flush_folder(_replace(path, data))


def write_over(path: Path, before: bytes | None, after: bytes) -> None:
    """As `write`, but only if the file still holds `before`. Editors take no lock."""
    _replace_unchanged(Rewrite(path, before, after), _flush_folder)


def write_many_over(rewrites: list[Rewrite]) -> None:
    """As `write_over` for each. Several flushes at once take little longer than one."""
    from concurrent.futures import ThreadPoolExecutor

    folders: set[Path] = set()
    try:
        with ThreadPoolExecutor(_WRITERS) as pool:
            list(pool.map(lambda rewrite: _replace_unchanged(rewrite, folders.add), rewrites))
    finally:
        for folder in folders:
            _flush_folder(folder)


def _replace_unchanged(rewrite: Rewrite, flush: Callable[[Path], None]) -> None:
    path, before, after = rewrite
    if before is None:
        flush(_replace(path, after, lambda: not os.path.exists(path)))
        return
    if sys.platform == "win32":  # Windows cannot replace a file that is open
        flush(_replace(path, after, lambda: read_bytes(path) == before))
        return
    try:
        original = open(path, "rb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        raise _changed(path) from None
    with original:
        seen = _version(os.fstat(original.fileno()))
        if original.read() != before:
            raise _changed(path)
        flush(_replace(path, after, lambda: os.path.exists(path) and _version(path.stat()) == seen))
        # A save that began before the rename went to the old file, which is still open here.
        original.seek(0)
        saved = original.read()
        if saved != before:
            write_over(path, after, saved)
            raise _changed(path)


def _version(info: os.stat_result) -> tuple[int, int, int]:
    return info.st_ino, info.st_size, info.st_mtime_ns


def _changed(path: Path) -> ChangedMeanwhileError:
    return ChangedMeanwhileError(f"{path} changed while the command ran, and is left as it is. Run it again.")


def _replace(path: Path, data: bytes, is_unchanged: Callable[[], bool] = lambda: True) -> Path:
    """Returns the folder that holds the file."""
    target = Path(links.followed(path))
    _check_replaceable(target)
    # A fixed name lets the next run clear what a killed one left.
    temporary = target.with_name(f".{target.name[:_NAME_CHARACTERS]}{TEMPORARY}")

    def put_in_place() -> None:
        if not is_unchanged():  # at each attempt, since whoever holds the file may be saving it
            raise _changed(path)
        os.replace(temporary, target)

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                _copy_access(target.stat(), temporary)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        sharing.changing(path, put_in_place)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    return target.parent


def _flush_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _copy_access(original: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, original.st_uid, original.st_gid)
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, stat.S_IMODE(original.st_mode))

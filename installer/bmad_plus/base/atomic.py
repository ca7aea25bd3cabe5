"""Change users' files, so that a crash tears none and an editor's save is never overwritten."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from bmad_plus.base import files, locks, trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError, EncodingError, UnreadableError
from bmad_plus.base.files import NOTE_LIMIT, Document, decode, describe_size, read_bytes
from bmad_plus.base.paths import real
from bmad_plus.base.text import digest_of_bytes

TEMPORARY = ".bmad-tmp"  # how the name of an unfinished file ends
_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_READ_BITS = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH
_EXECUTE_BITS = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH
_NAME_BYTES = 200  # file systems allow 255, and the temporary file's name adds some
_WRITERS = 8
_ATTEMPTS = 10
_LONGEST_BOM = 4
_Result = TypeVar("_Result")


class Rewrite(NamedTuple):
    """A file's old and new content. `before` is None if the file did not exist."""

    path: Path
    before: bytes | None
    after: bytes


def check_writable(path: Path) -> None:
    """Raise what a write would raise, before anything is written. A read-only file is refused too."""
    trust.check_links(path)
    _check_replaceable(path)


def write(path: Path, data: bytes) -> None:
    """Replace a file whole, keeping its mode and any link to it. The caller holds a lock."""
    _replace(path, data, lambda: True)
    _flush_folders([path])


def write_over(path: Path, before: bytes | None, after: bytes, is_executable: bool | None = None) -> None:
    """Replace a file, or raise ChangedMeanwhileError if it no longer holds `before`: editors take no lock.

    `is_executable` changes the mode in the same step, so that no crash leaves a script that cannot run.
    """
    _replace_unless_changed(path, before, after, is_executable)
    _flush_folders([path])


def write_many_over(rewrites: list[Rewrite]) -> None:
    in_threads(lambda rewrite: _replace_unless_changed(*rewrite), rewrites)
    _flush_folders(rewrite.path for rewrite in rewrites)


def in_threads(write_one: Callable[[_Result], None], items: Iterable[_Result]) -> None:
    """Write many files at once, since several flushes take little longer than one."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(_WRITERS) as pool:
        list(pool.map(write_one, items))


def set_executable(path: Path, is_executable: bool) -> None:
    mode = stat.S_IMODE(path.stat().st_mode) & ~_EXECUTE_BITS
    if is_executable:
        mode |= (mode & _READ_BITS) >> 2  # for whoever may read it
    with suppress(OSError):  # some disks have no modes
        path.chmod(mode)


def remove(path: Path) -> None:
    trust.check_links(path.parent)
    files.retry_while_in_use(path, lambda: path.unlink(missing_ok=True))


def rename(path: Path, name: str) -> None:
    """Rename a file within its folder. The caller holds a lock, and has seen that the name is free."""
    trust.check_links(path.parent)
    files.move(path, path.with_name(name))


def write_in_turn(path: Path, data: bytes) -> None:
    """Lock the file's folder, and replace the file."""
    check_writable(path)
    with _folder_locked(path):
        write(path, data)


def link(path: Path, target: str) -> None:
    """Make or replace a link to a folder."""
    trust.check_links(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(path)
    os.symlink(target.replace("/", os.sep), path, target_is_directory=True)


def retrying(attempt: Callable[[], _Result]) -> _Result:
    """Call a function that reads and replaces files, and repeat it if an editor saves one meanwhile."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ChangedMeanwhileError):
            return attempt()
    return attempt()


def edit(path: Path, change: Callable[[Document], str], initial: str = "") -> None:
    """Rewrite a file through `change`, starting again if an editor saves it meanwhile."""

    def attempt() -> None:
        before = read_bytes(path)
        document = Document(initial) if before is None else decode(before, path)
        text = change(document)
        try:
            after = document.encode(text)
        except EncodingError as error:
            raise EncodingError(f"{path}: {error}") from None
        if len(after) > NOTE_LIMIT:
            raise BmadError(f"{path} would pass the limit of {describe_size(NOTE_LIMIT)}. Split it.")
        if after != before:
            write_over(path, before, after)

    with _folder_locked(path):
        try:
            retrying(attempt)
        except ChangedMeanwhileError:
            raise BmadError(f"Another program keeps changing {path}. Close it, then try again.") from None


def append_line(path: Path, line: str) -> None:
    """Add a line at a cost that does not grow with the file. The caller holds a lock."""
    if path.exists() and not path.is_file():
        raise UnreadableError(f"{path} is not a regular file. Move it away.")
    check_writable(path)
    with files.retry_while_in_use(path, lambda: open(path, "a+b")) as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        start = files.decode_any(stream.read(_LONGEST_BOM))
        encoding = start.encoding if start.bom else "utf-8"
        newline = "\n".encode(encoding)
        stream.seek(max(size - len(newline), 0))
        is_torn = size > 0 and stream.read() != newline
        opening = newline if is_torn else b""
        stream.write(opening + line.encode(encoding) + newline)
        stream.flush()
        _flush(stream.fileno())


def _folder_locked(path: Path) -> AbstractContextManager[None]:
    folder = Path(trust.check_links(path)).parent
    folder.mkdir(parents=True, exist_ok=True)
    return locks.on_folder(folder)


def _check_replaceable(path: Path) -> None:
    """Refuse a read-only file, which a rename would replace all the same, and a link saved as text."""
    trust.check_no_pointer(path, path)
    place = next(place for place in (path, *path.parents) if os.path.exists(place))
    if place != path and not place.is_dir():
        raise OSError(errno.ENOTDIR, "It is not a folder", str(place))
    if not os.access(place, os.W_OK) or (place.is_file() and not place.stat().st_mode & _WRITE_BITS):
        read_only_mount = sys.platform != "win32" and os.statvfs(place).f_flag & os.ST_RDONLY
        code = errno.EROFS if read_only_mount else errno.EACCES
        raise OSError(code, "It is read-only", str(place))


def _version(info: os.stat_result) -> tuple[int, int, int]:
    return info.st_ino, info.st_size, info.st_mtime_ns


def _changed(path: Path) -> ChangedMeanwhileError:
    return ChangedMeanwhileError(f"{path} changed while the command ran, and is left as it is. Run it again.")


def _replace_unless_changed(
    path: Path, before: bytes | None, after: bytes, is_executable: bool | None = None
) -> None:
    if before is None or sys.platform == "win32":  # Windows cannot replace a file that is open
        _replace(path, after, lambda: read_bytes(path) == before, is_executable)
        return
    try:
        original = open(path, "rb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        raise _changed(path) from None
    with original:
        seen = _version(os.fstat(original.fileno()))
        if original.read() != before:
            raise _changed(path)
        _replace(path, after, lambda: os.path.exists(path) and _version(path.stat()) == seen, is_executable)
        # A save that began before the rename went to the old file, which is still open here.
        original.seek(0)
        saved = original.read()
        if saved != before:
            write_over(path, after, saved)
            raise _changed(path)


def _replace(
    path: Path, data: bytes, is_unchanged: Callable[[], bool], is_executable: bool | None = None
) -> None:
    """Write a temporary file, and rename it over the real one if that `is_unchanged`."""
    target = Path(trust.check_links(path))
    _check_replaceable(target)
    # A fixed name lets the next run clear what a killed one left.
    name = target.name
    if len(encoded := os.fsencode(name)) > _NAME_BYTES:  # the digest keeps long names apart
        name = encoded[:_NAME_BYTES].decode(errors="ignore") + digest_of_bytes(encoded)[:8]
    temporary = target.with_name(f".{name}{TEMPORARY}")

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
            if is_executable is not None:
                set_executable(temporary, is_executable)
            stream.write(data)
            stream.flush()
            _flush(stream.fileno())
        files.retry_while_in_use(path, put_in_place)
    except BaseException as error:
        with suppress(OSError):
            temporary.unlink()
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise


def _flush(descriptor: int) -> None:
    """Put a file's data on the disk. On macOS, `fsync` only hands it to the drive's cache."""
    os.fsync(descriptor)
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # network volumes do not offer it
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def _flush_folders(paths: Iterable[Path]) -> None:
    """Put the renames of these files on the disk, with one flush for each folder."""
    for folder in {real(path).parent for path in paths}:
        with suppress(OSError):  # Windows cannot open a folder
            descriptor = os.open(folder, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)


def _copy_access(original: os.stat_result, path: Path) -> None:
    """Give a new file the owner and mode of the file that it replaces."""
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, original.st_uid, original.st_gid)
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, stat.S_IMODE(original.st_mode))

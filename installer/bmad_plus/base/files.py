"""The one place that reads users' files with care and writes files without tearing them."""

import codecs
import errno
import json
import os
import re
import stat
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from bmad_plus.base import links, locks
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError, UnreadableError

KIB = 1024
MIB = 1024 * KIB
NOTE_LIMIT = 64 * MIB
INPUT_LIMIT = MIB
YAML_LIMIT = 256 * KIB
NO_LIMIT = 2**62

_BOMS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_WINDOWS_1252 = {0xDC00 + b: bytes([b]).decode("cp1252", "replace") for b in range(0x80, 0x100)}


class Document(NamedTuple):
    """Decoded text that encodes back to the same bytes."""

    source: str
    encoding: str = "utf-8"
    bom: bytes = b""
    has_stray_bytes: bool = False

    @property
    def text(self) -> str:
        """The source for reading: same length, with stray bytes shown as Windows-1252."""
        return self.source.translate(_WINDOWS_1252) if self.has_stray_bytes else self.source

    @property
    def newline(self) -> str:
        if "\n" not in self.source:
            return "\r" if "\r" in self.source else "\n"
        return "\r\n" if self.source.count("\r\n") * 2 > self.source.count("\n") else "\n"

    def encode(self, source: str) -> bytes:
        try:
            return self.bom + source.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise BmadError(
                f"The file's encoding ({self.encoding}) cannot hold {source[error.start]!r}. "
                "Save the file as UTF-8, then try again."
            ) from None


def decode(data: bytes, name: object) -> Document:
    bom, encoding = next(((b, e) for b, e in _BOMS if data.startswith(b)), (b"", "utf-8"))
    body = data[len(bom) :]
    try:
        document = Document(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise UnreadableError(f"{name} is damaged UTF-16. Save it as UTF-8.") from None
        source = body.decode("utf-8", "surrogateescape")
        # UTF-8 with a few bytes appended by an older editor must not turn to mojibake.
        if bom or not _STRAY_BYTE.sub("", source).isascii():
            document = Document(source, "utf-8", bom, True)
        else:
            document = Document(body.decode("cp1252", "surrogateescape"), "cp1252", b"", True)
    if document.source.count("\0") * 10 > len(document.source):
        raise UnreadableError(f"{name} is not text. Save it as UTF-8.")
    return document


def describe_size(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def read_bytes(path: Path, limit: int = NOTE_LIMIT) -> bytes | None:
    """The content of a regular file, or None if there is none. Pipes and devices are never opened."""
    links.check(path)
    try:
        info = path.stat()
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableError(f"{path} is not a regular file. Move it away.")
        if info.st_size > limit:
            raise UnreadableError(f"{path} is over the limit of {describe_size(limit)}. Split or shorten it.")
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnreadableError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path, limit: int = NOTE_LIMIT) -> str | None:
    data = read_bytes(path, limit)
    return None if data is None else decode(data, path).text


def parse_json(data: bytes, name: object) -> dict[str, Any]:
    try:
        value = json.loads(decode(data, name).text)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{name} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise UnreadableError(f"{name} must hold one JSON object.")
    return value


def read_json(path: Path, limit: int = INPUT_LIMIT) -> dict[str, Any] | None:
    data = read_bytes(path, limit)
    return None if data is None else parse_json(data, path)


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def leaves(path: Path, *roots: Path) -> bool:
    """Whether this is a link that ends outside all the roots, and that the user has not allowed."""
    if not os.path.islink(path) or links.is_allowed(path):
        return False
    return not any(real(path).is_relative_to(real(root)) for root in roots)


def inside(name: object) -> str:
    """A relative path from an input file, with `/`; refused if it could leave the project."""
    if isinstance(name, str) and name and "\0" not in name:
        path = PureWindowsPath(name)
        if not path.anchor and ".." not in path.parts:
            return path.as_posix()
    raise BmadError(f"{name!r} is not a path inside the project. Use a relative path without '..'.")


def check_writable(path: Path) -> None:
    """Fail before anything is written. A rename would even replace a read-only file."""
    links.check(path)
    if links.is_pointer_file(path):
        raise UnreadableError(
            f"{path} is a link that git checked out as a text file, and an edit would break it for everyone. "
            "Turn links on with `git config core.symlinks true`, and check it out again."
        )
    place = next(place for place in (path, *path.parents) if os.path.exists(place))
    if place != path and not place.is_dir():
        raise OSError(errno.ENOTDIR, "It is not a folder", str(place))
    if not os.access(place, os.W_OK) or (place.is_file() and not place.stat().st_mode & 0o222):
        read_only_mount = sys.platform != "win32" and os.statvfs(place).f_flag & os.ST_RDONLY
        code = errno.EROFS if read_only_mount else errno.EACCES
        raise OSError(code, "It is read-only", str(place))


def write(path: Path, data: bytes) -> None:
    """Replace a file whole, keeping its mode and any link to it. The caller holds a lock."""
    _flush_folder(_replace(path, data))


def write_over(path: Path, before: bytes | None, after: bytes) -> None:
    """As `write`, but only if the file still holds `before`. Editors take no lock."""
    if before is None or sys.platform == "win32":  # Windows cannot replace a file that is open
        _flush_folder(_replace(path, after, lambda: read_bytes(path) == before))
        return
    try:
        original = open(path, "rb", buffering=0)  # noqa: SIM115
    except FileNotFoundError:
        raise _changed(path) from None
    with original:
        seen = _version(os.fstat(original.fileno()))
        if original.read() != before:
            raise _changed(path)
        _flush_folder(_replace(path, after, lambda: os.path.exists(path) and _version(path.stat()) == seen))
        # A save that began before the rename went to the old file, which is still open here.
        original.seek(0)
        if (saved := original.read()) != before:
            write_over(path, after, saved)
            raise _changed(path)


def _version(info: os.stat_result) -> tuple[int, int, int]:
    return info.st_ino, info.st_size, info.st_mtime_ns


def _changed(path: Path) -> ChangedMeanwhileError:
    return ChangedMeanwhileError(f"{path} changed while the command ran, and is left as it is. Run it again.")


def _replace(path: Path, data: bytes, is_unchanged: Callable[[], bool] = lambda: True) -> Path:
    """Returns the folder that holds the file."""
    links.check(path)
    target = real(path)
    check_writable(target)
    # A fixed name lets the next run clear what a killed one left.
    temporary = target.with_name(f".{target.name[:200]}.bmad-tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        temporary.unlink(missing_ok=True)
        with open(temporary, "xb") as stream:
            with suppress(FileNotFoundError):
                _copy_access(target.stat(), temporary)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if not is_unchanged():
            raise _changed(path)
        os.replace(temporary, target)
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


def write_many(contents: dict[Path, bytes]) -> None:
    """Several flushes at once take little longer than one."""
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(8) as pool:
        for folder in set(pool.map(_replace, contents, contents.values())):
            _flush_folder(folder)


def remove(path: Path) -> None:
    links.check(path.parent)
    path.unlink(missing_ok=True)


def link(path: Path, target: str) -> None:
    """Make or replace a link to a folder."""
    links.check(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(path)
    os.symlink(target.replace("/", os.sep), path, target_is_directory=True)


def _copy_access(original: os.stat_result, path: Path) -> None:
    if sys.platform != "win32":
        with suppress(OSError):
            os.chown(path, original.st_uid, original.st_gid)
    with suppress(OSError):  # some file systems have no modes
        os.chmod(path, stat.S_IMODE(original.st_mode))


def edit(path: Path, change: Callable[[Document], str], initial: str = "") -> None:
    """Rewrite a file through `change`, starting again if an editor saves it meanwhile."""
    links.check(path)
    folder = real(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    with locks.on_folder(folder):
        for _ in range(10):
            before = read_bytes(path)
            document = Document(initial) if before is None else decode(before, path)
            source = change(document)
            try:
                after = document.encode(source)
            except BmadError as error:
                raise BmadError(f"{path}: {error}") from None
            if len(after) > NOTE_LIMIT:
                raise BmadError(f"{path} would pass the limit of {describe_size(NOTE_LIMIT)}. Split it.")
            with suppress(ChangedMeanwhileError):
                if after != before:
                    write_over(path, before, after)
                return
    raise BmadError(f"Another program keeps changing {path}. Close it, then try again.")


def append_line(path: Path, line: str) -> None:
    """Add a line at a cost that does not grow with the file. The caller holds a lock."""
    if path.exists() and not path.is_file():
        raise UnreadableError(f"{path} is not a regular file. Move it away.")
    check_writable(path)
    with open(path, "a+b") as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        head = stream.read(2)
        encoding = next((name for bom, name in _BOMS if head == bom), "utf-8")
        newline = "\n".encode(encoding)
        stream.seek(max(size - len(newline), 0))
        is_torn = size > 0 and stream.read() != newline
        stream.write(newline * is_torn + line.encode(encoding) + newline)
        stream.flush()
        os.fsync(stream.fileno())

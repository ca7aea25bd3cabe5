"""Read regular files only, and only up to a limit.

Turn a file's bytes into text, in a way that can be reversed.

Wait for another program to let go of a file.

Windows neither replaces nor removes a file that is open, nor opens one that is being replaced.
A search, an editor or a virus scanner holds a file only for a moment.
"""

import codecs
import errno
import json
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bmad_plus.base import trust
from bmad_plus.base.errors import EncodingError, UnreadableError
from bmad_plus.base.patterns import regex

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


def _retry_read(attempt: Callable[[], _Result]) -> _Result:
    return _retried(attempt, _READ_SECONDS)


def retry_while_in_use(path: Path, attempt: Callable[[], _Result]) -> _Result:
    try:
        return _retried(attempt, _CHANGE_SECONDS)
    except PermissionError:
        if not OPEN_FILES_BLOCK:
            raise
        raise OSError(errno.EBUSY, "Another program has it open, or it is protected", str(path)) from None


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file that stands at the target is replaced."""
    retry_while_in_use(target, lambda: os.replace(source, target))


_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Python's "surrogateescape" keeps each byte that does not decode as this number plus the byte.
_ESCAPE_BASE = 0xDC00
_STRAY_BYTE = regex("[\udc80-\udcff]")
_WINDOWS_1252 = {
    _ESCAPE_BASE + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_MOST_NULS_IN_TEXT = 0.1
# In encodings such as Shift-JIS, any ASCII character from "@" on can be the second half of another.
_WORD = regex("[^\0-?]+")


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
        if "\r" not in self.source:
            return "\n"
        if "\n" not in self.source:
            return "\r"
        return "\r\n" if self.source.count("\r\n") * 2 > self.source.count("\n") else "\n"

    def encode(self, source: str) -> bytes:
        """The bytes of a new version. Where the encoding is a guess, only ASCII may be new in it."""
        try:
            if self.has_stray_bytes:
                for word in sorted(set(_WORD.findall(source)) - set(_WORD.findall(self.source))):
                    word.encode("ascii")
            return self.bom + source.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise EncodingError(
                f"The file is not valid UTF-8, so {error.object[error.start]!r} cannot be written into it "
                "safely. Save the file as UTF-8, then try again."
            ) from None


def marked_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that the data starts with, if any, and the encoding that follows from it."""
    for bom, encoding in _BOMS.items():
        if data.startswith(bom):
            return bom, encoding
    return b"", "utf-8"


def decode(data: bytes, name: object) -> Document:
    bom, encoding = marked_encoding(data)
    body = data[len(bom) :]
    try:
        document = Document(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise UnreadableError(f"{name} is damaged UTF-16. Save it as UTF-8.") from None
        document = _with_stray_bytes(body, bom)
    if document.source.count("\0") > len(document.source) * _MOST_NULS_IN_TEXT:
        raise UnreadableError(f"{name} is not text. Save it as UTF-8.")
    return document


def _with_stray_bytes(body: bytes, bom: bytes) -> Document:
    source = body.decode("utf-8", "surrogateescape")
    # UTF-8 with a few bytes appended by an older editor must not turn to mojibake.
    if bom or not _STRAY_BYTE.sub("", source).isascii():
        return Document(source, "utf-8", bom, has_stray_bytes=True)
    return Document(body.decode("cp1252", "surrogateescape"), "cp1252", has_stray_bytes=True)


KIB = 1024
MIB = 1024 * KIB
NOTE_LIMIT = 64 * MIB
INPUT_LIMIT = MIB
YAML_LIMIT = 256 * KIB
NO_LIMIT = 2**62


def describe_size(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def read_bytes(path: Path, limit: int = NOTE_LIMIT) -> bytes | None:
    """The content of a regular file, or None if there is none. Pipes and devices are never opened."""
    trust.check_links(path)
    try:
        info = _retry_read(path.stat)
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableError(f"{path} is not a regular file. Move it away.")
        if info.st_size > limit:
            raise UnreadableError(f"{path} is over the limit of {describe_size(limit)}. Split or shorten it.")
        return _retry_read(path.read_bytes)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnreadableError(f"{path} cannot be read: {error.strerror}.") from None


def read_start(path: Path, size: int) -> bytes:
    """The first bytes of a regular file. Nothing, if there is none or it cannot be read."""
    try:
        if not path.is_file():
            return b""
        with open(path, "rb") as stream:
            return stream.read(size)
    except OSError:
        return b""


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

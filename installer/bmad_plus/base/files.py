"""Read files and folders: regular files only, up to a limit, and never through an untrusted link."""

import codecs
import errno
import json
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from bmad_plus.base import trust
from bmad_plus.base.errors import EncodingError, UnreadableError
from bmad_plus.base.patterns import regex

KIB = 1024
MIB = 1024 * KIB
NOTE_LIMIT = 64 * MIB
INPUT_LIMIT = MIB
YAML_LIMIT = 256 * KIB
NO_LIMIT = 2**62

# Windows neither replaces nor removes a file that is open, nor opens one that is being replaced.
OPEN_FILES_BLOCK = sys.platform == "win32"
_CHANGE_SECONDS = 5.0
_READ_SECONDS = 0.5  # a file that is really forbidden gives the same error, and costs the whole wait
_PAUSE_SECONDS = 0.01

# Tried in order, unless a byte order mark names the encoding. Latin-1 takes the five bytes that
# Windows-1252 lacks, so any file decodes, and encodes back to the same bytes.
_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
# Without these bytes at the end, the library logs a warning for an empty file, and misses a lone UTF-16 mark.
_PADDING = b"\n\n"
_MOST_NULS_IN_TEXT = 0.1
# In encodings such as Shift-JIS, any ASCII character from "@" on can be the second half of another.
_WORD = regex("[^\0-?]+")

_Result = TypeVar("_Result")


class Document(NamedTuple):
    """A file's text, with what is needed to encode it back to the same bytes."""

    text: str
    encoding: str = "utf-8"
    bom: bytes = b""

    @property
    def is_encoding_guessed(self) -> bool:
        """Whether the file is not Unicode. It reads as Windows-1252 then, but may be in any code page."""
        return not self.encoding.startswith("utf")

    @property
    def newline(self) -> str:
        """The line end that most lines have."""
        if "\r" not in self.text:
            return "\n"
        if "\n" not in self.text:
            return "\r"
        return "\r\n" if self.text.count("\r\n") * 2 > self.text.count("\n") else "\n"

    def encode(self, text: str) -> bytes:
        """Encode a new version of the text. If the file is not Unicode, only ASCII words may be new."""
        try:
            if self.is_encoding_guessed:
                for word in sorted(set(_WORD.findall(text)) - set(_WORD.findall(self.text))):
                    word.encode("ascii")
            return self.bom + text.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise EncodingError(
                f"The file is not valid UTF-8, so {error.object[error.start]!r} cannot be written into it "
                "safely. Save the file as UTF-8, then try again."
            ) from None


def decode_any(data: bytes) -> Document:
    """Turn any bytes into text, such as a program's output or the start of a file. This never fails."""
    from bs4 import UnicodeDammit  # slower to load than a whole hook may take

    found = UnicodeDammit(data + _PADDING, user_encodings=_ENCODINGS)
    encoding = codecs.lookup(str(found.original_encoding)).name
    body = found.markup.removesuffix(_PADDING)
    return Document(body.decode(encoding), encoding, bom=data[: len(data) - len(body)])


def decode(data: bytes, name: object) -> Document:
    """Turn a whole file into text. Raises UnreadableError, with `name`, if the file is binary or damaged."""
    document = decode_any(data)
    if document.bom and document.bom != codecs.BOM_UTF8 and not document.encoding.endswith(("-le", "-be")):
        raise UnreadableError(f"{name} is damaged UTF-16. Save it as UTF-8.")
    if document.text.count("\0") > len(document.text) * _MOST_NULS_IN_TEXT:
        raise UnreadableError(f"{name} is not text. Save it as UTF-8.")
    return document


def read_bytes(path: Path, limit: int = NOTE_LIMIT, within: trust.Area | None = None) -> bytes | None:
    """Return a regular file's content, or None if there is no file. Pipes and devices are never opened."""
    trust.check_links(path, within)
    try:
        info = _retry(path.stat, _READ_SECONDS)
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableError(f"{path} is not a regular file. Move it away.")
        if info.st_size > limit:
            raise UnreadableError(f"{path} is over the limit of {describe_size(limit)}. Split or shorten it.")
        return _retry(path.read_bytes, _READ_SECONDS)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise UnreadableError(f"{path} cannot be read: {error.strerror}.") from None


def read_text(path: Path, limit: int = NOTE_LIMIT, within: trust.Area | None = None) -> str | None:
    data = read_bytes(path, limit, within)
    return None if data is None else decode(data, path).text


def read_json(
    path: Path, limit: int = INPUT_LIMIT, within: trust.Area | None = None
) -> dict[str, Any] | None:
    data = read_bytes(path, limit, within)
    return None if data is None else parse_json(data, path)


def parse_json(data: bytes | str, name: object) -> dict[str, Any]:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise UnreadableError(f"{name} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise UnreadableError(f"{name} must hold one JSON object.")
    return value


def read_start(path: Path, size: int) -> bytes:
    """Return the first bytes of a regular file, or none if it is missing or cannot be read."""
    try:
        if not path.is_file():
            return b""
        with open(path, "rb") as stream:
            return stream.read(size)
    except OSError:
        return b""


def walk(
    top: Path | str,
    skip: Callable[[os.DirEntry[str]], bool] = lambda entry: False,
    on_error: Callable[[str, OSError], None] = lambda prefix, error: None,
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield each file, link and folder below `top`, with its path from there, written with `/`.

    A folder's entries come in order of name, and before those of its subfolders. Links and junctions are
    listed but not entered. An entry for which `skip` is true is left out, with all that it holds.
    A folder that cannot be listed counts as empty, and `on_error` gets its path from `top`.
    """
    pending = [(os.fspath(top), "")]
    while pending:
        folder, prefix = pending.pop()
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            on_error(prefix, error)
            continue
        kept = [entry for entry in entries if not skip(entry)]
        yield from ((prefix + entry.name, entry) for entry in kept)
        pending += [(entry.path, f"{prefix}{entry.name}/") for entry in reversed(kept) if is_folder(entry)]


def is_folder(entry: os.DirEntry[str]) -> bool:
    """Whether the entry is a real folder, and not a link or a junction to one."""
    return entry.is_dir(follow_symlinks=False) and not trust.is_link(entry)


def describe_size(size: int) -> str:
    return f"{size // MIB} MiB" if size >= MIB else f"{size // KIB} KiB"


def move(source: Path, target: Path) -> None:
    """Rename a file or a folder. A file that stands at the target is replaced."""
    retry_while_in_use(target, lambda: os.replace(source, target))


def retry_while_in_use(path: Path, attempt: Callable[[], _Result]) -> _Result:
    """Change a file, waiting on Windows while a search, an editor or a virus scanner has it open."""
    try:
        return _retry(attempt, _CHANGE_SECONDS)
    except PermissionError:
        if not OPEN_FILES_BLOCK:
            raise
        raise OSError(errno.EBUSY, "Another program has it open, or it is protected", str(path)) from None


def _retry(attempt: Callable[[], _Result], seconds: float) -> _Result:
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except PermissionError:
            if not OPEN_FILES_BLOCK or time.monotonic() >= deadline:
                raise
        time.sleep(_PAUSE_SECONDS)

"""The one door to users' files. `decoding`, `reading` and `atomic` do the work behind it."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from bmad_plus.base import links, locks, sharing
from bmad_plus.base.atomic import Rewrite, check_writable, write, write_many_over, write_over
from bmad_plus.base.decoding import Document, decode, marked_encoding
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError, EncodingError, UnreadableError
from bmad_plus.base.reading import (
    INPUT_LIMIT,
    KIB,
    MIB,
    NO_LIMIT,
    NOTE_LIMIT,
    YAML_LIMIT,
    describe_size,
    parse_json,
    read_bytes,
    read_json,
    read_start,
    read_text,
)

__all__ = [
    "INPUT_LIMIT",
    "KIB",
    "MIB",
    "NOTE_LIMIT",
    "NO_LIMIT",
    "YAML_LIMIT",
    "Document",
    "Rewrite",
    "append_line",
    "check_writable",
    "decode",
    "describe_size",
    "edit",
    "inside",
    "leaves",
    "link",
    "parse_json",
    "read_bytes",
    "read_json",
    "read_start",
    "read_text",
    "real",
    "remove",
    "rename",
    "retrying",
    "write",
    "write_in_turn",
    "write_many_over",
    "write_over",
]

_ATTEMPTS = 10
_UTF16_BOM_BYTES = 2
_Result = TypeVar("_Result")


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def leaves(path: Path, *roots: Path) -> bool:
    """Whether this is a link that ends outside all the roots, and that the user has not allowed."""
    if not links.is_link(path) or links.is_allowed(path):
        return False
    return not any(real(path).is_relative_to(real(root)) for root in roots)


def inside(name: object) -> str:
    """A relative path from an input file, with `/`; refused if it could leave the project."""
    if isinstance(name, str) and name and "\0" not in name:
        path = PureWindowsPath(name)
        if not path.anchor and ".." not in path.parts:
            return path.as_posix()
    raise BmadError(f"{name!r} is not a path inside the project. Use a relative path without '..'.")


def remove(path: Path) -> None:
    links.check(path.parent)
    sharing.changing(path, lambda: path.unlink(missing_ok=True))


def rename(path: Path, name: str) -> None:
    """Within its folder. The caller holds a lock, and has seen that the name is free."""
    links.check(path.parent)
    sharing.move(path, path.with_name(name))


def write_in_turn(path: Path, data: bytes) -> None:
    """As `write`, for a caller that holds no lock."""
    check_writable(path)
    folder = real(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    with locks.on_folder(folder):
        write(path, data)


def link(path: Path, target: str) -> None:
    """Make or replace a link to a folder."""
    links.check(path.parent)
    path.parent.mkdir(parents=True, exist_ok=True)
    remove(path)
    os.symlink(target.replace("/", os.sep), path, target_is_directory=True)


def retrying(attempt: Callable[[], _Result]) -> _Result:
    """Run something that reads files and writes over them, again if an editor saves one meanwhile."""
    for _ in range(_ATTEMPTS - 1):
        with suppress(ChangedMeanwhileError):
            return attempt()
    return attempt()


def edit(path: Path, change: Callable[[Document], str], initial: str = "") -> None:
    """Rewrite a file through `change`, starting again if an editor saves it meanwhile."""
    links.check(path)
    folder = real(path).parent
    folder.mkdir(parents=True, exist_ok=True)
    with locks.on_folder(folder):
        try:
            retrying(lambda: _edit_once(path, change, initial))
        except ChangedMeanwhileError:
            raise BmadError(f"Another program keeps changing {path}. Close it, then try again.") from None


def _edit_once(path: Path, change: Callable[[Document], str], initial: str) -> None:
    before = read_bytes(path)
    document = Document(initial) if before is None else decode(before, path)
    source = change(document)
    try:
        after = document.encode(source)
    except EncodingError as error:
        raise EncodingError(f"{path}: {error}") from None
    if len(after) > NOTE_LIMIT:
        raise BmadError(f"{path} would pass the limit of {describe_size(NOTE_LIMIT)}. Split it.")
    if after != before:
        write_over(path, before, after)


def append_line(path: Path, line: str) -> None:
    """Add a line at a cost that does not grow with the file. The caller holds a lock."""
    if path.exists() and not path.is_file():
        raise UnreadableError(f"{path} is not a regular file. Move it away.")
    check_writable(path)
    with sharing.changing(path, lambda: open(path, "a+b")) as stream:
        size = stream.seek(0, os.SEEK_END)
        stream.seek(0)
        _, encoding = marked_encoding(stream.read(_UTF16_BOM_BYTES))
        newline = "\n".encode(encoding)
        stream.seek(max(size - len(newline), 0))
        is_torn = size > 0 and stream.read() != newline
        opening = newline if is_torn else b""
        stream.write(opening + line.encode(encoding) + newline)
        stream.flush()
        os.fsync(stream.fileno())

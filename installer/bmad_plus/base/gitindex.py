"""Read which paths a repository tracks from its index, for when git is missing or refuses to answer."""

import os
import struct
from pathlib import Path

_HEADER = struct.Struct(">4sII")
_EXTENSION = struct.Struct(">4sI")
_STATUS = struct.Struct(">24xI12x")  # of an entry's times, owner and size, only the mode is used
_FLAGS = struct.Struct(">H")
_HASH_SIZES = (20, 32)  # SHA-1 and SHA-256; the index does not say which
_HAS_MORE_FLAGS, _NAME_LENGTH = 0x4000, 0xFFF
_MORE_DIGITS, _DIGIT = 0x80, 0x7F
_COMPRESSED_VERSION = 4
_ALIGNMENT = 8


def modes(top: Path) -> dict[str, int] | None:
    """The mode of each tracked path, or None if the index is not understood.

    A sparse index lists a whole folder as one path that ends in `/`.
    """
    try:
        git_dir = _git_dir(top)
        if not git_dir.is_dir():
            return None
        return _read(git_dir / "index") if os.path.lexists(git_dir / "index") else {}
    except (OSError, ValueError):
        return None


def _git_dir(top: Path) -> Path:
    """In a worktree or a submodule, `.git` is a file that names the folder."""
    place = top / ".git"
    if place.is_file():
        return top / os.fsdecode(place.read_bytes().removeprefix(b"gitdir:").strip())
    return place


def _read(index: Path, may_be_split: bool = True) -> dict[str, int]:
    data = index.read_bytes() if index.is_file() else b""
    for hash_size in _HASH_SIZES:
        try:
            found, end = _entries(data, hash_size)
            shared = _shared_part(data, end, hash_size)
        except (ValueError, IndexError, struct.error):
            continue
        if shared and may_be_split:
            return _read(index.with_name(f"sharedindex.{shared}"), may_be_split=False) | found
        return found
    raise ValueError(f"{index} is not a git index")


def _entries(data: bytes, hash_size: int) -> tuple[dict[str, int], int]:
    signature, version, count = _HEADER.unpack_from(data)
    if signature != b"DIRC" or version > _COMPRESSED_VERSION:
        raise ValueError("unknown format")
    found, name, place = {}, b"", _HEADER.size
    for _ in range(count):
        start = place
        (mode,) = _STATUS.unpack_from(data, place)
        place += _STATUS.size + hash_size
        (flags,) = _FLAGS.unpack_from(data, place)
        place += 2 * _FLAGS.size if flags & _HAS_MORE_FLAGS else _FLAGS.size
        kept = b""
        if version == _COMPRESSED_VERSION:  # a name is the one before, with another ending
            dropped, place = _number(data, place)
            kept = name[: len(name) - dropped]
        end = data.index(b"\0", place)
        name, place = kept + data[place:end], end + 1
        if version != _COMPRESSED_VERSION:
            place += (start - place) % _ALIGNMENT
        if min(len(name), _NAME_LENGTH) != flags & _NAME_LENGTH:
            raise ValueError("wrong hash size")
        found[os.fsdecode(name)] = mode
    return found, place


def _number(data: bytes, place: int) -> tuple[int, int]:
    value = data[place] & _DIGIT
    while data[place] & _MORE_DIGITS:
        place += 1
        value = ((value + 1) << 7) | (data[place] & _DIGIT)
    return value, place + 1


def _shared_part(data: bytes, place: int, hash_size: int) -> str | None:
    """The name of the file in which a split index keeps most of its entries."""
    shared = b""
    while place < len(data) - hash_size:
        signature, size = _EXTENSION.unpack_from(data, place)
        place += _EXTENSION.size
        if signature == b"link":
            shared = data[place : place + hash_size]
        place += size
    if place != len(data) - hash_size:
        raise ValueError("wrong hash size")
    return shared.hex() if any(shared) else None

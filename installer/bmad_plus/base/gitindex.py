"""Read a repository's index without git, which may be missing, refuse to answer, or be too slow to start."""

import os
import struct
from pathlib import Path
from typing import NamedTuple

_HEADER = struct.Struct(">4sII")
_EXTENSION = struct.Struct(">4sI")
_STATUS = struct.Struct(">8xII20xI")  # of an entry's status, only its last change and its size are used
_FLAGS = struct.Struct(">H")
_HASH_SIZES = (20, 32)  # SHA-1 and SHA-256; the index does not say which
_HAS_MORE_FLAGS, _NAME_LENGTH = 0x4000, 0xFFF
_MORE_DIGITS, _DIGIT = 0x80, 0x7F
_COMPRESSED_VERSION = 4
_ALIGNMENT = 8


class GitIndex(NamedTuple):
    """A sparse index lists a whole folder as one path that ends in `/`."""

    files: dict[str, tuple[int, int]]  # each one's modification time in nanoseconds, and its size
    is_committed: bool  # whether it is certain that nothing is staged


def read(git_folder: Path | None) -> GitIndex | None:
    """None if the index is not understood."""
    if git_folder is None or not os.path.isdir(git_folder):
        return None
    try:
        return _read(git_folder / "index") if os.path.lexists(git_folder / "index") else GitIndex({}, False)
    except (OSError, ValueError):
        return None


def _read(index: Path, may_be_split: bool = True) -> GitIndex:
    data = index.read_bytes() if index.is_file() else b""
    for hash_size in _HASH_SIZES:
        try:
            found, end = _entries(data, hash_size)
            extensions = _extensions(data, end, hash_size)
        except (ValueError, IndexError, struct.error):
            continue
        # A split index keeps most of its entries in a second file.
        shared = extensions.get(b"link", b"")[:hash_size]
        if any(shared) and may_be_split:
            rest = _read(index.with_name(f"sharedindex.{shared.hex()}"), may_be_split=False)
            return GitIndex(rest.files | found, is_committed=False)
        # Staging a change marks the root of the cached tree as unknown: its empty name is followed by -1.
        return GitIndex(found, is_committed=extensions.get(b"TREE", b"")[1:2].isdigit())
    raise ValueError(f"{index} is not a git index")


def _entries(data: bytes, hash_size: int) -> tuple[dict[str, tuple[int, int]], int]:
    signature, version, count = _HEADER.unpack_from(data)
    if signature != b"DIRC" or version > _COMPRESSED_VERSION:
        raise ValueError("unknown format")
    found, name, place = {}, b"", _HEADER.size
    for _ in range(count):
        start = place
        seconds, nanoseconds, size = _STATUS.unpack_from(data, place)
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
        found[os.fsdecode(name)] = (seconds * 10**9 + nanoseconds, size)
    return found, place


def _number(data: bytes, place: int) -> tuple[int, int]:
    value = data[place] & _DIGIT
    while data[place] & _MORE_DIGITS:
        place += 1
        value = ((value + 1) << 7) | (data[place] & _DIGIT)
    return value, place + 1


def _extensions(data: bytes, place: int, hash_size: int) -> dict[bytes, bytes]:
    found = {}
    while place < len(data) - hash_size:
        signature, size = _EXTENSION.unpack_from(data, place)
        place += _EXTENSION.size
        found[signature] = data[place : place + size]
        place += size
    if place != len(data) - hash_size:
        raise ValueError("wrong hash size")
    return found

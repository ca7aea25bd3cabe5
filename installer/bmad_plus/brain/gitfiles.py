"""Read a few facts straight from a `.git` folder, since starting git for each project makes scans slow.

Each function returns None for whatever it does not understand, and the caller then asks git.
"""

import mmap
import os
import re
import stat
import struct
import zlib
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files

_TROUBLE = (OSError, ValueError, IndexError, struct.error, zlib.error)
_COMMITTER = re.compile(rb"^committer .* (\d+) [+-]\d+$", re.MULTILINE)
_HASH = re.compile(rb"[0-9a-f]{40}")
_PACKED_BRANCH = re.compile(rb"^(\w{40}) refs/heads/(.+)$", re.MULTILINE)
_REMOTE_URL = re.compile(rb"^[ \t]*url = (.+)$", re.MULTILINE)
_COMMIT_HEAD_BYTES = 8192
_REFLOG_HASHES_BYTES = 82  # a line starts with the old and the new hash, each with a space

# A pack's index holds a header, 256 running counts, then all names, all checksums and all offsets.
_PACK_INDEX_HEADER = b"\xfftOc\0\0\0\2"
_COUNTS = struct.Struct(">256I")
_OFFSET = struct.Struct(">I")
_NAME_BYTES = 20
_CHECKSUM_BYTES = 4
_LARGE_OFFSET = 1 << 31
# An object in a pack starts with its type and size, in as many bytes as those need.
_MORE_BYTES = 0b1000_0000
_TYPE_BITS = 0b0111_0000
_COMMIT_TYPE = 0b0001_0000


def _read(path: str) -> bytes:
    """Nothing in `.git` comes with a clone, so its links need no check."""
    try:
        info = os.stat(path)
    except (FileNotFoundError, NotADirectoryError):
        return b""
    if not stat.S_ISREG(info.st_mode) or info.st_size > files.NOTE_LIMIT:
        raise ValueError(f"{path} is not as git writes it")
    with open(path, "rb", buffering=0) as stream:
        return stream.read()


def last_commit_time(git_dir: str) -> int | None:
    """The newest commit of any local branch."""
    with suppress(*_TROUBLE):
        times = []
        for tip in _tips(git_dir):
            time = _commit_time(git_dir, tip.decode()) if _HASH.fullmatch(tip) else None
            if time is None:
                return None
            times.append(time)
        return max(times, default=None)
    return None


def _tips(git_dir: str) -> list[bytes]:
    """What each local branch points to, and HEAD if it is on none."""
    tips = {branch: tip for tip, branch in _PACKED_BRANCH.findall(_read(f"{git_dir}/packed-refs"))}
    heads = f"{git_dir}/refs/heads"
    for folder, _, names in os.walk(heads):
        for name in names:
            path = f"{folder}/{name}"
            branch = path[len(heads) + 1 :]
            tips[os.fsencode(branch)] = _read(path).strip()
    head = _read(f"{git_dir}/HEAD").strip()
    if not head.startswith(b"ref:"):
        tips[b"HEAD"] = head
    return list(tips.values())


def _commit_time(git_dir: str, name: str) -> int | None:
    stored = _read(f"{git_dir}/objects/{name[:2]}/{name[2:]}") or _packed_commit(git_dir, bytes.fromhex(name))
    found = _COMMITTER.search(zlib.decompressobj().decompress(stored, _COMMIT_HEAD_BYTES))
    return int(found[1]) if found else None


def _packed_commit(git_dir: str, name: bytes) -> bytes:
    for index in Path(git_dir, "objects", "pack").glob("*.idx"):
        pack = index.with_suffix(".pack")
        if not index.is_file() or not pack.is_file():
            continue
        offset = _pack_offset(index, name)
        if offset is not None:
            return _commit_at(pack, offset)
    return b""


def _commit_at(pack: Path, offset: int) -> bytes:
    """The start of a commit, still compressed. Empty if it is stored as a difference from another."""
    with open(pack, "rb") as stream:
        stream.seek(offset)
        data = stream.read(_COMMIT_HEAD_BYTES)
    if data[0] & _TYPE_BITS != _COMMIT_TYPE:
        return b""
    place = 0
    while data[place] & _MORE_BYTES:
        place += 1
    return data[place + 1 :]


def _pack_offset(index: Path, name: bytes) -> int | None:
    with open(index, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as table:
        if table[: len(_PACK_INDEX_HEADER)] != _PACK_INDEX_HEADER:
            return None
        # How many names start with a byte below each value.
        below = (0, *_COUNTS.unpack_from(table, len(_PACK_INDEX_HEADER)))
        names_at = len(_PACK_INDEX_HEADER) + _COUNTS.size
        offsets_at = names_at + below[-1] * (_NAME_BYTES + _CHECKSUM_BYTES)
        start = names_at + below[name[0]] * _NAME_BYTES
        end = names_at + below[name[0] + 1] * _NAME_BYTES
        place = table.find(name, start, end)
        if place < 0:
            return None
        position = (place - names_at) // _NAME_BYTES
        (offset,) = _OFFSET.unpack_from(table, offsets_at + position * _OFFSET.size)
        return None if offset & _LARGE_OFFSET else int(offset)


def origins(git_dir: str) -> tuple[bytes, bytes]:
    """What stays the same when a repository moves: its first recorded commit, and where it came from."""
    with suppress(*_TROUBLE):
        old_and_new = _HASH.findall(_read(f"{git_dir}/logs/HEAD")[:_REFLOG_HASHES_BYTES])
        urls = _REMOTE_URL.findall(_read(f"{git_dir}/config"))
        return b"".join(old_and_new[1:]), b"".join(urls[:1])
    return b"", b""

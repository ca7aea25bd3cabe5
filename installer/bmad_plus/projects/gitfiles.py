"""Read a few facts straight from a `.git` folder, since starting git for each project makes scans slow.

Each function returns None for whatever it does not understand, and the caller then asks git.
"""

import mmap
import os
import re
import struct
import zlib
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError

_TROUBLE = (OSError, ValueError, IndexError, struct.error, zlib.error, UnreadableError)
_COMMITTER = re.compile(rb"^committer .* (\d+) [+-]\d+$", re.MULTILINE)
_HASH = re.compile(rb"[0-9a-f]{40}")
_PACKED_COMMIT = 1


def _read(path: str) -> bytes:
    return files.read_bytes(Path(path)) or b""


def last_commit_time(git_dir: str) -> int | None:
    """The newest commit of any local branch."""
    with suppress(*_TROUBLE):
        tips = {
            name: tip
            for tip, name in re.findall(rb"(?m)^(\w{40}) refs/heads/(.+)$", _read(f"{git_dir}/packed-refs"))
        }
        heads = f"{git_dir}/refs/heads"
        for folder, _, names in os.walk(heads):
            for name in names:
                tips[os.fsencode(f"{folder}/{name}"[len(heads) + 1 :])] = _read(f"{folder}/{name}").strip()
        if not (head := _read(f"{git_dir}/HEAD").strip()).startswith(b"ref:"):
            tips[b"HEAD"] = head
        times = [
            _commit_time(git_dir, tip.decode()) if _HASH.fullmatch(tip) else None for tip in tips.values()
        ]
        if times and None not in times:
            return max(time for time in times if time is not None)
    return None


def _commit_time(git_dir: str, name: str) -> int | None:
    stored = _read(f"{git_dir}/objects/{name[:2]}/{name[2:]}") or _packed_commit(git_dir, bytes.fromhex(name))
    found = _COMMITTER.search(zlib.decompressobj().decompress(stored, 8192))
    return int(found[1]) if found else None


def _packed_commit(git_dir: str, name: bytes) -> bytes:
    for index in Path(git_dir, "objects", "pack").glob("*.idx"):
        pack = index.with_suffix(".pack")
        if index.is_file() and pack.is_file() and (offset := _pack_offset(index, name)) is not None:
            with open(pack, "rb") as stream:
                stream.seek(offset)
                data = stream.read(8192)
            header_length = next((n for n, byte in enumerate(data) if byte < 0x80), 0) + 1
            return data[header_length:] if (data[0] >> 4) & 7 == _PACKED_COMMIT else b""
    return b""


def _pack_offset(index: Path, name: bytes) -> int | None:
    with open(index, "rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as table:
        if table[:8] != b"\xfftOc\0\0\0\2":
            return None
        counts = (0, *struct.unpack_from(">256I", table, 8))
        names_at, total = 8 + 256 * 4, counts[-1]
        place = table.find(name, names_at + 20 * counts[name[0]], names_at + 20 * counts[name[0] + 1])
        if place < 0:
            return None
        (offset,) = struct.unpack_from(">I", table, names_at + 24 * total + 4 * ((place - names_at) // 20))
        return None if offset >> 31 else int(offset)


def checked_out_files(git_dir: str) -> dict[str, tuple[int, int]] | None:
    """Modification time in nanoseconds and size of each tracked file, if nothing is staged."""
    with suppress(*_TROUBLE):
        data = _read(f"{git_dir}/index")
        signature, version, count = struct.unpack_from(">4sII", data)
        if signature != b"DIRC" or version != 2:
            return None
        tracked, place = {}, 12
        for _ in range(count):
            seconds, nanoseconds, size = struct.unpack_from(">8xII20xI", data, place)
            end = data.index(b"\0", place + 62)
            tracked[os.fsdecode(data[place + 62 : end])] = (seconds * 10**9 + nanoseconds, size)
            place += (end - place + 8) & ~7
        # Staging a change marks the root of the cached tree as unknown, with a count of -1.
        if data[place : place + 4] == b"TREE" and data[place + 9 : place + 10].isdigit():
            return tracked
    return None


def origins(git_dir: str) -> list[bytes]:
    """What stays the same when a repository moves: its first recorded commit, and where it came from."""
    with suppress(*_TROUBLE):
        first = _HASH.findall(_read(f"{git_dir}/logs/HEAD")[:82])[1:]
        return [*first, *re.findall(rb"(?m)^[ \t]*url = (.+)$", _read(f"{git_dir}/config"))[:1]]
    return []

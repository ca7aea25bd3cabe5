"""Read regular files only, and only up to a limit."""

import json
import stat
from pathlib import Path
from typing import Any

from bmad_plus.base import links, sharing
from bmad_plus.base.decoding import decode
from bmad_plus.base.errors import UnreadableError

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
    links.check(path)
    try:
        info = sharing.reading(path.stat)
        if not stat.S_ISREG(info.st_mode):
            raise UnreadableError(f"{path} is not a regular file. Move it away.")
        if info.st_size > limit:
            raise UnreadableError(f"{path} is over the limit of {describe_size(limit)}. Split or shorten it.")
        return sharing.reading(path.read_bytes)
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

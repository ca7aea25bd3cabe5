"""Tell this user on this machine from the same user on another."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from bmad_plus.base.text import digest

_LENGTH = 8
_SYSTEMS_ID = Path("/etc/machine-id")


@cache
def mark(home: Path | None) -> str:
    """It is stored in no file that a sync could copy, and host names change with the network."""
    identity = ""
    with suppress(OSError, ValueError):
        identity = _SYSTEMS_ID.read_text(encoding="ascii").strip()
    if home and not identity:
        with suppress(OSError):
            info = home.stat()
            identity = f"{info.st_ino} {getattr(info, 'st_birthtime', '')}"
    return digest("bmad-plus", identity, str(home))[:_LENGTH]

"""Keep results that depend only on some text in the user's cache, so that unchanged notes cost little."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest
from bmad_plus.base.workspace import Workspace

_CHECKSUM_LENGTH = 32
_LARGEST = 8 * files.NOTE_LIMIT


@cache
def code_stamp() -> str:
    """Differs after any upgrade of the tool, so that no cache outlives the code that made it."""
    package = os.path.dirname(os.path.dirname(__file__))
    folders = (
        package,
        *(os.path.join(package, name) for name in ("notes", "search", "catalogue", "workflows", "evidence")),
    )
    sources = [entry for folder in folders for entry in os.scandir(folder) if entry.name.endswith(".py")]
    return digest(
        *sorted(f"{entry.name} {entry.stat().st_size} {entry.stat().st_mtime_ns}" for entry in sources)
    )


class Memo:
    """Values must be what JSON can hold; tuples come back as lists."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self._stored = stored
        self.used: dict[str, Any] = {}

    def get(self, inputs: tuple[str, ...], compute: Callable[[], Any]) -> Any:
        name = digest(*inputs)
        self.used[name] = self._stored[name] if name in self._stored else compute()
        return self.used[name]


@contextmanager
def kept(workspace: Workspace, purpose: str) -> Iterator[Memo]:
    """A memo that outlasts the process. A damaged or unwritable cache only makes it slower."""
    path = workspace.cache / f"{digest(str(workspace.root))}.{purpose}"
    stored = _load(path)
    memo = Memo(stored)
    yield memo
    if memo.used.keys() != stored.keys():
        text = json.dumps(memo.used)
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            files.write(path, (digest(code_stamp(), text) + text).encode())


def _load(path: Path) -> dict[str, Any]:
    with suppress(BmadError, ValueError):
        content = (files.read_bytes(path, _LARGEST) or b"").decode()
        checksum, text = content[:_CHECKSUM_LENGTH], content[_CHECKSUM_LENGTH:]
        if checksum == digest(code_stamp(), text):
            return dict(json.loads(text))
    return {}

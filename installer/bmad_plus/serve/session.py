"""Remember what a session or a subagent has been shown: an empty file in the cache for each note.

Hooks run side by side, and only one of them can create a file. No prompt is stored.
"""

import os
import time
import zlib
from contextlib import suppress

from bmad_plus.assistants.assistant import HookCall
from bmad_plus.base import trust
from bmad_plus.base.workspace import Workspace

BRIEF, BRIEF_IS_OWED = "brief", "brief-is-owed"
_KEPT_SECONDS = 30 * 24 * 60 * 60
_NAME_LENGTH = 40


class Shown:
    """A set of note ids and marks. With no session id, or no cache to write in, it stays empty."""

    def __init__(self, workspace: Workspace, call: HookCall) -> None:
        self._sessions = os.path.join(workspace.cache, "sessions")
        owner = ascii((str(workspace.root), call.session, call.subagent)).encode()
        name = "".join(letter for letter in call.session if letter.isascii() and letter.isalnum())
        own = f"{name[:_NAME_LENGTH]}-{zlib.crc32(owner):08x}{zlib.adler32(owner):08x}"
        self._folder = os.path.join(self._sessions, own) if call.session else None

    def names(self) -> set[str]:
        return set(_listed(self._folder))

    def claim(self, name: str) -> bool:
        """Add a name. Return False if it was there already, so that only one hook shows each note."""
        if self._folder is None:
            return True
        with suppress(OSError):
            os.makedirs(os.path.dirname(self._sessions), mode=0o700, exist_ok=True)
            os.makedirs(self._folder, exist_ok=True)
            try:
                os.close(os.open(os.path.join(self._folder, name), os.O_CREAT | os.O_EXCL, 0o600))
            except FileExistsError:
                return False
        return True

    def release(self, name: str) -> bool:
        """Remove a name. Return whether this call removed it."""
        with suppress(OSError):
            if self._folder:
                os.unlink(os.path.join(self._folder, name))
                return True
        return False

    def forget(self, but: str = "") -> None:
        for name in self.names() - {but}:
            self.release(name)

    def forget_old_sessions(self) -> None:
        for name in _listed(self._sessions):
            folder = os.path.join(self._sessions, name)
            with suppress(OSError):
                if time.time() - os.lstat(folder).st_mtime > _KEPT_SECONDS and not trust.is_link(folder):
                    for mark in os.listdir(folder):
                        os.unlink(os.path.join(folder, mark))
                    os.rmdir(folder)


def _listed(folder: str | None) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder) if folder else []
    return []

"""Keep track of what a session has been shown, so that no hook says it twice."""

import os
import time
import zlib
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants.assistant import HookEvent
from bmad_plus.assistants.protocol import HookCall
from bmad_plus.base.workspace import Workspace

BRIEF, BRIEF_IS_OWED = "brief", "brief-is-owed"
_KEPT_SECONDS = 30 * 24 * 60 * 60


class Shown:
    """What a session or a subagent has been shown: an empty file in the cache for each note id or mark.

    Hooks run side by side, and only one of them can create a file. No prompt is stored.
    With no session id, or no cache to write in, the set stays empty.
    """

    def __init__(self, workspace: Workspace, call: HookCall) -> None:
        self._sessions = workspace.cache / "sessions"
        owner = ascii((str(workspace.root), call.session, call.subagent)).encode()
        name = "".join(letter for letter in call.session if letter.isascii() and letter.isalnum())
        own = f"{name:.40}-{zlib.crc32(owner):08x}{zlib.adler32(owner):08x}"
        is_unnamed = not call.session or (call.event is HookEvent.SUBAGENT and not call.subagent)
        self._folder = None if is_unnamed else self._sessions / own

    def names(self) -> set[str]:
        return set(_listed(self._folder))

    def claim(self, name: str) -> bool:
        """Add a name. Return False if it was there already, so that only one hook shows each note."""
        if self._folder is None:
            return True
        with suppress(OSError):
            self._sessions.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(parents=True, exist_ok=True)
        try:
            (self._folder / name).touch(0o600, exist_ok=False)
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def since(self, name: str) -> float:
        """Add a name, and return the time at which it was first added."""
        with suppress(OSError):
            if not self.claim(name) and self._folder:
                return (self._folder / name).stat().st_mtime
        return time.time()

    def release(self, name: str) -> bool:
        """Remove a name. Return whether this call removed it."""
        with suppress(OSError):
            if self._folder:
                (self._folder / name).unlink()
                return True
        return False

    def start_afresh(self, keeping: str = "") -> None:
        """Forget what was shown, and owe the brief to the next start, prompt or file."""
        for name in self.names() - {keeping}:
            self.release(name)
        self.claim(BRIEF_IS_OWED)

    def forget_old_sessions(self) -> None:
        import shutil  # only the start hook needs it

        for folder in map(self._sessions.joinpath, _listed(self._sessions)):
            with suppress(OSError):
                if time.time() - folder.lstat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder)  # it refuses a link


def _listed(folder: Path | None) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder) if folder else []
    return []

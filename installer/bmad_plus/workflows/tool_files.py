"""Tell the files that the tool wrote from the work of a session."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY

_ALWAYS = (f"{MEMORY}/", ".bmad/", ".agents/skills/pack-", ".claude/skills/pack-", "bmad-brain-export-")
_MAYBE = (".", "AGENTS.", "GEMINI.", "opencode.")
_ONE_INSTALL_SECONDS = 5


class ToolFiles:
    def __init__(self, root: Path) -> None:
        self._root = root

    def __contains__(self, name: str) -> bool:
        if name.startswith(_ALWAYS):
            return True
        return name.startswith(_MAYBE) and name in self._installed and not self._was_edited_since(name)

    @cached_property
    def _installed(self) -> set[str]:
        return installed(self._root)

    def _was_edited_since(self, name: str) -> bool:
        with suppress(OSError):
            installed_at = os.stat(self._root / MANIFEST).st_mtime
            return os.lstat(self._root / name).st_mtime > installed_at + _ONE_INSTALL_SECONDS
        return False


def installed(root: Path) -> set[str]:
    """The names of the files that the manifest says the tool wrote, or wrote into."""
    try:
        manifest = files.read_json(root / MANIFEST, files.NOTE_LIMIT) or {}
        names = {name for part in ("files", "blocks", "links") for name in manifest.get(part, ())}
        return names | {setting["path"] for setting in manifest.get("settings", ())}
    except (UnreadableError, TypeError, KeyError):
        return set()

"""Where the tool's files lie, in a project and in the home folder."""

import os
import sys
from pathlib import Path

from bmad_plus.base import spelling

MEMORY = ".agents/memory"
CONFIG = f"{MEMORY}/config.yaml"
CONTEXT = f"{MEMORY}/context.md"
MANIFEST = ".bmad/manifest.json"
PACK_RECORDS = ".bmad/packs"
NODE_MANIFEST = "_bmad/.bmad-plus-install.json"
RECORDS = ".bmad/memory"
JOURNAL = f"{RECORDS}/journal.ndjson"
LOCAL = ".bmad/local"


def is_project(folder: Path) -> bool:
    markers = (MANIFEST, NODE_MANIFEST)
    return os.path.isdir(folder / MEMORY) or any(os.path.isfile(folder / name) for name in markers)


def home_folder() -> Path | None:
    home = os.environ.get("USERPROFILE" if sys.platform == "win32" else "HOME", "")
    return spelling.on_disk(Path(home)) if os.path.isabs(home) else None


def user_folder() -> Path | None:
    """Holds what this user chose on this machine, out of any repository's reach."""
    home = home_folder()
    return home and home / ".bmad-plus"

"""What the Node tool says that it installed in a project."""

import os
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import NODE_MANIFEST
from bmad_plus.packs import builtin


def listed(root: Path, key: str) -> list[object]:
    with suppress(UnreadableError):
        value = (files.read_json(root / NODE_MANIFEST) or {}).get(key)
        if isinstance(value, list):
            return value
    return []


def lists_memory_pack(root: Path) -> bool:
    return builtin.MEMORY_PACK in listed(root, "packs")


def has_memory_pack(root: Path) -> bool:
    return lists_memory_pack(root) or os.path.isdir(root / builtin.skill_path(builtin.MEMORY_PACK))

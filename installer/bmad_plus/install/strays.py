"""Name the user's own files in a pack's folder that the tool is leaving."""

import os
from collections.abc import Iterator
from pathlib import Path

from bmad_plus.install import ownership, reach
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import KEPT, Step


def steps(root: Path, old: Manifest, new: Manifest) -> Iterator[Step]:
    for folder in sorted(ownership.pack_folders()):
        is_left = _has_files(old, folder) and not _has_files(new, folder)
        if is_left and not reach.trouble(root, f"{folder}/SKILL.md"):
            for path in sorted(_files_in(root, folder) - old.files.keys()):
                yield Step(path, KEPT, "not written by the tool")


def _has_files(manifest: Manifest, folder: str) -> bool:
    return any(path.startswith(f"{folder}/") for path in manifest.files)


def _files_in(root: Path, top: str) -> set[str]:
    found = set()
    for folder, subfolders, names in os.walk(root / top):
        linked = [name for name in subfolders if os.path.islink(os.path.join(folder, name))]
        found |= {Path(folder, name).relative_to(root).as_posix() for name in (*names, *linked)}
    return found

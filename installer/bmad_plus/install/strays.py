"""Name the user's own files in a pack's folder that the tool is leaving."""

import os
from collections.abc import Iterator
from pathlib import Path

from bmad_plus.base import links
from bmad_plus.install import ownership, reach
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.steps import Step, StepAction, StepReason


def steps(root: Path, old: Manifest, new: Manifest) -> Iterator[Step]:
    for folder in sorted(_skill_folders(old) - _skill_folders(new)):
        if not reach.trouble(root, f"{folder}/SKILL.md"):
            for path in sorted(files_in(root, folder) - old.files.keys()):
                yield Step(path, StepAction.KEPT, StepReason.NOT_OURS)


def _skill_folders(manifest: Manifest) -> set[str]:
    return {folder for path in manifest.files if (folder := ownership.skill_folder_of(path))}


def files_in(root: Path, top: str) -> set[str]:
    found = set()
    for folder, subfolders, names in os.walk(root / top):
        linked = [name for name in subfolders if links.is_link(os.path.join(folder, name))]
        subfolders[:] = [name for name in subfolders if name not in linked]  # the walk enters junctions
        found |= {Path(folder, name).relative_to(root).as_posix() for name in (*names, *linked)}
    return found

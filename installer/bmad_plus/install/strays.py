"""Name the user's own files in a pack's folder that the tool is leaving."""

from collections.abc import Iterator

from bmad_plus.install import ownership, reach
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.steps import Step, StepAction, StepReason
from bmad_plus.install.tree import Tree


def steps(tree: Tree, old: Manifest, new: Manifest) -> Iterator[Step]:
    root = tree.root
    for folder in sorted(_skill_folders(old) - _skill_folders(new)):
        if not reach.trouble(root, f"{folder}/SKILL.md"):
            for path in sorted(tree.files_in(folder) - old.files.keys()):
                if tree.exists(path):
                    yield Step(path, StepAction.KEPT, StepReason.NOT_OURS)


def _skill_folders(manifest: Manifest) -> set[str]:
    return {folder for path in manifest.files if (folder := ownership.skill_folder_of(path))}

"""What a run starts from: the project's files, and what its manifest says that the tool owns."""

import os
from pathlib import Path

from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import MANIFEST, MEMORY, NODE_MANIFEST
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import backups, manifest, reach, recovery
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Tree
from bmad_plus.packs.pack import SKILLS


class RunStart:
    def __init__(self, workspace: Workspace) -> None:
        check_own_folders(workspace)
        self.workspace = workspace
        self.tree, self.interrupted = backups.starting_point(workspace)
        self.old, self.problems = read_manifest(self.tree)
        self.is_installed = self.tree.exists(MANIFEST)
        self.is_from_node = os.path.isfile(workspace.root / NODE_MANIFEST)
        was_installed = self.is_installed or recovery.take_bases(self.tree, self.old)
        self.adopts = self.is_from_node and not was_installed
        if self.problems or (not was_installed and recovery.has_traces(self.tree)):
            recovery.rediscover(self.tree, self.old)

    @property
    def has_notes(self) -> bool:
        return os.path.isdir(self.workspace.memory) and MEMORY not in self.interrupted.new_folders

    def require_sound_manifest(self) -> None:
        if self.problems:
            raise BmadError(f"{self.problems[0]} Run `bmad-plus install` to repair it.")

    def require_installation(self) -> None:
        self.require_sound_manifest()
        if not self.is_installed:
            raise BmadError(f"The packs are not installed in {self.workspace.root}. Run `bmad-plus install`.")


def check_own_folders(workspace: Workspace) -> None:
    for path in (MANIFEST, backups.FOLDER):
        reach.check(workspace.root, path)
    for path in (MEMORY, SKILLS):
        reach.refuse_dangling(workspace.root, path)


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    data = tree.data(MANIFEST)
    return (Manifest(), []) if data is None else manifest.parse(data)


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    return read_manifest(Tree(workspace.root))


def is_installed(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST)

"""What a run starts from: the project's files, and what its manifest says that the tool owns."""

import os
from pathlib import Path

from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MANIFEST, MEMORY, NODE_MANIFEST, PACK_RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import backups, manifest, ownership, reach, recovery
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
        self._has_built_ins = bool(self.old.packs) or (bool(self.problems) and not self.old.added)
        self._was_installed = self._has_built_ins or recovery.has_left_bases(self.tree)
        self.adopts = self.is_from_node and not self._was_installed

    def recover(self) -> None:
        """Learn what an uninstall left, and what a lost or damaged manifest no longer says."""
        if not self._has_built_ins:
            recovery.take_bases(self.tree, self.old)
        if self.problems or not self.is_installed:
            records = (self.workspace.root / PACK_RECORDS).glob("*.json")
            unnamed = {path.stem for path in records} - self.old.added.keys()
            _read_added(self.tree, self.old, sorted(filter(ownership.may_be_added, unnamed)))
        if self.problems or (not self._was_installed and recovery.has_traces(self.tree)):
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
    for path in (MANIFEST, PACK_RECORDS, backups.FOLDER):
        reach.check(workspace.root, path)
    for path in (MEMORY, SKILLS):
        reach.refuse_dangling(workspace.root, path)


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    data = tree.data(MANIFEST)
    if data is None:
        return Manifest(), []
    found, names, problems = manifest.parse(data)
    return found, [*problems, *_read_added(tree, found, names)]


def _read_added(tree: Tree, found: Manifest, names: list[str]) -> list[str]:
    """A pack whose record cannot be read is no longer managed, and its files stay."""
    if not names:
        return []
    from bmad_plus.install import added, salvage

    problems = []
    for name in names:
        path = ownership.record_of(name)
        try:
            data = tree.data(path)
            if data is None:
                raise UnreadableError(f"{path} is missing.")
            if b"\n<<<<<<<" in data:
                problems.append(f"{path} holds git conflict markers.")
                data = salvage.our_side(data)
            found.added[name], owned = added.parse(name, data)
            found.files |= owned
        except UnreadableError as error:
            problems.append(f"{error} Unless git brings it back, {name} needs `bmad-plus pack add --adopt`.")
            found.links = {p: to for p, to in found.links.items() if ownership.skill_of(p) != name}
    added.restore_secret_digests(tree, found)
    return problems


def installed_manifest(workspace: Workspace) -> tuple[Manifest, list[str]]:
    return read_manifest(Tree(workspace.root))


def is_installed(folder: Path) -> bool:
    return os.path.isfile(folder / MANIFEST)

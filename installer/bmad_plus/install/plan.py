"""A whole plan: every change that a command makes, decided before the first is made.

Name the user's own files in a pack's folder that the tool is leaving.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from bmad_plus.base import trust
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, PACK_RECORDS
from bmad_plus.base.text import json_text
from bmad_plus.brain.detect import Brain
from bmad_plus.install import ownership, plan_files, plan_memory, plan_settings
from bmad_plus.install.backups import Backup
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.merge_driver import DriverPlan
from bmad_plus.install.plan_memory import GlobalBrain
from bmad_plus.install.planner import FileConflict, ItemAction, ItemReason, PlanItem, Planner
from bmad_plus.install.state import Installation
from bmad_plus.install.tree import FileChange, Tree, parent_folders
from bmad_plus.install.wanted import Wanted
from bmad_plus.packs.pack import SKILLS, Pack


def user_files_left(tree: Tree, old: Manifest, new: Manifest) -> Iterator[PlanItem]:
    root = tree.root
    for folder in sorted(_skill_folders(old) - _skill_folders(new)):
        if not ownership.path_problem(root, f"{folder}/SKILL.md"):
            for path in sorted(tree.files_in(folder) - old.files.keys()):
                if tree.exists(path):
                    yield PlanItem(path, ItemAction.KEPT, ItemReason.NOT_OURS)


def _skill_folders(manifest: Manifest) -> set[str]:
    return {folder for path in manifest.files if (folder := ownership.skill_folder_of(path))}


class Operation(StrEnum):
    INSTALL = "install"
    UPDATE = "update"
    RESOLVE = "resolve"
    UNINSTALL = "uninstall"
    LINK_BRAIN = "brain link"
    ADD_PACK = "pack add"
    UPDATE_PACK = "pack update"
    REMOVE_PACK = "pack remove"


@dataclass
class InstallPlan:
    operation: Operation
    tree: Tree
    manifest: Manifest
    items: list[PlanItem]
    conflicts: list[FileConflict] = field(default_factory=list)
    interrupted: Backup | None = None  # None for a change that `undo` does not take back
    new_folders: list[str] = field(default_factory=list)
    spent_folders: list[str] = field(default_factory=list)  # to be removed, if they are empty by then
    driver: DriverPlan = field(default_factory=DriverPlan)
    brain: Brain | None = None
    global_brain: GlobalBrain | None = None
    brain_files: list[Path] = field(default_factory=list)
    offers_more_hooks: bool = False  # true once, when an installation of the first release is updated

    @property
    def steps(self) -> list[PlanItem]:
        return self.items

    @property
    def changes(self) -> list[FileChange]:
        return [change for change in self.tree.changes() if not change.path.startswith(f"{LOCAL}/earlier/")]

    @property
    def is_changed(self) -> bool:
        return bool(self.changes) or self.driver.change is not None

    @property
    def folders_with_new_copies(self) -> list[str]:
        """The assistants' folders in which a skill is copied for the first time."""
        created = [item.path for item in self.items if item.action is ItemAction.CREATED]
        skills = [path for path in created if path == f"{ownership.skill_folder_of(path)}/SKILL.md"]
        return sorted({path.rsplit("/", 2)[0] for path in skills} - {SKILLS})

    @property
    def replaces_node_pack(self) -> bool:
        return any(item.action is ItemAction.REPLACED for item in self.items)


def compare(planner: Planner, wanted: Wanted) -> None:
    plan_memory.plan_seeds(planner, wanted.seeds)
    plan_files.plan_files(planner, wanted.files, wanted.copies)
    plan_files.plan_secret_files(planner, wanted.files)
    plan_files.plan_links(planner, wanted.links)
    plan_files.plan_blocks(planner, wanted.blocks)
    plan_settings.plan_settings(planner, wanted.settings)


def conclude(operation: Operation, start: Installation, planner: Planner) -> InstallPlan:
    """Add the folders that come and go, and the manifest that says what the tool then owns."""
    new = planner.new
    planner.items += user_files_left(planner.tree, start.old, new)
    _stage_records(start, planner)
    new_folders = planner.tree.new_folders(start.interrupted.new_folders)
    made = {*new.created, *(folder for folder in new_folders if not folder.startswith((MEMORY, ".bmad")))}
    in_use = _places_in_use(new)
    new.created = sorted(made & in_use)
    if new.is_empty:
        planner.stage(MANIFEST, None)
    elif start.problems or not start.is_installed or _differs(start.old, new):
        planner.stage(MANIFEST, new.dump())
    return InstallPlan(
        operation,
        planner.tree,
        new,
        planner.items,
        planner.conflicts,
        start.interrupted,
        new_folders,
        spent_folders=sorted((made | _vacated(planner.tree)) - in_use),
        offers_more_hooks=new.has_only_start_hook and not start.old.hook_events,
    )


def _stage_records(start: Installation, planner: Planner) -> None:
    old, new = start.old, planner.new
    if not (old.added or new.added):
        return
    from bmad_plus.install import manifest

    for name in sorted(old.added.keys() - new.added.keys()):
        planner.stage(ownership.record_of(name), None)
    for pack in new.added_packs:
        values, earlier = manifest.record_values(pack, new.files), old.added.get(pack.name)
        if (
            start.problems
            or earlier is None
            or values != manifest.record_values(earlier, old.files)
            or _shows_secret(earlier)
        ):
            planner.stage(ownership.record_of(pack.name), f"{json_text(values, 2)}\n".encode())
    digests = manifest.secret_digests(new)
    data = json_text(digests, 2).encode() if any(digests.values()) else None
    place = trust.own_name(planner.tree.root, ownership.SECRET_BASES)
    if data is not None:
        planner.tree.put(place, data)
    elif planner.tree.exists(place):
        planner.tree.remove(place)


def _shows_secret(recorded: Pack) -> bool:
    """Earlier releases recorded the digest of a file that holds a secret."""
    return any(
        not file.is_secret
        for path, file in recorded.files.items()
        if path in recorded.provenance.secret_files
    )


def _vacated(tree: Tree) -> set[str]:
    """The skills' folders and the records' folder go with their last file, whoever made them."""
    removed = [change.path for change in tree.changes() if change.after is None]
    parents = {parent for path in removed for parent in parent_folders(path)}
    return {folder for folder in parents if folder == PACK_RECORDS or ownership.skill_folder_of(folder)}


def _places_in_use(manifest: Manifest) -> set[str]:
    owned = [*manifest.files, *manifest.blocks, *manifest.links, *(r["path"] for r in manifest.settings)]
    return {*owned, *(parent for path in owned for parent in parent_folders(path))}


def _differs(old: Manifest, new: Manifest) -> bool:
    """Neither a new version number nor the line ends of a checkout are worth a change."""
    return replace(new, tool_version=old.tool_version).values() != old.values()

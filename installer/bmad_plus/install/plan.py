"""A whole plan: every change that a command makes, decided before the first is made."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from bmad_plus.base import trust
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, PACK_RECORDS
from bmad_plus.base.text import json_text
from bmad_plus.brain.detect import Brain
from bmad_plus.install import disk, ownership, strays
from bmad_plus.install.backups import Backup
from bmad_plus.install.disk import FileChange
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.mergedriver import DriverPlan
from bmad_plus.install.planner import blocks, files, links, notes, secrets, settings
from bmad_plus.install.planner.brain import GlobalBrain
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.start import RunStart
from bmad_plus.install.steps import FileConflict, Step, StepAction
from bmad_plus.install.tree import Tree
from bmad_plus.install.wants import Wanted
from bmad_plus.packs.pack import SKILLS, Pack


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
    steps: list[Step]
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
    def changes(self) -> list[FileChange]:
        return [change for change in self.tree.changes() if not change.path.startswith(f"{LOCAL}/earlier/")]

    @property
    def is_changed(self) -> bool:
        return bool(self.changes) or self.driver.change is not None

    @property
    def folders_with_new_copies(self) -> list[str]:
        """The assistants' folders in which a skill is copied for the first time."""
        created = [step.path for step in self.steps if step.action is StepAction.CREATED]
        skills = [path for path in created if path == f"{ownership.skill_folder_of(path)}/SKILL.md"]
        return sorted({path.rsplit("/", 2)[0] for path in skills} - {SKILLS})

    @property
    def replaces_node_pack(self) -> bool:
        return any(step.action is StepAction.REPLACED for step in self.steps)


def compare(planner: Planner, wanted: Wanted) -> None:
    notes.plan_seeds(planner, wanted.seeds)
    files.plan(planner, wanted.files, wanted.copies)
    secrets.plan(planner, wanted.files)
    links.plan(planner, wanted.links)
    blocks.plan(planner, wanted.blocks)
    settings.plan(planner, wanted.settings)


def conclude(operation: Operation, start: RunStart, planner: Planner) -> InstallPlan:
    """Add the folders that come and go, and the manifest that says what the tool then owns."""
    new = planner.new
    planner.steps += strays.steps(planner.tree, start.old, new)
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
        planner.steps,
        planner.conflicts,
        start.interrupted,
        new_folders,
        spent_folders=sorted((made | _vacated(planner.tree)) - in_use),
        offers_more_hooks=new.has_only_start_hook and not start.old.hook_events,
    )


def _stage_records(start: RunStart, planner: Planner) -> None:
    old, new = start.old, planner.new
    if not (old.added or new.added):
        return
    from bmad_plus.install import added

    for name in sorted(old.added.keys() - new.added.keys()):
        planner.stage(ownership.record_of(name), None)
    for pack in new.added_packs:
        values, earlier = added.values(pack, new.files), old.added.get(pack.name)
        if (
            start.problems
            or earlier is None
            or values != added.values(earlier, old.files)
            or _shows_secret(earlier)
        ):
            planner.stage(ownership.record_of(pack.name), f"{json_text(values, 2)}\n".encode())
    digests = added.secret_digests(new)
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
    parents = {parent for path in removed for parent in disk.parents(path)}
    return {folder for folder in parents if folder == PACK_RECORDS or ownership.skill_folder_of(folder)}


def _places_in_use(manifest: Manifest) -> set[str]:
    owned = [*manifest.files, *manifest.blocks, *manifest.links, *(r["path"] for r in manifest.settings)]
    return {*owned, *(parent for path in owned for parent in disk.parents(path))}


def _differs(old: Manifest, new: Manifest) -> bool:
    """Neither a new version number nor the line ends of a checkout are worth a change."""
    return replace(new, tool_version=old.tool_version).values() != old.values()

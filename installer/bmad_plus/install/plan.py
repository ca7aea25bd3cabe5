"""A whole plan: every change that a command makes, decided before the first is made, and then carried out."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from bmad_plus.base import files, trust
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import json_text
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import Brain
from bmad_plus.install import backups, manifest, ownership, plan_assistants, plan_files, plan_memory, tree
from bmad_plus.install.backups import Backup
from bmad_plus.install.installation import Installation
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan_memory import DriverPlan, GlobalBrain
from bmad_plus.install.planner import FileConflict, ItemAction, ItemReason, PlanItem, Planner
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import FileChange, Tree, parent_folders
from bmad_plus.install.wanted import Wanted
from bmad_plus.packs.pack import SKILLS, PackFile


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

    @property
    def target(self) -> InstallTarget:
        return self.tree.target

    @property
    def changes(self) -> list[FileChange]:
        """The changes to show, which leave out the copies of replaced texts."""
        return [c for c in self.tree.changes() if not c.path.startswith(f"{self.target.earlier_texts}/")]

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


def plan_wanted(planner: Planner, wanted: Wanted) -> None:
    """Stage whatever turns the installed state into the wanted one."""
    plan_memory.plan_seeds(planner, wanted.seeds)
    plan_files.plan_files(planner, wanted.files, wanted.copies)
    plan_files.plan_secret_files(planner, wanted.files)
    plan_assistants.plan_links(planner, wanted.links)
    plan_assistants.plan_blocks(planner, wanted.blocks)
    plan_assistants.plan_settings(planner, wanted.settings)


def conclude(operation: Operation, start: Installation, planner: Planner) -> InstallPlan:
    """Add the folders that come and go, and the manifest that says what the tool then owns."""
    new = planner.new
    planner.items += _user_files_left(planner.tree, start.old, new)
    _stage_records(start, planner)
    new_folders = planner.tree.new_folders(start.interrupted.new_folders)
    lasting = (MEMORY, posixpath.dirname(start.target.manifest))  # these outlive an uninstall
    made = {*new.created, *(folder for folder in new_folders if not folder.startswith(lasting))}
    in_use = _places_in_use(new)
    new.created = sorted(made & in_use)
    if new.is_empty:
        planner.stage(start.target.manifest, None)
    elif start.problems or not start.is_installed or _differs(start.old, new):
        planner.stage(start.target.manifest, new.dump())
    return InstallPlan(
        operation,
        planner.tree,
        new,
        planner.items,
        planner.conflicts,
        start.interrupted,
        new_folders,
        spent_folders=sorted((made | _vacated(planner.tree)) - in_use),
    )


def check_writable(plan: InstallPlan) -> None:
    """Fail now if a write would lack permission, while nothing has changed yet."""
    tree.check_writable(plan.target.root, plan.tree.writes())


def carry_out(plan: InstallPlan, dry_run: bool = False) -> InstallPlan:
    """Write the project's files first, then git's configuration, and the brain last."""
    check_writable(plan)
    if not dry_run:
        _write_project(plan)
        plan_memory.apply_merge_driver(plan.target.workspace, plan.driver)
        if plan.global_brain:
            _complete_brain(plan, plan.global_brain)
    if plan.global_brain:
        plan.brain_files = plan.global_brain.missing
        _register(plan, dry_run)
    return plan


def go_on_without_brain(plan: InstallPlan, error: Exception) -> None:
    workspace = plan.target.workspace
    workspace.warn(f"No brain was linked, and the project's own memory works without. {explain(error)}")
    plan.brain, plan.global_brain = detect.in_use(workspace), None  # a brain may be found without a link


def _user_files_left(tree: Tree, old: Manifest, new: Manifest) -> Iterator[PlanItem]:
    """Report the user's own files in the folder of a skill that is going."""
    going = set(map(ownership.skill_folder_of, old.files)) - set(map(ownership.skill_folder_of, new.files))
    for folder in sorted(filter(None, going)):
        for path in sorted(tree.files_in(folder) - old.files.keys()):
            if tree.exists(path):
                yield PlanItem(path, ItemAction.KEPT, ItemReason.NOT_OURS)


def _stage_records(start: Installation, planner: Planner) -> None:
    """Stage the added packs' records, and this clone's list of the digests that they withhold."""
    old, new = start.old, planner.new
    if not (old.added or new.added):
        return
    for name in sorted(old.added.keys() - new.added.keys()):
        planner.stage(start.target.record_of(name), None)
    by_skill = defaultdict[str | None, dict[str, PackFile]](dict)
    for path, file in new.files.items():
        by_skill[ownership.skill_of(path)][path] = file
    for pack in new.added_packs:
        path, values = start.target.record_of(pack.name), manifest.record_values(pack, by_skill[pack.skill])
        is_sound = pack.name in old.added and not start.problems
        # Compared as values, since a checkout may have changed the line ends.
        if not is_sound or values != files.parse_json(planner.tree.data(path) or b"{}", path):
            planner.stage(path, f"{json_text(values, 2)}\n".encode())
    digests = manifest.secret_digests(new)
    data = json_text(digests, 2).encode() if any(digests.values()) else None
    place = trust.own_name(planner.tree.root, start.target.secret_digests)
    if data is not None:
        planner.tree.put(place, data)
    elif planner.tree.exists(place):
        planner.tree.remove(place)


def _vacated(tree: Tree) -> set[str]:
    """Return the folders of skills and records that go with their last file, whoever made them."""
    removed = [change.path for change in tree.changes() if change.after is None]
    parents = {parent for path in removed for parent in parent_folders(path)}
    return {path for path in parents if path == tree.target.records or ownership.skill_folder_of(path)}


def _places_in_use(new: Manifest) -> set[str]:
    owned = [*new.files, *new.blocks, *new.links, *(setting["path"] for setting in new.settings)]
    return {*owned, *(parent for path in owned for parent in parent_folders(path))}


def _differs(old: Manifest, new: Manifest) -> bool:
    """Whether the manifest needs writing. A new version number or other line ends are not enough."""
    return replace(new, tool_version=old.tool_version).values() != old.values()


def _write_project(plan: InstallPlan) -> None:
    writes = plan.tree.writes()
    backup = backups.Backup(plan.operation, plan.tree.changes(), plan.new_folders)
    if writes and plan.interrupted is not None:
        backups.begin(plan.target, backup, plan.interrupted)
    for folder in plan.tree.empty_folders:
        (plan.target.root / folder).mkdir(parents=True, exist_ok=True)
    tree.write_all(plan.target, writes)
    tree.remove_empty(plan.target.root, plan.spent_folders)
    if plan.interrupted is not None:
        backups.complete(plan.target, backup, is_recorded=not plan.interrupted.changes)


def _complete_brain(plan: InstallPlan, wanted: GlobalBrain) -> None:
    """Make the global brain's missing files. If that fails, take the project's link to it back."""
    workspace = plan.target.workspace
    try:
        if wanted.missing or not (detect.global_path(workspace) / "projects").is_dir():
            with setup.locked(workspace):
                setup.complete(workspace, wanted.identity)
    except (OSError, BmadError) as error:
        for change in plan.tree.writes():
            if change.path in wanted.link_files:  # it would lead nowhere
                tree.write(plan.target, change.reversed())
        if plan.operation is Operation.LINK_BRAIN:
            raise
        plan.items = [item for item in plan.items if item.path not in wanted.link_files]
        go_on_without_brain(plan, error)


def _register(plan: InstallPlan, dry_run: bool) -> None:
    """Write the project's card in the global brain."""
    from bmad_plus.brain import card_writer, project  # slow to load, and only an install needs them

    workspace = plan.target.workspace
    installed = project.Installed(plan.manifest.packs, plan.manifest.tool_version)
    try:
        plan.brain_files = sorted({*plan.brain_files, *card_writer.register(workspace, installed, dry_run)})
    except (OSError, BmadError) as error:
        workspace.warn(f"The project's card was not written. {explain(error)}")

"""Install, update, resolve, uninstall and link a brain: each one a view of the same plan.

The projects that `--all` means.
"""

import os

from bmad_plus.base.errors import BmadError, ChangedMeanwhileError
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import apply, backups, merge_driver, plan_memory, recovery, state, wanted
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan import InstallPlan, Operation, compare, conclude
from bmad_plus.install.planner import FileConflict, Planner, Settle
from bmad_plus.install.state import (
    Installation,
    Request,
    check_own_folders,
    installed_manifest,
    is_installed,
    read_manifest,
)
from bmad_plus.install.tree import Tree
from bmad_plus.packs.builtin import MEMORY_PACK


def install(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    check_own_folders(workspace)
    installed_manifest(workspace)  # refuses a newer installation before anything is written
    with workspace.locked(unless=dry_run):
        return apply.carry_out(workspace, _plan_install(workspace, request), dry_run)


def _plan_install(workspace: Workspace, request: Request) -> InstallPlan:
    start = Installation(workspace)
    start.recover()
    for problem in start.problems:
        workspace.warn(f"{problem} It is rebuilt; `bmad-plus undo` brings the old one back.")
    planner = _plan_packs(Operation.INSTALL, start, request)
    driver = merge_driver.plan_merge_driver(workspace, start.old, planner.new)
    planner.items += driver.items
    linked, global_brain, failure = None, None, None
    if MEMORY_PACK in planner.new.packs:
        plan_memory.plan_ignore_file(planner)
        plan_memory.plan_config(workspace, planner, request)
        if trouble := plan_memory.plan_sessions_folder(planner):
            workspace.warn(trouble)
        try:
            linked, global_brain = plan_memory.plan_brain(workspace, planner, request)
        except (OSError, BmadError) as error:
            failure = error
    plan = conclude(Operation.INSTALL, start, planner)
    plan.driver, plan.brain, plan.global_brain = driver, linked, global_brain
    if failure:
        apply.go_on_without_brain(workspace, plan, failure)
    return plan


def update(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    # The first plan takes no lock and checks no permission: `--check` and `doctor` must work in a sandbox.
    plan = _plan_update(workspace, request)
    if dry_run or not (plan.is_changed or request.merge_driver or backups.was_interrupted(workspace)):
        return plan
    with workspace.locked():
        return apply.carry_out(workspace, _plan_update(workspace, request))


def _plan_update(workspace: Workspace, request: Request) -> InstallPlan:
    start = Installation(workspace)
    if start.adopts and not start.is_installed:
        start.recover()
    else:
        start.require_installation()
    if (
        start.adopts
        and start.old.is_empty
        and not (request.packs or recovery.has_memory_pack(workspace.root))
    ):
        return InstallPlan(Operation.UPDATE, start.tree, Manifest(), [])
    planner = _plan_packs(Operation.UPDATE, start, request)
    if MEMORY_PACK in planner.new.packs and MEMORY_PACK not in start.old.packs:
        plan_memory.plan_ignore_file(planner)
    plan = conclude(Operation.UPDATE, start, planner)
    # A fresh clone has no driver, and `update --check` must pass there.
    may_add = request.merge_driver is not None or bool(plan.changes)
    plan.driver = merge_driver.plan_merge_driver(workspace, start.old, plan.manifest, may_add)
    plan.items += plan.driver.items
    return plan


def resolve(workspace: Workspace, answers: dict[FileConflict, str], dry_run: bool = False) -> InstallPlan:
    """Settle conflicts with the given texts. One that has changed since it was shown stays open."""
    with workspace.locked(unless=dry_run):
        start = Installation(workspace)
        start.require_installation()
        plan = conclude(
            Operation.RESOLVE, start, _plan_packs(Operation.RESOLVE, start, Request(), answers.get)
        )
        return plan if dry_run else apply.carry_out(workspace, plan)


def uninstall(workspace: Workspace, dry_run: bool = False, agreed: InstallPlan | None = None) -> InstallPlan:
    """Remove what the tool owns, but nothing that has come since the user saw the `agreed` plan."""
    with workspace.locked(unless=dry_run):
        start = Installation(workspace)
        start.require_installation()
        planner = Planner(start.tree, start.old, Manifest())
        compare(planner, wanted.nothing())
        recovery.leave_bases(planner, always=start.is_from_node)  # or it would be adopted a second time
        driver = merge_driver.plan_merge_driver(workspace, start.old, planner.new)
        planner.items += driver.items
        plan = conclude(Operation.UNINSTALL, start, planner)
        plan.driver = driver
        if agreed and {change.path for change in plan.changes if change.after is None} - {
            change.path for change in agreed.changes
        }:
            raise ChangedMeanwhileError("More was installed meanwhile, so nothing was removed. Run it again.")
        return apply.carry_out(workspace, plan, dry_run)


def link_brain(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    check_own_folders(workspace)
    with workspace.locked(unless=dry_run):
        tree = Tree(workspace.root)
        current = read_manifest(tree)[0]
        planner = Planner(tree, current, Manifest())
        plan_memory.plan_ignore_file(planner)
        plan = InstallPlan(Operation.LINK_BRAIN, tree, current, planner.items)
        plan.brain, plan.global_brain = plan_memory.plan_brain(workspace, planner, request)
        return apply.carry_out(workspace, plan, dry_run)


def _plan_packs(
    operation: Operation, start: Installation, request: Request, settle: Settle | None = None
) -> Planner:
    tree, old = start.tree, start.old
    # Repairing a project that has only added packs must not give it notes.
    is_repair = bool(start.problems and old.added)
    sets_up = not start.is_installed or (operation is Operation.INSTALL and not is_repair)
    new = state.choose(start.workspace, request, old, sets_up)
    packs = state.up_to_date(start.workspace, new, old, _seeded(operation, start, new))
    planner = Planner(tree, old, new, settle)
    if start.adopts:  # a pack without SKILL.md is the Node tool's; one with it is ours, and may hold edits
        folders = [f"{pack.folder}/" for pack in packs]
        planner.node_folders = tuple(folder for folder in folders if not tree.exists(f"{folder}SKILL.md"))
    compare(planner, wanted.wanted_state(tree, new, old, [*packs, *new.added_packs]))
    return planner


def _seeded(operation: Operation, start: Installation, new: Manifest) -> set[str]:
    """A pack's seeds come with the pack, or when an install finds no notes."""
    if start.adopts and operation is Operation.UPDATE:
        return set()
    seeded = set(new.packs) - set(start.old.packs)
    if operation is Operation.INSTALL and MEMORY_PACK in new.packs and not start.has_notes:
        seeded.add(MEMORY_PACK)
    return seeded


def projects(here: Workspace) -> list[Workspace]:
    from bmad_plus.brain.identity import Index

    index = Index(here)
    indexed = [card for card in index.cards if card.folder.is_absolute() and not index.is_elsewhere(card)]
    for card in indexed:
        if card.values.get("bmad_installed") and not os.access(card.folder, os.X_OK):
            here.warn(f"{card.folder} is skipped: it cannot be reached. If it moved, scan its new place.")
    folders = sorted({card.folder for card in indexed})
    return [here._replace(root=folder) for folder in folders if is_installed(folder)]

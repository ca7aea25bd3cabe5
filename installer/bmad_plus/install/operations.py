"""Install, update, resolve, uninstall, undo and link a brain. All but undo are views of the same plan."""

import os
from pathlib import Path

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError
from bmad_plus.base.text import to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.journal import digest
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import backups, installation, ownership, plan_memory, wanted
from bmad_plus.install.installation import Installation, check_own_folders
from bmad_plus.install.manifest import Manifest, read_manifest
from bmad_plus.install.plan import (
    InstallPlan,
    Operation,
    carry_out,
    conclude,
    go_on_without_brain,
    plan_wanted,
)
from bmad_plus.install.planner import Answers, FileConflict, Planner
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import Request
from bmad_plus.packs.builtin import MEMORY_PACK, skill_path


def install(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    """Install the built-in packs and set up the memory, or repair an installation."""
    target = InstallTarget(workspace)
    check_own_folders(target)
    read_manifest(Tree(target))  # refuses a newer installation before anything is written
    with workspace.locked(unless=dry_run):
        return carry_out(_plan_install(workspace, request), dry_run)


def update(target: InstallTarget, request: Request, dry_run: bool = False) -> InstallPlan:
    """Bring the built-in packs up to this version. Added packs stay at their recorded versions."""
    # The first plan takes no lock and checks no permission: `--check` and `doctor` must work in a sandbox.
    plan = _plan_update(target, request)
    if dry_run or not (plan.is_changed or request.merge_driver or backups.is_pending(target)):
        return plan
    with target.locked():
        return carry_out(_plan_update(target, request))


def resolve(target: InstallTarget, answers: Answers, dry_run: bool = False) -> InstallPlan:
    """Settle conflicts with the given texts. A conflict that has changed since it was shown stays open."""
    with target.locked(unless=dry_run):
        start = Installation(target)
        start.require_installation()
        planner = _plan_packs(Operation.RESOLVE, start, Request(), answers)
        plan = conclude(Operation.RESOLVE, start, planner)
        return plan if dry_run else carry_out(plan)


def conflict_in(plan: InstallPlan, file: str) -> FileConflict:
    """Find the open conflict in a file, named from here, from the root, or by the end of its path."""
    root = plan.target.root
    places = (paths.real(Path(file)), paths.real(root / file))
    named = [c for c in plan.conflicts if paths.real(root / c.path) in places]
    named = named or [c for c in plan.conflicts if c.path.endswith(f"/{Path(file).as_posix()}")]
    if len(named) != 1:
        waiting = ", ".join(conflict.path for conflict in plan.conflicts) or "none"
        raise BmadError(f"{file} does not name one waiting conflict. Those waiting: {waiting}.")
    return named[0]


def open_draft(target: InstallTarget, conflict: FileConflict) -> Path:
    """Return the file in which the user merges by hand, so that no assistant reads conflict markers.

    A draft from an earlier attempt is kept as it is.
    """
    draft = _draft_of(target, conflict)
    with target.locked():
        if not draft.exists():
            atomic.write(draft, conflict.merged().text.encode())
    return draft


def read_draft(draft: Path, conflict: FileConflict) -> str:
    """Return the text that settles the conflict, and fail if the merge is unfinished."""
    text = to_lf(files.read_text(draft) or "")
    if CONFLICT_MARKER.search(text) or not text.strip():
        raise BmadError(
            f"The text is empty or still holds conflict markers, so {conflict.path} is unchanged. "
            "Your draft is kept: run the same command to go on with it."
        )
    return text.removesuffix("\n") + "\n"


def clear_drafts(plan: InstallPlan, answers: Answers) -> list[Path]:
    """Remove the drafts that settled a conflict. Return those that stay, because another text settled it."""
    unused = []
    for conflict in answers.keys() - set(plan.conflicts):
        draft = _draft_of(plan.target, conflict)
        if to_lf(files.read_text(draft) or "").strip() == answers[conflict].strip():
            atomic.remove(draft)
        elif draft.exists():
            unused.append(draft)
    return unused


def uninstall(workspace: Workspace, dry_run: bool = False, agreed: InstallPlan | None = None) -> InstallPlan:
    """Remove what the tool owns, but nothing that has come since the user saw the `agreed` plan."""
    with workspace.locked(unless=dry_run):
        start = Installation(InstallTarget(workspace))
        start.require_installation()
        planner = Planner(start.tree, start.old, Manifest())
        plan_wanted(planner, wanted.Wanted())
        installation.leave_bases(planner, start.is_from_node)
        driver = plan_memory.plan_merge_driver(workspace, start.old, planner.new)
        planner.items += driver.items
        plan = conclude(Operation.UNINSTALL, start, planner)
        plan.driver = driver
        removed = {change.path for change in plan.changes if change.after is None}
        if agreed and removed - {change.path for change in agreed.changes}:
            raise ChangedMeanwhileError("More was installed meanwhile, so nothing was removed. Run it again.")
        return carry_out(plan, dry_run)


def undo(target: InstallTarget, dry_run: bool = False) -> backups.Undone:
    """Take back the last run, and with it the merge driver that the run added or removed."""
    undone = backups.undo(target, dry_run=True)  # fails before the lock makes a folder
    if not dry_run:
        with target.locked():
            before = read_manifest(Tree(target))[0]
            undone = backups.undo(target, dry_run=False)
            driver = plan_memory.plan_merge_driver(target.workspace, before, read_manifest(Tree(target))[0])
            plan_memory.apply_merge_driver(target.workspace, driver)
    if ownership.ATTRIBUTES_FILE in (*undone.restored, *undone.removed) and git.top_level(target.root):
        undone.restored.append(plan_memory.GIT_CONFIG)
    return undone


def link_brain(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    target = InstallTarget(workspace)
    check_own_folders(target)
    with workspace.locked(unless=dry_run):
        tree = Tree(target)
        current = read_manifest(tree)[0]
        planner = Planner(tree, current, Manifest())
        plan_memory.plan_ignore_file(planner)
        plan = InstallPlan(Operation.LINK_BRAIN, tree, current, planner.items)
        plan.brain, plan.global_brain = plan_memory.plan_brain(planner, request)
        return carry_out(plan, dry_run)


def _plan_install(workspace: Workspace, request: Request) -> InstallPlan:
    start = Installation(InstallTarget(workspace))
    start.recover()
    for problem in start.problems:
        workspace.warn(f"{problem} It is rebuilt; `bmad-plus undo` brings the old one back.")
    planner = _plan_packs(Operation.INSTALL, start, request)
    driver = plan_memory.plan_merge_driver(workspace, start.old, planner.new)
    planner.items += driver.items
    linked, global_brain, failure = None, None, None
    if MEMORY_PACK in planner.new.packs:
        plan_memory.plan_ignore_file(planner)
        plan_memory.plan_config(planner, request)
        if obstacle := plan_memory.plan_sessions_folder(planner):
            workspace.warn(obstacle)
        try:
            linked, global_brain = plan_memory.plan_brain(planner, request)
        except (OSError, BmadError) as error:
            failure = error
    plan = conclude(Operation.INSTALL, start, planner)
    plan.driver, plan.brain, plan.global_brain = driver, linked, global_brain
    if failure:
        go_on_without_brain(plan, failure)
    return plan


def _plan_update(target: InstallTarget, request: Request) -> InstallPlan:
    start = Installation(target)
    if start.takes_over_from_node and not start.is_installed:
        start.recover()
    else:
        start.require_installation()
    is_only_node = start.takes_over_from_node and start.old.is_empty
    if is_only_node and not (request.packs or _has_nodes_memory_pack(target.root)):
        return InstallPlan(Operation.UPDATE, start.tree, Manifest(), [])
    planner = _plan_packs(Operation.UPDATE, start, request)
    if MEMORY_PACK in planner.new.packs and MEMORY_PACK not in start.old.packs:
        plan_memory.plan_ignore_file(planner)
    plan = conclude(Operation.UPDATE, start, planner)
    # A fresh clone has no driver, and `update --check` must pass there.
    may_add = request.merge_driver is not None or bool(plan.changes)
    plan.driver = plan_memory.plan_merge_driver(target.workspace, start.old, plan.manifest, may_add)
    plan.items += plan.driver.items
    return plan


def _plan_packs(
    operation: Operation, start: Installation, request: Request, answers: Answers | None = None
) -> Planner:
    tree, old = start.tree, start.old
    # Repairing a project that has only added packs must not give it notes.
    is_repair = bool(start.problems and old.added)
    sets_up = not start.is_installed or (operation is Operation.INSTALL and not is_repair)
    new = wanted.chosen_manifest(start.target, request, old, sets_up)
    packs = wanted.shipped_built_ins(start.target.workspace, new, old, _packs_to_seed(operation, start, new))
    planner = Planner(tree, old, new, answers)
    if start.takes_over_from_node:  # its packs have no SKILL.md; one that has is ours, and may hold edits
        folders = [f"{pack.folder}/" for pack in packs]
        planner.node_folders = tuple(folder for folder in folders if not tree.exists(f"{folder}SKILL.md"))
    plan_wanted(planner, wanted.wanted_state(tree, new, old, [*packs, *new.added_packs]))
    return planner


def _packs_to_seed(operation: Operation, start: Installation, new: Manifest) -> set[str]:
    """Return the packs whose seeds are due: new packs, and the memory when an install finds no notes."""
    if start.takes_over_from_node and operation is Operation.UPDATE:
        return set()
    seeded = set(new.packs) - set(start.old.packs)
    if operation is Operation.INSTALL and MEMORY_PACK in new.packs and not start.has_notes:
        seeded.add(MEMORY_PACK)
    return seeded


def _has_nodes_memory_pack(root: Path) -> bool:
    is_listed = MEMORY_PACK in installation.node_summary(root).packs
    return is_listed or os.path.isdir(root / skill_path(MEMORY_PACK))


def _draft_of(target: InstallTarget, conflict: FileConflict) -> Path:
    sides = [conflict.path, conflict.base, conflict.mine, conflict.theirs]
    name = f"{target.local}/conflicts/{digest(sides, 8)}-{Path(conflict.path).name}"
    return target.root / trust.own_name(target.root, name)

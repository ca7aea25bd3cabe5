"""Install, update, resolve, uninstall, undo and link a brain. All but undo are views of the same plan."""

import os
from pathlib import Path

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import to_lf, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.journal import digest
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import backups, ownership, plan_memory
from bmad_plus.install.installation import CORE_ENTRY, Installation, check_own_folders, node_summary
from bmad_plus.install.manifest import Manifest, read_manifest
from bmad_plus.install.plan import FileConflict, InstallPlan, ItemAction, Operation, check_writable
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import Request, Wanted, chosen_manifest
from bmad_plus.packs import builtin
from bmad_plus.packs.builtin import MEMORY_PACK
from bmad_plus.packs.pack import Pack

Answers = dict[FileConflict, str]  # the text that settles each conflict


def install(workspace: Workspace, request: Request, dry_run: bool = False) -> InstallPlan:
    """Install the built-in packs and set up the memory, or repair an installation."""
    target, link_files = InstallTarget(workspace), None
    check_own_folders(target)
    with target.locked(unless=dry_run):
        start = Installation(target)
        start.recover()
        for problem in start.problems:
            workspace.warn(f"{problem} It is rebuilt; `bmad-plus undo` brings the old one back.")
        plan = _plan_packs(Operation.INSTALL, start, request, {})
        plan_memory.plan_merge_driver(plan)
        if MEMORY_PACK in plan.new.packs:
            plan_memory.plan_ignore_file(plan)
            plan_memory.plan_config(plan, request.layout, request.sources)
            plan_memory.plan_sessions_folder(plan)
            try:
                link_files = plan_memory.plan_brain(plan, request.brain, request.identity)
            except (OSError, BmadError) as error:
                plan_memory.go_on_without_brain(plan, error)
        _carry_out(plan.conclude(), dry_run)
        if link_files is not None:
            plan_memory.complete_brain(plan, link_files, request.identity, dry_run)
        return plan


def update(target: InstallTarget, request: Request, dry_run: bool = False) -> InstallPlan:
    """Bring the built-in packs up to this version. Added packs stay at their recorded versions."""
    # The first plan takes no lock and checks no permission: `--check` and `doctor` must work in a sandbox.
    plan = _plan_update(target, request)
    if dry_run or not (plan.is_changed or request.merge_driver or backups.is_pending(target)):
        return plan
    with target.locked():
        return _carry_out(_plan_update(target, request))


def resolve(target: InstallTarget, answers: Answers, dry_run: bool) -> InstallPlan:
    """Settle conflicts with the given texts. A conflict that has changed since it was shown stays open."""
    with target.locked(unless=dry_run):
        start = Installation(target)
        start.require_installation()
        plan = _plan_packs(Operation.RESOLVE, start, Request(), answers).conclude()
        return plan if dry_run else _carry_out(plan)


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
        plan = InstallPlan(Operation.UNINSTALL, start, Manifest())
        Wanted(plan, []).stage()
        start.leave_bases({item.path for item in plan.items if item.action is ItemAction.KEPT})
        plan_memory.plan_merge_driver(plan)
        removed = {change.path for change in plan.conclude().changes if change.after is None}
        if agreed and removed - {change.path for change in agreed.changes}:
            raise ChangedMeanwhileError("More was installed meanwhile, so nothing was removed. Run it again.")
        return _carry_out(plan, dry_run)


def undo(target: InstallTarget, dry_run: bool) -> backups.Undone:
    """Take back the last run, and with it the merge driver that the run added or removed."""
    undone = backups.undo(target, dry_run=True)  # fails before the lock makes a folder
    if not dry_run:
        with target.locked():
            start = Installation(target, as_on_disk=True)
            undone = backups.undo(target, dry_run=False)
            plan = InstallPlan(Operation.UPDATE, start, read_manifest(Tree(target))[0])
            plan_memory.plan_merge_driver(plan)
            plan_memory.apply_merge_driver(plan)
    if ownership.ATTRIBUTES_FILE in (*undone.restored, *undone.removed) and git.top_level(target.root):
        undone.restored.append(plan_memory.GIT_CONFIG)
    return undone


def link_brain(workspace: Workspace, request: Request, dry_run: bool) -> InstallPlan:
    """Link a brain. This leaves no backup, so `undo` does not take it back."""
    target = InstallTarget(workspace)
    check_own_folders(target)
    with target.locked(unless=dry_run):
        start = Installation(target, as_on_disk=True)
        plan = InstallPlan(Operation.LINK_BRAIN, start, start.old)
        plan_memory.plan_ignore_file(plan)
        link_files = plan_memory.plan_brain(plan, request.brain, request.identity)
        check_writable(plan)
        if not dry_run:
            plan.tree.save()
        if link_files is not None:
            plan_memory.complete_brain(plan, link_files, request.identity, dry_run)
        return plan


def _carry_out(plan: InstallPlan, dry_run: bool = False) -> InstallPlan:
    """Write the project's files, and then git's configuration."""
    if dry_run:
        check_writable(plan)
    else:
        plan.carry_out()
        plan_memory.apply_merge_driver(plan)
    return plan


def _plan_update(target: InstallTarget, request: Request) -> InstallPlan:
    start = Installation(target)
    if start.takes_over_from_node and not start.is_installed:
        start.recover()
    else:
        start.require_installation()
    is_only_node = start.takes_over_from_node and start.old.is_empty
    if is_only_node and not (request.packs or _has_nodes_memory_pack(target.root)):
        return InstallPlan(Operation.UPDATE, start, Manifest())
    plan = _plan_packs(Operation.UPDATE, start, request, {})
    if MEMORY_PACK in plan.new.packs and MEMORY_PACK not in start.old.packs:
        plan_memory.plan_ignore_file(plan)
    plan.conclude()
    # A fresh clone has no driver, and `update --check` must pass there.
    plan_memory.plan_merge_driver(plan, may_add=request.merge_driver is not None or plan.is_changed)
    return plan


def _plan_packs(operation: Operation, start: Installation, request: Request, answers: Answers) -> InstallPlan:
    # Repairing a project that has only added packs must not give it notes.
    is_repair = start.problems and start.old.added and not start.tree.exists(CORE_ENTRY)
    sets_up = not start.is_installed or (operation is Operation.INSTALL and not is_repair)
    plan = InstallPlan(operation, start, chosen_manifest(start.target, request, start.old, sets_up))
    plan.answers, packs = answers, _shipped_packs(plan)
    if start.takes_over_from_node:  # its packs have no SKILL.md; one that has is ours, and may hold edits
        folders = [f"{pack.folder}/" for pack in packs]
        plan.node_folders = tuple(folder for folder in folders if not plan.tree.exists(f"{folder}SKILL.md"))
    Wanted(plan, packs).stage()
    return plan


def _shipped_packs(plan: InstallPlan) -> list[Pack]:
    """Return the chosen built-in packs as this version ships them, and note their digest in the plan."""
    packs, seeded = plan.old.built_ins(plan.new.packs), _packs_to_seed(plan)
    if packs and (seeded or builtin.render_digest(packs) != plan.old.render_digest):
        answers = {"project": yaml_string(plan.tree.root.name), "date": plan.workspace.today.isoformat()}
        packs = [builtin.rendered(pack.name, answers, with_seeds=pack.name in seeded) for pack in packs]
        plan.new.render_digest = builtin.render_digest(packs)
    return packs


def _packs_to_seed(plan: InstallPlan) -> set[str]:
    """Return the packs whose seeds are due: new packs, and the memory when an install finds no notes."""
    if plan.start.takes_over_from_node and plan.operation is Operation.UPDATE:
        return set()
    has_notes = os.path.isdir(plan.workspace.memory) and MEMORY not in plan.start.interrupted.new_folders
    is_memory_due = plan.operation is Operation.INSTALL and not has_notes
    return {p for p in plan.new.packs if p not in plan.old.packs or (p == MEMORY_PACK and is_memory_due)}


def _has_nodes_memory_pack(root: Path) -> bool:
    return MEMORY_PACK in node_summary(root).packs or os.path.isdir(root / builtin.skill_path(MEMORY_PACK))


def _draft_of(target: InstallTarget, conflict: FileConflict) -> Path:
    sides = [conflict.path, conflict.base, conflict.mine, conflict.theirs]
    name = f"{target.local}/conflicts/{digest(sides, 8)}-{Path(conflict.path).name}"
    return target.root / trust.own_name(target.root, name)

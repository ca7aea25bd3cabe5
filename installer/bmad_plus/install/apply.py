"""Carry a plan out: the project's files first, then git's configuration, and the brain last.

Take back the last run, from its backup.
"""

import os
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, trust
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, is_project
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.install import backups, merge_driver, ownership, tree
from bmad_plus.install.plan import InstallPlan, Operation
from bmad_plus.install.plan_memory import GlobalBrain
from bmad_plus.install.state import installed_manifest
from bmad_plus.install.tree import FileBytes, FileChange
from bmad_plus.packs.pack import GITIGNORE, SECRETS_HEADING


def check(workspace: Workspace, plan: InstallPlan) -> None:
    """Fail before anything is written."""
    tree.check_writable(workspace.root, plan.tree.writes())


def carry_out(workspace: Workspace, plan: InstallPlan, dry_run: bool = False) -> InstallPlan:
    check(workspace, plan)
    if not dry_run:
        _write_project(workspace, plan)
        merge_driver.apply_merge_driver(workspace, plan.driver)
    if plan.global_brain and not dry_run:
        _complete_brain(workspace, plan, plan.global_brain)
    if plan.global_brain:
        plan.brain_files = plan.global_brain.missing
        _register(workspace, plan, dry_run)
    return plan


def _write_project(workspace: Workspace, plan: InstallPlan) -> None:
    writes = plan.tree.writes()
    backup = backups.Backup(plan.operation, plan.tree.changes(), plan.new_folders)
    if writes and plan.interrupted is not None:
        backups.begin(workspace, backup, plan.interrupted)
    for folder in plan.tree.empty_folders:
        (workspace.root / folder).mkdir(parents=True, exist_ok=True)
    for change in writes:
        tree.write(workspace.root, change)
    tree.remove_empty(workspace.root, plan.spent_folders)
    if plan.interrupted is not None:
        backups.complete(workspace, backup, is_as_begun=not plan.interrupted.changes)


def _complete_brain(workspace: Workspace, plan: InstallPlan, wanted: GlobalBrain) -> None:
    try:
        if wanted.missing or not (detect.global_path(workspace) / "projects").is_dir():
            with setup.locked(workspace):
                setup.complete(workspace, wanted.identity)
    except (OSError, BmadError) as error:
        for change in plan.tree.writes():
            if change.path in wanted.link_files:  # it would lead nowhere
                tree.write(workspace.root, change.reversed())
        if plan.operation is Operation.LINK_BRAIN:
            raise
        plan.items = [item for item in plan.items if item.path not in wanted.link_files]
        go_on_without_brain(workspace, plan, error)


def go_on_without_brain(workspace: Workspace, plan: InstallPlan, error: Exception) -> None:
    workspace.warn(f"No brain was linked, and the project's own memory works without. {explain(error)}")
    plan.brain, plan.global_brain = detect.in_use(workspace), None  # commands still find one by themselves


def _register(workspace: Workspace, plan: InstallPlan, dry_run: bool) -> None:
    from bmad_plus.brain import card_writer, project

    installed = project.Installed(plan.manifest.packs, plan.manifest.tool_version)
    try:
        plan.brain_files = sorted({*plan.brain_files, *card_writer.register(workspace, installed, dry_run)})
    except (OSError, BmadError) as error:
        workspace.warn(f"The project's card was not written. {explain(error)}")


class Undone(NamedTuple):
    command: str
    restored: list[str]
    removed: list[str]
    left: list[str]
    saved: dict[str, str]  # for a file that is left, where its earlier text now is


def nearest_project(workspace: Workspace) -> Workspace:
    """After an uninstall, a project may be known only by its backups."""
    for folder in workspace.enclosing():
        if is_project(folder) or os.path.isdir(folder / LOCAL):
            return workspace._replace(root=folder)
    return workspace


def undo(workspace: Workspace, dry_run: bool = False) -> Undone:
    preview = _undo(workspace, dry_run=True)  # fails before the lock makes a folder
    if dry_run:
        return preview
    with workspace.locked():
        before = installed_manifest(workspace)[0]
        undone = _undo(workspace, dry_run=False)
        merge_driver.apply_merge_driver(
            workspace, merge_driver.plan_merge_driver(workspace, before, installed_manifest(workspace)[0])
        )
        return undone


def _undo(workspace: Workspace, dry_run: bool) -> Undone:
    root, place = workspace.root, backups.latest(workspace)
    backup = backups.read(place) if place else None
    if place is None or backup is None:
        raise BmadError(_nothing_to_undo(workspace))
    due = _due(workspace, backup.changes)
    settled = {change.path for change in due}
    settled |= {change.path for change in backup.changes if tree.holds(root, change.path, change.before)}
    left = [change for change in backup.changes if change.path not in settled]
    left_paths = [change.path for change in left]
    due = [change for change in due if not _must_stay(workspace, change, left_paths)]
    # The record is about to go, and may hold the only copy of what a file said before.
    earlier = {change.path: change.before.data for change in left if isinstance(change.before, FileBytes)}
    saved = {path: ownership.place_for_copy(root, path, data) for path, data in earlier.items()}
    if not dry_run:
        tree.check_writable(root, [change.reversed() for change in due])
        for path, data in earlier.items():
            atomic.write(root / saved[path], data)
        # The manifest goes last: until then the project is still found, and a rerun finishes the job.
        for change in sorted(due, key=lambda change: change.path == MANIFEST):
            tree.write(root, change.reversed())
        tree.remove_empty(root, backup.new_folders)
        atomic.remove(place)
    return Undone(backup.command, *_listed(workspace, due), left_paths, saved)


def _due(workspace: Workspace, changes: list[FileChange]) -> list[FileChange]:
    """What still stands as the run left it, last first. A rerun after a crash lists some files twice."""
    standing = {c.path: c for c in changes if tree.holds(workspace.root, c.path, c.after)}
    return list(reversed(standing.values()))


def _listed(workspace: Workspace, due: list[FileChange]) -> tuple[list[str], list[str]]:
    unlisted = (ownership.LEFT_BASES, ownership.SECRET_BASES)
    shown = [change for change in due if trust.usual_name(change.path) not in unlisted]
    restored = sorted(change.path for change in shown if change.before is not None)
    removed = sorted(change.path for change in shown if change.before is None)
    # The merge driver comes and goes with its attributes file.
    if ownership.ATTRIBUTES_FILE in (*restored, *removed) and git.top_level(workspace.root):
        restored.append(merge_driver.CONFIG)
    return restored, removed


def _nothing_to_undo(workspace: Workspace) -> str:
    for path in sorted((workspace.root / backups.FOLDER).glob("*.json"), reverse=True):
        if trust.came_with_clone(path):
            return f"There is nothing to undo. {trust.why_ignored(workspace.root, path)}"
    return "There is nothing to undo: no install, update, resolve or uninstall is on record here."


def _must_stay(workspace: Workspace, change: FileChange, left: list[str]) -> bool:
    """A note with entries is never removed, nor the ignore file of a brain link or a secret that stays."""
    if isinstance(change.after, FileBytes) and SECRETS_HEADING in change.after.data.splitlines():
        return any(path.startswith(change.path.removesuffix(GITIGNORE)) for path in left)
    if change.path == ownership.IGNORE_FILE:
        return any(path.endswith(".brain-link") for path in left)
    if not (change.path.startswith(f"{MEMORY}/") and change.path.endswith(".md")):
        return False
    from bmad_plus.notes.reader.parse import parse

    if change.before is not None:
        return True
    return bool(parse(files.read_text(workspace.root / change.path) or "", change.path))

"""Take back the last run, from its backup."""

import os
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, is_project
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import backups, disk, mergedriver, ownership
from bmad_plus.install.disk import FileBytes, FileChange
from bmad_plus.install.start import installed_manifest
from bmad_plus.packs.pack import GITIGNORE, SECRETS_HEADING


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
        mergedriver.apply(workspace, mergedriver.plan(workspace, before, installed_manifest(workspace)[0]))
        return undone


def _undo(workspace: Workspace, dry_run: bool) -> Undone:
    root, place = workspace.root, backups.latest(workspace)
    backup = backups.read(place) if place else None
    if place is None or backup is None:
        raise BmadError(_nothing_to_undo(workspace))
    due = _due(workspace, backup.changes)
    settled = {change.path for change in due}
    settled |= {change.path for change in backup.changes if disk.holds(root, change.path, change.before)}
    left = [change for change in backup.changes if change.path not in settled]
    left_paths = [change.path for change in left]
    due = [change for change in due if not _must_stay(workspace, change, left_paths)]
    # The record is about to go, and may hold the only copy of what a file said before.
    earlier = {change.path: change.before.data for change in left if isinstance(change.before, FileBytes)}
    saved = {path: ownership.place_for_copy(root, path, data) for path, data in earlier.items()}
    if not dry_run:
        disk.check_writable(root, [change.reversed() for change in due])
        for path, data in earlier.items():
            atomic.write(root / saved[path], data)
        # The manifest goes last: until then the project is still found, and a rerun finishes the job.
        for change in sorted(due, key=lambda change: change.path == MANIFEST):
            disk.write(root, change.reversed())
        disk.remove_empty(root, backup.new_folders)
        atomic.remove(place)
    return Undone(backup.command, *_listed(workspace, due), left_paths, saved)


def _due(workspace: Workspace, changes: list[FileChange]) -> list[FileChange]:
    """What still stands as the run left it, last first. A rerun after a crash lists some files twice."""
    standing = {c.path: c for c in changes if disk.holds(workspace.root, c.path, c.after)}
    return list(reversed(standing.values()))


def _listed(workspace: Workspace, due: list[FileChange]) -> tuple[list[str], list[str]]:
    unlisted = (ownership.LEFT_BASES, ownership.SECRET_BASES)
    shown = [change for change in due if trust.usual_name(change.path) not in unlisted]
    restored = sorted(change.path for change in shown if change.before is not None)
    removed = sorted(change.path for change in shown if change.before is None)
    # The merge driver comes and goes with its attributes file.
    if ownership.ATTRIBUTES_FILE in (*restored, *removed) and git.top_level(workspace.root):
        restored.append(mergedriver.CONFIG)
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

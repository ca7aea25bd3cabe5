"""A record of what each run replaces. It serves both `undo` and crash recovery.

The record is written first, as `pending.json`, and renamed when the run completes. A run that finds one
plans from the state before the interrupted run, and so reaches the same result as a clean run.
"""

import binascii
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import LOCAL
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import ownership
from bmad_plus.install.tree import FileBytes, FileChange, State, Symlink, Tree, holds

FOLDER = f"{LOCAL}/backups"
_KEPT = 20
_LAST_NUMBER = 999_999
_SIZE_LIMIT = 1024 * files.MIB


class Backup(NamedTuple):
    command: str
    changes: list[FileChange]
    new_folders: list[str]


def _pending(workspace: Workspace) -> Path:
    return workspace.root / trust.own_name(workspace.root, f"{FOLDER}/pending.json")


def _completed(workspace: Workspace) -> list[Path]:
    ownership.check_writable_path(workspace.root, FOLDER)
    numbered = sorted((workspace.root / FOLDER).glob("[0-9]" * 6 + ".json"))
    return [path for path in numbered if not trust.came_with_clone(path)]


def was_interrupted(workspace: Workspace) -> bool:
    return os.path.exists(_pending(workspace))


def latest(workspace: Workspace) -> Path | None:
    if was_interrupted(workspace):
        return _pending(workspace)
    return max(_completed(workspace), default=None)


def starting_point(workspace: Workspace) -> tuple[Tree, Backup]:
    """The project without the work of an interrupted run, and what that run had done."""
    tree = Tree(workspace.root)
    pending = read(_pending(workspace)) or Backup("", [], [])
    done = [change for change in pending.changes if holds(workspace.root, change.path, change.after)]
    for change in done:
        tree.assume(change.path, change.before)
    return tree, pending._replace(changes=done)


def begin(workspace: Workspace, backup: Backup, interrupted: Backup) -> None:
    _write(_pending(workspace), backup._replace(changes=[*interrupted.changes, *backup.changes]))


def complete(workspace: Workspace, backup: Backup, is_as_begun: bool) -> None:
    pending = _pending(workspace)
    if not pending.exists():
        return
    if not backup.changes:
        atomic.remove(pending)
        return
    if not is_as_begun:
        _write(pending, backup)
    earlier = _completed(workspace)
    for old in earlier[: -(_KEPT - 1)]:
        atomic.remove(old)
    files.move(pending, _next_place(workspace, earlier))


def _next_place(workspace: Workspace, earlier: list[Path]) -> Path:
    """After this clone's own records, and not over one that arrived."""
    first = int(earlier[-1].stem) + 1 if earlier else 1
    for number in range(first, _LAST_NUMBER + 1):
        if not os.path.lexists(path := workspace.root / FOLDER / f"{number:06}.json"):
            return path
    raise BmadError(f"{FOLDER} has no number left for a backup. Move it away, then try again.")


def read(path: Path) -> Backup | None:
    values = files.read_json(path, _SIZE_LIMIT)
    if values is None:
        return None
    try:
        changes = [
            FileChange(c["path"], _decode(c["before"]), _decode(c["after"])) for c in values["changes"]
        ]
        folders = [trust.inside(folder) for folder in values["new_folders"]]
        return Backup(str(values["command"]), list(filter(_could_be_ours, changes)), folders)
    except (KeyError, TypeError, ValueError, BmadError):
        raise UnreadableError(f"{path} is damaged. Move it away, then try again.") from None


def _could_be_ours(change: FileChange) -> bool:
    """Even a record that passes for this clone's own cannot make a way out of the project."""
    targets = [state.target for state in (change.before, change.after) if isinstance(state, Symlink)]
    return ownership.may_restore(change.path) and all(ownership.is_own_link(change.path, t) for t in targets)


def _write(path: Path, backup: Backup) -> None:
    changes = [
        {"path": change.path, "before": _encode(change.before), "after": _encode(change.after)}
        for change in backup.changes
    ]
    atomic.write(path, json.dumps(backup._asdict() | {"changes": changes}).encode())


def _encode(state: State) -> dict[str, object] | None:
    if state is None:
        return None
    if isinstance(state, Symlink):
        return {"link": state.target}
    mode: dict[str, object] = {"executable": True} if state.is_executable else {}
    try:
        return {"text": state.data.decode(), **mode}
    except UnicodeDecodeError:
        return {"base64": binascii.b2a_base64(state.data, newline=False).decode(), **mode}


def _decode(value: Any) -> State:
    if value is None:
        return None
    if "link" in value:
        return Symlink(str(value["link"]))
    data = str(value["text"]).encode() if "text" in value else binascii.a2b_base64(value["base64"])
    return FileBytes(data, "executable" in value)

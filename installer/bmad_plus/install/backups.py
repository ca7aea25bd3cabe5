"""Apply a plan behind a record of what it replaces. That record serves both `undo` and crash recovery.

The record is written first, as `pending.json`, and renamed when the run completes. A run that finds one
plans from the state before the interrupted run, and so reaches the same result as a clean run.
"""

import base64
import os
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, links
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.places import LOCAL, MANIFEST, MEMORY
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import local
from bmad_plus.install import ownership, reach
from bmad_plus.install.tree import Change, Link, State, Tree, check_writable, state_on_disk, write_state

KEPT = 20
FOLDER = f"{LOCAL}/backups"
_LAST_NUMBER = 999_999


class Record(NamedTuple):
    command: str
    changes: list[Change]
    new_folders: list[str]


class Undone(NamedTuple):
    command: str
    restored: list[str]
    removed: list[str]
    left: list[str]
    saved: dict[str, str]  # for a file that is left, where its earlier text now is


def _pending(workspace: Workspace) -> Path:
    return workspace.root / local.own_name(workspace.root, f"{FOLDER}/pending.json")


def _numbered(workspace: Workspace) -> list[Path]:
    reach.check(workspace.root, FOLDER)
    return sorted((workspace.root / FOLDER).glob("[0-9]" * 6 + ".json"))


def _completed(workspace: Workspace) -> list[Path]:
    return [path for path in _numbered(workspace) if not local.has_arrived(path)]


def _next_place(workspace: Workspace, earlier: list[Path]) -> Path:
    """After this clone's own records, and not over one that arrived."""
    first = int(earlier[-1].stem) + 1 if earlier else 1
    for number in range(first, _LAST_NUMBER + 1):
        if not os.path.lexists(path := workspace.root / FOLDER / f"{number:06}.json"):
            return path
    raise BmadError(f"{FOLDER} has no number left for a backup. Move it away, then try again.")


def was_interrupted(workspace: Workspace) -> bool:
    return os.path.exists(_pending(workspace))


def _encode(state: State) -> dict[str, str] | None:
    if isinstance(state, Link):
        return {"link": state.target}
    try:
        return None if state is None else {"text": state.decode()}
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(state or b"").decode()}


def _decode(value: Any) -> State:
    if value is None:
        return None
    if "link" in value:
        return Link(str(value["link"]))
    return str(value["text"]).encode() if "text" in value else base64.b64decode(value["base64"])


def _read(path: Path) -> Record | None:
    values = files.read_json(path, 8 * files.NOTE_LIMIT)
    if values is None:
        return None
    try:
        changes = [Change(c["path"], _decode(c["before"]), _decode(c["after"])) for c in values["changes"]]
        folders = [files.inside(folder) for folder in values["new_folders"]]
        return Record(str(values["command"]), list(filter(_could_be_ours, changes)), folders)
    except (KeyError, TypeError, ValueError, BmadError):
        raise UnreadableError(f"{path} is damaged. Move it away, then try again.") from None


def _could_be_ours(change: Change) -> bool:
    """Even a record that passes for this clone's own cannot make a way out of the project."""
    targets = [state.target for state in (change.before, change.after) if isinstance(state, Link)]
    return ownership.may_restore(change.path) and all(ownership.is_own_link(change.path, t) for t in targets)


def _holds(workspace: Workspace, path: str, state: State) -> bool:
    try:
        return state_on_disk(workspace.root, path) == state
    except UnreadableError:
        return False


def starting_point(workspace: Workspace) -> tuple[Tree, Record]:
    """The project without the work of an interrupted run, and what that run had done."""
    tree = Tree(workspace.root)
    pending = _read(_pending(workspace)) or Record("", [], [])
    done = [change for change in pending.changes if _holds(workspace, change.path, change.after)]
    for change in done:
        tree.assume(change.path, change.before)
    return tree, pending._replace(changes=done)


def apply(workspace: Workspace, tree: Tree, record: Record, interrupted: Record, spent: list[str]) -> None:
    """Write the tree, then remove those of the `spent` folders that are empty."""
    writes = tree.writes()
    pending = _pending(workspace)
    if writes:
        _write(pending, record._replace(changes=[*interrupted.changes, *record.changes]))
    for change in writes:
        if not _holds(workspace, change.path, change.before):
            raise BmadError(f"{change.path} changed while the command ran. Run it again.")
        write_state(workspace.root, change.path, change.after)
    _remove_empty(workspace, spent)
    if pending.exists() and not record.changes:
        files.remove(pending)
    elif pending.exists():
        if interrupted.changes:
            _write(pending, record)
        earlier = _completed(workspace)
        for old in earlier[: -(KEPT - 1)]:
            files.remove(old)
        os.replace(pending, _next_place(workspace, earlier))


def _write(path: Path, record: Record) -> None:
    changes = [
        {"path": c.path, "before": _encode(c.before), "after": _encode(c.after)} for c in record.changes
    ]
    files.write(path, json_text(record._asdict() | {"changes": changes}, 1).encode())


def _remove_empty(workspace: Workspace, folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError, UnreadableError):
            links.check((workspace.root / folder).parent)
            (workspace.root / folder).rmdir()


def undo(workspace: Workspace, dry_run: bool) -> Undone:
    records = [_pending(workspace)] if was_interrupted(workspace) else _completed(workspace)
    record = _read(records[-1]) if records else None
    if record is None:
        raise BmadError(_nothing_to_undo(workspace))
    due = [change for change in reversed(record.changes) if _holds(workspace, change.path, change.after)]
    settled = {c.path for c in record.changes if c in due or _holds(workspace, c.path, c.before)}
    left = [change.path for change in record.changes if change.path not in settled]
    due = [change for change in due if not _must_stay(workspace, change, left)]
    # The record is about to go, and may hold the only copy of what a file said before.
    earlier = {c.path: c.before for c in record.changes if c.path in left and isinstance(c.before, bytes)}
    saved = {path: ownership.place_for_copy(workspace.root, path, text) for path, text in earlier.items()}
    if not dry_run:
        for change in due:
            check_writable(workspace.root, change)
        for path, text in earlier.items():
            files.write(workspace.root / saved[path], text)
        # The manifest goes last: until then the project is still found, and a rerun finishes the job.
        for change in sorted(due, key=lambda change: change.path == MANIFEST):
            write_state(workspace.root, change.path, change.before)
        _remove_empty(workspace, record.new_folders)
        files.remove(records[-1])
    shown = {
        change.path: change.before for change in due if local.usual_name(change.path) != ownership.LEFT_BASES
    }
    removed = {path for path, before in shown.items() if before is None}
    return Undone(record.command, sorted(shown.keys() - removed), sorted(removed), left, saved)


def _nothing_to_undo(workspace: Workspace) -> str:
    for path in sorted((workspace.root / FOLDER).glob("*.json"), reverse=True):
        if local.has_arrived(path):
            return f"There is nothing to undo. {local.ignored(workspace.root, path)}"
    return "There is nothing to undo: no install, update, resolve or uninstall is on record here."


def _must_stay(workspace: Workspace, change: Change, left: list[str]) -> bool:
    """A note with entries is never removed, nor the ignore file of a brain link that stays."""
    if change.path == ownership.IGNORE_FILE:
        return any(path.endswith(".brain-link") for path in left)
    if not (change.path.startswith(f"{MEMORY}/") and change.path.endswith(".md")):
        return False
    from bmad_plus.notes.parse import parse

    return change.before is not None or bool(
        parse(files.read_text(workspace.root / change.path) or "", change.path)
    )

"""Record what each run replaces, and take a run back.

The backup is written first, as `pending.json`, and renamed when the run completes. A run that finds a pending
backup plans from the state before the interrupted run, and so reaches the same result as a clean run.
"""

import base64
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.install import ownership, tree
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import FileBytes, FileChange, State, Symlink, Tree, holds
from bmad_plus.packs.pack import GITIGNORE, SECRETS_HEADING

_BACKUPS_KEPT = 20
_LAST_NUMBER = 999_999
_SIZE_LIMIT = 1024 * files.MIB


class Backup(NamedTuple):
    command: str
    changes: list[FileChange]
    new_folders: list[str]


NO_RUN = Backup("", [], [])


class Undone(NamedTuple):
    command: str
    restored: list[str]
    removed: list[str]
    left: list[str]
    saved: dict[str, str]  # for a file that is left, where its earlier text now is


def is_pending(target: InstallTarget) -> bool:
    """Whether a run has begun and not completed."""
    return os.path.exists(_pending(target))


def runs_on_record(target: InstallTarget) -> dict[str, int]:
    """Return the time of each backup, by name. Any run, and any undo, changes the result."""
    folder = target.root / target.backups
    with suppress(OSError):
        return {name: (folder / name).lstat().st_mtime_ns for name in os.listdir(folder)}
    return {}


def rewind(start: Tree) -> Backup:
    """Take a tree back to the state before an interrupted run, and return what that run had done."""
    pending = _read(start.target, _pending(start.target))
    done = [change for change in pending.changes if holds(start.target, change.path, change.after)]
    for change in done:
        start.assume(change.path, change.before)
    return pending._replace(changes=done)


def created_by(target: InstallTarget, command: str, path: str) -> Iterator[bytes]:
    """Yield the content with which each of this clone's own runs of a command created a file."""
    for place in reversed(_completed(target)):
        backup = _read(target, place)
        for changed, before, after in backup.changes if backup.command == command else ():
            if changed == path and before is None and isinstance(after, FileBytes):
                yield after.data


@contextmanager
def recording(target: InstallTarget, backup: Backup, interrupted: Backup) -> Iterator[None]:
    """Keep a pending backup while the caller writes, and give it its number once that is done."""
    pending = _pending(target)
    if backup.changes:
        _write(pending, backup._replace(changes=interrupted.changes + backup.changes))
    yield
    if backup.changes:
        if interrupted.changes:
            _write(pending, backup)
        earlier = _completed(target)
        for old in earlier[: -(_BACKUPS_KEPT - 1)]:
            atomic.remove(old)
        files.move(pending, _next_place(target, earlier))
    elif pending.exists():
        atomic.remove(pending)


def undo(target: InstallTarget, dry_run: bool) -> Undone:
    """Take back the last run. A file that was edited since is left as it is."""
    root = target.root
    place = _pending(target) if is_pending(target) else max(_completed(target), default=None)
    if place is None:
        raise BmadError(_nothing_to_undo(target))
    backup = _read(target, place)
    # By path, since the backup of a rerun lists some files twice.
    untouched = {c.path: c for c in backup.changes if holds(target, c.path, c.after)}
    settled = untouched.keys() | {c.path for c in backup.changes if holds(target, c.path, c.before)}
    left = [change for change in backup.changes if change.path not in settled]
    left_paths = [change.path for change in left]
    due = [c.reversed() for c in reversed(untouched.values()) if not _must_stay(target, c, left_paths)]
    # The backup is about to go, and may hold the only copy of what a file said before.
    earlier = {change.path: change.before.data for change in left if isinstance(change.before, FileBytes)}
    saved = {path: target.earlier_text_of(path, data) for path, data in earlier.items()}
    if not dry_run:
        tree.check_writable(root, due)
        for path, data in earlier.items():
            atomic.write(root / saved[path], data)
        # The manifest goes last: until then the project is still found, and a rerun finishes the job.
        for change in sorted(due, key=lambda change: change.path == target.manifest):
            tree.write(target, change)
        tree.remove_empty(root, backup.new_folders)
        atomic.remove(place)
    shown = [c for c in due if trust.usual_name(c.path) not in (target.left_bases, target.secret_digests)]
    restored = sorted(change.path for change in shown if change.after)
    removed = sorted(change.path for change in shown if not change.after)
    return Undone(backup.command, restored, removed, left_paths, saved)


def _nothing_to_undo(target: InstallTarget) -> str:
    for path in sorted((target.root / target.backups).glob("*.json"), reverse=True):
        if trust.came_with_clone(path):
            return f"There is nothing to undo. {trust.why_ignored(target.root, path)}"
    return "There is nothing to undo: no install, update, resolve or uninstall is on record here."


def _must_stay(target: InstallTarget, change: FileChange, left: list[str]) -> bool:
    """Whether undo must leave the file: a note with entries, or a `.gitignore` that is still needed."""
    if isinstance(change.after, FileBytes) and SECRETS_HEADING in change.after.data.splitlines():
        return any(path.startswith(change.path.removesuffix(GITIGNORE)) for path in left)
    if change.path == ownership.IGNORE_FILE:
        return any(path.endswith(".brain-link") for path in left)
    if not (change.path.startswith(f"{MEMORY}/") and change.path.endswith(".md")):
        return False
    if change.before is not None:
        return True
    from bmad_plus.notes.reader.parse import parse  # slow to load, and only an undo reads notes

    return bool(parse(files.read_text(target.root / change.path) or "", change.path))


def _pending(target: InstallTarget) -> Path:
    return target.root / trust.own_name(target.root, f"{target.backups}/pending.json")


def _completed(target: InstallTarget) -> list[Path]:
    ownership.check_writable_path(target.root, target.backups)
    numbered = sorted((target.root / target.backups).glob("[0-9]" * 6 + ".json"))
    return [path for path in numbered if not trust.came_with_clone(path)]


def _next_place(target: InstallTarget, earlier: list[Path]) -> Path:
    """Return the next backup's path: after this clone's own, and not over one that came with the clone."""
    first = int(earlier[-1].stem) + 1 if earlier else 1
    for number in range(first, _LAST_NUMBER + 1):
        if not os.path.lexists(path := target.root / target.backups / f"{number:06}.json"):
            return path
    raise BmadError(f"{target.backups} has no number left for a backup. Move it away, then try again.")


def _read(target: InstallTarget, path: Path) -> Backup:
    values = files.read_json(path, _SIZE_LIMIT)
    if values is None:
        return NO_RUN
    try:
        changes = [
            FileChange(c["path"], _decode(c["before"]), _decode(c["after"])) for c in values["changes"]
        ]
        folders = [str(name) if target.is_personal else trust.inside(name) for name in values["new_folders"]]
        return Backup(str(values["command"]), [c for c in changes if _could_be_ours(target, c)], folders)
    except (KeyError, TypeError, ValueError, BmadError):
        raise UnreadableError(f"{path} is damaged. Move it away, then try again.") from None


def _could_be_ours(target: InstallTarget, change: FileChange) -> bool:
    """Whether the tool could have made the change. A forged backup must not lead out of the project."""
    links = [state.target for state in (change.before, change.after) if isinstance(state, Symlink)]
    has_own_links = all(ownership.is_own_link(target, change.path, link) for link in links)
    return has_own_links and ownership.may_restore(target, change.path)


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
        return {"base64": base64.b64encode(state.data).decode(), **mode}


def _decode(value: Any) -> State:
    if value is None:
        return None
    if "link" in value:
        return Symlink(str(value["link"]))
    data = str(value["text"]).encode() if "text" in value else base64.b64decode(value["base64"])
    return FileBytes(data, "executable" in value)

"""The files of an installation as they will be.

The planner changes a `Tree` in memory. The functions here then bring each change to the disk.
"""

import os
import posixpath
import stat
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, paths, trust
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import ChangedMeanwhileError, OutOfReachError, UnreadableError
from bmad_plus.install import ownership
from bmad_plus.install.ownership import is_skill_folder, skill_folder_of
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs.listing import MOST_BYTES
from bmad_plus.packs.pack import SKILLS

_RECORD_LIMIT = 8 * MOST_BYTES  # JSON spells some bytes with six


class FileBytes(NamedTuple):
    data: bytes
    is_executable: bool = False


class Symlink(NamedTuple):
    target: str


State = FileBytes | Symlink | None


class FileChange(NamedTuple):
    path: str
    before: State
    after: State

    def reversed(self) -> "FileChange":
        return FileChange(self.path, self.after, self.before)


class Tree:
    """A view of the files with the planned changes on top. Each file is read from disk once."""

    def __init__(self, target: InstallTarget) -> None:
        self.target, self.root = target, target.root
        self.empty_folders: list[str] = []  # to be made, though they get no file
        self._names: dict[str, str] = {}  # what `name` returned, by path
        self._first_names: dict[Path, str] = {}  # the first path that led to each real file
        self._real_folders: dict[str, Path] = {}
        self._on_disk: dict[str, State] = {}
        self._read_in: dict[str, list[str]] = {}  # by folder, once its path has passed the checks
        self._start: dict[str, State] = {}  # as on disk, but before any interrupted run
        self._now: dict[str, State] = {}

    def name(self, path: str) -> str:
        """Return one name for all the paths that lead, through links, to the same file."""
        if path not in self._names:
            folder, _, leaf = path.rpartition("/")
            if folder not in self._real_folders:
                self._real_folders[folder] = paths.real(self.root / folder)
            resolved = self._real_folders[folder] / leaf
            if os.path.lexists(resolved) and not is_skill_folder(path):
                resolved = paths.real(resolved)
            self._names[path] = self._first_names.setdefault(resolved, path)
        return self._names[path]

    def read(self, path: str) -> State:
        name = self.name(path)
        if name != path:
            ownership.check_writable_path(self.root, path)
        if name not in self._now:
            state = _read(self.target, name, self._read_in)
            self._on_disk[name] = self._start[name] = self._now[name] = state
            for folder in parent_folders(name):
                self._read_in.setdefault(folder, []).append(name)
        return self._now[name]

    def data(self, path: str) -> bytes | None:
        state = self.read(path)
        return state.data if isinstance(state, FileBytes) else None

    def files_in(self, folder: str) -> set[str]:
        """Return a skill's files, on disk or planned so far. A folder that may not be touched has none."""
        if ownership.path_problem(self.root, f"{folder}/SKILL.md"):
            return set()
        planned = {name for name in self._read_in.get(folder, ()) if isinstance(self._now[name], FileBytes)}
        return _files_on_disk(self.root, folder) | planned

    def document(self, path: str) -> files.Document | None:
        data = self.data(path)
        return None if data is None else files.decode(data, path)

    def text(self, path: str) -> str:
        document = self.document(path)
        return document.text if document else ""

    def exists(self, path: str) -> bool:
        """Whether anything is at the path. What cannot be read counts, so that nothing replaces it."""
        try:
            return self.read(path) is not None
        except UnreadableError:
            return True

    def is_free(self, path: str, once_gone: Collection[str] = ()) -> bool:
        """Whether a file can go here: no file is at the path, below it, or in place of a parent folder."""
        place = self.root / path
        is_folder = os.path.isdir(place) and not trust.is_link(place)
        inside = _files_on_disk(self.root, path) if is_folder else {path}
        above = [folder for folder in parent_folders(path) if os.path.isfile(os.path.join(self.root, folder))]
        return not any(self.exists(other) for other in (*inside, *above) if other not in once_gone)

    def write(self, path: str, state: State) -> None:
        self.read(path)
        name = self.name(path)
        del self._now[name]  # changes are applied in the order of their last write
        self._now[name] = state

    def put(self, path: str, data: bytes) -> None:
        """Give a file new content, and keep its mode."""
        state = self.read(path)
        self.write(path, FileBytes(data, isinstance(state, FileBytes) and state.is_executable))

    def remove(self, path: str) -> None:
        self.write(path, None)

    def assume(self, path: str, state: State) -> None:
        """Plan as though the file were in this state, whatever the disk holds."""
        self.read(path)
        self._start[self.name(path)] = self._now[self.name(path)] = state

    def changes(self) -> list[FileChange]:
        return self._changes_from(self._start)

    def writes(self) -> list[FileChange]:
        """Return the changes that the disk needs. They differ from `changes` after an interrupted run."""
        return self._changes_from(self._on_disk)

    def _changes_from(self, earlier: dict[str, State]) -> list[FileChange]:
        """List the changes in a safe order: removals that make room, writes, other removals, the manifest."""
        found = [
            FileChange(path, earlier[path], now) for path, now in self._now.items() if now != earlier[path]
        ]
        written = {change.path for change in found if change.after is not None}
        folders = {parent for path in written for parent in parent_folders(path)}

        def order(change: FileChange) -> tuple[bool, bool, bool]:
            is_in_the_way = change.path in folders or not written.isdisjoint(parent_folders(change.path))
            return change.path == self.target.manifest, not is_in_the_way, change.after is None

        return sorted(found, key=order)

    def new_folders(self, made_earlier: list[str]) -> list[str]:
        """Return the folders that the changes create, and those that an interrupted run made for them."""
        written = [change.path for change in self.changes() if change.after is not None]
        parents = {parent for path in written for parent in parent_folders(path)}
        needed = sorted({*parents, *self.empty_folders})
        return [path for path in needed if path in made_earlier or not os.path.isdir(self.root / path)]


def holds(target: InstallTarget, path: str, state: State) -> bool:
    """Whether the path is in this state. File modes are ignored, since some disks have none."""
    try:
        found = _read(target, path)
    except UnreadableError:
        return False
    if isinstance(found, FileBytes) and isinstance(state, FileBytes):
        return found.data == state.data
    return found == state


def check_writable(root: Path, changes: list[FileChange]) -> None:
    """Fail if a change would lack permission. For a skill's link, the folder that holds the link counts."""
    removed = {change.path for change in changes if change.after is None}
    new = {c.path: c for c in changes if c.before is None and skill_folder_of(c.path)}
    one_per_folder = {posixpath.dirname(path): change for path, change in new.items()}
    for change in (*one_per_folder.values(), *(change for change in changes if change.path not in new)):
        place = root / change.path
        if removed.isdisjoint(parent_folders(change.path)):  # or a file gives way to a folder
            atomic.check_writable(place.parent if is_skill_folder(change.path) else place)


@lru_cache(maxsize=4096)
def parent_folders(path: str) -> tuple[str, ...]:
    parts = path.split("/")
    return tuple("/".join(parts[:length]) for length in range(1, len(parts)))


def write_all(target: InstallTarget, changes: list[FileChange]) -> None:
    """Make the changes in order. Packs' new files, which are many and in no order, are written together."""

    def is_new_pack_file(change: FileChange) -> bool:
        is_new = change.before is None and isinstance(change.after, FileBytes)
        return is_new and change.path.startswith((f"{SKILLS}/", f"{target.records}/"))

    for is_batch, alike in groupby(changes, is_new_pack_file):
        if is_batch:
            atomic.in_threads(partial(write, target), alike)
        else:
            for change in alike:
                write(target, change)


def write(target: InstallTarget, change: FileChange) -> None:
    """Make one change on disk. Fail if another program has saved the file since the plan was made."""
    path, before, after = change
    place = target.root / path
    is_new_file = before is None and isinstance(after, FileBytes)  # `write_over` checks this case
    if not is_new_file and not holds(target, path, before):
        raise ChangedMeanwhileError(f"{path} changed while the command ran. Run it again.")
    if after is None:
        atomic.remove(place if isinstance(before, Symlink) else paths.real(place))
    elif isinstance(after, Symlink):
        atomic.link(place, after.target)
    else:
        if before is None and _is_subfolder(target.root, path):
            for folder in reversed([place, *(place / name for name, _ in files.walk(place))]):
                folder.rmdir()
        earlier = before if isinstance(before, FileBytes) else None
        is_mode_changed = after.is_executable != (earlier is not None and earlier.is_executable)
        if earlier is None or earlier.data != after.data:
            is_executable = after.is_executable if is_mode_changed else None
            atomic.write_over(place, earlier.data if earlier else None, after.data, is_executable)
        elif is_mode_changed:
            atomic.set_executable(place, after.is_executable)


def remove_empty(root: Path, folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError, UnreadableError):
            trust.check_links((root / folder).parent)
            (root / folder).rmdir()


def _files_on_disk(root: Path, top: str) -> set[str]:
    """Return the paths of the files and links under a folder, except a killed run's temporary files."""
    names = (name for name, entry in files.walk(root / top) if not files.is_folder(entry))
    return {f"{top}/{name}" for name in names if not name.endswith(TEMPORARY)}


def _is_subfolder(root: Path, path: str) -> bool:
    return skill_folder_of(path) not in (None, path) and os.path.isdir(root / path)


def _is_absent(place: Path) -> bool:
    """Whether nothing is there, which a forbidden folder does not prove. It spares a check of the links."""
    try:
        place.lstat()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return False


def _read(target: InstallTarget, path: str, cleared: Collection[str] = ()) -> State:
    """Return what is at the path. Links are followed, except the link that is a skill's folder."""
    root, place = target.root, target.root / path
    ownership.check_writable_path(root, path, cleared)
    if _is_absent(place):
        return None
    if trust.is_link(place):
        if is_skill_folder(path):
            return Symlink(trust.target_of(place).replace(os.sep, "/"))
        if not trust.is_trusted(place, trust.Area("the project", root, place.parent)):
            raise OutOfReachError(f"{path} is a link that leaves the project. Replace it with a file.")
    elif _is_subfolder(root, path):
        return None  # a pack's next version may have a file there
    data = files.read_bytes(place, _RECORD_LIMIT if path.startswith(target.records) else MOST_BYTES)
    return None if data is None else FileBytes(data, bool(place.stat().st_mode & stat.S_IXUSR))

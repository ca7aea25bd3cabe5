"""The files of an installation as they will be.

A plan changes a `Tree` in memory, and then saves it.
"""

import os
import posixpath
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, paths, trust
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import ChangedMeanwhileError, EncodingError, OutOfReachError, UnreadableError
from bmad_plus.base.paths import parent_folders
from bmad_plus.install import ownership
from bmad_plus.install.ownership import is_skill_folder, skill_folder_of
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs.listing import MOST_BYTES
from bmad_plus.packs.pack import SKILLS, PackFile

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
        self._first_names: dict[str, str] = {}  # the first path that led to each real file
        self._real_folder = cache(lambda folder: os.path.realpath(self.root / folder))
        self._read_in: dict[str, list[str]] = {}  # by folder, once its path has passed the checks
        self.absent_folders: set[str] = set()  # nothing in them needs a look at the disk
        self._on_disk: dict[str, State] = {}
        self._assumed: dict[str, State] = {}  # as before an interrupted run
        self._now: dict[str, State] = {}

    def real(self, path: str, follows_link: bool = True) -> str:
        """Return where a path really leads, in a form to compare. Each folder is resolved once."""
        folder, _, leaf = path.rpartition("/")
        place = os.path.join(self._real_folder(folder), leaf)
        return os.path.normcase(os.path.realpath(place) if follows_link and os.path.lexists(place) else place)

    def name(self, path: str) -> str:
        """Return one name for all the paths that lead, through links, to the same file."""
        if path not in self._names:
            self._names[path] = self._first_names.setdefault(self.real(path, not is_skill_folder(path)), path)
        return self._names[path]

    def read(self, path: str) -> State:
        name = self.name(path)
        if name != path:
            ownership.check_writable_path(self.root, path)
        if name not in self._now:
            folders = parent_folders(name)
            may_exist = self.absent_folders.isdisjoint(folders)
            state = _read(self.target, name, self._read_in) if may_exist else None
            self._on_disk[name] = self._now[name] = state
            for folder in folders:
                if folder not in self._read_in and _is_absent(os.path.join(self.root, folder)):
                    self.absent_folders.add(folder)
                self._read_in.setdefault(folder, []).append(name)
        return self._now[name]

    def data(self, path: str) -> bytes | None:
        state = self.read(path)
        return state.data if isinstance(state, FileBytes) else None

    def file(self, path: str) -> PackFile | None:
        state = self.read(path)
        return PackFile(state.data, state.is_executable) if isinstance(state, FileBytes) else None

    def names_in(self, folder: str) -> set[str]:
        """Return a folder's files, on disk or planned so far, by their paths from there.

        A folder that may not be touched has none.
        """
        if ownership.path_problem(self.root, f"{folder}/SKILL.md"):
            return set()
        planned = {path for path in self._read_in.get(folder, ()) if isinstance(self._now[path], FileBytes)}
        return {path.removeprefix(f"{folder}/") for path in _files_on_disk(self.root, folder) | planned}

    def document(self, path: str) -> files.Document:
        """Return a file's text, which is empty if there is no file."""
        data = self.data(path)
        return files.decode(data, path) if data else files.Document("")

    def text(self, path: str) -> str:
        """Return a file's text, or nothing if it cannot be read."""
        with suppress(UnreadableError):
            return self.document(path).text
        return ""

    def encoded(self, path: str, text: str) -> bytes:
        """Encode a file's new text as the user saved the old one. A failure skips only this file."""
        try:
            return self.document(path).encode(text)
        except EncodingError as error:
            raise UnreadableError(f"{path}: {error}") from None

    def exists(self, path: str) -> bool:
        """Whether anything is at the path. What cannot be read counts, so that nothing replaces it."""
        try:
            return self.read(path) is not None
        except UnreadableError:
            return True

    def is_free(self, path: str, once_gone: Collection[str] = ()) -> bool:
        """Whether a file can go here: no file is at the path, below it, or in place of a parent folder."""
        place = os.path.join(self.root, path)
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
        self._assumed[self.name(path)] = self._now[self.name(path)] = state

    def changes(self) -> list[FileChange]:
        return self._changes_from(self._on_disk | self._assumed)

    def writes(self) -> list[FileChange]:
        """Return the changes that the disk needs. They differ from `changes` after an interrupted run."""
        return self._changes_from(self._on_disk)

    def _changes_from(self, earlier: dict[str, State]) -> list[FileChange]:
        """List the changes in a safe order: removals that make room, writes, other removals, the manifest."""
        found = [
            FileChange(path, earlier[path], now) for path, now in self._now.items() if now != earlier[path]
        ]
        written = {change.path for change in found if change.after is not None}
        folders = folders_above(written)

        def order(change: FileChange) -> tuple[bool, bool, bool]:
            is_in_the_way = change.path in folders or not written.isdisjoint(parent_folders(change.path))
            return change.path == self.target.manifest, not is_in_the_way, change.after is None

        return sorted(found, key=order)

    def save(self) -> None:
        """Make the changes in order. Packs' new files, which are many, are written together."""

        def is_new_pack_file(change: FileChange) -> bool:
            is_new = change.before is None and isinstance(change.after, FileBytes)
            return is_new and change.path.startswith((f"{SKILLS}/", f"{self.target.records}/"))

        for folder in self.empty_folders:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
        for is_batch, alike in groupby(self.writes(), is_new_pack_file):
            if is_batch:
                atomic.in_threads(partial(write, self.target), alike)
            else:
                for change in alike:
                    write(self.target, change)


def holds(target: InstallTarget, path: str, state: State) -> bool:
    """Whether the path is in this state. File modes are ignored, since some disks have none."""
    try:
        found = _read(target, path)
    except UnreadableError:
        return False
    if isinstance(found, FileBytes) and isinstance(state, FileBytes):
        return found.data == state.data
    return found == state


def check_writable(root: Path, changes: list[FileChange], absent_folders: Collection[str] = ()) -> None:
    """Fail if a change would lack permission. For a skill's link, the folder that holds the link counts."""
    removed = {change.path for change in changes if change.after is None}
    checked = {}  # one new file stands for all those in its folder, or below a folder that is yet to be made
    for path, before, _ in changes:
        if removed.isdisjoint(parent_folders(path)):  # or a file gives way to a folder
            to_make = (folder for folder in parent_folders(path) if folder in absent_folders)
            checked[path if before else next(to_make, posixpath.dirname(path))] = path
    for path in checked.values():
        atomic.check_writable((root / path).parent if is_skill_folder(path) else root / path)


def folders_above(paths: Iterable[str]) -> set[str]:
    return {folder for path in paths for folder in parent_folders(path)}


def write(target: InstallTarget, change: FileChange) -> None:
    """Make one change on disk. Fail if another program has saved the file since the plan was made."""
    path, before, after = change
    place = target.root / path
    if before is None and isinstance(after, FileBytes):
        if _is_subfolder(target.root, path):  # emptied by now
            for folder in reversed([place, *(place / name for name, _ in files.walk(place))]):
                folder.rmdir()
        atomic.write_over(place, None, after.data, after.is_executable or None)
    elif not holds(target, path, before):
        raise ChangedMeanwhileError(f"{path} changed while the command ran. Run it again.")
    elif after is None:
        atomic.remove(place if isinstance(before, Symlink) else paths.real(place))
    elif isinstance(after, Symlink):
        atomic.link(place, after.target)
    else:
        data, was_executable = before if isinstance(before, FileBytes) else (None, False)
        new_mode = None if after.is_executable == was_executable else after.is_executable
        if data != after.data:
            atomic.write_over(place, data, after.data, new_mode)
        elif new_mode is not None:
            atomic.set_executable(place, new_mode)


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


def _is_absent(place: Path | str) -> bool:
    """Whether nothing is there, which a forbidden folder does not prove."""
    try:
        os.lstat(place)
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

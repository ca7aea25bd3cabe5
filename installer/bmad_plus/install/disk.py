"""What stands at a path of the project, and how one such state is turned into another."""

import os
import stat
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, paths, trust
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import ChangedMeanwhileError, UnreadableError
from bmad_plus.base.paths import PACK_RECORDS
from bmad_plus.install import reach
from bmad_plus.install.ownership import is_skill_folder, skill_folder_of
from bmad_plus.packs.listing import MOST_BYTES

_RECORD_LIMIT = 8 * MOST_BYTES  # JSON spells some bytes with six
_READABLE = stat.S_IRUSR | stat.S_IRGRP | stat.S_IROTH
_EXECUTABLE = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH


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


def read(root: Path, path: str, cleared: Collection[str] = ()) -> State:
    """A file link inside the project is followed; only a skill folder's link is a state of its own."""
    place = root / path
    reach.check(root, path, cleared)
    if trust.is_link(place):
        if is_skill_folder(path):
            return Symlink(trust.target_of(place).replace(os.sep, "/"))
        reach.check_file_link(root, path)
    elif _is_subfolder(root, path):
        return None  # a pack's next version may have a file there
    data = files.read_bytes(place, _RECORD_LIMIT if path.startswith(PACK_RECORDS) else MOST_BYTES)
    return None if data is None else FileBytes(data, bool(place.stat().st_mode & stat.S_IXUSR))


def _is_subfolder(root: Path, path: str) -> bool:
    return skill_folder_of(path) not in (None, path) and os.path.isdir(root / path)


def holds(root: Path, path: str, state: State) -> bool:
    """Modes do not count, since some disks have none."""
    try:
        found = read(root, path)
    except UnreadableError:
        return False
    if isinstance(found, FileBytes) and isinstance(state, FileBytes):
        return found.data == state.data
    return found == state


def check_writable(root: Path, changes: list[FileChange]) -> None:
    """A link is made or removed in its folder, whatever it leads to."""
    removed = {change.path for change in changes if change.after is None}
    for change in changes:
        place = root / change.path
        if removed.isdisjoint(parents(change.path)):  # or a file gives way to a folder
            atomic.check_writable(place.parent if is_skill_folder(change.path) else place)


@lru_cache(maxsize=4096)
def parents(path: str) -> tuple[str, ...]:
    parts = path.split("/")
    return tuple("/".join(parts[:length]) for length in range(1, len(parts)))


def write(root: Path, change: FileChange) -> None:
    """Whatever another program has saved since the plan was made stays, and the command fails."""
    path, before, after = change
    place = root / path
    is_new_file = before is None and isinstance(after, FileBytes)  # `write_over` sees to that
    if not is_new_file and not holds(root, path, before):
        raise ChangedMeanwhileError(f"{path} changed while the command ran. Run it again.")
    if after is None:
        atomic.remove(place if isinstance(before, Symlink) else paths.real(place))
    elif isinstance(after, Symlink):
        atomic.link(place, after.target)
    else:
        if before is None and _is_subfolder(root, path):
            for folder, _, _ in os.walk(place, topdown=False):
                os.rmdir(folder)
        earlier = before if isinstance(before, FileBytes) else None
        if earlier is None or earlier.data != after.data:
            atomic.write_over(place, earlier.data if earlier else None, after.data)
        if after.is_executable != (earlier is not None and earlier.is_executable):
            _set_executable(place, after.is_executable)


def _set_executable(place: Path, is_executable: bool) -> None:
    mode = stat.S_IMODE(place.stat().st_mode) & ~_EXECUTABLE
    if is_executable:
        mode |= (mode & _READABLE) >> 2  # for whoever may read it
    with suppress(OSError):  # some disks have no modes
        place.chmod(mode)


def remove_empty(root: Path, folders: list[str]) -> None:
    for folder in sorted(folders, reverse=True):
        with suppress(OSError, UnreadableError):
            trust.check_links((root / folder).parent)
            (root / folder).rmdir()


def files_in(root: Path, top: str) -> set[str]:
    """Without the temporary files of a run that was killed."""
    found = set()
    for folder, subfolders, names in os.walk(root / top):
        linked = [name for name in subfolders if trust.is_link(os.path.join(folder, name))]
        subfolders[:] = [name for name in subfolders if name not in linked]  # the walk enters junctions
        found |= {Path(folder, name).relative_to(root).as_posix() for name in (*names, *linked)}
    return {path for path in found if not path.endswith(TEMPORARY)}

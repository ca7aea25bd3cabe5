"""Decide whether a path may be touched. What came with a repository or an archive is only data.

`check_links` is the rule, and every read in `files` and write in `atomic` applies it. `check_route` adds what
an installation checks before it plans a write. `own_name` tells a clone's local files from planted ones.
"""

import os
import sys
from collections.abc import Collection, Iterator
from pathlib import Path, PurePath, PurePosixPath, PureWindowsPath

from bmad_plus.base import git, programs
from bmad_plus.base.errors import BmadError, OutOfReachError, UnreadableError, UntrustedLinkError
from bmad_plus.base.paths import home_folder, is_project, namesake, real, user_folder
from bmad_plus.base.text import inline, sha256

_MOST_HOPS = 40  # the system gives up on a loop at about this many too
_LONGEST_TARGET = 1024
_SECOND = 10**9
_FAT_TICK = 10**7  # FAT has whole seconds for every file, and hundredths for its creation
_LINK_MODE = "120000"
HAS_JUNCTIONS = sys.platform == "win32"
_JUNCTION_TAG = 0xA0000003
_OWN = "own-"
_LONG_PATH, _LONG_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


class Area:
    """The folders in which a linked file must stay, and their name in a message, such as "the brain"."""

    def __init__(self, name: str, *roots: Path) -> None:
        self.name, self.roots = name, roots


def check_links(path: Path | str, within: Area | None = None) -> str:
    """Return where a path really leads, or raise UnreadableError if it may not be touched.

    No link on the way may leave its project, unless the user made or allowed that link. With `within`,
    the file itself may not be a link out of that area either, even if the user made it.
    """
    target = os.path.realpath(path)
    if target == os.path.abspath(path):
        return target
    for link in _links_on(Path(path)):
        project = _project_of(link)
        if (
            project
            and _leads_out(link, project)
            and not _is_allowed(link)
            and _came_with_project(link, project)
        ):
            name = programs.quoted(inline(link.relative_to(project).as_posix()))
            raise UntrustedLinkError(
                f"{inline(str(link))} is a link that came with the repository or an archive, "
                f"and leaves the project, for {inline(os.path.realpath(link))}.",
                f"If you trust it, allow it on this machine with `bmad-plus install --allow-link {name}`.",
            )
    if within and leaves(Path(path), *within.roots):
        raise UnreadableError(f"{path} is a link that leaves {within.name}. Replace it with a file.")
    return target


def is_trusted(path: Path | str, within: Area | None = None) -> bool:
    """Whether the path passes `check_links`."""
    try:
        check_links(path, within)
    except UnreadableError:
        return False
    return True


def check_route(root: Path, name: str, cleared: Collection[str] = (), any_case_in: str | None = None) -> None:
    """Raise OutOfReachError unless a project's file can be written, with the folders that lead to it.

    The `cleared` folders have been checked already. Below the folder `any_case_in`, a file whose name
    differs only in case is no obstacle, since a pack may rename its own files.
    """
    path = PurePosixPath(name)
    try:
        if str(path.parent) not in cleared or is_link(root / path):
            check_links(root / path)
    except UntrustedLinkError as error:
        raise OutOfReachError(str(error)) from None
    for part in (*reversed(path.parents[:-1]), path):
        if str(part) in cleared:
            continue
        place = root / part
        if leaves(place, root) and not os.path.exists(place):
            raise OutOfReachError(
                f"{part} is a link to {target_of(place)}, which is not there. "
                "Bring that back, or remove the link."
            )
        may_change_case = any_case_in is not None and part.parent.is_relative_to(any_case_in)
        if not (may_change_case or os.path.lexists(place)) and (other := namesake(place)):
            raise OutOfReachError(
                f"{part.with_name(other.name)} differs from {part} only in case, and the two would collide "
                f"on Windows and macOS. Rename it to {part}, then run the command again."
            )
        check_no_pointer(place, part)


def check_no_pointer(path: Path, name: PurePath) -> None:
    """Refuse a link that git checked out as a text file that holds its target, as it does on Windows."""
    if _is_pointer_file(path):
        raise OutOfReachError(
            f"{name} is a link that git checked out as a text file, and an edit would break it for everyone. "
            f"Run `git config core.symlinks true`, delete the file, then run `git checkout -- {name}`."
        )


def allow_link(link: Path) -> None:
    """Remember that this user trusts the link, for as long as it leads to the same place."""
    link = real(link.parent) / link.name
    record = _approval(link)
    if record is None:
        raise BmadError("There is no home folder to keep the approval in. Set HOME to an existing folder.")
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_bytes(_approval_text(link))


def _is_pointer_file(path: Path) -> bool:
    try:
        if not path.is_file() or not 0 < path.stat().st_size <= _LONGEST_TARGET:
            return False
        target = path.read_bytes()
    except OSError:
        return False
    place = real(path)
    if b"\n" in target or b"\0" in target or git.top_level(place.parent) is None:
        return False
    listed = git.run(place.parent, "ls-files", "--stage", "--", f":(literal){place.name}")
    if listed is None:  # git cannot say, so a file that only names another is taken for one
        return os.path.lexists(place.parent / os.fsdecode(target))
    return listed.startswith(_LINK_MODE)


def was_unpacked(path: Path) -> bool:
    """Whether a file came from an archive: its time is in whole seconds, on a disk that keeps finer ones."""
    info = path.lstat()
    return info.st_mtime_ns % _SECOND == 0 and info.st_ctime_ns % _FAT_TICK != 0


def came_with_clone(path: Path) -> bool:
    """Whether a file in `.bmad/local/` is not the tool's own, which is never a link or tracked by git."""
    if not os.path.lexists(path):
        return False
    return is_link(path) or not is_trusted(path) or was_unpacked(path) or git.tracks(path)


def own_name(root: Path, name: str) -> str:
    """Return the name of a local file, prefixed if a file that came with the clone has the usual name."""
    path = PurePosixPath(name)
    while came_with_clone(root / path):
        path = path.with_name(_OWN + path.name)
    return str(path)


def usual_name(name: str) -> str:
    """Undo `own_name`."""
    path = PurePosixPath(name)
    while path.name.startswith(_OWN) and path.name != _OWN:
        path = path.with_name(path.name.removeprefix(_OWN))
    return str(path)


def why_ignored(root: Path, path: Path) -> str:
    """Explain why a file that came with the clone has no effect."""
    reason = git.refusal(root)
    said = f"{path.relative_to(root).as_posix()} came with the repository or an archive, so it is ignored."
    return f"{said} {reason}" if reason else said


def leaves(path: Path, *roots: Path) -> bool:
    """Whether this is a link that ends outside all the roots, and that the user has not allowed."""
    if not is_link(path) or _is_allowed(path):
        return False
    return not any(real(path).is_relative_to(real(root)) for root in roots)


def stays_in(root: Path, path: Path) -> bool:
    """Whether a path really lies under the root, or leaves it by a link that the user has allowed."""
    links = filter(is_link, (path, *path.parents))
    return real(path).is_relative_to(root) or any(map(_is_allowed, links))


def inside(name: object) -> str:
    """Return a relative path from an input file with `/`. Raises BmadError if it could leave the project."""
    if isinstance(name, str) and name and "\0" not in name:
        path = PureWindowsPath(name)
        if not path.anchor and ".." not in path.parts:
            return path.as_posix()
    raise BmadError(f"{name!r} is not a path inside the project. Use a relative path without '..'.")


def is_link(path: Path | str | os.DirEntry[str]) -> bool:
    """Whether this is a symbolic link, or a Windows junction, which passes for a plain folder."""
    is_symbolic = path.is_symlink() if isinstance(path, os.DirEntry) else os.path.islink(path)
    return is_symbolic or (HAS_JUNCTIONS and _reparse_tag(path) == _JUNCTION_TAG)


def target_of(link: Path | str) -> str:
    """Return a link's target, without Windows' long-path prefix, which would spoil comparisons."""
    target = os.readlink(link)
    if target.startswith(_LONG_SHARE):
        return "\\\\" + target.removeprefix(_LONG_SHARE)
    return target.removeprefix(_LONG_PATH)


def _reparse_tag(path: Path | str | os.DirEntry[str]) -> int:
    try:
        info = path.stat(follow_symlinks=False) if isinstance(path, os.DirEntry) else os.lstat(path)
    except (OSError, ValueError):
        return 0
    return getattr(info, "st_reparse_tag", 0)


def _links_on(path: Path) -> Iterator[Path]:
    """Yield each link that the system follows to reach the path, named from its own real folder."""
    remaining = list(reversed(path.absolute().parts))
    place, hops = Path(), 0
    while remaining and hops < _MOST_HOPS:
        part = remaining.pop()
        step = place.parent if part == ".." else place / part
        if is_link(step):
            yield step
            hops += 1
            remaining += reversed(PurePath(target_of(step)).parts)
        else:
            place = step


def _project_of(link: Path) -> Path | None:
    """Return the nearest project or repository, or else the parent of a folder such as `.claude`."""
    top = git.top_level(link.parent)
    projects = (folder for folder in link.parents if folder == top or is_project(folder))
    holders = (place.parent for place in (link, *link.parents) if place.name.startswith("."))
    return next(projects, None) or next(holders, None)


def _came_with_project(link: Path, project: Path) -> bool:
    """Whether git tracks the link, or its times show that it was not made where it stands."""
    if git.tracks(link):
        return True
    if (home := home_folder()) and real(home).is_relative_to(project):
        return False  # nobody unpacks a project as their home folder
    made = link.lstat()
    if was_unpacked(link) or made.st_ctime_ns - made.st_mtime_ns > 2 * _SECOND:
        return True
    # `unzip` gives a link no time, but dates the folders afterwards. Making a link dates its folder anew.
    return was_unpacked(link.parent) or any(
        folder.is_relative_to(project)
        and was_unpacked(folder)
        and folder.stat().st_ctime_ns > made.st_ctime_ns
        for folder in link.parents
    )


def _leads_out(link: Path, project: Path) -> bool:
    """Whether this very link leads out of the project."""
    if _is_within(real(link), project):
        return False
    # It may only lead to a second link in the project, which is judged on its own.
    target = target_of(link)
    only_descends = os.path.normpath(target) == target.rstrip(os.sep)
    return not (only_descends and _is_within(Path(os.path.normpath(link.parent / target)), project))


def _is_within(path: Path, project: Path) -> bool:
    """Whether a path is in the project but not in `.git`, where a write could make git run a program."""
    if not path.is_relative_to(project):
        return False
    return ".git" not in (part.lower() for part in path.relative_to(project).parts)


def _is_allowed(link: Path) -> bool:
    record = _approval(real(link.parent) / link.name)
    return record is not None and os.path.isfile(record)


def _approval_text(link: Path) -> bytes:
    return os.fsencode(f"{link}\n{os.path.realpath(link)}\n")


def _approval(link: Path) -> Path | None:
    """Return the file whose existence says that the user allowed this link, with its present target."""
    folder = user_folder()
    name = sha256(_approval_text(link))[:16]
    return folder and folder / "allowed-links" / name

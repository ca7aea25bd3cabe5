"""Decide whether a path may be touched. A link that came with a repository must not lead out of it."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePath

from bmad_plus.base import git, programs
from bmad_plus.base.errors import BmadError, UntrustedLinkError
from bmad_plus.base.hashing import sha256
from bmad_plus.base.places import is_project, user_folder
from bmad_plus.base.text import inline

_MOST_HOPS = 40  # the system gives up on a loop at about this many too
_LONGEST_TARGET = 1024
_LINK_MODE = "120000"
HAS_JUNCTIONS = sys.platform == "win32"
_JUNCTION_TAG = 0xA0000003
_LONG_PATH, _LONG_SHARE = "\\\\?\\", "\\\\?\\UNC\\"


def is_link(path: Path | str | os.DirEntry[str]) -> bool:
    """A symbolic link or a Windows junction, which leads elsewhere too but passes for a plain folder."""
    is_symbolic = path.is_symlink() if isinstance(path, os.DirEntry) else os.path.islink(path)
    return is_symbolic or (HAS_JUNCTIONS and _reparse_tag(path) == _JUNCTION_TAG)


def _reparse_tag(path: Path | str | os.DirEntry[str]) -> int:
    try:
        info = path.stat(follow_symlinks=False) if isinstance(path, os.DirEntry) else os.lstat(path)
    except (OSError, ValueError):
        return 0
    return getattr(info, "st_reparse_tag", 0)


def target_of(link: Path | str) -> str:
    """Without the prefix of a long Windows path, with which it would equal no other path."""
    target = os.readlink(link)
    if target.startswith(_LONG_SHARE):
        return "\\\\" + target.removeprefix(_LONG_SHARE)
    return target.removeprefix(_LONG_PATH)


def check(path: Path | str) -> None:
    """Refuse a path that passes through a tracked link out of its project, unless the user allowed it."""
    followed(path)


def followed(path: Path | str) -> str:
    """Where the path leads, once it has passed the `check`."""
    real = os.path.realpath(path)
    if real == os.path.abspath(path):
        return real
    for link in _links_on(Path(path)):
        project = _project_of(link)
        if project and _leaves(link, project) and not is_allowed(link) and git.tracks(link):
            raise UntrustedLinkError(
                f"{inline(str(link))} is a link that came with the repository and leaves the project, "
                f"for {inline(os.path.realpath(link))}.",
                "If you trust it, allow it on this machine with "
                f"`bmad-plus install --allow-link {_quoted(link.relative_to(project))}`.",
            )
    return real


def is_trusted(path: Path | str) -> bool:
    try:
        check(path)
    except UntrustedLinkError:
        return False
    return True


def allow(link: Path) -> None:
    """Remember that this user trusts the link, for as long as it leads to the same place."""
    link = Path(os.path.realpath(link.parent), link.name)
    if not is_link(link):
        raise BmadError(f"{inline(str(link))} is not a link, so there is nothing to allow. Check the path.")
    record = _approval(link)
    if record is None:
        raise BmadError("There is no home folder to keep the approval in. Set HOME to an existing folder.")
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_bytes(_described(link))


def is_pointer_file(path: Path) -> bool:
    """Whether git checked a link out as a text file that holds its target, as it does on Windows."""
    try:
        if not path.is_file() or not 0 < path.stat().st_size <= _LONGEST_TARGET:
            return False
        target = path.read_bytes()
    except OSError:
        return False
    place = Path(os.path.realpath(path))
    if b"\n" in target or b"\0" in target or git.top_level(place.parent) is None:
        return False
    listed = git.run(place.parent, "ls-files", "--stage", "--", f":(literal){place.name}")
    if listed is None:  # git cannot say, so a file that only names another is taken for one
        return os.path.lexists(place.parent / target.decode("utf-8", "replace"))
    return listed.startswith(_LINK_MODE)


def _links_on(path: Path) -> Iterator[Path]:
    """Each link that the system follows to reach the path, named from its own real folder."""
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
    """None outside a repository, where every link is the user's own."""
    top = git.top_level(link.parent)
    if top is None:
        return None
    return next(folder for folder in link.parents if folder == top or is_project(folder))


def _leaves(link: Path, project: Path) -> bool:
    if _is_within(Path(os.path.realpath(link)), project):
        return False
    # It may only lead to a second link in the project, which is judged on its own.
    target = target_of(link)
    only_descends = os.path.normpath(target) == target.rstrip(os.sep)
    return not (only_descends and _is_within(Path(os.path.normpath(link.parent / target)), project))


def _is_within(path: Path, project: Path) -> bool:
    """Git's own folder does not count: a write there could make git run a program."""
    if not path.is_relative_to(project):
        return False
    return ".git" not in (part.lower() for part in path.relative_to(project).parts)


def _described(link: Path) -> bytes:
    return os.fsencode(f"{link}\n{os.path.realpath(link)}\n")


def _approval(link: Path) -> Path | None:
    folder = user_folder()
    name = sha256(_described(link))[:16]
    return folder and folder / "allowed-links" / name


def is_allowed(link: Path) -> bool:
    record = _approval(Path(os.path.realpath(link.parent), link.name))
    return record is not None and os.path.isfile(record)


def _quoted(path: Path) -> str:
    return programs.quoted(inline(path.as_posix()))

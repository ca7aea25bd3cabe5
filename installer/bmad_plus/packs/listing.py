"""List the files of a pack's origin, and read those of one pack, within the limits."""

import os
import posixpath
import stat
import sys
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePath
from typing import Any, NamedTuple, TypeVar, cast

from bmad_plus.base import files, paths, trust, worktree
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import composed, inline
from bmad_plus.packs.pack import ENTRY, PackFile

MOST_FILES = 5_000
MOST_BYTES = 100 * files.MIB
MOST_LISTED = 100_000
_MOST_WALKED = 2 * MOST_LISTED  # folders and dependencies count here too
_MOST_LINK_HOPS = 8
_LITTER = {".git", ".DS_Store", "__pycache__"}
_DEPENDENCIES = {"node_modules", ".venv"}
Found = TypeVar("Found")


class ItemKind(Enum):
    FILE = auto()
    LINK = auto()
    SUBMODULE = auto()
    SPECIAL = auto()
    IGNORED = auto()  # by git; a file, or a whole folder


class ListedItem(NamedTuple):
    kind: ItemKind
    size: int = 0
    is_executable: bool = False


class ListedItems(dict[str, ListedItem]):
    """An origin's items by path. It is indexed once, since each of its many packs asks about one folder."""

    @cached_property
    def findings(self) -> dict[object, Any]:
        return {}

    def below(self, folder: str) -> list[str]:
        """Return the paths in a folder, at any depth."""
        if not folder:
            return self._paths
        start, end = (bisect_left(self._paths, folder + mark) for mark in "/0")  # neighbours in Unicode
        return self._paths[start:end]

    @cached_property
    def _paths(self) -> list[str]:
        return sorted(self)


class OriginListing(NamedTuple):
    """The files of an origin, by path, and a way to read them."""

    items: ListedItems
    read: Callable[[list[str]], list[bytes]]  # for a link, its target
    commit: str = ""
    ref: str = ""
    is_pinned: bool = False
    within: str = ""  # the folder that the address named
    prefix: str = ""  # where the listing lies in its repository
    # Given some paths, lists the repository before and after the latest commit that changed one of them.
    last_change: Callable[[Sequence[str]], "tuple[OriginListing, OriginListing] | None"] = lambda _: None
    # Given a skill's folder, lists the repository at each commit that changed it, the newest first.
    history: Callable[[str], "Iterable[OriginListing]"] = lambda _: ()
    # With a prefix, lists the repository from its top. It names no commit, so its hidden files stay private.
    whole: Callable[[], "OriginListing | None"] = lambda: None
    neighbours: Sequence[str] = ()  # for a folder that is one skill, the skills beside it

    def remembered(self, find: Callable[..., Found], *arguments: str) -> Found:
        """Return `find(self, *arguments)`, which is worked out only once for all of the origin's packs."""
        if (find, arguments) not in self.items.findings:
            self.items.findings[find, arguments] = find(self, *arguments)
        return cast(Found, self.items.findings[find, arguments])

    def has_file(self, path: str) -> bool:
        return path in self.items and self.items[path].kind is ItemKind.FILE

    def is_public(self, path: str) -> bool:
        """Whether a link may bring a file into a skill. A hidden one that no commit has may be private."""
        return bool(self.commit) or "/." not in f"/{path}"

    def small_text(self, path: str) -> str:
        """Return a file's text, or nothing if the file is absent, too large or not text."""
        if not self.has_file(path) or self.items[path].size > files.INPUT_LIMIT:
            return ""
        return PackFile(self.read([path])[0]).as_read


class FolderFiles(NamedTuple):
    """The files that were read from one folder of a listing."""

    files: dict[str, PackFile]
    sources: dict[str, str | None]  # for each that differs from the origin's file, that one's text, if any
    left_out: dict[str, ItemKind]
    copied_in: list[str]  # the paths, in the origin, of those that lie outside the folder


def resolved(page: str, target: str) -> str:
    """Return the path that a link in a page leads to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), target))


def is_litter(path: str) -> bool:
    return not _LITTER.isdisjoint(path.split("/"))


def check_count(origin: object, count: int) -> None:
    if count > MOST_LISTED:
        raise BmadError(f"{origin} is over the limit of {MOST_LISTED:,} files. Name the pack's own folder.")


def list_folder(root: Path) -> OriginListing:
    """List a folder. Links are not followed, and what git ignores is never read, as it may be private.

    An unreadable subfolder is an error. If it counted as empty, an update would remove its files.
    """
    items: dict[str, ListedItem] = {}
    unignored: set[str] = set()
    pending = [("", False)]
    while pending:
        prefix, is_in_skill = pending.pop()
        if not prefix or os.path.lexists(root / prefix / ".git"):  # an inner repository has its own rules
            unignored |= _unignored(root, prefix)
        found = [entry for entry in os.scandir(root / prefix) if entry.name not in _LITTER]
        is_in_skill = is_in_skill or any(entry.name == ENTRY for entry in found)
        for entry in found:
            path = prefix + entry.name
            if composed(path) not in unignored:
                # Git also omits a folder with no file in it, without ignoring it.
                if not (files.is_folder(entry) and all(e.is_dir() for _, e in files.walk(entry.path))):
                    items[path] = ListedItem(ItemKind.IGNORED)
            elif trust.is_link(entry):
                items[path] = ListedItem(ItemKind.LINK)
            elif entry.is_file():
                items[path] = ListedItem(ItemKind.FILE, entry.stat().st_size, _is_executable(entry))
            elif not entry.is_dir():
                items[path] = ListedItem(ItemKind.SPECIAL)
            elif is_in_skill or entry.name not in _DEPENDENCIES:
                pending.append((f"{path}/", is_in_skill))
        check_count(root, len(items))

    def read(path: str) -> bytes:
        if items[path].kind is ItemKind.LINK:
            return os.fsencode(trust.target_of(root / path))
        return (root / path).read_bytes()

    beside = [entry.parent.name for entry in root.parent.glob(f"*/{ENTRY}")] if ENTRY in items else []
    listed = ListedItems(sorted(items.items()))
    return OriginListing(listed, lambda paths: [read(path) for path in paths], neighbours=beside)


def read_files(listing: OriginListing, folder: str) -> FolderFiles:
    """Read one folder's files. A link counts only if it leads to a file or a folder of the same origin."""
    prefix, items = f"{folder}/" if folder else "", listing.items
    own = items.below(folder)
    check_size(folder, [items[path].size for path in own])
    real, left_out = dict[str, str](), dict[str, ItemKind]()
    for path in own:
        behind = _files_behind(listing, path, _MOST_LINK_HOPS).items()
        if reached := [(name, at) for name, at in behind if at.startswith(prefix) or listing.is_public(at)]:
            real |= {name.removeprefix(prefix): at for name, at in reached}
        elif items[path].kind is ItemKind.LINK and listing.prefix and (whole := listing.whole()):
            return read_files(whole, posixpath.join(listing.prefix, folder).strip("/"))
        else:
            left_out[path.removeprefix(prefix)] = items[path].kind
        if items[path].kind is ItemKind.LINK:
            check_size(folder, [items[at].size for at in real.values()])
    for path in real:
        check_path(path)
    contents = zip(real.items(), listing.read(list(real.values())), strict=True)
    taken = {path: PackFile(data, items[at].is_executable) for (path, at), data in contents}
    linked = dict.fromkeys(path for path, at in real.items() if at != prefix + path)
    outside = sorted({at for at in real.values() if not at.startswith(prefix)})
    return FolderFiles(dict(sorted(taken.items())), linked, left_out, outside)


def check_size(folder: str, sizes: list[int]) -> None:
    name = inline(folder) or "The pack"
    if len(sizes) > MOST_FILES:
        raise BmadError(f"{name} has {len(sizes):,} files, over a pack's limit of {MOST_FILES:,}.")
    if sum(sizes) > MOST_BYTES:
        raise BmadError(f"{name} is over a pack's limit of {files.describe_size(MOST_BYTES)}.")


def is_plain_path(path: str) -> bool:
    """Tell whether a path stays in its folder on every system, and has no invisible character."""
    parts = [part.rstrip(". ").lower() for part in path.split("/")]
    is_visible = path.isprintable() or all(unicodedata.category(letter)[0] != "C" for letter in path)
    return is_visible and "\\" not in path and {"", ".git", "git~1"}.isdisjoint(parts)


def check_path(path: str) -> None:
    if not is_plain_path(path):
        raise BmadError(
            f"The pack has a file named {path!a}, which is not safe to write. Ask its author to rename it."
        )
    if sys.platform == "win32" and not all(map(paths.fits_windows, path.split("/"))):
        raise BmadError(f"Windows can have no file named {path!a}. Ask the pack's author to rename it.")


def read_own_folder(folder: Path) -> dict[str, PackFile]:
    """Read every file of a folder that the tool itself ships or has made."""
    return {
        name: PackFile((folder / name).read_bytes(), _is_executable(entry))
        for name, entry in sorted(files.walk(folder), key=lambda found: PurePath(found[0]))
        if entry.is_file() and entry.name != ".DS_Store"
    }


def _unignored(root: Path, prefix: str) -> set[str]:
    """Return the files that git would commit, and their folders. Names are composed, as by git on macOS."""
    folder = root / prefix
    names = worktree.known_to_git(folder) or list(islice(worktree.walk(folder, "", _LITTER), _MOST_WALKED))
    if len(names) >= _MOST_WALKED:  # the walk was cut short
        check_count(root, len(names))
    paths = (composed(prefix + name).split("/") for name in names)
    return {"/".join(parts[: length + 1]) for parts in paths for length in range(len(parts))}


def _is_executable(entry: os.DirEntry[str]) -> bool:
    return bool(entry.stat().st_mode & stat.S_IXUSR)


def _files_behind(listing: OriginListing, path: str, hops: int) -> dict[str, str]:
    """Return the files that a path stands for: the real path of each, by its path through any links."""
    if listing.has_file(path):
        return {path: path}
    if not (hops and path in listing.items and listing.items[path].kind is ItemKind.LINK):
        return {}
    end = resolved(path, listing.remembered(_targets)[path])
    if path.startswith(f"{end}/"):  # a loop
        return {}
    # In a linked folder only one more link is followed, since each could multiply the files.
    inside = [(name, min(hops - 1, 1)) for name in listing.items.below(end)]
    found: dict[str, str] = {}
    for name, left in inside or [(end, hops - 1)]:
        found |= {path + at.removeprefix(end): to for at, to in _files_behind(listing, name, left).items()}
        if len(found) > MOST_FILES:
            break
    return found


def _targets(listing: OriginListing) -> dict[str, str]:
    links = [path for path, item in listing.items.items() if item.kind is ItemKind.LINK]
    return dict(zip(links, map(os.fsdecode, listing.read(links)), strict=True))

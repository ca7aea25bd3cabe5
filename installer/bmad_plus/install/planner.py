"""What a plan says about each file. The wording is in `cli/ui/items.py`.

What the planner knows and has decided so far.
"""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from enum import Enum, StrEnum, auto
from typing import NamedTuple, TypeVar

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.install import ownership
from bmad_plus.install.manifest import Manifest, secret_paths
from bmad_plus.install.tree import State, Tree
from bmad_plus.packs.pack import PackFile

_MANY_FILES = 3


class ItemAction(StrEnum):
    CREATED = auto()
    UPDATED = auto()
    MERGED = auto()
    RESTORED = auto()
    REMOVED = auto()
    KEPT = auto()
    CONFLICT = auto()
    SKIPPED = auto()
    REPLACED = auto()
    RENAMED = auto()


class ItemReason(Enum):
    NONE = auto()
    EDITED = auto()
    EDITS_MERGED = auto()
    EDITED_AND_DROPPED = auto()
    REFERRED_TO = auto()
    NOT_OURS = auto()
    FROM_NODE = auto()
    UNSETTLED = auto()
    SETTLED = auto()
    TROUBLE = auto()
    NOT_AT_HAND = auto()
    MOVED_FROM = auto()
    MOVED_TO = auto()
    MODE_CHANGED = auto()
    BLOCK_ADDED = auto()
    BLOCK_REMOVED = auto()
    BLOCK_EDITED = auto()
    LINK = auto()
    LINK_IS_A_FILE = auto()
    PLACE_TAKEN = auto()
    SETTING_ADDED = auto()
    SETTING_RENEWED = auto()
    SETTING_REMOVED = auto()
    SETTING_EDITED = auto()
    SETTING_IS_USERS = auto()
    ADD_BY_HAND = auto()
    REMOVE_BY_HAND = auto()
    DRIVER_ADDED = auto()
    DRIVER_RENEWED = auto()
    DRIVER_REMOVED = auto()


class PlanItem(NamedTuple):
    path: str
    action: ItemAction
    reason: ItemReason = ItemReason.NONE
    names: tuple[str, ...] = ()  # the settings, or other files, that it is about
    cause: str = ""  # the message of the error that made the planner skip it
    snippet: str = ""


class FileConflict(NamedTuple):
    """For a binary file, each side is a line that tells it from the others."""

    path: str
    base: str
    mine: str
    theirs: str
    is_binary: bool = False


def skipped(path: str, cause: object) -> PlanItem:
    return PlanItem(path, ItemAction.SKIPPED, ItemReason.TROUBLE, cause=str(cause))


def once_per_cause(items: list[PlanItem]) -> Iterator[PlanItem]:
    """One link can put many files out of reach. They become one item, for the folder that they share."""
    paths_by_cause = defaultdict(list)
    for item in items:
        if item.reason is ItemReason.TROUBLE:
            paths_by_cause[item.cause].append(item.path)
    for item in items:
        paths = paths_by_cause[item.cause] if item.reason is ItemReason.TROUBLE else []
        if len(paths) < _MANY_FILES:
            yield item
        elif item.path == paths[0]:
            yield item._replace(path=f"{posixpath.commonpath(paths) or '.'}/")


Base = TypeVar("Base")
# The text that settles a conflict, or None to leave it open.
Settle = Callable[[FileConflict], str | None]


class Planner:
    """Stages changes in a tree, and records in `new` what the tool then owns."""

    def __init__(self, tree: Tree, old: Manifest, new: Manifest, settle: Settle | None = None) -> None:
        self.tree, self.old, self.new = tree, old, new
        self.settle: Settle = settle or (lambda conflict: None)
        self.items: list[PlanItem] = []
        self.conflicts: list[FileConflict] = []
        self.node_folders: tuple[str, ...] = ()  # they hold the Node tool's files, which may be replaced
        self.bases = dict(old.files)  # by the paths that the files have once they are moved
        self.departed: dict[str, tuple[State, PackFile]] = {}  # dropped or renamed files, with their bases
        self.secrets = secret_paths(old)  # and the paths that those files are moved to
        new.created = list(old.created)

    @property
    def steps(self) -> list[PlanItem]:
        return self.items

    def report(
        self, path: str, action: ItemAction, reason: ItemReason = ItemReason.NONE, *names: str
    ) -> None:
        self.items.append(PlanItem(path, action, reason, names))

    def unreport(self, path: str) -> None:
        """Take back the report that a file is removed."""
        self.items = [item for item in self.items if (item.path, item.action) != (path, ItemAction.REMOVED)]

    def concerned(self, wanted: Collection[str], old: Collection[str]) -> list[str]:
        """An old path that a link now leads to a wanted file is forgotten, not cleaned up."""
        live = {self.tree.name(path) for path in wanted}
        return sorted([*wanted, *(path for path in old if self.tree.name(path) not in live)])

    @contextmanager
    def skipping_trouble(self, path: str, old: dict[str, Base], new: dict[str, Base]) -> Iterator[None]:
        """A file that cannot be used stops nothing else, and keeps its base."""
        reported = len(self.items)
        try:
            yield
        except UnreadableError as error:
            self.items[reported:] = [skipped(path, error)]
            if path in old:
                new[path] = old[path]

    def stage(self, path: str, data: bytes | None) -> None:
        """Write or remove a file that needs no merge."""
        before = self.tree.data(path)
        if data == before:
            return
        if data is None:
            self.tree.remove(path)
            self.report(path, ItemAction.REMOVED)
        else:
            self.tree.put(path, data)
            self.report(path, ItemAction.CREATED if before is None else ItemAction.UPDATED)

    def store_shared(self, path: str, document: files.Document | None, source: str) -> None:
        """Write a file that the user shares with us, and remove it if we made it and it is now empty."""
        if document is None:
            self.new.created.append(path)
        if source.strip() or path not in self.new.created:
            self.tree.put(path, encode(path, document or files.Document(""), source))
        else:
            self.tree.remove(path)
            self.new.created.remove(path)

    def keep_copy(self, path: str, data: bytes) -> None:
        self.tree.put(ownership.place_for_copy(self.tree.root, path, data), data)


def encode(path: str, document: files.Document, source: str) -> bytes:
    try:
        return document.encode(source)
    except BmadError as error:
        raise UnreadableError(f"{path}: {error}") from None

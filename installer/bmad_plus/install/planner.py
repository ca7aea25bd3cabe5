"""The planner: it stages changes, reports an item for each, and merges the user's edits."""

import operator
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from enum import Enum, StrEnum, auto, unique
from typing import NamedTuple, TypeVar

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.formats import diff3, frontmatter
from bmad_plus.install.manifest import Manifest, secret_paths
from bmad_plus.install.tree import State, Tree
from bmad_plus.packs.pack import PackFile

_Base = TypeVar("_Base")
_MANY_FILES = 3
_DISTINCTIVE_LENGTH = 30  # a shorter line may be in two unrelated files by chance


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


@unique
class ItemReason(Enum):
    """Why an item is in the plan. Each value is the wording, which `PlanItem.detail` fills in."""

    NONE = ""
    EDITED = "your edits"
    EDITS_MERGED = "with your edits"
    EDITS_FROM = "with your edits in {names}"
    EDITED_AND_DROPPED = "no longer managed, but you edited it"
    REFERRED_TO = "your {names} still refers to it"
    NOT_OURS = "not written by the tool"
    FROM_NODE = "the Node tool's copy is backed up"
    UNSETTLED = "your file is unchanged"
    SETTLED = "conflict settled"
    UNUSABLE = "{cause}"
    ONLY_IN_ORIGIN = "Only its origin has this file. Run `bmad-plus pack update`."
    MOVED_FROM = "from {names}"
    MOVED_TO = "now {names}"
    MODE_CHANGED = "its mode"
    BLOCK_ADDED = "block added"
    BLOCK_REMOVED = "block removed"
    BLOCK_EDITED = "you edited the block"
    LINK = "link"
    LINK_IS_A_FILE = (
        "git checked this link out as a text file, so the assistant cannot see the skill. "
        "Turn links on: on Windows that takes Developer Mode. Then run `git config core.symlinks true`, "
        "delete the file, and run `git checkout -- {path}`. "
        "Or delete it and run `bmad-plus update` for a copy, which git shows as a change."
    )
    PLACE_TAKEN = "Something else is there. Move it away, then install again."
    SETTING_ADDED = "{names} added"
    SETTING_RENEWED = "{names} rewritten"
    SETTING_REMOVED = "{names} removed"
    SETTING_EDITED = "you edited {names}"
    SETTING_IS_USERS = "your own {names}"
    ADD_BY_HAND = "It cannot be edited safely ({clause}). Add this to it yourself:"
    REMOVE_BY_HAND = "It cannot be edited safely ({clause}). Remove this from it yourself:"
    DRIVER_ADDED = "merge driver added"
    DRIVER_RENEWED = "merge driver renewed"
    DRIVER_REMOVED = "merge driver removed"


class PlanItem(NamedTuple):
    path: str
    action: ItemAction
    reason: ItemReason = ItemReason.NONE
    names: tuple[str, ...] = ()  # the settings, or other files, that it is about
    cause: str = ""  # the message of the error that made the planner skip it
    snippet: str = ""  # the setting that the user must add or remove by hand

    @property
    def detail(self) -> str:
        names = " and ".join(filter(None, (", ".join(self.names[:-1]), *self.names[-1:])))
        clause = self.cause.rstrip(".")
        return self.reason.value.format(path=self.path, names=names, cause=self.cause, clause=clause)


class FileConflict(NamedTuple):
    """The three sides of a merge that failed. For a binary file, each side is a line with its digest."""

    path: str
    base: str
    mine: str
    theirs: str
    is_binary: bool = False

    def merged(self) -> diff3.MergedText:
        return diff3.merge_file(self.path, self.base, self.mine, self.theirs)

    def with_both(self) -> str | None:
        """Return the text with my added lines before theirs, or None if the sides clash in any other way."""
        if self.is_binary or not self.base:
            return None
        return clean_merge(self.path, self.base, self.mine, self.theirs, operator.add)


class Reconciled(NamedTuple):
    text: str | None  # what to write, if anything
    is_settled: bool = True  # if not, the next merge starts from the old base again


Answers = Mapping[FileConflict, str]  # the text that settles each conflict


class Planner:
    """Stages changes in a tree, and records in `new` what the tool then owns."""

    def __init__(self, tree: Tree, old: Manifest, new: Manifest, answers: Answers | None = None) -> None:
        self.tree, self.old, self.new = tree, old, new
        self.answers = answers or {}
        self.items: list[PlanItem] = []
        self.conflicts: list[FileConflict] = []
        self.node_folders: tuple[str, ...] = ()  # they hold the Node tool's files, which may be replaced
        self.bases = dict(old.files)  # by the paths that the files have once they are moved
        self.departed: dict[str, tuple[State, PackFile]] = {}  # dropped or renamed files, with their bases
        self.secrets = secret_paths(old)  # the files with a secret answer, also by their new paths
        new.created = list(old.created)

    def report(
        self, path: str, action: ItemAction, reason: ItemReason = ItemReason.NONE, *names: str
    ) -> None:
        self.items.append(PlanItem(path, action, reason, names))

    def unreport(self, path: str) -> None:
        """Take back the report that a file is removed."""
        self.items = [item for item in self.items if (item.path, item.action) != (path, ItemAction.REMOVED)]

    def paths_to_plan(self, wanted: Collection[str], old: Collection[str]) -> list[str]:
        """Return the paths to plan: the wanted ones and the old ones.

        An old path that now leads through a link to a wanted file is left out, so that it is not removed.
        """
        live = {self.tree.name(path) for path in wanted}
        return sorted([*wanted, *(path for path in old if self.tree.name(path) not in live)])

    @contextmanager
    def skipping_unreadable(self, path: str, old: dict[str, _Base], new: dict[str, _Base]) -> Iterator[None]:
        """Report an unreadable file as skipped and keep its base, so that it stops nothing else."""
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
        """Write a file shared with the user. Remove it if the tool made it and it is now empty."""
        if document is None:
            self.new.created.append(path)
        if source.strip() or path not in self.new.created:
            self.tree.put(path, encode(path, document or files.Document(""), source))
        else:
            self.tree.remove(path)
            self.new.created.remove(path)

    def reconcile(self, path: str, base: str | None, mine: str | None, theirs: str) -> Reconciled:
        """Decide between a text as it was installed (`base`), is now (`mine`) and is wanted (`theirs`)."""
        if mine == theirs:
            return Reconciled(None)
        if mine is None:
            self.report(path, ItemAction.CREATED if base is None else ItemAction.RESTORED)
            return Reconciled(theirs)
        if mine == base:
            self.report(path, ItemAction.UPDATED)
            return Reconciled(theirs)
        if base == theirs or (base is None and _only_adds_to(theirs, mine)):
            self.report(path, ItemAction.KEPT, ItemReason.EDITED)
            return Reconciled(None)
        if base is None and path.startswith(self.node_folders) and not _is_derived_from(theirs, mine):
            self._keep_earlier_text(path, mine.encode())
            self.report(path, ItemAction.REPLACED, ItemReason.FROM_NODE)
            return Reconciled(theirs)
        if base is not None and (merged := clean_merge(path, base, mine, theirs)) is not None:
            self.report(path, ItemAction.MERGED, ItemReason.EDITS_MERGED)
            return Reconciled(None if merged == mine else merged)
        return self.settle(FileConflict(path, base or "", mine, theirs), mine.encode())

    def settle(self, conflict: FileConflict, my_data: bytes) -> Reconciled:
        """Apply the user's answer to a conflict, or report the conflict as open."""
        text = self.answers.get(conflict)
        if text is None:
            self.conflicts.append(conflict)
            self.report(conflict.path, ItemAction.CONFLICT, ItemReason.UNSETTLED)
            return Reconciled(None, is_settled=False)
        if text == conflict.mine:
            self.report(conflict.path, ItemAction.KEPT, ItemReason.SETTLED)
            return Reconciled(None)
        if text == conflict.theirs:
            self._keep_earlier_text(conflict.path, my_data)
            self.report(conflict.path, ItemAction.UPDATED, ItemReason.SETTLED)
        else:
            self.report(conflict.path, ItemAction.MERGED, ItemReason.SETTLED)
        return Reconciled(text)

    def _keep_earlier_text(self, path: str, data: bytes) -> None:
        """Keep a text that is about to be replaced, in the local folder."""
        self.tree.put(self.tree.target.earlier_text_of(path, data), data)


def encode(path: str, document: files.Document, source: str) -> bytes:
    """Encode a file's new text as the user saved the old one. A failure skips only this file."""
    try:
        return document.encode(source)
    except BmadError as error:
        raise UnreadableError(f"{path}: {error}") from None


def skipped(path: str, cause: object) -> PlanItem:
    return PlanItem(path, ItemAction.SKIPPED, ItemReason.UNUSABLE, cause=str(cause))


def once_per_cause(items: list[PlanItem]) -> Iterator[PlanItem]:
    """Fold the files that are skipped for one cause, such as a link, into one item for their folder."""
    paths_by_cause = defaultdict(list)
    for item in items:
        if item.reason is ItemReason.UNUSABLE:
            paths_by_cause[item.cause].append(item.path)
    for item in items:
        paths = paths_by_cause[item.cause] if item.reason is ItemReason.UNUSABLE else []
        if len(paths) < _MANY_FILES:
            yield item
        elif item.path == paths[0]:
            yield item._replace(path=f"{posixpath.commonpath(paths) or '.'}/")


def _is_derived_from(theirs: str, mine: str) -> bool:
    """Whether `mine` has most of the distinctive lines of `theirs`."""
    lines = {line for line in theirs.splitlines() if len(line) > _DISTINCTIVE_LENGTH}
    return len(lines.intersection(mine.splitlines())) > len(lines) / 2


def _only_adds_to(theirs: str, mine: str) -> bool:
    """Whether `mine` has every line of `theirs`, in order."""
    lines = iter(mine.splitlines())
    return all(line in lines for line in theirs.splitlines())


def clean_merge(path: str, base: str, mine: str, theirs: str, join: diff3.Join | None = None) -> str | None:
    """Merge by lines. Return None on a conflict, or if the merge breaks YAML that was sound on both sides."""
    from bmad_plus.formats import yaml  # slow to load, and most updates merge nothing

    merged = diff3.merge_file(path, base, mine, theirs, join)
    if merged.conflicts:
        return None
    were_sound = all(yaml.is_sound(_yaml_part(path, side)) for side in (mine, theirs))
    if were_sound and not yaml.is_sound(_yaml_part(path, merged.text)):
        return None
    return merged.text


def _yaml_part(path: str, text: str) -> str:
    """Return the YAML in a file, with template slots made into plain words."""
    if not path.endswith((".yaml", ".yml")):
        text = frontmatter.split(text)[0] or ""
    return text.replace("{{", "").replace("}}", "")

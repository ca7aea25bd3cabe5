"""A plan: every change that a command makes, decided before the first is made, and then carried out."""

import operator
import os
import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from enum import Enum, StrEnum, auto, unique
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import json_text
from bmad_plus.brain.detect import Brain
from bmad_plus.formats import diff3, frontmatter
from bmad_plus.install import backups, ownership, records, tree
from bmad_plus.install.installation import Installation
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import FileChange, folders_above
from bmad_plus.packs.pack import PackFile

_MANY_FILES = 3


class Operation(StrEnum):
    INSTALL = "install"
    UPDATE = "update"
    RESOLVE = "resolve"
    UNINSTALL = "uninstall"
    LINK_BRAIN = "brain link"
    ADD_PACK = "pack add"
    UPDATE_PACK = "pack update"
    REMOVE_PACK = "pack remove"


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
    UNUSABLE = "{names}"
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
    ADD_BY_HAND = "It cannot be edited safely ({names}). Add this to it yourself:"
    REMOVE_BY_HAND = "It cannot be edited safely ({names}). Remove this from it yourself:"
    DRIVER_ADDED = "merge driver added"
    DRIVER_RENEWED = "merge driver renewed"
    DRIVER_REMOVED = "merge driver removed"


class PlanItem(NamedTuple):
    path: str
    action: ItemAction
    reason: ItemReason = ItemReason.NONE
    names: tuple[str, ...] = ()  # the settings, other files or error that it is about
    snippet: str = ""  # the setting that the user must add or remove by hand

    @property
    def detail(self) -> str:
        names = " and ".join(filter(None, (", ".join(self.names[:-1]), *self.names[-1:])))
        return self.reason.value.format(path=self.path, names=names)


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


class UnsettledError(Exception):
    """A file or a block stays as it is, and its next merge starts from the old base again."""


class InstallPlan:
    """Stages changes in a tree, reports an item for each, and records in `new` what the tool then owns."""

    def __init__(self, operation: Operation, start: Installation, new: Manifest) -> None:
        self.operation, self.start, self.old, self.new = operation, start, start.old, new
        self.tree, self.target, self.workspace = start.tree, start.target, start.target.workspace
        self.items: list[PlanItem] = []
        self.conflicts: list[FileConflict] = []
        self.answers: dict[FileConflict, str] = {}  # the text that settles each conflict
        self.node_folders: tuple[str, ...] = ()  # they hold the Node tool's files, which may be replaced
        self.driver_change: ItemReason | None = None
        self.driver_obstacle = ""  # why git's configuration cannot be made as it should be
        self.brain: Brain | None = None
        self.brain_files: list[Path] = []
        self._new_folders: list[str] = []
        self._spent_folders: list[str] = []  # to be removed, if they are empty by then
        new.created = list(start.old.created)

    @property
    def changes(self) -> list[FileChange]:
        """The changes to show, which leave out the copies of replaced texts."""
        return [c for c in self.tree.changes() if not c.path.startswith(f"{self.target.earlier_texts}/")]

    @property
    def is_changed(self) -> bool:
        return bool(self.driver_change or self.changes)

    def report(
        self, path: str, action: ItemAction, reason: ItemReason = ItemReason.NONE, *names: str
    ) -> None:
        self.items.append(PlanItem(path, action, reason, names))

    def skip(self, path: str, cause: object) -> None:
        self.report(path, ItemAction.SKIPPED, ItemReason.UNUSABLE, str(cause))

    def unreport(self, path: str) -> None:
        """Take back the report that a file is removed."""
        self.items = [item for item in self.items if (item.path, item.action) != (path, ItemAction.REMOVED)]

    def paths_to_plan(self, wanted: Collection[str], old: Collection[str]) -> list[str]:
        """Return the wanted paths and the old ones.

        An old path that now leads through a link to a wanted file is left out, so that it is not removed.
        """
        live = set(map(self.tree.name, wanted))
        return sorted([*wanted, *(path for path in old if self.tree.name(path) not in live)])

    @contextmanager
    def attempting(self, path: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[None]:
        """Plan one path. If it proves unreadable or unsettled, it keeps its base and stops nothing else."""
        reported = len(self.items)
        try:
            yield
        except (UnreadableError, UnsettledError) as error:
            if isinstance(error, UnreadableError):
                del self.items[reported:]
                self.skip(path, error)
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

    def conclude(self) -> "InstallPlan":
        """Add the folders that come and go, and the manifest that says what the tool then owns."""
        start, old, new = self.start, self.old, self.new
        self._report_users_files()
        if old.added or new.added:
            self._stage_records()
        changes = self.tree.changes()
        needed = folders_above(c.path for c in changes if c.after).union(self.tree.empty_folders)
        made_earlier = start.interrupted.new_folders
        there = {path for path in needed if os.path.isdir(self.tree.root / path) and path not in made_earlier}
        self._new_folders = sorted(needed - there)
        lasting = (MEMORY, posixpath.dirname(self.target.manifest))  # these outlive an uninstall
        made = {*new.created, *(folder for folder in self._new_folders if not folder.startswith(lasting))}
        owned = {*new.files, *new.links, *new.shared_files}
        in_use = owned | folders_above(owned)
        new.created = sorted(made & in_use)
        # The folders of skills and records go with their last file, whoever made them.
        emptied = folders_above(c.path for c in changes if not c.after)
        vacated = {path for path in emptied if path == self.target.records or ownership.skill_folder_of(path)}
        self._spent_folders = list((made | vacated) - in_use)
        # A new version number or other line ends are no reason to write the manifest.
        is_same = replace(new, tool_version=old.tool_version).values() == old.values()
        if start.problems or not (start.is_installed and is_same) or new.is_empty:
            self.stage(self.target.manifest, None if new.is_empty else new.dump())
        return self

    def carry_out(self) -> None:
        """Write the backup, and then the files."""
        check_writable(self)
        backup = backups.Backup(self.operation, self.tree.changes(), self._new_folders)
        with backups.recording(self.target, backup, self.start.interrupted):
            self.tree.save()
            tree.remove_empty(self.target.root, self._spent_folders)

    def _report_users_files(self) -> None:
        """Report the user's own files in the folder of a skill that is going."""
        going = ownership.skill_folders(self.old.files) - ownership.skill_folders(self.new.files)
        for folder in sorted(going):
            for name in sorted(self.tree.names_in(folder)):
                path = f"{folder}/{name}"
                if path not in self.old.files and self.tree.exists(path):
                    self.report(path, ItemAction.KEPT, ItemReason.NOT_OURS)

    def _stage_records(self) -> None:
        """Stage the added packs' records, and this clone's list of what they withhold."""
        old, new = self.old, self.new
        for name in sorted(old.added.keys() - new.added.keys()):
            self.stage(self.target.record_of(name), None)
        by_skill, shipped = defaultdict[str | None, dict[str, PackFile]](dict), {}
        for path, file in new.files.items():
            by_skill[ownership.skill_of(path)][path] = file
        for pack in new.added_packs:
            shipped.update(pack.files_in(pack.folder))
            path, values = self.target.record_of(pack.name), records.values(pack, by_skill[pack.skill])
            is_sound = pack.name in old.added and not self.start.problems
            # Compared as values, since a checkout may have changed the line ends.
            if not is_sound or values != files.parse_json(self.tree.data(path) or b"{}", path):
                self.stage(path, f"{json_text(values, 2)}\n".encode())
        digests = {
            "files": records.withheld(shipped, new.files, new.secret_paths),
            "bases": records.withheld(new.files, new.files, new.secret_paths),
        }
        place = trust.own_name(self.target.root, self.target.secret_digests)
        if any(digests.values()):
            self.tree.put(place, json_text(digests, 2).encode())
        elif self.tree.exists(place):
            self.tree.remove(place)


def check_writable(plan: InstallPlan) -> None:
    """Fail now if a write would lack permission, while nothing has changed yet."""
    tree.check_writable(plan.target.root, plan.tree.writes(), plan.tree.absent_folders)


def once_per_cause(items: list[PlanItem]) -> Iterator[PlanItem]:
    """Fold the files that are skipped for one cause, such as a link, into one item for their folder."""
    paths_by_cause = defaultdict(list)
    for item in items:
        if item.reason is ItemReason.UNUSABLE:
            paths_by_cause[item.names].append(item.path)
    for item in items:
        paths = paths_by_cause[item.names]
        if len(paths) < _MANY_FILES:
            yield item
        elif item.path == paths[0]:
            yield item._replace(path=f"{posixpath.commonpath(paths) or '.'}/")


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

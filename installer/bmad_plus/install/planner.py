"""Compare what is wanted, what was last written and what is there, and decide each change."""

import json
import os
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import to_lf
from bmad_plus.formats import blocks, diff3
from bmad_plus.install import ownership, reach, settings
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Link, Tree
from bmad_plus.install.wants import Block, Setting, Wanted

CREATED, UPDATED, MERGED, RESTORED, REMOVED = "created", "updated", "merged", "restored", "removed"
KEPT, CONFLICT, SKIPPED, REPLACED = "kept", "conflict", "skipped", "replaced"


class Step(NamedTuple):
    path: str
    action: str
    detail: str = ""
    snippet: str = ""


class Conflict(NamedTuple):
    path: str
    base: str
    mine: str
    theirs: str


class Planner:
    """Stages changes in a tree, and records in `new` what the tool then owns."""

    def __init__(
        self,
        tree: Tree,
        old: Manifest,
        new: Manifest,
        settle: Callable[[Conflict], str | None] | None = None,
        replaceable: tuple[str, ...] = (),
    ) -> None:
        self.tree, self.old, self.new = tree, old, new
        self.steps: list[Step] = []
        self.conflicts: list[Conflict] = []
        self._settle, self._replaceable = settle, replaceable
        new.created = list(old.created)

    def plan(self, wanted: Wanted) -> None:
        for path, text in wanted.seeds.items():
            if trouble := reach.trouble(self.tree.root, path):
                self.steps.append(Step(path, SKIPPED, trouble))
            elif not self.tree.exists(path):
                self.tree.write(path, text.encode())
                self.steps.append(Step(path, CREATED))
        for path in self._concerned(wanted.files, self.old.files):
            with self._skipping_trouble(path, self.old.files, self.new.files):
                self._file(path, wanted.files.get(path))
        for path in sorted(wanted.links.keys() | self.old.links.keys()):
            with self._skipping_trouble(path, self.old.links, self.new.links):
                self._link(path, wanted.links.get(path))
        for path in self._concerned(wanted.blocks, self.old.blocks):
            with self._skipping_trouble(path, self.old.blocks, self.new.blocks):
                self._block(path, wanted.blocks.get(path))
        for record in reversed(self.old.settings):
            if _setting_of(record) not in wanted.settings:
                self._drop_setting(record)
        for setting in wanted.settings:
            self._add_setting(setting)

    def _concerned(self, wanted: Collection[str], old: Collection[str]) -> list[str]:
        """An old path that a link now leads to a wanted file is forgotten, not cleaned up."""
        live = {self.tree.name(path) for path in wanted}
        return sorted([*wanted, *(path for path in old if self.tree.name(path) not in live)])

    @contextmanager
    def _skipping_trouble(self, path: str, old: dict[str, str], new: dict[str, str]) -> Iterator[None]:
        reported = len(self.steps)
        try:
            yield
        except UnreadableError as error:
            self.steps[reported:] = [Step(path, SKIPPED, str(error))]
            if path in old:
                new[path] = old[path]

    def _store(self, path: str, document: files.Document | None, source: str) -> None:
        """Write a file that the user shares with us, and remove it if we made it and it is now empty."""
        if document is None:
            self.new.created.append(path)
        if source.strip() or path not in self.new.created:
            self.tree.write(path, _encode(path, document or files.Document(""), source))
        else:
            self.tree.write(path, None)
            self.new.created.remove(path)

    def _reconcile(
        self, path: str, base: str | None, mine: str | None, theirs: str
    ) -> tuple[str | None, str | None]:
        """The text to write, if any, and the base for the next merge."""
        if mine == theirs:
            return None, theirs
        if mine is None:
            step, text = Step(path, CREATED if base is None else RESTORED), theirs
        elif mine == base:
            step, text = Step(path, UPDATED), theirs
        elif base == theirs or (base is None and _only_adds_to(theirs, mine)):
            step, text = Step(path, KEPT, "your edits"), None
        elif base is None and path.startswith(self._replaceable) and not _is_derived_from(theirs, mine):
            self._keep_copy(path, mine)
            step, text = Step(path, REPLACED, "the Node tool's copy is backed up"), theirs
        elif base is not None and (merged := _clean_merge(path, base, mine, theirs)) is not None:
            step, text = Step(path, MERGED, "with your edits"), merged
        else:
            conflict = Conflict(path, base or "", mine, theirs)
            if (text := self._settle(conflict) if self._settle else None) is None:
                self.conflicts.append(conflict)
                self.steps.append(Step(path, CONFLICT, "your file is unchanged"))
                return None, base
            if text == theirs:
                self._keep_copy(path, mine)
            step = Step(
                path, KEPT if text == mine else UPDATED if text == theirs else MERGED, "conflict settled"
            )
        self.steps.append(step)
        return (None if text == mine else text), theirs

    def _keep_copy(self, path: str, text: str) -> None:
        self.tree.write(ownership.place_for_copy(self.tree.root, path, text.encode()), text.encode())

    def _file(self, path: str, theirs: str | None) -> None:
        document, base = self.tree.document(path), self.old.files.get(path)
        mine = to_lf(document.text) if document else None
        if theirs is None:
            if mine == base:
                self.tree.write(path, None)
                self.steps.append(Step(path, REMOVED))
            elif mine is not None:
                self.steps.append(Step(path, KEPT, "no longer managed, but you edited it"))
                if base is not None and "/pack-" not in path:  # its assistant may be chosen again
                    self.new.files[path] = base
            return
        text, base = self._reconcile(path, base, mine, theirs)
        if text is not None:
            document = document or files.Document("")
            self.tree.write(path, _encode(path, document, text.replace("\n", document.newline)))
        if base is not None:
            self.new.files[path] = base

    def _block(self, path: str, block: Block | None) -> None:
        document, base, markers = (
            self.tree.document(path),
            self.old.blocks.get(path),
            blocks.markers_for(path),
        )
        source = document.source if document else ""
        mine = blocks.get(source, markers)
        if block is None:
            if mine == base:
                self._store(path, document, blocks.remove(source, markers))
                self.steps.append(Step(path, UPDATED if self.tree.exists(path) else REMOVED, "block removed"))
            elif mine is not None and base is not None:
                self.steps.append(Step(path, KEPT, "you edited the block"))
                self.new.blocks[path] = base
            return
        if document or block.creates_file:
            text, base = self._reconcile(path, base, mine, block.text)
            if text is not None:
                self._store(
                    path, document, blocks.put(source, text, markers, document.newline if document else "\n")
                )
                if document and mine is None:
                    self.steps[-1] = Step(path, UPDATED, "block added")
        if base is not None:
            self.new.blocks[path] = base

    def _link(self, path: str, target: str | None) -> None:
        place = self.tree.root / path
        if place.is_dir() and not place.is_symlink():
            return
        state = self.tree.read(path)
        ours = self.old.links.get(path, target)
        # Where links are switched off, git checks one out as a file that holds its target.
        is_ours = ours is not None and state in (Link(ours), ours.encode())
        if target is None:
            if is_ours:
                self.tree.write(path, None)
                self.steps.append(Step(path, REMOVED))
        elif state is None:
            self.tree.write(path, Link(target))
            self.steps.append(Step(path, RESTORED if path in self.old.links else CREATED, "link"))
            self.new.links[path] = target
        elif is_ours:
            self.new.links[path] = target
        elif files.real(place) != files.real(place.parent / target):
            self.steps.append(
                Step(path, SKIPPED, "Something else is there. Move it away, then install again.")
            )

    def _add_setting(self, setting: Setting) -> None:
        record = next((record for record in self.old.settings if _setting_of(record) == setting), None)
        label = ".".join(setting.keys)
        try:
            document = self.tree.document(setting.path)
            source = document.source if document else ""
            value = settings.current(source, setting)
            if value is settings.ABSENT:
                if not settings.is_read_by_assistant(source, setting):
                    raise ValueError("its comments or trailing commas make the assistant ignore it")
                source, trace = settings.add(source, setting, document.newline if document else "\n")
                self._store(setting.path, document, source)
                self._report_setting(setting, UPDATED if document else CREATED, "added")
                record = settings.record(setting, trace)
            elif value != setting.value:
                self.steps.append(Step(setting.path, KEPT, f"your own {label}"))
        except (ValueError, UnreadableError) as error:
            self._skip_setting(setting, error, "Add this to it yourself:")
        if record:
            self.new.settings.append(record)

    def _drop_setting(self, record: dict[str, Any]) -> None:
        setting, trace = _setting_of(record), settings.Trace(record["made"], record["blank"])
        label = ".".join(setting.keys)
        try:
            document = self.tree.document(setting.path)
            value = settings.current(document.source if document else "", setting)
            if document and value == setting.value:
                if setting.path in self.old.created and _others_rely_on(document.source, setting):
                    return
                self._store(
                    setting.path, document, settings.remove(document.source, setting, trace, document.newline)
                )
                action = UPDATED if self.tree.exists(setting.path) else REMOVED
                self._report_setting(setting, action, "removed")
            elif value is not settings.ABSENT:
                self.steps.append(Step(setting.path, KEPT, f"you edited {label}"))
        except (ValueError, UnreadableError) as error:
            self._skip_setting(setting, error, "Remove this from it yourself:")
            self.new.settings.append(record)

    def _skip_setting(self, setting: Setting, error: Exception, advice: str) -> None:
        reason = f"It cannot be edited safely ({str(error).rstrip('.')}). {advice}"
        step = Step(setting.path, SKIPPED, reason, settings.snippet(setting))
        if isinstance(error, reach.OutOfReachError):  # an edit by hand would do the same harm
            step = Step(setting.path, SKIPPED, str(error))
        if step not in self.steps:
            self.steps.append(step)

    def _report_setting(self, setting: Setting, action: str, verb: str) -> None:
        """One step for a file, however many of its settings change."""
        detail = f"{'.'.join(setting.keys)} {verb}"
        for number, step in enumerate(self.steps):
            if step.path == setting.path and step.detail.endswith(f" {verb}"):
                combined = f"{step.detail.removesuffix(verb)}and {detail}"
                self.steps[number] = Step(step.path, CREATED if step.action == CREATED else action, combined)
                return
        self.steps.append(Step(setting.path, action, detail))

    def new_folders(self, made_earlier: list[str]) -> list[str]:
        """The folders that applying the tree creates."""
        paths = (PurePosixPath(change.path) for change in self.tree.changes() if change.after is not None)
        parents = {str(parent) for path in paths for parent in path.parents} - {"."}
        return sorted(f for f in parents if f in made_earlier or not os.path.lexists(self.tree.root / f))


def _setting_of(record: dict[str, Any]) -> Setting:
    return Setting(record["path"], tuple(record["keys"]), record["value"], record["is_item"])


def _others_rely_on(source: str, setting: Setting) -> bool:
    """A hook file's `version` must stay for hooks that the user has added since."""
    return setting.keys == ("version",) and any(json.loads(source).get("hooks", {}).values())


def _encode(path: str, document: files.Document, source: str) -> bytes:
    try:
        return document.encode(source)
    except BmadError as error:
        raise UnreadableError(f"{path}: {error}") from None


def _is_derived_from(theirs: str, mine: str) -> bool:
    lines = {line for line in theirs.splitlines() if len(line) > 30}
    return 2 * len(lines.intersection(mine.splitlines())) > len(lines)


def _only_adds_to(theirs: str, mine: str) -> bool:
    lines = iter(mine.splitlines())
    return all(line in lines for line in theirs.splitlines())


def _clean_merge(path: str, base: str, mine: str, theirs: str) -> str | None:
    merged = diff3.merge(base, mine, theirs)
    if merged.conflicts:
        return None
    from bmad_plus.formats import yamlfile

    sides = [_yaml_part(path, text) for text in (mine, theirs, merged.text)]
    mine_is_sound, theirs_is_sound, merged_is_sound = map(yamlfile.is_sound, sides)
    return None if mine_is_sound and theirs_is_sound and not merged_is_sound else merged.text


def _yaml_part(path: str, text: str) -> str:
    """The YAML in a file, with template slots made into plain words."""
    front_matter = text[4:].partition("\n---")[0] if text.startswith("---\n") else ""
    return (text if path.endswith((".yaml", ".yml")) else front_matter).replace("{{", "").replace("}}", "")

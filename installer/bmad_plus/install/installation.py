"""What a run starts from: the installed files, and what the manifest says that the tool owns.

When the manifest is damaged or gone, its content is recovered from what is left of it and from the files.
"""

import os
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Assistant, Setting
from bmad_plus.assistants.table import ASSISTANTS, SERVER
from bmad_plus.base import installed, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, NODE_MANIFEST
from bmad_plus.formats import managed_block
from bmad_plus.install import backups, ownership
from bmad_plus.install.manifest import (
    Manifest,
    parse_manifest,
    read_manifest,
    read_records,
    recorded_setting,
    setting_record,
)
from bmad_plus.install.planner import ItemAction, Planner
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS


class Installation:
    """The files as they were before any interrupted run, with the `old` manifest and its `problems`."""

    def __init__(self, target: InstallTarget) -> None:
        check_own_folders(target)
        self.target = target
        self.tree, self.interrupted = backups.starting_point(target)
        self.old, self.problems = read_manifest(self.tree)
        self.is_installed = self.tree.exists(target.manifest)
        self.is_from_node = not target.is_personal and os.path.isfile(target.root / NODE_MANIFEST)
        self._has_built_ins = bool(self.old.packs) or (bool(self.problems) and not self.old.added)
        self._was_installed = self._has_built_ins or self.tree.exists(_left_bases(self.tree))
        self.takes_over_from_node = self.is_from_node and not self._was_installed

    def recover(self) -> None:
        """Add to `old` the bases that an uninstall left, and what a lost or damaged manifest omits."""
        if not self._has_built_ins:
            _take_bases(self.tree, self.old)
        if self.problems or not self.is_installed:
            self._read_unnamed_records()
        if self.problems or (not self._was_installed and _has_traces(self.tree)):
            _rediscover(self.tree, self.old)

    @property
    def has_notes(self) -> bool:
        return os.path.isdir(self.target.workspace.memory) and MEMORY not in self.interrupted.new_folders

    def require_sound_manifest(self) -> None:
        """Fail if the manifest needs repair. Personal skills have no `install`, so theirs is mended here."""
        if self.target.is_personal and (self.problems or not self.is_installed):
            self._read_unnamed_records()
            self.old.assistants = self.old.assistants or _sharing_assistants(self.target, self.old)
            for problem in self.problems:
                self.target.workspace.warn(
                    self.target.advice(f"{problem} The next change rebuilds the list.")
                )
        elif self.problems:
            raise BmadError(f"{self.problems[0]} Run `bmad-plus install` to repair it.")

    def require_installation(self) -> None:
        self.require_sound_manifest()
        if not (self.is_installed or self.target.is_personal):
            raise BmadError(f"The packs are not installed in {self.target.root}. Run `bmad-plus install`.")

    def _read_unnamed_records(self) -> None:
        records = (self.target.root / self.target.records).glob("*.json")
        unnamed = {path.stem for path in records} - self.old.added.keys()
        read_records(self.tree, self.old, sorted(filter(ownership.may_be_added, unnamed)))


def check_own_folders(target: InstallTarget) -> None:
    """Fail if a link makes the installation's own places unusable."""
    for path in (target.manifest, target.records, target.backups):
        ownership.check_writable_path(target.root, path)
    for path in (MEMORY, SKILLS):
        # A link to nothing fails here, so that no folder of a missing disk gets made.
        if trust.is_trusted(target.root / path) and not os.path.exists(target.root / path):
            ownership.check_writable_path(target.root, path)


def sound_manifest(target: InstallTarget) -> Manifest:
    """Return the manifest, and fail if it needs repair."""
    start = Installation(target)
    start.require_sound_manifest()
    return start.old


def node_summary(root: Path) -> installed.ManifestSummary:
    """Return what the Node tool says that it installed here, which is nothing if that cannot be read."""
    try:
        return installed.read_summary(root, NODE_MANIFEST)
    except UnreadableError:
        return installed.ManifestSummary("", [], [], [], [])


def leave_bases(planner: Planner, is_from_node: bool) -> None:
    """Keep the bases of the edited files that an uninstall leaves, so that a later install can merge them.

    Beside the Node tool's manifest the list is kept even if empty, or `update` would take over a second time.
    """
    added = planner.old.added  # their files need no base: `pack add --adopt` takes them back
    kept = {item.path for item in planner.items if item.action is ItemAction.KEPT}
    kept = {path for path in kept if ownership.skill_of(path) not in added}
    bases = Manifest(
        skills_dirs=planner.old.skills_dirs,
        files={path: text for path, text in planner.old.files.items() if path in kept},
        blocks={path: text for path, text in planner.old.blocks.items() if path in kept},
    )
    if planner.old.packs and (kept or is_from_node):
        planner.tree.put(_left_bases(planner.tree), bases.dump())


def _sharing_assistants(target: InstallTarget, old: Manifest) -> list[str]:
    """Return the assistants whose own folder has one of the personal skills."""
    folders = {row.id: row.personal_skills_folder(target.workspace) for row in ASSISTANTS.values()}
    return [tool for tool, own in folders.items() if own and any((own / n).exists() for n in old.added)]


def _has_traces(tree: Tree) -> bool:
    """Whether the tool was installed here, though no manifest says so."""
    with suppress(UnreadableError):
        if managed_block.get(tree.text("AGENTS.md"), managed_block.MARKDOWN) is not None:
            return True
    return tree.exists(f"{builtin.skill_path(builtin.CORE)}/SKILL.md")


def _rediscover(tree: Tree, old: Manifest) -> None:
    """Add to `old` the hooks, servers and files that only this tool can have written."""
    for assistant in ASSISTANTS.values():
        _rediscover_hooks(tree, old, assistant)
    for assistant in ASSISTANTS.values():
        for setting in assistant.mcp:
            if _rediscover_setting(tree, old, setting):
                old.options["mcp"] = True
    for path in ownership.BLOCK_FILES:
        with suppress(UnreadableError):
            if (text := tree.text(path)) and not managed_block.remove(text, managed_block.markers_for(path)):
                old.created.append(path)
            if path == ownership.ATTRIBUTES_FILE and (block := managed_block.get(text, managed_block.HASH)):
                old.options["merge_driver"] = True
                old.blocks.setdefault(path, block)


def _rediscover_hooks(tree: Tree, old: Manifest, assistant: Assistant) -> None:
    found = [event for event, setting in assistant.hooks.items() if _rediscover_setting(tree, old, setting)]
    with suppress(UnreadableError):
        plugin = tree.text(assistant.plugin_file) if assistant.plugin_file else ""
        found += [event for event in assistant.plugin_parts if f'runHook("{event}"' in plugin]
    if found:
        old.options["hooks"] = True
        old.hook_events += [event.value for event in found if event not in old.hook_events]


def _rediscover_setting(tree: Tree, old: Manifest, setting: Setting) -> bool:
    """Record the setting in `old` if it is in its file but was not known. Return whether it was added."""
    if SERVER not in str(setting.value) or setting in map(recorded_setting, old.settings):
        return False
    with suppress(ValueError, UnreadableError):
        if settings_text.current(tree.text(setting.path), setting) == setting.value:
            old.settings.append(
                setting_record(setting, settings_text.Trace(settings_text.depth(setting) - 1))
            )
            return True
    return False


def _left_bases(tree: Tree) -> str:
    return trust.own_name(tree.root, tree.target.left_bases)


def _take_bases(tree: Tree, old: Manifest) -> None:
    """Move into `old` the bases that `leave_bases` kept."""
    path = _left_bases(tree)
    data = tree.data(path)
    if data is not None:
        bases = parse_manifest(data, path)[0]
        old.files, old.blocks = bases.files | old.files, bases.blocks | old.blocks
        tree.remove(path)

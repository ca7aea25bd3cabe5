"""What a run starts from: the installed files, and what the manifest says that the tool owns.

When the manifest is damaged or gone, its content is recovered from what is left of it and from the files.
"""

import os
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.table import ASSISTANTS, SERVER, detected
from bmad_plus.base import installed, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, NODE_MANIFEST
from bmad_plus.formats import managed_block
from bmad_plus.install import backups, ownership
from bmad_plus.install.manifest import Manifest, parse_manifest, read_manifest, read_records
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import SKILLS

CORE_ENTRY = f"{builtin.skill_path(builtin.CORE)}/SKILL.md"  # every install of built-in packs has it


class Installation:
    """The files as they were before any interrupted run, with the `old` manifest and its `problems`."""

    def __init__(self, target: InstallTarget, as_on_disk: bool = False) -> None:
        self.target, self.tree, self.interrupted = target, Tree(target), backups.NO_RUN
        if not as_on_disk:
            check_own_folders(target)
            self.interrupted = backups.rewind(self.tree)
        self.old, self.problems = read_manifest(self.tree)
        self.is_installed = self.tree.exists(target.manifest)
        self._left_bases = trust.own_name(target.root, target.left_bases)
        self._is_from_node = not target.is_personal and os.path.isfile(target.root / NODE_MANIFEST)
        self._has_built_ins = self.old.packs or (self.problems and not self.old.added)
        self._was_installed = self._has_built_ins or self.tree.exists(self._left_bases)
        self.takes_over_from_node = self._is_from_node and not self._was_installed

    def recover(self) -> None:
        """Add to `old` the bases that an uninstall left, and what a lost or damaged manifest omits."""
        tree, old = self.tree, self.old
        if not self._has_built_ins and (data := tree.data(self._left_bases)) is not None:
            bases = parse_manifest(data, self._left_bases, is_personal=False)[0]
            old.files, old.blocks = bases.files | old.files, bases.blocks | old.blocks
            tree.remove(self._left_bases)
        if self.problems or not self.is_installed:
            is_lost = old.is_empty
            self._read_unnamed_records()
            if is_lost and old.added:  # the records do not name the assistants
                old.assistants = old.assistants or detected(self.target.workspace)
        if self.problems or (not self._was_installed and self._has_traces()):
            self._rediscover()

    def leave_bases(self, edited: set[str]) -> None:
        """Keep the bases of the edited files that an uninstall leaves, for a later install to merge.

        Beside the Node tool's manifest the list is kept even if empty, or `update` would take over again.
        An added pack's files need no base: `pack add --adopt` takes them back.
        """
        old = self.old
        kept = {path for path in edited if ownership.skill_of(path) not in old.added}
        bases = Manifest(
            skills_dirs=old.skills_dirs,
            files={path: text for path, text in old.files.items() if path in kept},
            blocks={path: text for path, text in old.blocks.items() if path in kept},
        )
        if old.packs and (kept or self._is_from_node):
            self.tree.put(self._left_bases, bases.dump())

    def sound_manifest(self) -> Manifest:
        """Return `old`, or fail if it needs repair. Personal skills have no `install`, so it is mended."""
        target, old = self.target, self.old
        if target.is_personal and (self.problems or not self.is_installed):
            self._read_unnamed_records()
            old.assistants = old.assistants or self._sharing_assistants()
            for problem in self.problems:
                target.workspace.warn(target.advice(f"{problem} The next change rebuilds the list."))
        elif self.problems:
            raise BmadError(f"{self.problems[0]} Run `bmad-plus install` to repair it.")
        return old

    def require_installation(self) -> None:
        self.sound_manifest()
        if not (self.is_installed or self.target.is_personal):
            raise BmadError(f"The packs are not installed in {self.target.root}. Run `bmad-plus install`.")

    def _read_unnamed_records(self) -> None:
        records = (self.target.root / self.target.records).glob("*.json")
        unnamed = {path.stem for path in records} - self.old.added.keys()
        read_records(self.tree, self.old, sorted(filter(ownership.may_be_added, unnamed)))

    def _sharing_assistants(self) -> list[str]:
        """Return the assistants whose own folder has one of the personal skills."""
        folders = {row.id: row.personal_skills_folder(self.target.workspace) for row in ASSISTANTS.values()}
        names = self.old.added
        return [tool for tool, own in folders.items() if own and any((own / name).exists() for name in names)]

    def _has_traces(self) -> bool:
        """Whether the tool was installed here, though no manifest says so."""
        has_block = managed_block.get(self.tree.text("AGENTS.md"), managed_block.MARKDOWN) is not None
        return has_block or self.tree.exists(CORE_ENTRY)

    def _rediscover(self) -> None:
        """Add to `old` the hooks, servers and files that only this tool can have written."""
        tree, old = self.tree, self.old
        for row in ASSISTANTS.values():
            plugin = tree.text(row.plugin_file) if row.plugin_file else ""
            events = [event for event, setting in row.hooks.items() if self._rediscover_setting(setting)]
            events += [event for event in row.plugin_parts if f'runHook("{event}"' in plugin]
            if events:
                old.options["hooks"] = True
                old.hook_events += events
            for setting in row.mcp:
                if self._rediscover_setting(setting):
                    old.options["mcp"] = True
        for path in ownership.BLOCK_FILES:
            if (text := tree.text(path)) and not managed_block.remove(text, managed_block.markers_for(path)):
                old.created.append(path)
        if block := managed_block.get(tree.text(ownership.ATTRIBUTES_FILE), managed_block.HASH):
            old.options["merge_driver"] = True
            old.blocks.setdefault(ownership.ATTRIBUTES_FILE, block)

    def _rediscover_setting(self, setting: Setting) -> bool:
        """Record the setting in `old` if it is in its file but was not known. Return whether it was added."""
        if SERVER not in str(setting.value) or any(setting == known for known, _ in self.old.settings):
            return False
        with suppress(ValueError):
            if settings_text.current(self.tree.text(setting.path), setting) == setting.value:
                self.old.settings.append((setting, settings_text.Trace(settings_text.depth(setting) - 1)))
                return True
        return False


def check_own_folders(target: InstallTarget) -> None:
    """Fail if a link makes the installation's own places unusable."""
    for path in (target.manifest, target.records, target.backups):
        ownership.check_writable_path(target.root, path)
    for path in (MEMORY, SKILLS):
        # A link to nothing fails here, so that no folder of a missing disk gets made.
        if not os.path.exists(target.root / path) and trust.is_trusted(target.root / path):
            ownership.check_writable_path(target.root, path)


def node_summary(root: Path) -> installed.ManifestSummary:
    """Return what the Node tool says that it installed here, which is nothing if that cannot be read."""
    try:
        return installed.read_summary(root, NODE_MANIFEST)
    except UnreadableError:
        return installed.ManifestSummary("", [], [], [], [])

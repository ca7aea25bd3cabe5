"""What a run starts from: the installed files, and what the manifest says that the tool owns.

When the manifest is damaged or gone, its content is recovered from what is left of it and from the files.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmad_plus.assistants.assistant import Assistant, Setting
from bmad_plus.assistants.table import ASSISTANTS, SERVER
from bmad_plus.base import files, installed, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import MEMORY, NODE_MANIFEST
from bmad_plus.base.patterns import verbose
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import backups, manifest, ownership, plan_settings
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import ItemAction, Planner
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin

_OURS, _THEIRS, _BOTH = "<", "=", ">"  # the first character of the marker above each region
_USER_CHOICE = verbose(r"""
    "(?:format|tool_version|packs|added|assistants|options|hook_events|skills_dirs)":\x20
    (?: \d+ | "[\w.]*" | [\[{] [^\[\]{}]* [\]}] )    # a number, a word, or a flat list or table
    """)


class Installation:
    """The files as they were before any interrupted run, with the `old` manifest and its `problems`."""

    def __init__(self, target: InstallTarget) -> None:
        check_own_folders(target)
        self.target = target
        self.tree, self.interrupted = backups.starting_point(target)
        self.old, self.problems = read_manifest(self.tree)
        self.is_installed = self.tree.exists(target.manifest)
        self.is_from_node = os.path.isfile(target.root / NODE_MANIFEST)
        self._has_built_ins = bool(self.old.packs) or (bool(self.problems) and not self.old.added)
        self._was_installed = self._has_built_ins or self.tree.exists(_left_bases(self.tree))
        self.adopts = self.is_from_node and not self._was_installed  # takes over from the Node tool

    def recover(self) -> None:
        """Add to `old` the bases that an uninstall left, and what a lost or damaged manifest omits."""
        if not self._has_built_ins:
            _take_bases(self.tree, self.old)
        if self.problems or not self.is_installed:
            records = (self.target.root / self.target.records).glob("*.json")
            unnamed = {path.stem for path in records} - self.old.added.keys()
            _read_added(self.tree, self.old, sorted(filter(ownership.may_be_added, unnamed)))
        if self.problems or (not self._was_installed and _has_traces(self.tree)):
            _rediscover(self.tree, self.old)

    @property
    def has_notes(self) -> bool:
        return os.path.isdir(self.target.workspace.memory) and MEMORY not in self.interrupted.new_folders

    def require_sound_manifest(self) -> None:
        if self.problems:
            raise BmadError(f"{self.problems[0]} Run `bmad-plus install` to repair it.")

    def require_installation(self) -> None:
        self.require_sound_manifest()
        if not self.is_installed:
            raise BmadError(f"The packs are not installed in {self.target.root}. Run `bmad-plus install`.")


def check_own_folders(target: InstallTarget) -> None:
    """Fail if a link makes the installation's own places unusable."""
    for path in (target.manifest, target.records, target.backups):
        ownership.check_writable_path(target.root, path)
    for path in (MEMORY, target.skills):
        ownership.refuse_dangling(target.root, path)


def sound_manifest(target: InstallTarget) -> Manifest:
    """Return the manifest, and fail if it needs repair."""
    start = Installation(target)
    start.require_sound_manifest()
    return start.old


def read_manifest(tree: Tree) -> tuple[Manifest, list[str]]:
    """Return the trustworthy part of the manifest and the packs' records, and what is wrong with them."""
    data = tree.data(tree.target.manifest)
    if data is None:
        return Manifest(), []
    found, names, problems = _parse_manifest(data, tree.target.manifest)
    return found, [*problems, *_read_added(tree, found, names)]


def node_summary(root: Path) -> installed.ManifestSummary:
    """Return what the Node tool says that it installed here, which is nothing if that cannot be read."""
    try:
        return installed.read_summary(root, NODE_MANIFEST)
    except UnreadableError:
        return installed.ManifestSummary("", [], [], [])


def leave_bases(planner: Planner, always: bool) -> None:
    """Keep the bases of the edited files that an uninstall leaves, so that a later install can merge them."""
    added = planner.old.added  # `pack add --adopt` takes those back
    kept = {item.path for item in planner.items if item.action is ItemAction.KEPT}
    kept = {path for path in kept if ownership.skill_of(path) not in added}
    bases = Manifest(
        skills_dirs=planner.old.skills_dirs,
        files={path: text for path, text in planner.old.files.items() if path in kept},
        blocks={path: text for path, text in planner.old.blocks.items() if path in kept},
    )
    if planner.old.packs and (kept or always):
        planner.tree.put(_left_bases(planner.tree), bases.dump())


def _parse_manifest(data: bytes, path: str) -> tuple[Manifest, list[str], list[str]]:
    try:
        return manifest.parse(files.parse_json(data, path), path)
    except UnreadableError as error:
        text = data.decode("utf-8", "replace")
        damage = f"{path} holds git conflict markers." if CONFLICT_MARKER.search(text) else str(error)
        return manifest.parse(_salvage(text), path, damage)


def _salvage(text: str) -> dict[str, Any]:
    """Return the values that a damaged manifest still yields.

    A git conflict yields both sides. Other damage often spares the user's choices, which stand first.
    """
    choices = "{" + ",".join(_USER_CHOICE.findall(text)) + "}"
    found: dict[str, Any] = {}
    for attempt in (choices, _side(text, _THEIRS), _side(text, _OURS)):
        with suppress(UnreadableError):
            for name, value in files.parse_json(attempt.encode(), "").items():
                found[name] = _combined(name, found.get(name), value)
    return found


def _side(text: str, side: str) -> str:
    """Return the text with each git conflict settled for one side."""
    kept, region = [], _BOTH
    for line in text.split("\n"):
        if line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>")):
            region = line[0]
        elif region in (side, _BOTH):
            kept.append(line)
    return "\n".join(kept)


def _combined(name: str, earlier: object, later: object) -> object:
    if isinstance(earlier, list) and isinstance(later, list):
        return later + [item for item in earlier if item not in later]
    if not (isinstance(earlier, dict) and isinstance(later, dict)):
        return later
    if name == "options":  # one that either side switched on stays on
        return earlier | later | {option: True for option, is_on in earlier.items() if is_on}
    return earlier | later


def _read_added(tree: Tree, found: Manifest, names: list[str]) -> list[str]:
    """Add the named packs to `found`, and return the problems. An unreadable pack's files stay unmanaged."""
    if not names:
        return []
    problems = []
    for name in names:
        path = tree.target.record_of(name)
        try:
            data = tree.data(path)
            if data is None:
                raise UnreadableError(f"{path} is missing.")
            if b"\n<<<<<<<" in data:
                problems.append(f"{path} holds git conflict markers.")
                data = _side(data.decode("utf-8", "replace"), _OURS).encode()
            found.added[name], owned = manifest.parse_record(path, data)
            found.files |= owned
        except UnreadableError as error:
            problems.append(f"{error} Unless git brings it back, {name} needs `bmad-plus pack add --adopt`.")
            found.links = {p: to for p, to in found.links.items() if ownership.skill_of(p) != name}
    manifest.restore_secret_digests(tree, found)
    return problems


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
    if SERVER not in str(setting.value) or setting in map(plan_settings.recorded, old.settings):
        return False
    with suppress(ValueError, UnreadableError):
        if plan_settings.current(tree.text(setting.path), setting) == setting.value:
            old.settings.append(
                plan_settings.setting_record(setting, plan_settings.Trace(plan_settings.depth(setting) - 1))
            )
            return True
    return False


def _left_bases(tree: Tree) -> str:
    return trust.own_name(tree.root, tree.target.left_bases)


def _take_bases(tree: Tree, old: Manifest) -> None:
    path = _left_bases(tree)
    data = tree.data(path)
    if data is not None:
        bases = _parse_manifest(data, path)[0]
        old.files, old.blocks = bases.files | old.files, bases.blocks | old.blocks
        tree.remove(path)

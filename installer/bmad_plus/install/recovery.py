"""Work out what the tool owns when the manifest is damaged or gone.

Read what is left of a JSON record that is damaged, or that holds a git conflict.

What the Node tool says that it installed in a project.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmad_plus.assistants import table
from bmad_plus.assistants.table import ASSISTANTS, SERVER, START, Assistant, Setting
from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import NODE_MANIFEST
from bmad_plus.base.patterns import verbose
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import CONFLICT_MARKER
from bmad_plus.install import manifest, ownership, plan_settings
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import ItemAction, Planner
from bmad_plus.install.tree import Tree
from bmad_plus.packs import builtin


def has_traces(tree: Tree) -> bool:
    """Whether the tool was installed here, though no manifest says so."""
    with suppress(UnreadableError):
        if managed_block.get(tree.text("AGENTS.md"), managed_block.MARKDOWN) is not None:
            return True
    return tree.exists(f"{builtin.skill_path(builtin.CORE)}/SKILL.md")


def rediscover(tree: Tree, old: Manifest) -> None:
    """Add to what is known the hooks, servers and files that can only be ours."""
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
    known = list(assistant.hooks.items())
    if START in assistant.hooks:
        known.insert(0, (START, table.as_first_released(assistant.hooks[START], assistant.id)))
    found = [event for event, setting in known if _rediscover_setting(tree, old, setting)]
    with suppress(UnreadableError):
        plugin = tree.text(assistant.plugin_file) if assistant.plugin_file else ""
        found += [event for event in assistant.plugin_parts if f'runHook("{event}"' in plugin]
    if found:
        old.options["hooks"] = True
        old.hook_events += [event.value for event in found if event not in old.hook_events]


def _rediscover_setting(tree: Tree, old: Manifest, setting: Setting) -> bool:
    """Whether it is there, and was not known."""
    if SERVER not in str(setting.value) or setting in map(plan_settings.recorded, old.settings):
        return False
    with suppress(ValueError, UnreadableError):
        if plan_settings.current(tree.text(setting.path), setting) == setting.value:
            old.settings.append(
                plan_settings.setting_record(setting, plan_settings.Trace(plan_settings.depth(setting) - 1))
            )
            return True
    return False


def leave_bases(planner: Planner, always: bool) -> None:
    """An uninstall keeps edited files. With their bases, a later install can still merge them."""
    added = planner.old.added  # `pack add --adopt` takes those back
    kept = {item.path for item in planner.items if item.action is ItemAction.KEPT}
    kept = {path for path in kept if ownership.skill_of(path) not in added}
    bases = Manifest(
        skills_dirs=planner.old.skills_dirs,
        files={path: text for path, text in planner.old.files.items() if path in kept},
        blocks={path: text for path, text in planner.old.blocks.items() if path in kept},
    )
    if planner.old.packs and (kept or always):
        planner.tree.put(trust.own_name(planner.tree.root, ownership.LEFT_BASES), bases.dump())


def has_left_bases(tree: Tree) -> bool:
    return tree.exists(trust.own_name(tree.root, ownership.LEFT_BASES))


def take_bases(tree: Tree, old: Manifest) -> None:
    path = trust.own_name(tree.root, ownership.LEFT_BASES)
    data = tree.data(path)
    if data is not None:
        bases = manifest.parse(data)[0]
        old.files, old.blocks = bases.files | old.files, bases.blocks | old.blocks
        tree.remove(path)


_OURS, _THEIRS, _BOTH = "<", "=", ">"  # the first character of the marker above each region
_CHOICE = verbose(r"""
    "(?:format|tool_version|packs|added|assistants|options|hook_events|skills_dirs)":\x20
    (?: \d+ | "[\w.]*" | [\[{] [^\[\]{}]* [\]}] )    # a number, a word, or a flat list or table
    """)


def has_conflict(data: bytes) -> bool:
    return bool(CONFLICT_MARKER.search(data.decode("utf-8", "replace")))


def values(data: bytes) -> dict[str, Any]:
    """Both sides of a manifest in conflict; else its choices, which stand first and often survive."""
    text = data.decode("utf-8", "replace")
    choices = "{" + ",".join(_CHOICE.findall(text)) + "}"
    found: dict[str, Any] = {}
    for attempt in (choices, _side(text, _THEIRS), _side(text, _OURS)):
        with suppress(UnreadableError):
            for name, value in files.parse_json(attempt.encode(), "").items():
                found[name] = _combined(name, found.get(name), value)
    return found


def our_side(data: bytes) -> bytes:
    return _side(data.decode("utf-8", "replace"), _OURS).encode()


def _side(text: str, side: str) -> str:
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


def listed(root: Path, key: str) -> list[object]:
    with suppress(UnreadableError):
        value = (files.read_json(root / NODE_MANIFEST) or {}).get(key)
        if isinstance(value, list):
            return value
    return []


def lists_memory_pack(root: Path) -> bool:
    return builtin.MEMORY_PACK in listed(root, "packs")


def has_memory_pack(root: Path) -> bool:
    return lists_memory_pack(root) or os.path.isdir(root / builtin.skill_path(builtin.MEMORY_PACK))

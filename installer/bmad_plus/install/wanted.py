"""What packs and assistants may ask for. Only the planner decides what to do about it.

Turn the chosen packs, assistants and options into what the project should hold.

Files of the user's that a file of ours would hide from an assistant, and how each stays in sight.
"""

import errno
import os
import posixpath
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    COPILOT_SERVERS,
    KEEP_CLAUDE_VISIBLE,
    SERVER,
    SHARED_SERVERS,
    Assistant,
    Setting,
)
from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import LOCAL, MEMORY
from bmad_plus.base.text import json_text
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.install import merge_driver, ownership
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Tree
from bmad_plus.packs.pack import Pack, PackFile, text_file


class WantedBlock(NamedTuple):
    text: str
    creates_file: bool = True


class Wanted(NamedTuple):
    files: dict[str, PackFile]
    blocks: dict[str, WantedBlock]
    links: dict[str, str]
    settings: list[Setting]
    seeds: dict[str, PackFile]  # written only where nothing is, and never updated or removed
    copies: dict[str, str]  # the folders among `files` that stand in for a link, each with its skill


def nothing() -> Wanted:
    return Wanted({}, {}, {}, [], {}, {})


_SERVERS = "mcpServers"
_OUR_OPENCODE_KEYS = {"instructions", "mcp"}


def in_existing_file(tree: Tree, setting: Setting) -> Setting:
    for alternative, usual in ALTERNATIVE_FILES.items():
        if setting.path == usual and tree.exists(alternative) and not tree.exists(usual):
            return setting._replace(path=alternative)
    return setting


def server_settings(tree: Tree, new: Manifest, old: Manifest) -> list[Setting]:
    """Our server for each assistant. Copilot's own come along, if our .mcp.json would hide them."""
    ours = [setting for tool in new.assistants for setting in ASSISTANTS[tool].mcp]
    if tree.exists(SHARED_SERVERS):
        is_ours = SHARED_SERVERS in old.created and any(setting.path == SHARED_SERVERS for setting in ours)
    else:
        is_ours = "claude-code" in new.assistants  # it reads no other file
    theirs = _servers_to_copy(tree) if is_ours else None
    if theirs is None:
        return [in_existing_file(tree, setting) for setting in ours]
    placed = [s if s.path == SHARED_SERVERS else in_existing_file(tree, s) for s in ours]
    return placed + [Setting(SHARED_SERVERS, (_SERVERS, name), server) for name, server in theirs.items()]


def _copilot_servers(tree: Tree) -> dict[str, Any] | None:
    """None if its file cannot be understood."""
    try:
        data = tree.data(COPILOT_SERVERS)
        values = files.parse_json(data, COPILOT_SERVERS) if data and data.strip() else {}
    except UnreadableError:
        return None
    servers = values.get(_SERVERS, values)  # Copilot also takes them with no key around
    if not (isinstance(servers, dict) and all(isinstance(server, dict) for server in servers.values())):
        return None
    return {name: server for name, server in servers.items() if name != SERVER}


def _servers_to_copy(tree: Tree) -> dict[str, Any] | None:
    """None if they must stay where they are: a copy goes into git, twice."""
    servers = _copilot_servers(tree)
    if not servers:
        return servers
    from bmad_plus.secrets import secrets

    place = tree.root / COPILOT_SERVERS
    is_ignored = git.top_level(tree.root) is not None and not git.would_add(place)
    return None if is_ignored or secrets.find(json_text(servers, 1)) else servers


def is_last_copy(tree: Tree, setting: Setting) -> bool:
    """A copied server that has left Copilot's file may have been moved, not given up."""
    is_copy = setting.path == SHARED_SERVERS and setting.keys[-1] != SERVER
    return is_copy and setting.keys[-1] not in (_copilot_servers(tree) or {})


def uses_opencode(tree: Tree, new: Manifest, old: Manifest) -> bool:
    """Only the project counts: one machine's programs must not change the files that a team shares."""
    if "opencode" in new.assistants:
        return True
    return any(
        _has_keys_of_users(tree, sign) if sign in old.created else os.path.exists(tree.root / sign)
        for sign in ASSISTANTS["opencode"].signs
    )


def _has_keys_of_users(tree: Tree, path: str) -> bool:
    with suppress(UnreadableError):
        if os.path.isfile(tree.root / path):
            return bool(files.parse_json(tree.data(path) or b"", path).keys() - _OUR_OPENCODE_KEYS)
    return False


def wanted_state(tree: Tree, new: Manifest, old: Manifest, packs: list[Pack]) -> Wanted:
    result = nothing()
    chosen = [ASSISTANTS[tool] for tool in new.assistants]
    for pack in packs:
        result.files.update(pack.files_in(pack.folder))
        result.seeds.update({f"{MEMORY}/{path}": seed for path, seed in pack.seeds.items()})
        for folder in new.shared_with if pack.files else ():
            _share_skill(tree, result, old, pack, folder)
    if new.options["merge_driver"]:
        result.blocks[ownership.ATTRIBUTES_FILE] = WantedBlock(f"*.md merge={merge_driver.NAME}\n")
    instructions = "\n".join(pack.instructions for pack in packs if pack.instructions)
    if chosen and instructions:
        _want_instructions(tree, result, chosen, instructions)
        if _hides_claude_file(tree, old) and uses_opencode(tree, new, old):
            _want_settings(result, [in_existing_file(tree, KEEP_CLAUDE_VISIBLE)])
    for assistant in chosen if new.hook_events else ():
        _want_hooks(result, assistant, new.hook_events)
    if new.options["mcp"]:
        _want_settings(result, server_settings(tree, new, old))
    return result


def _want_hooks(result: Wanted, assistant: Assistant, events: list[str]) -> None:
    hooks = [setting for event, setting in assistant.hooks.items() if event in events]
    _want_settings(result, [*assistant.hooks_need, *hooks])
    if assistant.plugin_file:
        result.files[assistant.plugin_file] = text_file(assistant.plugin_text(events))


def _want_instructions(tree: Tree, result: Wanted, chosen: list[Assistant], text: str) -> None:
    result.blocks["AGENTS.md"] = WantedBlock(text)
    tree.name("AGENTS.md")  # so that the files linked to it go by its name
    for assistant in chosen:
        if assistant.rules_file:
            result.files[assistant.rules_file] = text_file(text)
        if assistant.importing_file and _needs_import(tree, assistant.importing_file):
            result.blocks[assistant.importing_file] = WantedBlock("@AGENTS.md\n")
        overriding = assistant.overriding_file
        if overriding and not _is_same_file(tree, overriding, "AGENTS.md"):
            result.blocks[overriding] = WantedBlock(text, creates_file=False)


def _want_settings(result: Wanted, settings: list[Setting]) -> None:
    for setting in settings:
        if setting not in result.settings:
            result.settings.append(setting)


def _is_same_file(tree: Tree, first: str, second: str) -> bool:
    return paths.real(tree.root / first) == paths.real(tree.root / second)


def _hides_claude_file(tree: Tree, old: Manifest) -> bool:
    is_ours = "AGENTS.md" in old.created or not tree.exists("AGENTS.md")
    return (
        is_ours and (tree.root / "CLAUDE.md").is_file() and not _is_same_file(tree, "CLAUDE.md", "AGENTS.md")
    )


def _needs_import(tree: Tree, path: str) -> bool:
    if _is_same_file(tree, path, "AGENTS.md"):
        return False
    try:
        text = tree.text(path)
    except UnreadableError:
        return True
    markdown = scan(managed_block.remove(text, managed_block.MARKDOWN))
    prose = (line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    return {"@AGENTS.md", "@./AGENTS.md"}.isdisjoint(prose)


def _share_skill(tree: Tree, result: Wanted, old: Manifest, pack: Pack, folder: str) -> None:
    """Link the skill into an assistant's own folder, or copy it where a link cannot work."""
    source, path = pack.folder, f"{folder}/{pack.skill}"
    place, real_source = tree.root / path, paths.real(tree.root / source)
    if paths.real(place.parent) / place.name == real_source:  # one skills folder is a link to the other
        return
    target = posixpath.relpath(f"/{source}", f"/{folder}")
    leads_there = paths.real(paths.real(place.parent) / target) == real_source
    is_copy = place.is_dir() or any(name.startswith(f"{path}/") for name in old.files)
    if trust.is_link(place) or place.is_file() or (not is_copy and leads_there and _can_link(tree)):
        result.links[path] = target
    else:
        result.files.update(pack.files_in(path))
        result.copies[path] = source


@lru_cache(maxsize=1)
def _can_link(tree: Tree) -> bool:
    """Try it on the project's own disk. A dry run on a new project may only try the temporary folder."""
    import tempfile

    local = tree.root / LOCAL
    try:
        with tempfile.TemporaryDirectory(dir=local if os.access(local, os.W_OK) else None) as folder:
            os.symlink(".", Path(folder, "probe"), target_is_directory=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return False
    return True

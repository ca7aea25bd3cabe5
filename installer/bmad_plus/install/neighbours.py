"""Files of the user's that a file of ours would hide from an assistant, and how each stays in sight."""

import os
from contextlib import suppress
from typing import Any

from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    COPILOT_SERVERS,
    SERVER,
    SHARED_SERVERS,
    Setting,
)
from bmad_plus.base import files, git
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Tree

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

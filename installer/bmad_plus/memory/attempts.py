"""Record what a command of several writes sets out to do, so that a rerun can finish it after a crash.

Each command has one record, in `.bmad/local/`. The caller holds the project's lock to change it.
"""

from pathlib import Path
from typing import Any

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import LOCAL
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace


def save(workspace: Workspace, command: str, facts: dict[str, Any]) -> None:
    atomic.write(_path(workspace, command), json_text(facts).encode("utf-8", "replace"))


def load(workspace: Workspace, command: str) -> dict[str, Any]:
    """Return the saved facts: none if the record is missing or damaged."""
    try:
        return files.read_json(_path(workspace, command), files.NOTE_LIMIT) or {}
    except UnreadableError:
        return {}


def forget(workspace: Workspace, command: str) -> None:
    atomic.remove(_path(workspace, command))


def _path(workspace: Workspace, command: str) -> Path:
    return workspace.root / trust.own_name(workspace.root, f"{LOCAL}/last-{command}.json")

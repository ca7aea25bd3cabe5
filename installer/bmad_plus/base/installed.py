"""Read what a project's manifest says is installed, for code that only looks.

Nothing here checks that the tool could own the paths. `install/manifest.py` does, before anything is written.
"""

from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files
from bmad_plus.base.paths import MANIFEST, NODE_MANIFEST


class ManifestSummary(NamedTuple):
    version: str  # of the tool that installed; empty if there is no manifest, or it has no list of packs
    packs: list[str]
    assistants: list[str]
    paths: list[str]  # of the files and links that the tool wrote, or wrote into
    hook_events: list[str]


def read_summary(root: Path, name: str = MANIFEST) -> ManifestSummary:
    """Summarise this tool's manifest, or the Node tool's. Raises `UnreadableError` if it is not JSON."""
    values = files.read_json(root / name, files.NOTE_LIMIT) or {}
    version, assistants = ("version", "ides") if name == NODE_MANIFEST else ("tool_version", "assistants")
    paths = [path for key in ("files", "blocks", "links") for path in _members(values, key)]
    paths += [setting.get("path") for setting in _members(values, "settings") if isinstance(setting, dict)]
    return ManifestSummary(
        version=str(values.get(version) or "") if isinstance(values.get("packs"), list) else "",
        packs=[str(pack) for pack in _members(values, "packs")],
        assistants=[str(assistant) for assistant in _members(values, assistants)],
        paths=[path for path in paths if isinstance(path, str)],
        hook_events=[str(event) for event in _members(values, "hook_events")],
    )


def _members(values: dict[str, Any], key: str) -> list[Any]:
    """Return a list's items or a table's keys. A damaged value has none."""
    value = values.get(key)
    return list(value) if isinstance(value, list | dict) else []

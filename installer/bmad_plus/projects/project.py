"""Describe one project as it is on disk."""

import hashlib
import os
import re
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, links
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.places import MANIFEST, MEMORY, NODE_MANIFEST
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import path_hash
from bmad_plus.projects import folders, gitfiles, stacks

# Deep enough for packages/web/package.json; markers further down are mostly samples.
_MARKER_DEPTH = 2
_SAMPLE_FOLDERS = re.compile(r"(?:^|/)(?:tests?|examples?|fixtures|samples?|docs?|third_party)/")


class Thresholds(NamedTuple):
    active_days: int = 30
    paused_days: int = 180

    def status(self, changed: date | None, today: date) -> str:
        if changed is None or (today - changed).days > self.paused_days:
            return "archived"
        return "active" if (today - changed).days < self.active_days else "paused"


class Installed(NamedTuple):
    packs: list[str]
    version: str | None = None

    def as_json(self) -> dict[str, Any]:
        is_installed = bool(self.packs or self.version)
        return {"bmad_installed": is_installed, "bmad_version": self.version, "packs_installed": self.packs}


class Project(NamedTuple):
    path: Path
    stack: str
    status: str
    last_modified: date | None
    has_git: bool
    installed: Installed
    fingerprints: list[str]

    @property
    def hash(self) -> str:
        return path_hash(self.path)

    def facts(self, today: date) -> dict[str, Any]:
        return {
            "path": str(self.path),
            "name": self.path.name or str(self.path),
            "hash": self.hash,
            "stack": self.stack,
            "status": self.status,
            **self.installed.as_json(),
            "has_git": self.has_git,
            "last_modified": self.last_modified.isoformat() if self.last_modified else None,
            "last_scanned": today.isoformat(),
        }


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]


def describe(workspace: Workspace, root: Path, thresholds: Thresholds) -> Project:
    found = dict(folders.own_files(str(root)))
    markers = [
        root / name
        for name in found
        if name.count("/") <= _MARKER_DEPTH
        and stacks.marker_of(name.rpartition("/")[2])
        and not _SAMPLE_FOLDERS.search(name)
    ]
    if links.is_trusted(root / MEMORY):
        found |= {f"{MEMORY}/{name}": info for name, info in folders.own_files(f"{root}/{MEMORY}")}
    changed = None
    with suppress(OverflowError, ValueError, OSError):  # a file time can lie outside the calendar
        if (moment := folders.last_change(root, found)) is not None:
            changed = datetime.fromtimestamp(moment, workspace.now.tzinfo).date()
    return Project(
        path=root,
        stack=", ".join(stacks.stacks_of(markers)) or "Unknown",
        status=thresholds.status(changed, workspace.today),
        last_modified=changed,
        has_git=os.path.exists(f"{root}/.git"),
        installed=installed_in(root),
        fingerprints=_fingerprints(root, found),
    )


def installed_in(root: Path) -> Installed:
    for name, version_key in ((MANIFEST, "tool_version"), (NODE_MANIFEST, "version")):
        with suppress(UnreadableError):
            if manifest := files.read_json(root / name, files.NOTE_LIMIT):
                packs, version = manifest.get("packs"), manifest.get(version_key)
                if isinstance(packs, list) and version:
                    return Installed([str(pack) for pack in packs], str(version))
    return Installed(["memory"] if os.path.isdir(f"{root}/.agents/skills/pack-memory") else [])


def _fingerprints(root: Path, found: dict[str, os.stat_result]) -> list[str]:
    """Marks by which the project is known again after a move."""
    marks = [f"git-{_digest(origin)}" for origin in gitfiles.origins(f"{root}/.git")]
    listing = sorted((name, info.st_size) for name, info in found.items() if "/" not in name)
    with suppress(OSError):
        marks.append(f"folder-{root.stat().st_ino}")
    return [*marks, f"name-{_digest(os.fsencode(root.name))}", f"files-{_digest(ascii(listing).encode())}"]

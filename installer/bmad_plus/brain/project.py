"""Describe one project as its card would: its name, stack, status, installed packs and fingerprints."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.installed import read_summary
from bmad_plus.base.paths import CONFIG, MANIFEST, MEMORY, NODE_MANIFEST
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import one_line, sha256
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import activity, stacks
from bmad_plus.brain.detect import path_hash
from bmad_plus.formats import yaml
from bmad_plus.secrets import secrets

_NOT_OWN_WORK = frozenset(
    "node_modules bower_components vendor Pods site-packages venv __pycache__ dist build _build target "
    "DerivedData AppData $RECYCLE.BIN $Recycle.Bin lost+found".split()
) | {"System Volume Information"}
_SYSTEM_FOLDER = verbose(r"""
    / (?: proc | sys | dev | usr | etc | var | System | Library | Applications )
    | (?i: (?: [a-z]: | /mnt/[a-z] ) [\\/]   # any drive of Windows, also as WSL mounts it
      (?: Windows (?:\.old|Apps)? | Program\ Files (?:\ \(x86\))? | ProgramData | Recovery | PerfLogs ) )
    """)
_CLUTTER = frozenset({".git", ".DS_Store", "Thumbs.db", "desktop.ini"})
# Deep enough for packages/web/package.json; markers further down are mostly samples.
_MARKER_DEPTH = 2
_SAMPLE_FOLDERS = regex("(?:^|/)(?:tests?|examples?|fixtures|samples?|docs?|third_party)/")
# Stored fingerprints are digests of this very text, so it is taken as written and not parsed.
_FIRST_LOGGED_COMMIT = rb"\A[0-9a-f]{40} ([0-9a-f]{40})"
_REMOTE_URL = rb"(?m)^[ \t]*url = (.+)$"


class CardStatus(StrEnum):
    """The statuses that the tool gives. A user may write any other word in a card."""

    ACTIVE = "active"
    PAUSED = "paused"
    ARCHIVED = "archived"
    MISSING = "missing"


SCANNED_STATUSES = (CardStatus.ACTIVE, CardStatus.PAUSED, CardStatus.ARCHIVED)


class Thresholds(NamedTuple):
    """The days without a change after which a project is paused, and then archived."""

    active_days: int = 30
    paused_days: int = 180

    def status(self, changed: date | None, today: date) -> CardStatus:
        if changed is None or (today - changed).days > self.paused_days:
            return CardStatus.ARCHIVED
        return CardStatus.PAUSED if (today - changed).days >= self.active_days else CardStatus.ACTIVE


class Installed(NamedTuple):
    packs: list[str]
    version: str | None = None

    def as_json(self) -> dict[str, Any]:
        is_installed = bool(self.packs or self.version)
        return {"bmad_installed": is_installed, "bmad_version": self.version, "packs_installed": self.packs}


def is_skipped(folder: os.DirEntry[str]) -> bool:
    """Tell whether a folder is hidden, or holds dependencies, build output or the system's files."""
    return folder.name.startswith(".") or folder.name in _NOT_OWN_WORK or is_of_the_system(folder.path)


def is_of_the_system(path: str) -> bool:
    return _SYSTEM_FOLDER.fullmatch(path) is not None


def is_environment(folder: str) -> bool:
    """Tell whether a folder is a virtual environment, whatever it is called."""
    return os.path.lexists(f"{folder}/pyvenv.cfg") or os.path.lexists(f"{folder}/conda-meta")


def describe(workspace: Workspace, root: Path, thresholds: Thresholds) -> dict[str, Any]:
    """Return the values of a new card for the project."""
    found = dict(_own_files(root))
    stack = ", ".join(stacks.stacks_of([root / name for name in found if _is_marker(name)])) or "Unknown"
    if trust.is_trusted(root / MEMORY):
        found |= {f"{MEMORY}/{name}": info for name, info in _own_files(root / MEMORY)}
    changed = None
    with suppress(OverflowError, ValueError, OSError):  # a file time can lie outside the calendar
        if (moment := activity.last_change(root, found)) is not None:
            changed = datetime.fromtimestamp(moment, workspace.now.tzinfo).date()
    name = (CONFIG in found and _configured_name(root)) or root.name or str(root)
    status = thresholds.status(changed, workspace.today)
    return {
        "path": str(root),
        "name": name,
        "hash": path_hash(root),
        "stack": stack,
        "status": status,
        **installed_in(root).as_json(),
        "has_git": has_git(root),
        "last_modified": changed and changed.isoformat(),
        "last_scanned": workspace.today.isoformat(),
        "notes": "",
        "detected": {"name": name, "stack": stack, "status": status},  # to tell a later edit by
        "fingerprints": _fingerprints(root, found),
    }


def has_git(folder: str | Path) -> bool:
    return os.path.exists(f"{folder}/.git")


def mark(kind: str, data: bytes) -> str:
    """Return one of a project's fingerprints."""
    return f"{kind}-{sha256(data)[:8]}"


def installed_in(root: Path) -> Installed:
    """Return what this tool or the Node tool installed in a project."""
    for name in (MANIFEST, NODE_MANIFEST):
        with suppress(UnreadableError):
            if os.path.exists(f"{root}/{name}") and (summary := read_summary(root, name)).version:
                return Installed(summary.packs, summary.version)
    return Installed(["memory"] if os.path.isdir(f"{root}/.agents/skills/pack-memory") else [])


def _own_files(root: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the path from the root, with `/`, and the status of each file that is the user's own work."""
    for name, entry in files.walk(root, skip=_is_not_own_work):
        if not files.is_folder(entry):
            with suppress(OSError):
                yield name, entry.stat(follow_symlinks=False)


def _is_not_own_work(entry: os.DirEntry[str]) -> bool:
    if not files.is_folder(entry):
        return entry.name in _CLUTTER
    return (is_skipped(entry) and entry.name != ".github") or is_environment(entry.path)


def _configured_name(root: Path) -> str:
    """Return the name in the project's `config.yaml`, or nothing if that cannot be read."""
    try:
        text = files.read_text(root / CONFIG, files.YAML_LIMIT, within=trust.Area("the project", root))
        return secrets.mask(one_line(yaml.as_typed(text or "", CONFIG).get("name", "")))
    except UnreadableError:
        return ""


def _is_marker(path: str) -> bool:
    is_near_the_top = path.count("/") <= _MARKER_DEPTH and not _SAMPLE_FOLDERS.search(path)
    return is_near_the_top and bool(stacks.marker_of(path.rpartition("/")[2]))


def _fingerprints(root: Path, found: activity.FileStats) -> list[str]:
    """Return the marks by which the project is recognised after a move."""
    first_commit = _first_match(_FIRST_LOGGED_COMMIT, root / ".git/logs/HEAD")
    url = _first_match(_REMOTE_URL, root / ".git/config")
    marks = [mark("git", origin) for origin in (first_commit, url) if origin]
    if url:
        marks.append(mark("origin", _address(url)))
    with suppress(OSError):
        marks.append(f"folder-{root.stat().st_ino}")
    listing = sorted((name, info.st_size) for name, info in found.items() if "/" not in name)
    return [*marks, mark("name", os.fsencode(root.name)), mark("files", ascii(listing).encode())]


def _address(url: bytes) -> bytes:
    """Reduce a remote's URL to host and path, so that it is the same over SSH and HTTPS."""
    place = re.sub(rb"^(?:[\w+]+://)?(?:[^/@]+@)?", b"", url.strip().lower())
    return re.sub(rb":(?:\d+/)?/?", b"/", place, count=1).rstrip(b"/").removesuffix(b".git")


def _first_match(pattern: bytes, file: Path) -> bytes:
    found = re.search(pattern, files.read_start(file, files.YAML_LIMIT))
    return found[1] if found else b""

"""Find the brain that a project should use, and say why."""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus import files, git
from bmad_plus.errors import BmadError, UnreadableError
from bmad_plus.notes.store import Store
from bmad_plus.workspace import LOCAL, MEMORY, Workspace

VARIABLE = "BMAD_PLUS_BRAIN"
LINK = f"{MEMORY}/.brain-link"
OPT_OUT = f"{LOCAL}/no-brain"
GLOBAL, PORTFOLIO, CLAUDE = "bmad-global", "portfolio", "claude-memory"
_ENTRY_POINTS = ("index.md", "readme.md", "memory.md", "agents.md", "claude.md", "home.md", "start.md")


class Brain(NamedTuple):
    path: Path
    type: str
    reason: str

    def entry_point(self) -> Path | None:
        with suppress(OSError):
            pages = sorted(name for name in os.listdir(self.path) if name.lower().endswith(".md"))
            for wanted in _ENTRY_POINTS:
                if found := [name for name in pages if name.lower().lstrip("_0-. ") == wanted]:
                    return self.path / found[0]
        return None

    def as_json(self) -> dict[str, str]:
        return {"linked_brain": str(self.path), "brain_type": self.type, "reason": self.reason}


def global_path(workspace: Workspace) -> Path:
    if workspace.home is None or not os.path.isdir(workspace.home):
        raise BmadError(
            "There is no home folder to keep the global brain in. Set HOME to an existing folder."
        )
    return workspace.home / ".bmad-plus" / "brain"


def path_hash(project: Path) -> str:
    """The name of a project's card."""
    path = re.sub(r"^[A-Z]:", lambda drive: drive[0].lower(), str(project))
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:8]


def at(workspace: Workspace, path: Path, reason: str) -> Brain:
    """The brain in a folder that someone named. Its place decides what the tool may write there."""
    if workspace.home:
        for known, kind in ((".bmad-plus/brain", GLOBAL), (".claude/memory", CLAUDE)):
            if files.real(path) == files.real(workspace.home / known):
                return Brain(workspace.home / known, kind, reason)
    return Brain(path, PORTFOLIO, reason)


def named(workspace: Workspace, folder: str) -> Brain:
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    brain = at(workspace, path, "you chose it")
    if not os.path.isdir(path) and brain.type != GLOBAL:
        raise BmadError(f"{path} is not a folder, so it cannot be a brain. Create it, or check the path.")
    return brain


def candidates(workspace: Workspace) -> Iterator[Brain]:
    """Every brain that exists, best first."""
    if from_variable := _from_variable(workspace):
        yield from_variable
    yield from _on_disk(workspace)


def detect(workspace: Workspace) -> Brain:
    """The brain to link, which may be a global one that is still to be created."""
    return next(candidates(workspace), None) or Brain(
        global_path(workspace), GLOBAL, "no other brain was found"
    )


def in_use(workspace: Workspace) -> Brain | None:
    if from_variable := _from_variable(workspace):
        return from_variable
    if os.path.exists(workspace.root / OPT_OUT):
        return None
    return linked(workspace) or next(_on_disk(workspace), None)


def notes_in_use(workspace: Workspace) -> Store:
    brain = in_use(workspace)
    return Store(workspace, brain and brain.path)


def read_link(workspace: Workspace) -> dict[str, Any]:
    path = workspace.root / LINK
    try:
        return {} if files.leaves(path, workspace.root) else files.read_json(path) or {}
    except UnreadableError:
        return {}


def linked(workspace: Workspace) -> Brain | None:
    """The brain that `.brain-link` names, if the link can be trusted on this machine."""
    target = read_link(workspace).get("linked_brain")
    if not isinstance(target, str) or not os.path.isabs(target) or not os.path.isdir(target):
        return None
    is_detectable = any(files.real(found.path) == files.real(Path(target)) for found in _on_disk(workspace))
    if not is_detectable and git.tracks(files.real(workspace.root / LINK)):
        return None
    return at(workspace, Path(target), f"{LINK} names it")


def _from_variable(workspace: Workspace) -> Brain | None:
    value = workspace.env.get(VARIABLE)
    if not value:
        return None
    path = Path(os.path.abspath(os.path.expanduser(value)))
    if os.path.isdir(path):
        return Brain(path, PORTFOLIO, f"{VARIABLE} names it")
    workspace.warn(f"{VARIABLE} is ignored: {value} is not a folder.")
    return None


def _on_disk(workspace: Workspace) -> Iterator[Brain]:
    for folder in (workspace.root, *workspace.root.parents):
        path = folder / "_brain"
        # A link that came with a clone could point at any of the user's folders.
        if os.path.isdir(path) and not (files.leaves(path, folder) and git.tracks(path)):
            yield Brain(path, PORTFOLIO, "a _brain folder is in the project or above it")
    if workspace.home is None:
        return
    if os.path.isdir(path := workspace.home / ".bmad-plus" / "brain"):
        yield Brain(path, GLOBAL, "your global brain exists")
    with suppress(OSError):
        if set(os.listdir(path := workspace.home / ".claude" / "memory")) - {".DS_Store"}:
            yield Brain(path, CLAUDE, "Claude's memory folder has notes")

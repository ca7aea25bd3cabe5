"""The usual places for notes in a project, such as an ADR folder: find them, and tell their type of note."""

import os
import posixpath
from contextlib import suppress

from bmad_plus.base import files, paths, trust, worktree
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import NoteType
from bmad_plus.sources.listing import SUFFIXES, is_no_note, plain_path

_DECISION_FOLDERS = """adr adrs madr decisions decision-records decision-log architecture-decisions
    architectural-decisions architecture-decision-records architectural-decision-records design-decisions"""
# How a place's path ends, as `plain_path` spells it, and the type of its notes unless they name another.
_FOLDERS: dict[str, NoteType | None] = {
    **dict.fromkeys(_DECISION_FOLDERS.split(), NoteType.DECISION),
    **dict.fromkeys((".learnings", "docs/solutions", "doc/solutions", "docs/learnings"), NoteType.LESSON),
    **dict.fromkeys(("docs/lessons", "docs/lessons-learned", "lessons-learned"), NoteType.LESSON),
    **dict.fromkeys(("memory-bank", ".memory-bank", "memorybank", "cline-docs", ".serena/memories")),
    **dict.fromkeys((".claude/memory", ".claude/memories", ".ai/memory", ".agent/memory", ".cursor/memory")),
}
_FILES: dict[str, NoteType | None] = {
    **dict.fromkeys(("decisions.md", "decision-log.md", "decisionlog.md", "adr.md"), NoteType.DECISION),
    **dict.fromkeys(("design-decisions.md", "architecture-decisions.md"), NoteType.DECISION),
    **dict.fromkeys(("learnings.md", "lessons.md", "lessons-learned.md", "gotchas.md"), NoteType.LESSON),
}
_NAMES_THE_ADR_FOLDER = ".adr-dir"
# What lies in these folders is someone else's, a sample, or instructions that an assistant loads by itself.
_NOT_THE_PROJECTS_OWN = frozenset(
    """node-modules bower-components vendor vendored third-party thirdparty site-packages .venv venv dist
    build target test tests --tests-- testdata test-data fixture fixtures --fixtures-- example
    examples sample samples template templates -templates skills rules .clinerules
    worktrees -bmad .bmad""".split()
)


def usual_places(workspace: Workspace) -> list[str]:
    """Return the project's usual places for notes, from its root. A place within another is left out."""
    found = set()
    for name in worktree.names(workspace.root):
        if name.lower().endswith(SUFFIXES):
            found.add(_usual_place_of(name))
        elif posixpath.basename(name) == _NAMES_THE_ADR_FOLDER and _is_the_projects_own(name):
            found.add(_named_folder(workspace, name))
    places = {place for place in found if place and _is_really_inside(workspace, place)}
    return sorted(place for place in places if not any(place.startswith(f"{other}/") for other in places))


def type_of(path: str) -> NoteType | None:
    """Return the type of note that a folder or file of this name usually holds."""
    ending = f"/{plain_path(path)}"
    return next((kind for place, kind in (_FOLDERS | _FILES).items() if ending.endswith(f"/{place}")), None)


def _is_the_projects_own(name: str) -> bool:
    folders = plain_path(name).split("/")[:-1]
    return _NOT_THE_PROJECTS_OWN.isdisjoint(folders) and ".agents" not in folders


def _usual_place_of(name: str) -> str | None:
    parts, plain = name.split("/"), plain_path(name).split("/")
    if not _is_the_projects_own(name) or is_no_note(parts[-1]):
        return None
    for depth in range(1, len(parts)):
        if plain[depth - 1] in _FOLDERS or "/".join(plain[:depth][-2:]) in _FOLDERS:
            return "/".join(parts[:depth])
    return name if plain[-1] in _FILES else None


def _named_folder(workspace: Workspace, name: str) -> str | None:
    with suppress(BmadError):
        named = (files.read_text(workspace.root / name, files.INPUT_LIMIT) or "").strip().replace("\\", "/")
        folder = trust.inside(posixpath.normpath(posixpath.join(posixpath.dirname(name), named)))
        return folder if named and folder != "." else None
    return None


def _is_really_inside(workspace: Workspace, place: str) -> bool:
    path = paths.real(workspace.root / place)
    return path.is_relative_to(workspace.root) and os.path.exists(path)

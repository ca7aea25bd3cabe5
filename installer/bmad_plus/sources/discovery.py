"""The usual places for notes in a project, such as an ADR folder: find them, and tell their type of note."""

import os
import posixpath
import re
from contextlib import suppress

from bmad_plus.base import files, paths, trust, worktree
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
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
    "tasks/lessons": NoteType.LESSON,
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
    build target template templates -templates skills rules .clinerules worktrees -bmad .bmad""".split()
)
# So is what lies in a folder with one of these words in its name, as in `e2e-tests` and `SampleApp`.
_MADE_UP = regex(
    r"\b(?:unit)?(?:test|testing|e2e|fixture|example|sample|demo|mock)(?:data|case|suite|app)?s?\d*\b"
)


def usual_places(workspace: Workspace) -> list[str]:
    """Return the project's usual places for notes, from its root. A place within another is left out."""
    found = set()
    names = list(worktree.names(workspace.root))
    outgrown = {plain_path(name).removesuffix(".md") for name in names if _is_a_usual_file(name)}
    for name in names:
        if name.lower().endswith(SUFFIXES):
            found.add(_usual_place_of(name, outgrown))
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
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", posixpath.dirname(name))
    is_made_up = _MADE_UP.search(spaced.lower()) is not None
    return _NOT_THE_PROJECTS_OWN.isdisjoint(folders) and ".agents" not in folders and not is_made_up


def _is_a_usual_file(name: str) -> bool:
    return plain_path(posixpath.basename(name)) in _FILES


def _usual_place_of(name: str, outgrown: set[str]) -> str | None:
    """Return the place that holds a file. `outgrown` are folders such as `lessons/` beside `lessons.md`."""
    parts, plain = name.split("/"), plain_path(name).split("/")
    if not _is_the_projects_own(name) or is_no_note(parts[-1]):
        return None
    for depth in range(1, len(parts)):
        is_usual = plain[depth - 1] in _FOLDERS or "/".join(plain[:depth][-2:]) in _FOLDERS
        if is_usual or "/".join(plain[:depth]) in outgrown:
            return "/".join(parts[:depth])
    return name if _is_a_usual_file(name) else None


def _named_folder(workspace: Workspace, name: str) -> str | None:
    with suppress(BmadError):
        named = (files.read_text(workspace.root / name, files.INPUT_LIMIT) or "").strip().replace("\\", "/")
        folder = trust.inside(posixpath.normpath(posixpath.join(posixpath.dirname(name), named)))
        return folder if named and folder != "." else None
    return None


def _is_really_inside(workspace: Workspace, place: str) -> bool:
    path = paths.real(workspace.root / place)
    return path.is_relative_to(workspace.root) and os.path.exists(path)

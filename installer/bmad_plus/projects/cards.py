"""Preview and save the global brain's project cards."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import home
from bmad_plus.brain.detect import global_path
from bmad_plus.projects import overview, refresh
from bmad_plus.projects.card import CardValues
from bmad_plus.projects.draft import CardsDraft
from bmad_plus.projects.index import Index
from bmad_plus.projects.project import Project

# What the user typed for each card, by its project's id.
CardEdits = dict[str, dict[str, str]]


class Saved(NamedTuple):
    indexed: list[Project]
    files: list[Path]


def public(values: CardValues) -> CardValues:
    return {name: value for name, value in values.items() if name not in refresh.BOOKKEEPING}


def has_index(workspace: Workspace) -> bool:
    try:
        return os.path.isdir(global_path(workspace) / "projects")
    except BmadError:
        return False


def preview(workspace: Workspace, projects: list[Project]) -> dict[Path, CardValues]:
    """Each project's card as it would be written."""
    matched = Index(workspace).match(projects) if has_index(workspace) else {}
    return {
        project.path: public(refresh.refreshed(project, matched.get(project.path), workspace.today))
        for project in projects
    }


def save(
    workspace: Workspace,
    projects: list[Project],
    edits: CardEdits | None = None,
    scanned: Path | None = None,
    dry_run: bool = False,
) -> Saved:
    """Write these projects' cards and the overview; mark what is gone from under `scanned`."""
    written: list[Path] = []

    def attempt() -> list[Project]:
        draft = _draft(workspace, projects, edits or {}, scanned)
        table = overview.rewrite(global_path(workspace), [row for row in draft.rows.values() if row])
        written.extend(home.missing_files(workspace, home.Identity()))
        written.extend(draft.rewrites)
        if table:
            written.append(table.path)
        if not dry_run:
            _write(workspace, draft, table)
        return draft.indexed

    with nullcontext() if dry_run else home.locked(workspace):
        indexed = atomic.retrying(attempt)
    return Saved(indexed, list(dict.fromkeys(written)))


def _draft(
    workspace: Workspace, projects: list[Project], edits: CardEdits, scanned: Path | None
) -> CardsDraft:
    draft = CardsDraft(Index(workspace), projects, workspace.today)
    for project in projects:
        draft.add(project, edits.get(project.hash, {}))
    if scanned:
        draft.mark_missing(scanned)
    return draft


def _write(workspace: Workspace, draft: CardsDraft, table: atomic.Rewrite | None) -> None:
    home.complete(workspace, home.Identity())
    _rename(draft.renames)
    if table:  # first, since an install that finds its card in place writes neither
        atomic.write_over(table.path, table.before, table.after)
    atomic.write_many_over(list(draft.rewrites.values()))


def _rename(renames: dict[Path, Path]) -> None:
    """By way of other names, since one card may take the name that another gives up."""
    aside = {old: old.with_stem(f"{old.stem}-{os.urandom(4).hex()}") for old in renames}
    for old in renames:
        files.move(old, aside[old])
    for old, new in renames.items():
        files.move(aside[old], new)

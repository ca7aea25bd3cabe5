"""Every file that may hold what someone told the tool."""

import os
from collections.abc import Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, paths, trust
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MANIFEST, PACK_RECORDS
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import Brain
from bmad_plus.evidence import runs
from bmad_plus.packs.pack import SKILLS
from bmad_plus.sources import sources
from bmad_plus.sources.listing import FoundFiles
from bmad_plus.sources.sources import SourceGroup
from bmad_plus.workflows import export, pages, tool_files

_NEVER_OURS = frozenset({".git", "node_modules", "__pycache__", ".venv"})


class PlaceKind(StrEnum):
    NOTE = "note"
    RECORD = "record"
    BRAIN = "brain"
    EXPORT = "export"
    BACKUP = "backup"  # and the drafts beside them
    INSTALLED = "installed"
    PAGE = "page"
    TEMPORARY = "temporary"
    CACHE = "cache"
    SOURCE = "source"
    USERS = "user's file"  # the tool has a block or a setting in it, or keeps its notes beside it


class Candidate(NamedTuple):
    path: Path
    kind: PlaceKind


def candidates(workspace: Workspace, brain: Brain | None) -> list[Candidate]:
    """Each file once, as the first kind that it is found to be."""
    unique: dict[Path, Candidate] = {}
    for path, kind in _all(workspace, brain):
        is_temporary = path.name.endswith(TEMPORARY)
        unique.setdefault(paths.real(path), Candidate(path, PlaceKind.TEMPORARY if is_temporary else kind))
    return list(unique.values())


def _all(workspace: Workspace, brain: Brain | None) -> Iterator[tuple[Path, PlaceKind]]:
    scope = {SourceGroup.NOTES: [*sources.own(workspace), *sources.all_listed(workspace)[0]]}
    listing = FoundFiles(workspace, scope | sources.of_brain(brain and brain.path))
    for trouble in listing.troubles:
        workspace.warn(trouble.warning)
    for file in sorted(listing.files, key=lambda file: (file.source.part == SourceGroup.BRAIN, file.name)):
        own_kind = PlaceKind.BRAIN if file.source.part == SourceGroup.BRAIN else PlaceKind.NOTE
        yield Path(file.path), PlaceKind.SOURCE if file.source.is_foreign else own_kind
    folders = {
        workspace.memory: PlaceKind.NOTE,
        workspace.records: PlaceKind.RECORD,
        workspace.root / runs.FOLDER: PlaceKind.RECORD,
        workspace.local: PlaceKind.BACKUP,
    }
    if brain and brain.type == detect.GLOBAL:
        folders[brain.path] = PlaceKind.BRAIN
    if workspace.home and workspace.home.is_dir():  # it may have been this project's brain before
        folders[detect.global_path(workspace)] = PlaceKind.BRAIN
    for folder, kind in folders.items():
        yield from ((path, kind) for path in walk(folder))
    if brain:
        yield from ((path, PlaceKind.TEMPORARY) for path in walk(brain.path) if path.name.endswith(TEMPORARY))
    yield from _installed(workspace)
    yield from _made_from_the_notes(workspace)


def walk(folder: Path) -> Iterator[Path]:
    """The regular files below a folder, without following a link there."""
    if not trust.is_trusted(folder):
        return
    for parent, folders, names in os.walk(folder):
        folders[:] = [n for n in sorted(set(folders) - _NEVER_OURS) if not trust.is_link(Path(parent, n))]
        for name in sorted(names):
            path = Path(parent, name)
            if path.is_file() and not path.is_symlink():
                yield path


def _installed(workspace: Workspace) -> Iterator[tuple[Path, PlaceKind]]:
    """An answer to a pack's question ends up in its record, and in its files."""
    for name in (MANIFEST, *sorted(tool_files.installed(workspace.root))):
        with suppress(BmadError):
            path = workspace.root / trust.inside(name)
            if path.is_file() and paths.real(path).is_relative_to(workspace.root):
                is_ours = name == MANIFEST or (_is_of_a_skill(workspace, name) and paths.real(path) == path)
                yield path, PlaceKind.INSTALLED if is_ours else PlaceKind.USERS
    for record in walk(workspace.root / PACK_RECORDS):
        yield record, PlaceKind.INSTALLED
        with suppress(BmadError, TypeError):
            for name in (files.read_json(record, files.NO_LIMIT) or {}).get("folders", ()):
                folder = workspace.root / trust.inside(name)
                if _is_of_a_skill(workspace, name) and paths.real(folder) == folder:
                    yield from ((path, PlaceKind.INSTALLED) for path in walk(folder))


def _is_of_a_skill(workspace: Workspace, name: str) -> bool:
    """Or of the copy that an assistant has of one, where no link could be made."""
    return name.startswith(f"{SKILLS}/") or any(
        os.path.isfile(workspace.root / folder / "SKILL.md")
        and os.path.isdir(workspace.root / SKILLS / folder.name)
        for folder in (Path(name), *Path(name).parents[:-1])
    )


def _made_from_the_notes(workspace: Workspace) -> Iterator[tuple[Path, PlaceKind]]:
    """Exports and pages can be given any name, so each file of the project is known by how it starts."""
    for done, path in enumerate(walk(workspace.root)):
        workspace.progress("Looking for exports", done, 0)
        if path.name.endswith(TEMPORARY):
            yield path, PlaceKind.TEMPORARY
        elif export.is_export(path):
            yield path, PlaceKind.EXPORT
        elif pages.is_page(path):
            yield path, PlaceKind.PAGE

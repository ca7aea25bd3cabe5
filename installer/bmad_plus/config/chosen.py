"""The sources of a project: its own folders, those in `config.yaml`, and those that this user added."""

import os
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from bmad_plus.base import paths, preferences, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import sources
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.listing import Trouble, TroubleKind
from bmad_plus.catalogue.sources import Part, Scope, Source
from bmad_plus.config import settings
from bmad_plus.config.settings import Listed
from bmad_plus.notes.entry import Hints, Level, NoteType, Split

USERS_KEY = "sources"


def open_catalogue(workspace: Workspace, more: Scope, variant: str = "", is_quiet: bool = False) -> Catalogue:
    """The catalogue of all the project's sources, and of some more."""
    listed, problems = all_listed(workspace)
    troubles = [Trouble(Level.PROJECT, CONFIG, problem, kind=TroubleKind.MALFORMED) for problem in problems]
    scope = {Part.NOTES: [*sources.own(workspace), *listed]} | more
    return Catalogue(workspace, scope, variant, is_quiet, troubles)


def all_listed(workspace: Workspace) -> tuple[list[Source], list[str]]:
    """The sources that someone named, and what is wrong with the others."""
    config = settings.read(workspace)
    found, problems = [], list(config.problems)
    for listed in config.sources:
        try:
            found.append(source(workspace, listed._replace(path=_inside(workspace, listed.path))))
        except BmadError as error:
            problems.append(str(error))
    try:
        found += [source(workspace, listed) for listed in users_own(workspace, preferences.read())]
    except UnreadableError as error:
        problems.append(f"{error} The sources that you added outside the project are not read.")
    return list({one.name: one for one in found}.values()), problems


def users_own(workspace: Workspace, values: dict[str, Any]) -> Iterator[Listed]:
    by_project = values.get(USERS_KEY)
    items = by_project.get(str(workspace.root)) if isinstance(by_project, dict) else None
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and os.path.isabs(path := str(item.get("path"))):
            kind, entries = item.get("type"), item.get("entries")
            yield Listed(
                path, kind if kind in list(NoteType) else None, entries if entries in list(Split) else None
            )


def source(workspace: Workspace, listed: Listed) -> Source:
    from bmad_plus.catalogue import usual_places

    hints = Hints(
        type=NoteType(listed.type) if listed.type else None,
        usual_type=usual_places.type_of(listed.path),
        split=Split(listed.entries) if listed.entries else None,
    )
    is_own = paths.is_own_file(listed.path)
    return Source(listed.path, workspace.root / listed.path, is_writable=is_own, hints=hints, is_listed=True)


def _inside(workspace: Workspace, path: str) -> str:
    """`config.yaml` comes with the repository, so it can name nothing outside it."""
    if Path(path).is_relative_to(workspace.root):
        path = Path(path).relative_to(workspace.root).as_posix()
    written = PureWindowsPath(path)
    is_inside = not (
        written.anchor or path.startswith("~") or "\0" in path or {"..", ".git"} & set(written.parts)
    )
    if is_inside and path != ".":
        spelled = paths.found_under(workspace.root, path)
        if ".git" not in spelled.split("/") and not _leaves_by_a_link(workspace, spelled):
            return spelled
    raise BmadError(
        f"{CONFIG} names {path}, which is not inside the project, so it is not read. Remove it there. "
        "To read an outside folder on this machine, run `bmad-plus memory sources add PATH`."
    )


def _leaves_by_a_link(workspace: Workspace, path: str) -> bool:
    place = workspace.root / path
    if paths.is_own_file(path) or paths.real(place).is_relative_to(workspace.root):
        return False
    return not any(trust.is_allowed(step) for step in (place, *place.parents) if trust.is_link(step))

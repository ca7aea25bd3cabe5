"""List, suggest, add and remove the places whose notes are read where they are."""

import os
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.table import memory_folders
from bmad_plus.base import atomic, files, paths, preferences, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import NoteType
from bmad_plus.sources import config, discovery, sources
from bmad_plus.sources.config import Listed, normal_path
from bmad_plus.sources.listing import SUFFIXES
from bmad_plus.sources.sources import Source, SourceGroup


class Described(NamedTuple):
    """A source as `memory sources` lists it."""

    name: str
    path: Path
    type: str
    entries: int
    split: str | None
    is_missing: bool

    @property
    def is_outside(self) -> bool:
        return os.path.isabs(self.name)


def in_use(catalogue: Catalogue) -> list[Described]:
    """Describe the sources that someone has listed."""
    listed = [source for source in catalogue.scope[SourceGroup.NOTES] if source.is_listed]
    counts = {source.name: Counter[str]() for source in listed}
    for source_file, kind, count in queries.entry_counts(catalogue):
        if holding := [source.name for source in listed if source.holds(source_file)]:
            counts[max(holding, key=len)][kind] += count
    return [_described(source, counts[source.name]) for source in listed]


def suggested(workspace: Workspace) -> list[Described]:
    """Return the usual places that hold notes and are not read yet. Nothing of them is stored."""
    known = sources.all_listed(workspace)[0]
    names = [*discovery.usual_places(workspace), *memory_folders(workspace)]
    unread = [name for name in names if not any(source.holds(name) for source in known)]
    new = [sources.listed_source(workspace, Listed(name)) for name in unread]
    if not new:
        return []
    with Catalogue(workspace, {SourceGroup.NOTES: new}, variant=None, is_quiet=True) as catalogue:
        return [described for described in in_use(catalogue) if described.entries]


def add(memory: Memory, given: str, kind: str | None = None, entries: str | None = None) -> str:
    """Add a source, or change the settings of one that is listed already. Return its name."""
    workspace, brain = memory.workspace, memory.brain
    listed = Listed(name_of(workspace, given), kind, entries)
    check_readable(workspace, listed.path)
    path = paths.real(workspace.root / listed.path)
    if workspace.root.is_relative_to(path) or ".git" in Path(listed.path).parts:
        raise BmadError(f"{path} cannot be a source. Name the folder or the file that holds the notes.")
    if paths.is_own_file(listed.path) and not (listed.type or listed.entries):
        raise BmadError(f"{listed.path} is read already. --entries or --type would change how.")
    if brain and os.path.isabs(listed.path) and path.is_relative_to(paths.real(brain.path)):
        raise BmadError(f"{path} is in your brain, which is read already.")
    _replace(workspace, listed.path, listed)
    return listed.path


def remove(workspace: Workspace, given: str) -> str:
    """Remove a source from the list, even a missing or refused one. Return its name."""
    known = [*config.read_config(workspace).sources, *sources.users_own(workspace, preferences.read())]
    names = [listed.path for listed in known]
    name = normal_path(given) if normal_path(given) in names else name_of(workspace, given)
    if name not in names:
        raise BmadError(f"{given} is not a source. `bmad-plus memory sources` lists them.")
    _replace(workspace, name, None)
    return name


def name_of(workspace: Workspace, given: str) -> str:
    """Return a source's name: its path from the project's root, or its full path if it is outside.

    A relative `given` starts in the current folder, or else at the root.
    """
    path = Path(os.path.expanduser(given))
    if not path.is_absolute():
        from_here = Path(os.path.abspath(path))
        is_in_project = paths.real(Path.cwd()).is_relative_to(workspace.root)
        is_here = is_in_project and os.path.lexists(from_here)
        is_from_root = not is_here and os.path.lexists(workspace.root / path)
        path = Path(os.path.abspath(workspace.root / path)) if is_from_root else from_here
    if path.is_relative_to(workspace.root) and paths.is_own_file(path.relative_to(workspace.root).as_posix()):
        return path.relative_to(workspace.root).as_posix()  # the notes' folder may itself be the user's link
    trust.check_links(path)
    place = paths.real(path)
    return (place.relative_to(workspace.root) if place.is_relative_to(workspace.root) else place).as_posix()


def check_readable(workspace: Workspace, name: str) -> None:
    path = workspace.root / name
    if not os.path.exists(path):
        raise BmadError(f"{path} does not exist. Check the path.")
    if not path.is_dir() and not (path.is_file() and name.lower().endswith(SUFFIXES)):
        raise BmadError(f"{path} is neither a folder nor a Markdown file.")


def _described(source: Source, counts: Counter[str]) -> Described:
    commonest = counts.most_common(1)[0][0] if counts else None
    kind = source.hints.type or commonest or source.hints.usual_type or NoteType.OTHER
    is_missing = not os.path.exists(source.root)
    return Described(source.name, source.root, str(kind), counts.total(), source.hints.split, is_missing)


def _replace(workspace: Workspace, name: str, new: Listed | None) -> None:
    """Store a source, or remove it if `new` is None. An outside one goes in the user's own preferences."""

    def changed(old: list[Listed]) -> list[Listed]:
        kept = [listed for listed in old if listed.path != name]
        if new is None:
            return kept
        earlier = next((listed for listed in old if listed.path == name), new)
        return [*kept, Listed(name, new.type or earlier.type, new.entries or earlier.entries)]

    def in_preferences(values: dict[str, Any]) -> None:
        wanted = [listed.as_mapping() for listed in changed(list(sources.users_own(workspace, values)))]
        if not isinstance(values.get(sources.USERS_KEY), dict):
            values[sources.USERS_KEY] = {}
        values[sources.USERS_KEY][str(workspace.root)] = wanted

    def in_config(document: files.Document) -> str:
        wanted = changed(config.parse(document.text).sources)
        return config.with_sources(document.text, wanted, document.newline)

    is_in_config = new is None and name in (listed.path for listed in config.read_config(workspace).sources)
    if os.path.isabs(name) and not is_in_config:
        preferences.change(in_preferences)
    else:
        with workspace.locked():
            atomic.edit(config.path_of(workspace), in_config)

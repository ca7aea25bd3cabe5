"""Show entries and sources, and let an install offer the sources that it finds."""

import os
from typing import NamedTuple

from bmad_plus.base import programs
from bmad_plus.base.text import inline, plural, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli import prompts
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install.state import Request, installed_manifest
from bmad_plus.memory import manage_sources
from bmad_plus.memory.manage_sources import Described
from bmad_plus.memory.memory import Memory, missing_paths
from bmad_plus.notes.entry import Entry
from bmad_plus.packs.builtin import MEMORY_PACK
from bmad_plus.sources import config


def show_entry(console: Console, entry: Entry) -> None:
    console.say(
        " · ".join(filter(None, (entry.id, entry.type, entry.date, entry.status, console.path(entry.place)))),
        "dim",
    )
    console.say(entry.text)
    say_drift(console, entry)


def say_drift(console: Console, entry: Entry, indent: str = "") -> None:
    if entry.drift:
        console.say(f"{indent}May be out of date: {'; '.join(entry.drift)}.", "yellow")


def warn_of_absent(console: Console, workspace: Workspace, given: tuple[str, ...]) -> None:
    """Warn of each path that does not exist, since a note with a mistyped path never comes up."""
    for path in missing_paths(workspace, given):
        console.warn(
            f"{inline(path)} does not exist. If that is a slip, use `bmad-plus memory edit --files`."
        )


def named(console: Console, entry: Entry) -> str:
    return f'"{shorten(entry.title, 80)}" ({entry.id}, {console.path(entry.place)})'


class FoundSources(NamedTuple):
    taken: list[Described]
    offered: list[Described]


NOTHING_FOUND = FoundSources([], [])


def choose(workspace: Workspace, request: Request, asks: bool) -> FoundSources:
    """Choose the sources for an install to read.

    A first install takes those inside the project. An outside source is taken only if the user ticks it.
    """
    is_installed = MEMORY_PACK in installed_manifest(workspace)[0].packs
    if not workspace.root.is_dir() or not (is_installed or MEMORY_PACK in (request.packs or [MEMORY_PACK])):
        return NOTHING_FOUND
    found = manage_sources.suggested(workspace)
    if is_installed or os.path.lexists(config.path_of(workspace)):
        return FoundSources([], found)
    names = [source.name for source in found if not source.is_outside]
    if asks and found:
        labels = {source.name: _name_with_count(workspace, source) for source in found}
        names = prompts.tick("Read these notes where they are?", labels, names)
        return FoundSources([source for source in found if source.name in names], [])
    return FoundSources([s for s in found if s.name in names], [s for s in found if s.name not in names])


def settle(console: Console, workspace: Workspace, found: FoundSources, dry_run: bool) -> None:
    """Finish an install's sources: store the outside ones that the user ticked, and say what is read."""
    if found.taken:
        console.say(f"\n{'Would read' if dry_run else 'Reading'} these notes where they are:", "bold")
    for source in found.taken:
        if source.is_outside and not dry_run:
            with Memory(workspace) as memory:
                manage_sources.add(memory, source.name)
        console.say(f"  {_name_with_count(workspace, source)}")
    offer(console, workspace, found.offered)


def shown(workspace: Workspace, name: str) -> str:
    return inline(tilde(workspace, name))


def _name_with_count(workspace: Workspace, source: Described) -> str:
    return f"{shown(workspace, source.name)} ({plural(source.entries, 'entry')})"


def table(console: Console, workspace: Workspace, sources: list[Described]) -> None:
    rows = [
        (
            shown(workspace, source.name),
            source.type,
            "missing" if source.is_missing else source.entries,
            "you" if source.is_outside else "the team",
        )
        for source in sources
    ]
    console.table(("Source", "Type", "Entries", "Read for"), rows)


def offer(console: Console, workspace: Workspace, suggested: list[Described]) -> None:
    if suggested:
        console.say("\nThese places have notes too. To read one where it is:", "bold")
    for source in suggested:
        name = shown(workspace, source.name)
        is_plain = programs.quoted(name.lstrip("~")) == name.lstrip("~")  # a shell expands no ~ in quotes
        quoted = name if is_plain else programs.quoted(inline(source.name))
        console.parts(
            (f"  bmad-plus memory sources add {quoted}", ""),
            (f"  # {plural(source.entries, 'entry')}", "dim"),
        )

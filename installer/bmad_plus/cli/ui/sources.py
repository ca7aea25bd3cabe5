"""Show sources, and offer those that were found."""

import shlex

from bmad_plus.base.text import inline, plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.workflows.sources import Described


def shown(workspace: Workspace, name: str) -> str:
    return inline(tilde(workspace, name))


def counted(workspace: Workspace, source: Described) -> str:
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
        quoted = (
            name if shlex.quote(name.lstrip("~")) == name.lstrip("~") else shlex.quote(inline(source.name))
        )
        console.parts(
            (f"  bmad-plus memory sources add {quoted}", ""),
            (f"  # {plural(source.entries, 'entry')}", "dim"),
        )

"""Show entries."""

from bmad_plus.base.text import inline, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console
from bmad_plus.notes.entry import Entry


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
    """With a mistyped path, a note never comes up."""
    from bmad_plus.memory import memory

    for path in memory.absent(workspace, given):
        console.warn(
            f"{inline(path)} does not exist. If that is a slip, use `bmad-plus memory edit --files`."
        )


def named(console: Console, entry: Entry) -> str:
    return f'"{shorten(entry.title, 80)}" ({entry.id}, {console.path(entry.place)})'

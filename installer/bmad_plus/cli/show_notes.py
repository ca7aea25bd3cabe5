"""Show entries, and the sources that they are read from."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING

from bmad_plus.base import programs
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.installed import read_summary
from bmad_plus.base.text import inline, plural, shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.console import Console, tilde
from bmad_plus.guards import rule
from bmad_plus.notes.entry import Entry

if TYPE_CHECKING:
    from bmad_plus.memory.guarding.changes import Trial
    from bmad_plus.memory.manage_sources import Described


def show_entry(console: Console, entry: Entry) -> None:
    say_facts(console, "", entry.id, entry.type, entry.date, entry.status, console.path(entry.place))
    console.say(entry.text)
    say_drift(console, entry)


def say_facts(console: Console, indent: str, *facts: str | None) -> None:
    console.say(indent + " · ".join(filter(None, facts)), "dim")


def say_drift(console: Console, entry: Entry, indent: str = "") -> None:
    if entry.code.drift:
        console.say(f"{indent}May be out of date: {'; '.join(entry.code.drift)}.", "yellow")


def named(console: Console, entry: Entry) -> str:
    """Return an entry's title, id and place, for use in a sentence."""
    return f'"{shorten(entry.title, 80)}" ({entry.id}, {console.path(entry.place)})'


def source_name(workspace: Workspace, name: str) -> str:
    return inline(tilde(workspace, name))


def source_label(workspace: Workspace, source: Described) -> str:
    return f"{source_name(workspace, source.name)} ({plural(source.entries, 'entry')})"


def offer_sources(console: Console, workspace: Workspace, suggested: list[Described]) -> None:
    """Print the command that adds each suggested source."""
    if suggested:
        console.say("\nThese places have notes too. To read one where it is:", "bold")
    for source in suggested:
        name = source_name(workspace, source.name)
        is_plain = programs.quoted(name.lstrip("~")) == name.lstrip("~")  # a shell expands no ~ in quotes
        quoted = name if is_plain else programs.quoted(inline(source.name))
        console.parts(
            (f"  bmad-plus memory sources add {quoted}", ""),
            (f"  # {plural(source.entries, 'entry')}", "dim"),
        )


def say_guard(console: Console, workspace: Workspace, entry: Entry, trial: Trial | None) -> None:
    """Say what a note that was just saved refuses, if anything."""
    if not (found := rule.of_entry(entry).rule):
        return
    console.say(f"As a guard: {rule.describe(found)}.")
    if trial and trial.commits:
        console.say(f"It would have stopped {trial.stopped} of {plural(trial.commits, 'recent commit')}.")
    with suppress(UnreadableError):
        if "guard" not in read_summary(workspace.root).hook_events:
            console.say("To have it stop an assistant, run `bmad-plus install --hooks`.", "yellow")

"""`memory list`."""

from typing import Any

import click

from bmad_plus.base.text import plural, shorten
from bmad_plus.catalogue.catalogue import Filters
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import all_option, open_memory, since_option, type_option
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import say_drift
from bmad_plus.guards.rule import is_guard
from bmad_plus.memory import lookup, replies
from bmad_plus.notes.entry import TYPES, Entry

_COLUMNS = ("Id", "Type", "Date", "Status", "Title", "Place")


@options.command("bmad-plus memory list --type decision --status active", name="list")
@type_option(TYPES[:-1], "Only this type.")
@click.option("--status", metavar="S", help="Only this status, such as active or superseded.")
@since_option
@all_option
@click.option(
    "--scope", type=click.Choice(["project", "brain", "all"]), default="project", help="Default: project."
)
def list_entries(console: Console, kind: str | None, scope: str, **given: Any) -> None:
    """List the entries."""
    filters = Filters(kind, level=None if scope == "all" else scope, **given)
    entries = lookup.entries(open_memory(console), filters)
    if console.as_json:
        console.data({"entries": list(map(replies.entry, entries))})
    elif entries:
        columns = _COLUMNS[:-1] if console.is_narrow else _COLUMNS
        rows = [(e.id, e.type, e.date or "", _state(e), shorten(e.title, 70), e.short_place) for e in entries]
        console.table(columns, [row[: len(columns)] for row in rows])
        for entry in entries:
            if console.is_narrow and entry.indexed.branch:
                console.say(f"{entry.id}  {entry.short_place}", "dim")
            say_drift(console, entry, f"{entry.id}  ")
    console.say(f"{plural(len(entries), 'entry')}.", "dim")


def _state(entry: Entry) -> str:
    return ", ".join(filter(None, (entry.status, "guard" if is_guard(entry) else None)))

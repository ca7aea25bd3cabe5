"""`memory list` and `memory show`."""

import click

from bmad_plus.brain import detect
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.memory import lookup
from bmad_plus.notes.entry import PROJECT, TYPES, Entry
from bmad_plus.notes.store import Store
from bmad_plus.text import plural, shorten


def show_entry(console: Console, entry: Entry) -> None:
    console.say(
        " · ".join(filter(None, (entry.id, entry.type, entry.date, entry.status, console.path(entry.place)))),
        "dim",
    )
    console.say(entry.text)


@options.command("bmad-plus memory list --type decision --status active", name="list")
@click.option("--type", "kind", type=click.Choice(TYPES[:-1], case_sensitive=False), help="Only this type.")
@click.option("--status", metavar="S", help="Only this status, such as active or superseded.")
@click.option("--since", type=options.day, metavar="DATE", help="Only entries of this day or later.")
@click.option("--all", "with_archived", is_flag=True, help="Archived entries too.")
@click.option(
    "--scope", type=click.Choice(["project", "brain", "all"]), default=PROJECT, help="Default: project."
)
def list_entries(
    console: Console, kind: str | None, status: str | None, since: str | None, with_archived: bool, scope: str
) -> None:
    """List the entries."""
    workspace = console.project()
    notes = Store(workspace) if scope == PROJECT else detect.notes_in_use(workspace)
    entries = [
        e for e in lookup.listed(notes, kind, status, since, with_archived) if scope in (e.level, "all")
    ]
    console.data({"entries": [entry.as_json() for entry in entries]})
    if entries and not console.as_json:
        rows = [
            (
                e.id,
                e.type,
                e.date or "",
                e.status or "",
                shorten(e.title, 70),
                e.short_place,
            )
            for e in entries
        ]
        columns = ("Id", "Type", "Date", "Status", "Title", "Place")[: 5 if console.is_narrow else 6]
        console.table(columns, [row[: len(columns)] for row in rows])
    console.say(f"{plural(len(entries), 'entry')}.", "dim")


@options.command('bmad-plus memory show "migrations at startup"')
@click.argument("entry", type=options.text)
def show(console: Console, entry: str) -> None:
    """Print one entry whole. ENTRY is an id, or enough of a title to be unique."""
    found = lookup.find(detect.notes_in_use(console.project()), entry)
    console.data({"entry": found.as_json()})
    show_entry(console, found)

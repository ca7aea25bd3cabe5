"""`memory list`."""

import click

from bmad_plus.base.text import plural, shorten
from bmad_plus.brain import detect
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.notes.entry import TYPES, Level
from bmad_plus.notes.store import Store
from bmad_plus.workflows import lookup


@options.command("bmad-plus memory list --type decision --status active", name="list")
@click.option("--type", "kind", type=click.Choice(TYPES[:-1], case_sensitive=False), help="Only this type.")
@click.option("--status", metavar="S", help="Only this status, such as active or superseded.")
@click.option("--since", type=options.day, metavar="DATE", help="Only entries of this day or later.")
@click.option("--all", "with_archived", is_flag=True, help="Archived entries too.")
@click.option(
    "--scope", type=click.Choice(["project", "brain", "all"]), default="project", help="Default: project."
)
def list_entries(
    console: Console, kind: str | None, status: str | None, since: str | None, with_archived: bool, scope: str
) -> None:
    """List the entries."""
    workspace = console.project()
    notes = Store(workspace) if scope == Level.PROJECT else detect.notes_in_use(workspace)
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

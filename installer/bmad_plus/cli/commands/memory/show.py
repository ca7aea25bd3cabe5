"""`memory show`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory import lookup, replies
from bmad_plus.memory.memory import Memory


@options.command('bmad-plus memory show "migrations at startup"')
@click.argument("entry", type=options.text)
def show(console: Console, entry: str) -> None:
    """Print one entry whole. ENTRY is an id, or enough of a title to be unique."""
    with Memory(console.project()) as memory:
        found = lookup.show(memory, entry)
    console.data({"entry": replies.entry(found)})
    show_entry(console, found)

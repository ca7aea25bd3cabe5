"""`memory show`."""

from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import entry_argument, open_memory
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory import lookup, replies


@options.command('bmad-plus memory show "migrations at startup"')
@entry_argument
def show(console: Console, entry: str) -> None:
    """Print one entry whole. ENTRY is an id, or enough of a title to be unique."""
    found = lookup.show(open_memory(console), entry)
    console.data({"entry": replies.entry(found)})
    show_entry(console, found)

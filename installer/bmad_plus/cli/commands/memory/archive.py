"""`memory archive`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import named
from bmad_plus.memory import replies
from bmad_plus.memory.archive import archive as archive_entry
from bmad_plus.memory.memory import Memory


@options.command('bmad-plus memory archive "Sessions live in Redis"')
@click.argument("entry", type=options.text)
def archive(console: Console, entry: str) -> None:
    """Mark an entry [ARCHIVED] and move it to the end of its file."""
    with Memory(console.project()) as memory:
        found, is_done_now = archive_entry(memory, entry)
    console.data({"entry": replies.entry(found), "archived": is_done_now})
    console.say(f"{'Archived' if is_done_now else 'Already archived:'} {named(console, found)}.")

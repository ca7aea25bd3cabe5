"""`memory restore`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import named
from bmad_plus.memory import replies
from bmad_plus.memory.archive import restore as restore_entry
from bmad_plus.memory.memory import Memory


@options.command('bmad-plus memory restore "Sessions live in Redis"')
@click.argument("entry", type=options.text)
def restore(console: Console, entry: str) -> None:
    """Bring an archived entry back into use."""
    with Memory(console.project()) as memory:
        found, is_done_now = restore_entry(memory, entry)
    console.data({"entry": replies.entry(found), "restored": is_done_now})
    console.say(f"{'Restored' if is_done_now else 'Not archived:'} {named(console, found)}.")
    if found.replaced_by:
        console.say(f"It is still superseded, by {found.replaced_by}.", "yellow")
    elif not found.is_current:
        remedy = f"`bmad-plus memory edit {found.id} --field Status=active` changes that."
        console.say(f"Its status is still '{found.status}'. {remedy}", "yellow")

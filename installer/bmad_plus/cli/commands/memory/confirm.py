"""`memory confirm`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import named
from bmad_plus.memory import replies
from bmad_plus.memory.archive import confirm as confirm_entries
from bmad_plus.memory.memory import Memory


@options.command("bmad-plus memory confirm 3fa1c2d9b7 b7e05a11c4")
@click.argument("entries", nargs=-1, required=True, type=options.text, metavar="ENTRY...")
@options.dry_run
def confirm(console: Console, entries: tuple[str, ...], dry_run: bool) -> None:
    """Record that entries still hold, once you have checked them.

    Each gets a Reviewed field with today's date and the commit, and its Files field follows any rename.
    That settles its drift, and for 90 days the advice to look at an old decision.
    """
    with Memory(console.project()) as memory:
        confirmed = confirm_entries(memory, list(entries), dry_run)
    console.data({"entries": list(map(replies.entry, confirmed)), "dryRun": dry_run})
    for entry in confirmed:
        console.say(f"{'Would confirm' if dry_run else 'Confirmed'} {named(console, entry)}.")

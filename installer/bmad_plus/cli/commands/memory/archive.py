"""The commands that say whether an entry still holds: `memory archive`, `restore` and `confirm`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import entry_argument, open_memory
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import named
from bmad_plus.memory import replies
from bmad_plus.memory.archive import confirm as confirm_entries
from bmad_plus.memory.archive import set_archived


@options.command('bmad-plus memory archive "Sessions live in Redis"')
@entry_argument
def archive(console: Console, entry: str) -> None:
    """Mark an entry [ARCHIVED] and move it to the end of its file."""
    found, is_done_now = set_archived(open_memory(console), entry, True)
    console.data({"entry": replies.entry(found), "archived": is_done_now})
    console.say(f"{'Archived' if is_done_now else 'Already archived:'} {named(console, found)}.")


@options.command('bmad-plus memory restore "Sessions live in Redis"')
@entry_argument
def restore(console: Console, entry: str) -> None:
    """Bring an archived entry back into use."""
    found, is_done_now = set_archived(open_memory(console), entry, False)
    console.data({"entry": replies.entry(found), "restored": is_done_now})
    console.say(f"{'Restored' if is_done_now else 'Not archived:'} {named(console, found)}.")
    if found.replaced_by:
        console.say(f"It is still superseded, by {found.replaced_by}.", "yellow")
    elif not found.is_current:
        remedy = f"`bmad-plus memory edit {found.id} --field Status=active` changes that."
        console.say(f"Its status is still '{found.status}'. {remedy}", "yellow")


@options.command("bmad-plus memory confirm 3fa1c2d9b7 b7e05a11c4")
@click.argument("entries", nargs=-1, required=True, type=options.text, metavar="ENTRY...")
@options.dry_run
def confirm(console: Console, entries: tuple[str, ...], dry_run: bool) -> None:
    """Record that entries still hold, once you have checked them.

    Each gets a Reviewed field with today's date and the commit, and its Files field follows any rename.
    That settles its drift, and for 90 days the advice to look at an old decision.
    """
    confirmed = confirm_entries(open_memory(console), list(entries), dry_run)
    console.data({"entries": list(map(replies.entry, confirmed)), "dryRun": dry_run})
    for entry in confirmed:
        console.say(f"{'Would confirm' if dry_run else 'Confirmed'} {named(console, entry)}.")

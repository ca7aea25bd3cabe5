"""`memory promote`."""

from typing import Any

import click

from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import entry_argument, open_memory
from bmad_plus.cli.console import Console, tilde
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory import replies
from bmad_plus.memory.promote import prepare
from bmad_plus.memory.promote import promote as promote_entry

_KEPT = "stays active; --move would archive it"
_MOVED = "is then archived; --keep would leave it active"


@options.command('bmad-plus memory promote "migrations at startup"')
@entry_argument
@click.option("--to", metavar="FILE", help="The brain's file to write. A portfolio or Claude brain needs it.")
@click.option("--keep", is_flag=True, help="Leave the project's copy active.")
@click.option("--move", is_flag=True, help="Archive the project's copy, even if teammates share it.")
@options.allow_secret
@options.yes
@options.dry_run
def promote(
    console: Console, entry: str, keep: bool, move: bool, yes: bool, dry_run: bool, **given: Any
) -> None:
    """Move an entry to the brain, once you have seen it and agreed.

    If git tracks the note and the repository has a remote, it is copied, so that teammates keep it.
    """
    if keep and move:
        raise click.UsageError("Give --keep or --move, not both.")
    memory = open_memory(console)
    promotion = prepare(memory.catalogue(), memory.brain, entry, keep=keep if keep or move else None, **given)
    path, keep = promotion.brain.path / promotion.file, promotion.keep
    target = tilde(memory.workspace, path)
    described = {"entry": replies.entry(promotion.entry), "target": str(path), "keep": keep}
    show_entry(console, promotion.entry)
    console.say(f"\nTarget: {target}\nThe project's copy {_KEPT if keep else _MOVED}.", "bold")
    if not dry_run:
        if not yes:
            prompts.require_consent(console, "Promote it?", described | {"promoted": False})
        promote_entry(memory, promotion)
    console.data(described | {"promoted": not dry_run, "dryRun": dry_run})
    console.say("Nothing was changed." if dry_run else f"Promoted to {target}.")

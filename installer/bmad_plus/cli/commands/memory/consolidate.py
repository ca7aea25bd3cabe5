"""`memory consolidate`."""

from collections import Counter

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import show_entry
from bmad_plus.memory.consolidate import Proposal, apply, propose

_NOUNS = {"stale": "stale entry", "promote": "brain candidate", "validate": "validation"}


@options.command("bmad-plus memory consolidate --apply 3fa1c2d9,b7e05a11")
@click.option("--apply", "ids", multiple=True, metavar="ID,...", help="Apply these proposals.")
@options.dry_run
def consolidate(console: Console, ids: tuple[str, ...], dry_run: bool) -> None:
    """Propose to clear duplicates and stale entries, and to share what recurs.

    Nothing changes until you approve a proposal, at a prompt or with --apply.
    """
    memory, approved, proposals = open_memory(console), options.comma_list(ids), []
    if not ids:
        proposals = propose(memory)
        nouns = Counter(_NOUNS.get(proposal.kind, proposal.kind) for proposal in proposals)
        counts = ", ".join(plural(count, noun) for noun, count in nouns.items())
        console.say(f"Found {counts}." if proposals else "Nothing to consolidate.", "bold")
        approved = [proposal.id for proposal in proposals if _offer(console, proposal)]
    applied = apply(memory, approved, dry_run) if approved else []
    for proposal in applied:
        verb = "Would apply" if dry_run else "Applied"
        console.parts((f"{verb} {proposal.id}: ", "green"), (proposal.summary, ""))
    if proposals and not applied:
        hint = "" if console.can_ask else " To approve some, add --apply ID,ID."
        console.say(f"Nothing was changed.{hint}")
    proposed, done = list(map(Proposal.as_json, proposals)), list(map(Proposal.as_json, applied))
    console.data({"proposals": proposed, "applied": done, "dryRun": dry_run})


def _offer(console: Console, proposal: Proposal) -> bool:
    """Show a proposal, and return whether the user approves it."""
    if console.can_ask:
        for entry in proposal.entries:
            console.say()
            show_entry(console, entry)
        console.say()
    console.parts((f"{proposal.id}  ", "cyan"), (proposal.summary, ""))
    return console.can_ask and prompts.confirm("Apply it?")

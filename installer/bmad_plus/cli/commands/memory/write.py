"""`memory write`."""

from typing import Any

import click

from bmad_plus.base.paths import JOURNAL
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence import journal
from bmad_plus.evidence.journal import Signals


@options.command('bmad-plus memory write --agent dev --task "Fix the cache" --outcome success --ci pass')
@click.option("--agent", required=True, type=options.text, help="Who did the work.")
@click.option("--cli", type=options.text, help="The assistant that it ran in.")
@click.option("--model", type=options.text, help="The model.")
@click.option("--task", type=options.text, help="What was done. Recall searches this.")
@click.option("--outcome", type=click.Choice(journal.OUTCOMES, case_sensitive=False), help="How it ended.")
@options.outcome
@options.allow_secret
def write(
    console: Console,
    agent: str,
    cli: str | None,
    model: str | None,
    task: str | None,
    outcome: str | None,
    allow_secret: bool,
    **reported: Any,
) -> None:
    """Append an event to the journal."""
    if not agent.strip():
        raise click.UsageError("--agent needs a name.")
    details = {"agent": agent, "cli": cli, "model": model, "task": task, "outcome": outcome}
    event = journal.write(console.project(), details, Signals(**reported), allow_secret)
    console.data({"written": event})
    console.say(f"Wrote event {event['id']} to {console.path(JOURNAL)}.")

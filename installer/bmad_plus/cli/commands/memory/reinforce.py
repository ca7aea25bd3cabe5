"""`memory reinforce`."""

from typing import Any

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence import scores
from bmad_plus.evidence.journal import Signals
from bmad_plus.memory.edit import patterns_to_score
from bmad_plus.memory.memory import Memory


@options.command('bmad-plus memory reinforce --pattern "Outbox table" --accept true --ci pass')
@click.option("--pattern", required=True, type=options.text, metavar="HEADING", help="The pattern's heading.")
@options.outcome
@click.option("--evidence", multiple=True, metavar="IDS", help="Journal events that back it, by comma.")
def reinforce(console: Console, pattern: str, evidence: tuple[str, ...], **reported: Any) -> None:
    """Update a pattern's score.

    Scores are self-reported. They can propose a promotion, and never affect recall.
    """
    signals = Signals(**reported)
    if not signals.as_json() or not pattern.strip():
        raise click.UsageError("Give a pattern's heading, and at least one of --eval, --accept and --ci.")
    workspace = console.project()
    with Memory(workspace) as memory:
        patterns = patterns_to_score(memory)
    done = scores.reinforce(workspace, patterns, pattern, signals, options.comma_list(evidence))
    console.data(done._asdict())
    elo = f"{done.previous['elo']:.0f} -> {done.next['elo']:.0f}"
    mean = f"{done.previous['mean']:.2f} -> {done.next['mean']:.2f}"
    console.say(f"{done.patternId}: reward {done.reward:.2f}, elo {elo}, mean {mean}.")
    if done.promotion:
        console.say(
            "It is proposed as validated. For a pattern in the notes, `memory consolidate` offers that."
        )

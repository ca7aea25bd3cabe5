"""`mem write` and `mem reinforce`."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.options import Function
from bmad_plus.evidence import journal, scores
from bmad_plus.evidence.journal import Signals
from bmad_plus.workspace import JOURNAL

Word = TypeVar("Word")


def _signal(value: str, words: Mapping[str, Word]) -> Word | float:
    if value.lower() in words:
        return words[value.lower()]
    with suppress(ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise click.BadParameter(
        f"'{value}' is not {''.join(f'{word} or ' for word in words)}a number from 0 to 1."
    )


def _signals(function: Function) -> Function:
    for flag, name, words, description in (
        ("--ci", "ci", {"pass": "pass", "fail": "fail"}, "What CI said."),
        ("--accept", "acceptance", {"true": True, "false": False}, "Whether the user accepted the work."),
        ("--eval", "eval_score", {}, "An evaluation's score."),
    ):
        function = click.option(
            flag,
            name,
            type=lambda value, words=words: _signal(value, words),
            metavar="|".join([*words, "0..1"]),
            help=description,
        )(function)
    return function


@options.command('bmad-plus mem write --agent dev --task "Fix the cache" --outcome success --ci pass')
@click.option("--agent", required=True, type=options.text, help="Who did the work.")
@click.option("--cli", type=options.text, help="The assistant that it ran in.")
@click.option("--model", type=options.text, help="The model.")
@click.option("--task", type=options.text, help="What was done. Recall searches this.")
@click.option("--outcome", type=click.Choice(journal.OUTCOMES, case_sensitive=False), help="How it ended.")
@_signals
@options.allow_secret
def write(
    console: Console,
    eval_score: float | None,
    acceptance: bool | float | None,
    ci: str | float | None,
    allow_secret: bool,
    **given: str | None,
) -> None:
    """Append an event to the journal."""
    if not (given["agent"] or "").strip():
        raise click.UsageError("--agent needs a name.")
    details = {name: given[name] for name in ("agent", "cli", "model", "task", "outcome")}
    event = journal.write(console.project(), details, Signals(eval_score, acceptance, ci), allow_secret)
    console.data({"written": event})
    console.say(f"Wrote event {event['id']} to {console.path(JOURNAL)}.")


@options.command('bmad-plus mem reinforce --pattern "Outbox table" --accept true --ci pass')
@click.option("--pattern", required=True, type=options.text, metavar="HEADING", help="The pattern's heading.")
@_signals
@click.option("--evidence", multiple=True, metavar="IDS", help="Journal events that back it, by comma.")
def reinforce(
    console: Console,
    pattern: str,
    eval_score: float | None,
    acceptance: bool | float | None,
    ci: str | float | None,
    evidence: tuple[str, ...],
) -> None:
    """Update a pattern's score.

    Scores are self-reported. They can propose a promotion, and never affect recall.
    """
    signals = Signals(eval_score, acceptance, ci)
    if not signals.as_json() or not pattern.strip():
        raise click.UsageError("Give a pattern's heading, and at least one of --eval, --accept and --ci.")
    done = scores.reinforce(console.project(), pattern, signals, options.comma_list(evidence))
    console.data(done._asdict())
    moves = (
        f"{name} {done.previous[name]:.{digits}f} -> {done.next[name]:.{digits}f}"
        for name, digits in (("elo", 0), ("mean", 2))
    )
    console.say(f"{done.patternId}: reward {done.reward:.2f}, {', '.join(moves)}.")
    if done.promotion:
        console.say(
            "It is proposed as validated. For a pattern in the notes, `memory consolidate` offers that."
        )

"""The journal, scores and receipts: `memory write`, `reinforce`, `observe` and `outcomes`."""

from typing import Any

import click

from bmad_plus.base.paths import JOURNAL
from bmad_plus.base.text import one_line, plural
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, json_object
from bmad_plus.evidence import journal, receipts, scores
from bmad_plus.evidence.journal import Signals
from bmad_plus.evidence.receipts import CAVEAT
from bmad_plus.memory.edit import patterns_to_score


@options.command('bmad-plus memory write --agent dev --task "Fix the cache" --outcome success --ci pass')
@click.option("--agent", required=True, type=options.text, help="Who did the work.")
@click.option("--cli", type=options.text, help="The assistant that it ran in.")
@click.option("--model", type=options.text, help="The model.")
@click.option("--task", type=options.text, help="What was done. Recall searches this.")
@click.option("--outcome", type=click.Choice(journal.OUTCOMES, case_sensitive=False), help="How it ended.")
@options.outcome
@options.allow_secret
def write(console: Console, allow_secret: bool, **given: Any) -> None:
    """Append an event to the journal."""
    details = {name: given.pop(name) for name in ("agent", "cli", "model", "task", "outcome")}
    if not details["agent"].strip():
        raise click.UsageError("--agent needs a name.")
    event = journal.write(console.project(), details, Signals(**given), allow_secret)
    console.data({"written": event})
    console.say(f"Wrote event {event['id']} to {console.path(JOURNAL)}.")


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
    memory = open_memory(console)
    patterns = patterns_to_score(memory)
    done = scores.reinforce(memory.workspace, patterns, pattern, signals, options.comma_list(evidence))
    console.data(done._asdict())
    elo = f"{done.previous['elo']:.0f} -> {done.next['elo']:.0f}"
    mean = f"{done.previous['mean']:.2f} -> {done.next['mean']:.2f}"
    console.say(f"{done.patternId}: reward {done.reward:.2f}, elo {elo}, mean {mean}.")
    if done.promotion:
        console.say(
            "It is proposed as validated. For a pattern in the notes, `memory consolidate` offers that."
        )


@options.command("bmad-plus memory observe --input observation.json")
@click.option(
    "--input",
    "source",
    required=True,
    metavar="FILE",
    help="The observation, as JSON; `-` for standard input.",
)
@options.allow_secret
def observe(console: Console, source: str, allow_secret: bool) -> None:
    """Record that a note applied to a verified, accepted task.

    \b
    {"runId": "small-change", "taskId": "cache-fix",
     "memory": {"file": ".agents/memory/lessons.md", "heading": "Cache invalidation"},
     "scope": ["src/cache"], "interpretation": "The fix follows the lesson."}

    It may also hold "supersedes" and "contradicts", each a list of receipt ids.
    """
    workspace = console.project()
    receipt = receipts.observe(workspace, json_object(source, workspace.root), allow_secret)
    console.data({"written": receipt, "caveat": CAVEAT})
    console.say(
        f'Receipt {receipt["id"]} links "{receipt["memory"]["heading"]}" to the task {receipt["taskId"]}.'
    )
    console.say(CAVEAT, "dim")


@options.command("bmad-plus memory outcomes --all")
@click.option("--all", "with_lapsed", is_flag=True, help="Those that no longer count too, with the reason.")
def outcomes(console: Console, with_lapsed: bool) -> None:
    """List the receipts that still count as evidence."""
    every = receipts.evaluate(console.project())
    shown = [judged for judged in every if with_lapsed or judged.lapse is None]
    console.data({"count": len(shown), "results": [judged.as_json() for judged in shown], "caveat": CAVEAT})
    for judged in shown:
        receipt, verdict = judged.receipt, ("eligible: the note and the code are unchanged", "green")
        if judged.lapse:
            verdict = (f"{judged.lapse.reason}: {judged.lapse.detail}", "yellow")
        console.parts((f"{one_line(str(receipt.get('id')))}  ", "bold"), verdict)
        note = receipt["memory"] if isinstance(receipt.get("memory"), dict) else {}
        task = f"{receipt.get('runId')}/{receipt.get('taskId')}"
        console.say("  " + one_line(f'"{note.get("heading")}" in {note.get("file")}, task {task}'))
        console.say("  " + one_line(str(receipt.get("interpretation", ""))), "dim")
    summary = f"{plural(len(shown), 'receipt')}."
    if len(every) > len(shown):
        summary += f" {len(every) - len(shown)} more lapsed; --all says why."
    console.say(summary)
    console.say(CAVEAT, "dim")

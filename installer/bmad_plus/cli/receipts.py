"""`mem observe` and `mem outcomes`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence import outcomes as receipts
from bmad_plus.text import one_line, plural


@options.command("bmad-plus mem observe --input observation.json")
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
    receipt = receipts.observe(workspace, options.read_json_input(source, workspace.root), allow_secret)
    console.data({"written": receipt, "caveat": receipts.CAVEAT})
    console.say(
        f'Receipt {receipt["id"]} links "{receipt["memory"]["heading"]}" to the task {receipt["taskId"]}.'
    )
    console.say(receipts.CAVEAT, "dim")


@options.command("bmad-plus mem outcomes --all")
@click.option("--all", "with_lapsed", is_flag=True, help="Those that no longer count too, with the reason.")
def outcomes(console: Console, with_lapsed: bool) -> None:
    """List the receipts that still count as evidence."""
    every = receipts.evaluate(console.project())
    shown = [outcome for outcome in every if with_lapsed or outcome.reason is None]
    console.data({"count": len(shown), "results": [o.as_json() for o in shown], "caveat": receipts.CAVEAT})
    for receipt, reason, detail, _ in shown:
        verdict = f"{reason}: {detail}" if reason else "eligible: the note and the code are unchanged"
        console.parts(
            (f"{one_line(str(receipt.get('id')))}  ", "bold"), (verdict, "yellow" if reason else "green")
        )
        note = receipt["memory"] if isinstance(receipt.get("memory"), dict) else {}
        task = f"{receipt.get('runId')}/{receipt.get('taskId')}"
        console.say("  " + one_line(f'"{note.get("heading")}" in {note.get("file")}, task {task}'))
        console.say("  " + one_line(str(receipt.get("interpretation", ""))), "dim")
    hidden = f" {len(every) - len(shown)} more lapsed; --all says why." if len(every) > len(shown) else ""
    console.say(f"{plural(len(shown), 'receipt')}.{hidden}")
    console.say(receipts.CAVEAT, "dim")

"""`memory outcomes`."""

import click

from bmad_plus.base.text import one_line, plural
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.evidence import outcomes as receipts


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

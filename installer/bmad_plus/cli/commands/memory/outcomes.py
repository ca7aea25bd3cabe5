"""`memory outcomes`."""

import click

from bmad_plus.base.text import one_line, plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence.receipts import CAVEAT, JudgedReceipt, evaluate


@options.command("bmad-plus memory outcomes --all")
@click.option("--all", "with_lapsed", is_flag=True, help="Those that no longer count too, with the reason.")
def outcomes(console: Console, with_lapsed: bool) -> None:
    """List the receipts that still count as evidence."""
    every = evaluate(console.project())
    shown = [judged for judged in every if with_lapsed or judged.lapse is None]
    console.data({"count": len(shown), "results": [judged.as_json() for judged in shown], "caveat": CAVEAT})
    for judged in shown:
        _show(console, judged)
    summary = f"{plural(len(shown), 'receipt')}."
    if len(every) > len(shown):
        summary += f" {len(every) - len(shown)} more lapsed; --all says why."
    console.say(summary)
    console.say(CAVEAT, "dim")


def _show(console: Console, judged: JudgedReceipt) -> None:
    receipt = judged.receipt
    if judged.lapse:
        verdict = (f"{judged.lapse.reason}: {judged.lapse.detail}", "yellow")
    else:
        verdict = ("eligible: the note and the code are unchanged", "green")
    console.parts((f"{one_line(str(receipt.get('id')))}  ", "bold"), verdict)
    note = receipt["memory"] if isinstance(receipt.get("memory"), dict) else {}
    task = f"{receipt.get('runId')}/{receipt.get('taskId')}"
    console.say("  " + one_line(f'"{note.get("heading")}" in {note.get("file")}, task {task}'))
    console.say("  " + one_line(str(receipt.get("interpretation", ""))), "dim")

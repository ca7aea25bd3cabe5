"""`nexus inspect`."""

import click

from bmad_plus.base.text import one_line
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence import nexus
from bmad_plus.evidence.checks import command_line
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TaskState

_COLOURS = {
    TaskState.PENDING: "",
    TaskState.FAILED: "red",
    TaskState.VERIFIED: "green",
    TaskState.ACCEPTED: "green",
    TaskState.STALE: "yellow",
}


@options.command("bmad-plus nexus inspect small-change")
@click.argument("run", required=False)
def inspect(console: Console, run: str | None) -> None:
    """Show each task's state and checks, and why its evidence is stale."""
    runs = nexus.inspect(console.project(), run)
    console.data({"runs": runs})
    for found in runs:
        console.say(found["id"], "bold")
        for task in found["tasks"]:
            _show(console, task)
    if not runs:
        console.say("No runs yet. `bmad-plus nexus create --plan FILE` records one.")


def _show(console: Console, task: Record) -> None:
    reason = f" ({task['reason']})" if task["reason"] else ""
    console.parts((f"  {task['id']}: ", ""), (f"{task['state']}{reason}", _COLOURS[task["state"]]))
    console.say(f"    {one_line(task['objective'])}", "dim")
    console.say(f"    scope: {one_line(', '.join(task['scope']))}", "dim")
    for check in task["checks"]:
        console.say(f"    check {command_line(check)}", "dim")

"""`nexus accept`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence import nexus
from bmad_plus.evidence.runs import TaskState


@options.command("bmad-plus nexus accept small-change cache-fix")
@click.argument("run")
@click.argument("task")
def accept(console: Console, run: str, task: str) -> None:
    """Accept a task that passed, if its files have not changed since."""
    verification = nexus.accept(console.project(), run, task)
    console.data({"runId": run, "taskId": task, "state": TaskState.ACCEPTED, "verification": verification})
    console.say(f"Accepted {task}.")

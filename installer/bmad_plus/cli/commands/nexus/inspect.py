"""`nexus inspect`."""

import shlex

import click

from bmad_plus.base.text import one_line
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.evidence import nexus
from bmad_plus.evidence.records import Record
from bmad_plus.notes import secrets

_COLOURS = {"accepted": "green", "verified": "green", "failed": "red", "stale": "yellow"}


def _command_line(check: Record) -> str:
    folder = "" if check["cwd"] == "." else f" (in {check['cwd']})"
    words = [*map("=".join, check["env"].items()), check["command"], *check["args"]]
    return one_line(secrets.mask(f"{check['id']}: {shlex.join(words)}{folder}"))


@options.command("bmad-plus nexus inspect small-change")
@click.argument("run", required=False)
def inspect(console: Console, run: str | None) -> None:
    """Show each task's state and checks, and why its evidence is stale."""
    runs = nexus.inspect(console.project(), run)
    console.data({"runs": runs})
    for found in runs:
        console.say(found["id"], "bold")
        for task in found["tasks"]:
            reason = f" ({task['reason']})" if task["reason"] else ""
            console.parts(
                (f"  {task['id']}: ", ""), (task["state"] + reason, _COLOURS.get(task["state"], ""))
            )
            console.say(
                f"    {one_line(task['objective'])}\n    scope: {one_line(', '.join(task['scope']))}", "dim"
            )
            for check in task["checks"]:
                console.say(f"    check {_command_line(check)}", "dim")
    if not runs:
        console.say("No runs yet. `bmad-plus nexus create --plan FILE` records one.")

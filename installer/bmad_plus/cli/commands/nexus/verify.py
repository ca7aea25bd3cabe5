"""`nexus verify`."""

import shlex

import click

from bmad_plus.base.text import one_line
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.evidence import nexus
from bmad_plus.evidence.records import Record
from bmad_plus.notes import secrets

_LINES_OF_A_PASS = 3


def _command_line(check: Record) -> str:
    folder = "" if check["cwd"] == "." else f" (in {check['cwd']})"
    words = [*map("=".join, check["env"].items()), check["command"], *check["args"]]
    return one_line(secrets.mask(f"{check['id']}: {shlex.join(words)}{folder}"))


@options.command("bmad-plus nexus verify small-change cache-fix")
@click.argument("run")
@click.argument("task")
def verify(console: Console, run: str, task: str) -> None:
    """Run a task's checks, with no shell, and record the result."""
    result = nexus.verify(
        console.project(), run, task, lambda check: console.tell(f"Running {_command_line(check)}")
    )
    console.data({"runId": run, "taskId": task, "passed": result["passed"], "verification": result})
    for check in result["checks"]:
        ending = "timed out" if check["timedOut"] else f"exit {check['exitCode']}"
        console.say(f"{check['id']}: {'did not run' if ending == 'exit None' else ending}")
        lines = check["output"].strip().splitlines()
        for line in lines[-_LINES_OF_A_PASS:] if check["exitCode"] == 0 else lines:
            console.say(f"  {line}", "dim")
    if result["passed"]:
        console.say(f"Passed. To accept the work: bmad-plus nexus accept {run} {task}", "green")
    else:
        console.say(f"Failed: {'; '.join(result['problems'])}.", "red")
    options.fail_if(not result["passed"])

"""`nexus verify`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.nexus import verify_task

_LINES_OF_A_PASS = 3


@options.command("bmad-plus nexus verify small-change cache-fix")
@click.argument("run")
@click.argument("task")
def verify(console: Console, run: str, task: str) -> None:
    """Run a task's checks, with no shell, and record the result."""
    result = verify_task(console.project(), run, task, lambda line: console.tell(f"Running {line}"))
    console.data({"runId": run, "taskId": task, "passed": result["passed"], "verification": result})
    for check in result["checks"]:
        _show(console, check)
    if result["passed"]:
        console.say(f"Passed. To accept the work: bmad-plus nexus accept {run} {task}", "green")
    else:
        console.say(f"Failed: {'; '.join(result['problems'])}.", "red")
    options.fail_if(not result["passed"])


def _show(console: Console, check: Record) -> None:
    console.say(f"{check['id']}: {_ending(check)}")
    lines = check["output"].strip().splitlines()
    if check["exitCode"] == 0:
        lines = lines[-_LINES_OF_A_PASS:]
    for line in lines:
        console.say(f"  {line}", "dim")


def _ending(check: Record) -> str:
    if check["timedOut"]:
        return "timed out"
    if check["exitCode"] is None:
        return "did not run"
    return f"exit {check['exitCode']}"

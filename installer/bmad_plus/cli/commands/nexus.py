"""The `nexus` commands: tasks whose checks the tool itself runs."""

import click

from bmad_plus.base.text import one_line, plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console, json_object
from bmad_plus.evidence import nexus
from bmad_plus.evidence.checks import command_line
from bmad_plus.evidence.journal import Record
from bmad_plus.evidence.runs import TaskState

_LINES_OF_A_PASS = 3  # of the output of a check that passed, only the end is shown
_COLOURS = {
    TaskState.FAILED: "red",
    TaskState.VERIFIED: "green",
    TaskState.ACCEPTED: "green",
    TaskState.STALE: "yellow",
}


@options.command("bmad-plus nexus create --plan plan.json")
@click.option("--plan", required=True, metavar="FILE", help="The plan, as JSON; `-` for standard input.")
@click.option("--replace", is_flag=True, help="Replace the run of that id, unless a task of it was accepted.")
def create(console: Console, plan: str, replace: bool) -> None:
    """Record a run of tasks. No check is run yet.

    \b
    {"id": "small-change", "tasks": [{"id": "cache-fix", "objective": "...",
      "scope": ["src/cache"], "artifacts": ["src/cache/store.py"],
      "resources": ["tests/test_cache.py"],
      "checks": [{"id": "unit", "command": "python", "args": ["-m", "pytest"],
                  "cwd": ".", "env": {"PYTHONPATH": "src"}, "timeoutMs": 30000}]}]}
    """
    workspace = console.project()
    run = nexus.create(workspace, json_object(plan, workspace.root), replace)
    console.data({"run": nexus.inspect(workspace, run["id"])[0]})
    console.say(f"Created the run {run['id']}, with {plural(len(run['tasks']), 'task')}.")
    console.say(f"When the work is done: bmad-plus nexus verify {run['id']} {run['tasks'][0]['id']}")


@options.command("bmad-plus nexus verify small-change cache-fix")
@click.argument("run")
@click.argument("task")
def verify(console: Console, run: str, task: str) -> None:
    """Run a task's checks, with no shell, and record the result."""
    result = nexus.verify_task(console.project(), run, task, lambda line: console.tell(f"Running {line}"))
    console.data({"runId": run, "taskId": task, "passed": result["passed"], "verification": result})
    for check in result["checks"]:
        _show_check(console, check)
    if result["passed"]:
        console.say(f"Passed. To accept the work: bmad-plus nexus accept {run} {task}", "green")
    else:
        console.say(f"Failed: {'; '.join(result['problems'])}.", "red")
    options.fail_if(not result["passed"])


@options.command("bmad-plus nexus accept small-change cache-fix")
@click.argument("run")
@click.argument("task")
def accept(console: Console, run: str, task: str) -> None:
    """Accept a task that passed, if its files have not changed since."""
    verification = nexus.accept(console.project(), run, task)
    console.data({"runId": run, "taskId": task, "state": TaskState.ACCEPTED, "verification": verification})
    console.say(f"Accepted {task}.")


@options.command("bmad-plus nexus inspect small-change")
@click.argument("run", required=False)
def inspect(console: Console, run: str | None) -> None:
    """Show each task's state and checks, and why its evidence is stale."""
    runs = nexus.inspect(console.project(), run)
    console.data({"runs": runs})
    for found in runs:
        console.say(found["id"], "bold")
        for task in found["tasks"]:
            _show_task(console, task)
    if not runs:
        console.say("No runs yet. `bmad-plus nexus create --plan FILE` records one.")


def _show_check(console: Console, check: Record) -> None:
    ending = "did not run" if check["exitCode"] is None else f"exit {check['exitCode']}"
    console.say(f"{check['id']}: {'timed out' if check['timedOut'] else ending}")
    lines = check["output"].strip().splitlines()
    if check["exitCode"] == 0:
        lines = lines[-_LINES_OF_A_PASS:]
    for line in lines:
        console.say(f"  {line}", "dim")


def _show_task(console: Console, task: Record) -> None:
    reason = f" ({task['reason']})" if task["reason"] else ""
    console.parts((f"  {task['id']}: ", ""), (f"{task['state']}{reason}", _COLOURS.get(task["state"], "")))
    console.say(f"    {one_line(task['objective'])}", "dim")
    console.say(f"    scope: {one_line(', '.join(task['scope']))}", "dim")
    for check in task["checks"]:
        console.say(f"    check {command_line(check)}", "dim")

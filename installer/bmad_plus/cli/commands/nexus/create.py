"""`nexus create`."""

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console, json_object
from bmad_plus.evidence import nexus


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

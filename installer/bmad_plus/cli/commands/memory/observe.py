"""`memory observe`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console, json_object
from bmad_plus.evidence import receipts
from bmad_plus.evidence.receipts import CAVEAT


@options.command("bmad-plus memory observe --input observation.json")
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
    receipt = receipts.observe(workspace, json_object(source, workspace.root), allow_secret)
    console.data({"written": receipt, "caveat": CAVEAT})
    console.say(
        f'Receipt {receipt["id"]} links "{receipt["memory"]["heading"]}" to the task {receipt["taskId"]}.'
    )
    console.say(CAVEAT, "dim")

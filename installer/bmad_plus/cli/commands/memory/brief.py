"""`memory brief`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console
from bmad_plus.memory.brief import compose
from bmad_plus.memory.brief.budget import DEFAULT_BUDGET, SMALLEST_BUDGET


@options.command("bmad-plus memory brief --budget 4000")
@click.option(
    "--budget",
    type=click.IntRange(min=SMALLEST_BUDGET),
    default=DEFAULT_BUDGET,
    metavar="BYTES",
    help=f"The most that it prints. Default: {DEFAULT_BUDGET}.",
)
def brief(console: Console, budget: int) -> None:
    """Answer "where were we?".

    Next steps and the newest lessons are the last to be left out, and it says what it left out.
    """
    composed = compose.brief(open_memory(console), budget)
    console.data({"brief": composed.text, "omitted": composed.omitted})
    for line in composed.text.removesuffix("\n").split("\n"):
        console.say(line, "bold" if line.startswith("#") else "")

"""`hook start`."""

import click

from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console


@options.command(
    "bmad-plus hook start --tool claude-code",
    context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
)
@click.option("--tool", default="", metavar="ID", help="The assistant, which decides the output's shape.")
def start(console: Console, tool: str) -> None:
    """Print the brief for a session that starts. It always exits 0."""
    from bmad_plus.serve import hook

    if output := hook.start(tool, console.directory):
        click.echo(output)

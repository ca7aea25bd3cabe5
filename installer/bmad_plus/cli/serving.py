"""`hook start` and `mcp`: the commands that assistants run."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.errors import BmadError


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


@options.command("bmad-plus mcp")
def mcp(console: Console) -> None:
    """Serve the notes to an assistant over MCP, on standard input and output."""
    try:
        from bmad_plus.serve import server
    except ImportError:
        from bmad_plus.install.doctor import MCP_REMEDY

        raise BmadError(f"The MCP server needs the mcp extra. {MCP_REMEDY}") from None
    server.build(console.directory).run()

"""What the hook commands share. The usual way to call them does not come here, but goes round click."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console


def command(name: str, help_text: str) -> click.Command:
    @options.command(
        f"bmad-plus hook {name} --tool claude-code",
        name=name,
        help=help_text,
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )
    @click.option("--tool", default="", metavar="ID", help="The assistant, which decides the output's shape.")
    def hook(console: Console, tool: str) -> None:
        from bmad_plus.serve.hooks import run

        run(name, tool, console.directory)

    return hook

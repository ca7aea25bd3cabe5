"""The `hook` commands. Assistants usually reach the hooks through `__main__`, which skips click."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.serve import hooks


def _command(name: str, help_text: str) -> click.Command:
    @options.command(
        f"bmad-plus hook {name} --tool claude-code",
        name=name,
        help=f"{help_text} It always exits 0.",
        context_settings={"ignore_unknown_options": True, "allow_extra_args": True},
    )
    @click.option("--tool", default="", metavar="ID", help="The assistant, which decides the output's shape.")
    def hook(console: Console, tool: str) -> None:
        hooks.run(name, tool, console.directory)

    return hook


start = _command("start", "Print the brief for a session that starts.")
prompt = _command("prompt", "Print up to 3 notes that bear on a prompt, and usually none.")
file = _command("file", "Print up to 3 notes about a file, a command or its error.")
guard = _command("guard", "Refuse a command or an edit that a note guards against.")

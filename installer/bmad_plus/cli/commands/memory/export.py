"""`memory export`."""

from pathlib import Path

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, tilde
from bmad_plus.memory.export import compose, write


@options.command("bmad-plus memory export --output ~/notes.md")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    help="`-` prints it. Default: bmad-brain-export-DATE.md.",
)
def export(console: Console, output: str | None) -> None:
    """Write the brain and the project's notes as one Markdown file, which git is told to ignore."""
    memory = open_memory(console)
    if output == "-":
        text, count = compose(memory)
        console.data({"file": None, "files": count, "text": text})
        console.say(text.removesuffix("\n"))
        return
    path, count = write(memory, Path(output).expanduser().absolute() if output else None)
    console.data({"file": str(path), "files": count})
    console.say(f"Exported {plural(count, 'file')} to {tilde(memory.workspace, path)}.")

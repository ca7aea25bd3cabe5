"""`memory browse`."""

from pathlib import Path

import click

from bmad_plus.base.text import inline, plural
from bmad_plus.cli.ui import browser, options
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.memory import Memory
from bmad_plus.serve.page.compose import compose
from bmad_plus.workflows import pages


@options.command("bmad-plus memory browse")
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False), help="Write the page there, and do not open it."
)
def browse(console: Console, output: str | None) -> None:
    """Look through the notes in your web browser.

    The page is one file in your cache folder. It needs no server and no network.
    """
    if output == "-":
        raise click.UsageError("The page cannot be printed. Give -o the name of a file.")
    workspace = console.project()
    path = pages.place(workspace, Path(output).expanduser().absolute() if output else None)
    overview = Memory(workspace).overview()
    pages.write(workspace, path, compose(overview, workspace.progress))
    is_opened = not output and browser.show(workspace, path)
    console.data({"file": str(path), "entries": len(overview.entries), "opened": is_opened})
    console.say(f"Wrote {plural(len(overview.entries), 'entry')} to {inline(tilde(workspace, path))}.")
    if is_opened:
        console.say("It is opening in your browser.")
    elif not output:
        console.say(f"No browser was found. Open it yourself: {path.as_uri()}")

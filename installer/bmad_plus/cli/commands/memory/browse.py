"""`memory browse`."""

from pathlib import Path

import click

from bmad_plus.base.text import inline, plural
from bmad_plus.cli import options, prompts
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, tilde
from bmad_plus.memory import export
from bmad_plus.memory.browse import for_sharing, gather, page_path, write
from bmad_plus.serve.page import compose


@options.command("bmad-plus memory browse")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    help="Write a page for sharing there, and do not open it.",
)
@click.option(
    "--include-private", is_flag=True, help="With -o, keep the brain and all else that is yours alone."
)
def browse(console: Console, output: str | None, include_private: bool) -> None:
    """Look through the notes in your web browser.

    The page is one file in your cache folder. It needs no server and no network.
    """
    if output == "-":
        raise click.UsageError("The page cannot be printed. Give -o the name of a file.")
    memory = open_memory(console)
    workspace = memory.workspace
    path = page_path(workspace, Path(output).expanduser().absolute() if output else None)
    is_shared = bool(output) and not include_private
    overview = for_sharing(workspace) if is_shared else gather(memory)
    write(workspace, path, compose(overview, workspace.progress))
    if include_private:
        export.warn_if_git_would_add(workspace, path)
    is_opened = not output and prompts.open_browser(workspace, path)
    console.data({"file": str(path), "entries": len(overview.entries), "opened": is_opened})
    console.say(f"Wrote {plural(len(overview.entries), 'entry')} to {inline(tilde(workspace, path))}.")
    if is_shared:
        console.say("Your brain and other private notes are left out. --include-private keeps them.")
    elif is_opened:
        console.say("It is opening in your browser.")
    elif not output:
        console.say(f"No browser was found. Open it yourself: {path.as_uri()}")

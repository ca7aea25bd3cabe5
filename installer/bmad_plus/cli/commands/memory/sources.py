"""`memory sources`."""

import click

from bmad_plus.cli import options, show_notes
from bmad_plus.cli.commands.memory import open_memory, type_option
from bmad_plus.cli.console import Console
from bmad_plus.memory import manage_sources, replies
from bmad_plus.notes.entry import Split
from bmad_plus.sources.config import TYPES


@options.command(
    "bmad-plus memory sources\nbmad-plus memory sources add docs/adr --type decision", name="sources"
)
@click.argument("action", required=False, type=click.Choice(["add", "remove"]), metavar="[add|remove]")
@click.argument("path", required=False, type=click.Path())
@type_option(TYPES, "The type of all its entries.")
@click.option(
    "--entries",
    type=click.Choice([split.value for split in Split], case_sensitive=False),
    help="What one entry is there, if the tool splits it otherwise than its author would.",
)
def list_or_change(
    console: Console, action: str | None, path: str | None, kind: str | None, entries: str | None
) -> None:
    """List, add or remove other places with notes.

    A source is a folder or a Markdown file that is read where it is, and never edited. One inside the
    project is recorded for the whole team. One outside it is recorded for you alone.
    """
    if action and not path:
        raise click.UsageError(f"Name the folder or file to {action}.")
    if (kind or entries) and action != "add":
        raise click.UsageError("--type and --entries go with `add`.")
    memory = open_memory(console)
    workspace = memory.workspace
    if action == "add" and path:
        added = show_notes.source_name(workspace, manage_sources.add(memory, path, kind, entries))
        console.say(f"Added {added}.", "bold")
    elif path:
        removed = show_notes.source_name(workspace, manage_sources.remove(workspace, path))
        console.say(f"Removed {removed} from the sources. Its files are untouched.", "bold")
    in_use, suggested = manage_sources.in_use(memory.catalogue()), manage_sources.suggested(workspace)
    console.data(replies.sources(in_use, suggested))
    if in_use:
        rows = []
        for source in in_use:
            count = "missing" if source.is_missing else source.entries
            readers = "you" if source.is_outside else "the team"
            rows.append((show_notes.source_name(workspace, source.name), source.type, count, readers))
        console.table(("Source", "Type", "Entries", "Read for"), rows)
    elif not action:
        console.say("Only the project's own notes are read.")
    show_notes.offer_sources(console, workspace, suggested)

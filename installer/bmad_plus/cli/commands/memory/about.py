"""`memory about`."""

import click

from bmad_plus.base.text import first_of, inline
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import say_drift, say_facts
from bmad_plus.memory import reminders, replies
from bmad_plus.memory.typed_paths import path_in_project
from bmad_plus.notes.gist import make_gist

_WORKING_TREE = "\0"  # what --changed holds without a REF; no argument can be this


@options.command("bmad-plus memory about src/cache/store.py\nbmad-plus memory about --changed main")
@click.argument("paths", nargs=-1, type=click.Path(readable=False), metavar="[PATH]...")
@click.option(
    "--changed",
    is_flag=False,
    flag_value=_WORKING_TREE,
    metavar="[REF]",
    help="The files changed in the working tree, and with REF, in this branch since it left REF.",
)
def about(console: Console, paths: tuple[str, ...], changed: str | None) -> None:
    """List the current notes on some files, the most specific first."""
    if not paths and changed is None:
        raise click.UsageError("Name a file or a folder, or give --changed.")
    memory, asked = open_memory(console), []
    if changed is not None:
        asked = reminders.changed_files(memory.workspace, None if changed == _WORKING_TREE else changed)
    asked += [path_in_project(memory.workspace, path) for path in paths]
    entries = reminders.notes_on(memory.everyday_catalogue(), asked)
    console.data({"paths": asked, "entries": list(map(replies.entry, entries))})
    for entry in entries:
        console.say(make_gist(entry), "bold")
        say_facts(console, "  ", console.path(entry.place), entry.type, entry.date, f"id {entry.id}")
        console.say(f"  about {inline(', '.join(first_of(entry.code.paths, 5)))}", "dim")
        say_drift(console, entry, "  ")
        console.say()
    if not entries:
        subject = inline(asked[0]) if len(asked) == 1 else f"these {len(asked)} files"
        console.say(f"No note is about {subject}.")

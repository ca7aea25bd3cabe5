"""`memory about`."""

import click

from bmad_plus.base.text import inline
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_notes import say_drift
from bmad_plus.memory import reminders, replies
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.typed_paths import path_in_project
from bmad_plus.notes import sections

_WORKING_TREE = "\0"  # what --changed holds without a REF; no argument can be this
_PATHS_SHOWN = 5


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
    workspace, asked = console.project(), []
    if changed is not None:
        asked = reminders.changed_files(workspace, None if changed == _WORKING_TREE else changed)
    asked += [path_in_project(workspace, path) for path in paths]
    with Memory(workspace) as memory:
        entries = reminders.notes_on(memory.everyday_catalogue(), asked)
    console.data({"paths": asked, "entries": list(map(replies.entry, entries))})
    for entry in entries:
        console.say(sections.make_gist(entry), "bold")
        facts = (console.path(entry.place), entry.type, entry.date, f"id {entry.id}")
        console.say(f"  {' · '.join(filter(None, facts))}", "dim")
        more = (
            f", and {len(entry.code.paths) - _PATHS_SHOWN} more"
            if len(entry.code.paths) > _PATHS_SHOWN
            else ""
        )
        console.say(f"  about {inline(', '.join(entry.code.paths[:_PATHS_SHOWN]))}{more}", "dim")
        say_drift(console, entry, "  ")
        console.say()
    if not entries:
        subject = inline(asked[0]) if len(asked) == 1 else f"these {len(asked)} files"
        console.say(f"No note is about {subject}.")

"""`memory archive`."""

import click

from bmad_plus.base.text import shorten
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.secrets import masked
from bmad_plus.notes.store import Store
from bmad_plus.workflows import add as adding


def _named(console: Console, entry: Entry) -> str:
    return f'"{shorten(masked(entry).title, 80)}" ({entry.id}, {console.path(entry.place)})'


@options.command('bmad-plus memory archive "Sessions live in Redis"')
@click.argument("entry", type=options.text)
def archive(console: Console, entry: str) -> None:
    """Mark an entry [ARCHIVED] and move it to the end of its file."""
    found, is_done_now = adding.archive(Store(console.project()), entry)
    console.data({"entry": masked(found).as_json(), "archived": is_done_now})
    console.say(f"{'Archived' if is_done_now else 'Already archived:'} {_named(console, found)}.")

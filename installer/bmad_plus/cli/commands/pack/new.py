"""`pack new`."""

import os
from pathlib import Path

import click

from bmad_plus.base import programs
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.packs import builtin


@options.command("bmad-plus pack new team-rules")
@click.argument("name")
@options.yes
@options.dry_run
def new(console: Console, name: str, yes: bool, dry_run: bool) -> None:
    """Start a pack of your own in the folder NAME. It installs as it stands."""
    folder = Path(os.path.abspath(console.workspace().root / os.path.expanduser(name)))
    created = builtin.create_pack(folder, dry_run)
    console.data({"name": folder.name, "path": str(folder), "dryRun": dry_run, "files": created})
    console.say(f"{'Would create' if dry_run else 'Created'} {name}:", "bold")
    for path in created:
        console.say(f"  {path}")
    if not dry_run:
        console.say(f"Write your conventions in it, then run `bmad-plus pack check {programs.quoted(name)}`.")

"""`memory merge`."""

from pathlib import Path

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.notes.merge.driver import merge_files


@options.command("bmad-plus memory merge base.md ours.md theirs.md")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.option("--name", metavar="PATH", help="The note's path in the project. Default: that of OURS.")
def merge(console: Console, base: Path, ours: Path, theirs: Path, name: str | None) -> None:
    """Merge two versions of a note by entry, into OURS.

    Git runs it after `install --merge-driver`. It exits 1 if both sides edited one entry.
    """
    conflicts = merge_files(base, ours, theirs, name or ours.name)
    console.data({"conflicts": conflicts})
    if conflicts:
        console.say(f"{name or ours}: {plural(conflicts, 'entry')} edited on both sides.")
    options.fail_if(conflicts)

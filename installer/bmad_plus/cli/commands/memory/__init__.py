"""The `memory` commands, and what they share."""

from collections.abc import Callable, Sequence

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.memory.memory import Memory

entry_argument = click.argument("entry", type=options.text)
since_option = click.option(
    "--since", type=options.day, metavar="DATE", help="Only entries of this day or later."
)
all_option = click.option("--all", "with_archived", is_flag=True, help="Archived entries too.")


def type_option(types: Sequence[str], description: str) -> Callable[[options.Function], options.Function]:
    return click.option("--type", "kind", type=click.Choice(types, case_sensitive=False), help=description)


def open_memory(console: Console) -> Memory:
    """Open the project's notes until the command ends."""
    return click.get_current_context().with_resource(Memory(console.project()))

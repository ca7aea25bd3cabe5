"""`pack remove`."""

import click

from bmad_plus.cli import options, show_plan
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_operations
from bmad_plus.install.target import nearest_project


@options.command("bmad-plus pack remove team-rules")
@click.argument("name")
@options.yes
@options.dry_run
def remove(console: Console, name: str, yes: bool, dry_run: bool) -> None:
    """Remove an added pack. Files that you edited or added stay, and so do notes."""
    target = nearest_project(console.workspace())
    planned = pack_operations.plan_removal(target, name)
    (leaving,) = planned.change.leaving
    if dry_run:
        console.say(f"Would remove {leaving}:", "bold")
    else:
        planned = pack_operations.carry_out(planned)
        console.say(f"Removed {leaving}. `bmad-plus undo` takes that back.", "bold")
    show_plan.show(console, planned.plan, in_full=dry_run)
    console.data(show_plan.plan_json(planned.plan, dry_run))
    options.fail_if(planned.plan.conflicts)

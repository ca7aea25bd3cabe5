"""`pack remove`."""

import click

from bmad_plus.cli import options, show_packs, show_plan
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_operations


@options.command("bmad-plus pack remove team-rules")
@click.argument("name")
@show_packs.is_global
@options.yes
@options.dry_run
def remove(console: Console, name: str, is_global: bool, yes: bool, dry_run: bool) -> None:
    """Remove an added pack. Files that you edited or added stay, and so do notes."""
    target = show_packs.target(console, is_global)
    planned = pack_operations.plan_removal(target, name)
    (leaving,) = planned.change.leaving
    if dry_run:
        console.say(f"Would remove {leaving}:", "bold")
    else:
        planned = pack_operations.carry_out(planned)
        show_packs.say_done(console, target, f"Removed {leaving}")
    show_plan.show(console, planned.plan, in_full=dry_run)
    console.data(show_plan.plan_json(planned.plan, dry_run))
    options.fail_if(planned.plan.conflicts)

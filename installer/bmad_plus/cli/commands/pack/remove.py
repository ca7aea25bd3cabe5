"""`pack remove`."""

import click

from bmad_plus.cli import options, show_packs, show_plan
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_edits, pack_operations
from bmad_plus.install.pack_operations import PackChange
from bmad_plus.install.plan import Operation


@options.command("bmad-plus pack remove team-rules")
@click.argument("name")
@options.yes
@options.dry_run
def remove(console: Console, name: str, yes: bool, dry_run: bool) -> None:
    """Remove an added pack. Files that you edited or added stay, and so do notes."""
    workspace = show_packs.project(console)
    installed = pack_edits.sound_manifest(workspace)
    pack = pack_edits.added(installed, name, "`bmad-plus uninstall` removes it.")
    change = PackChange(Operation.REMOVE_PACK, leaving=(pack.name,), seen=installed.added)
    plan = pack_operations.plan(workspace, change)
    if dry_run:
        console.say(f"Would remove {pack.name}:", "bold")
    else:
        plan = pack_operations.carry_out(workspace, change, plan)
        console.say(f"Removed {pack.name}. `bmad-plus undo` takes that back.", "bold")
    show_plan.show(console, workspace, plan, in_full=dry_run)
    console.data(show_plan.plan_json(workspace, plan, dry_run))
    options.fail_if(plan.conflicts)

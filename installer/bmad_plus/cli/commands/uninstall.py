"""`uninstall`."""

from bmad_plus.base.paths import MEMORY, RECORDS
from bmad_plus.brain import detect
from bmad_plus.cli import options, prompts, show_plan
from bmad_plus.cli.console import Console, tilde
from bmad_plus.evidence import runs
from bmad_plus.install import installation, operations
from bmad_plus.packs.builtin import MEMORY_PACK


@options.command("bmad-plus uninstall --dry-run")
@options.node_language
@options.yes
@options.dry_run
def uninstall(console: Console, yes: bool, dry_run: bool) -> None:
    """Remove what the tool wrote and nobody edited. Notes stay."""
    workspace = console.project()
    if dry_run or not yes:
        outcome = operations.uninstall(workspace, dry_run=True)
        console.say(f"Would uninstall from {tilde(workspace, workspace.root)}:", "bold")
        show_plan.show(console, outcome, in_full=dry_run)
    if not dry_run:
        if not yes:
            prompts.require_consent(
                console, "Uninstall? Your notes stay.", show_plan.plan_json(outcome, True)
            )
        outcome = operations.uninstall(workspace, agreed=None if yes else outcome)
        console.say("Uninstalled. `bmad-plus undo` takes that back.", "bold")
        if yes:
            show_plan.show(console, outcome, in_full=False)
    if MEMORY_PACK in installation.node_summary(workspace.root).packs:
        console.tell(
            "The Node tool's copy of the memory pack is gone: this tool's took its place. "
            "To get it back, run `npx bmad-plus install --packs memory`."
        )
        earlier = outcome.target.earlier_texts
        if (workspace.root / earlier).is_dir():
            console.tell(f"The files that were replaced, with any edits of yours, are in {earlier}/.")
    staying = [f"{name}/" for name in (MEMORY, RECORDS, runs.FOLDER) if (workspace.root / name).is_dir()]
    if brain := detect.in_use(workspace):
        staying.append(str(brain.path))
    if places := ", ".join(tilde(workspace, place) for place in staying):
        console.say(f"Your notes and records stay in {places}")
    console.data(show_plan.plan_json(outcome, dry_run) | {"staying": staying})

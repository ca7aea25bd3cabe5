"""`undo`, `uninstall` and `doctor`."""

from bmad_plus.brain import detect
from bmad_plus.cli import options, plans, prompts
from bmad_plus.cli.console import Console, tilde
from bmad_plus.evidence import nexus
from bmad_plus.install import operations, reach
from bmad_plus.install.doctor import NOTE, OK, PROBLEM, examine
from bmad_plus.text import plural
from bmad_plus.workspace import MEMORY, RECORDS

_COLOURS = {OK: "green", NOTE: "yellow", PROBLEM: "red"}


@options.command("bmad-plus undo --dry-run")
@options.yes
@options.dry_run
def undo(console: Console, yes: bool, dry_run: bool) -> None:
    """Take back the last install, update, resolve or uninstall.

    A file that you have edited since is left as it is. Run it again to go further back.
    """
    workspace = operations.undoable(console.workspace())
    undone = operations.undo(workspace, dry_run)
    console.data({"dryRun": dry_run, **undone._asdict()})
    console.say(f"{'Would undo' if dry_run else 'Undid'} the last {undone.command}:", "bold")
    for paths, action in ((undone.restored, "restored"), (undone.removed, "removed")):
        for path in paths:
            console.parts((f"  {action:<10}", "green"), (path, ""))
    for path in undone.left:
        reason = reach.trouble(workspace.root, path) or "edited since"
        console.parts((f"  {'left':<10}", "yellow"), (path, ""), (f"  ({reason})", "dim"))
        if path in undone.saved:
            console.say(f"{'':<12}Its earlier text is in {undone.saved[path]}")


@options.command("bmad-plus uninstall --dry-run")
@options.yes
@options.dry_run
def uninstall(console: Console, yes: bool, dry_run: bool) -> None:
    """Remove what the tool wrote and nobody edited. Notes stay."""
    workspace = console.project()
    if dry_run or not yes:
        outcome = operations.uninstall(workspace, dry_run=True)
        console.say(f"Would uninstall from {tilde(workspace, workspace.root)}:", "bold")
        plans.show(console, workspace, outcome, in_full=dry_run)
    if not dry_run:
        if not yes:
            prompts.require_consent(
                console, "Uninstall? Your notes stay.", plans.as_json(workspace, outcome, True)
            )
        outcome = operations.uninstall(workspace)
        console.say("Uninstalled. `bmad-plus undo` takes that back.", "bold")
        if yes:
            plans.show(console, workspace, outcome, in_full=False)
    brain = detect.in_use(workspace)
    places = [f"{name}/" for name in (MEMORY, RECORDS, nexus.FOLDER) if (workspace.root / name).is_dir()]
    places += [str(brain.path)] if brain else []
    if places:
        console.say(
            f"Your notes and records stay in {', '.join(tilde(workspace, place) for place in places)}"
        )
    console.data(plans.as_json(workspace, outcome, dry_run) | {"staying": places})


@options.command("bmad-plus doctor")
def doctor(console: Console) -> None:
    """Check the installation, and give a remedy for each problem."""
    findings = examine(console.project())
    problems = sum(finding.level == PROBLEM for finding in findings)
    console.data({"problems": problems, "findings": [finding._asdict() for finding in findings]})
    for finding in findings:
        console.parts((f"{finding.level:<9}", _COLOURS[finding.level]), (finding.message, ""))
        for line in finding.remedy.splitlines():
            console.say(f"{'':<9}{line}", "dim")
    console.say(f"{plural(problems, 'problem')}." if problems else "No problem found.", "bold")
    options.fail_if(problems)

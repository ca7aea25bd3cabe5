"""`undo`."""

from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install import operations, ownership


@options.command("bmad-plus undo --dry-run")
@show_packs.is_global
@options.yes
@options.dry_run
def undo(console: Console, is_global: bool, yes: bool, dry_run: bool) -> None:
    """Take back the last install, update, resolve, uninstall or change of a pack.

    A file that you have edited since is left as it is. Run it again to go further back.
    """
    target = show_packs.target(console, is_global)
    undone = operations.undo(target, dry_run)
    console.data({"dryRun": dry_run, **undone._asdict()})
    console.say(f"{'Would undo' if dry_run else 'Undid'} the last {undone.command}:", "bold")
    for paths, action in ((undone.restored, "restored"), (undone.removed, "removed")):
        for path in paths:
            console.row(action, path, "green")
    for path in undone.left:
        reason = ownership.path_problem(target.root, path) or "edited since"
        console.row("left", path, "yellow", reason)
        if path in undone.saved:
            console.say(f"{'':<12}Its earlier text is in {undone.saved[path]}")

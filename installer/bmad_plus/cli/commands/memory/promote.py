"""`memory promote`."""

import click

from bmad_plus.brain import detect
from bmad_plus.cli.ui import options, prompts
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.cli.ui.entries import show_entry
from bmad_plus.notes import selection, store
from bmad_plus.notes.secrets import masked
from bmad_plus.workflows import promote as promoting


@options.command('bmad-plus memory promote "migrations at startup" --keep')
@click.argument("entry", type=options.text)
@click.option("--to", metavar="FILE", help="The brain's file to write. A portfolio or Claude brain needs it.")
@click.option("--keep", is_flag=True, help="Leave the project's copy active, for teammates.")
@options.allow_secret
@options.yes
@options.dry_run
def promote(
    console: Console, entry: str, to: str | None, keep: bool, allow_secret: bool, yes: bool, dry_run: bool
) -> None:
    """Move an entry to the brain, once you have seen it and agreed."""
    workspace = console.project()
    found = selection.select(store.Store(workspace).entries(), entry)
    promotion = promoting.prepare(found, detect.in_use(workspace), to, allow_secret)
    target = tilde(workspace, promotion.target)
    described = {"entry": masked(found).as_json(), "target": str(promotion.target), "keep": keep}
    show_entry(console, masked(found))
    fate = "stays active" if keep else "is then archived; --keep would leave it active for teammates"
    console.say(f"\nTarget: {target}\nThe project's copy {fate}.", "bold")
    if not dry_run:
        if not yes:
            prompts.require_consent(console, "Promote it?", described | {"promoted": False})
        with workspace.locked():
            promoting.apply(workspace, promotion, keep)
    console.data(described | {"promoted": not dry_run})
    console.say("Nothing was changed." if dry_run else f"Promoted to {target}.")

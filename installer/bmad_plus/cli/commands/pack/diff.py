"""`pack diff`."""

import click

from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_edits


@options.command("bmad-plus pack diff team-rules > edits.patch")
@click.argument("name", required=False)
@click.option("--check", is_flag=True, help="Exit 1 if you have edited, added or deleted a file.")
@show_packs.is_global
def diff(console: Console, name: str | None, check: bool, is_global: bool) -> None:
    """Print your edits as a patch that `git apply` takes in the pack's own repository.

    Without NAME, it covers every added pack.
    """
    target = show_packs.target(console, is_global)
    found = [one for one in pack_edits.edited_packs(target, name) if name or one.pack.is_added]
    patches = {one.pack.name: pack_edits.as_patch(target, one) for one in found}
    if len({one.pack.origin for one in found if patches[one.pack.name]}) > 1:
        console.warn("These edits are for several repositories. Name one pack to get a patch that applies.")
    patch = "".join(patches.values())
    console.data({"diff": patch, "packs": [{"name": pack, "diff": text} for pack, text in patches.items()]})
    console.patch(patch)
    options.fail_if(check and any(pack_edits.has_edits(target, one) for one in found))

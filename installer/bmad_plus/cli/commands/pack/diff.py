"""`pack diff`."""

import click

from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_edits
from bmad_plus.install.target import nearest_project


@options.command("bmad-plus pack diff team-rules > edits.patch")
@click.argument("name", required=False)
def diff(console: Console, name: str | None) -> None:
    """Print your edits as a patch that `git apply` takes in the pack's own repository.

    Without NAME, it covers every added pack.
    """
    target = nearest_project(console.workspace())
    found = [one for one in pack_edits.edited_packs(target, name) if name or one.pack.is_added]
    patches = {one.pack.name: pack_edits.as_patch(target, one) for one in found}
    if len({one.pack.origin for one in found if patches[one.pack.name]}) > 1:
        console.warn("These edits are for several repositories. Name one pack to get a patch that applies.")
    patch = "".join(patches.values())
    console.data({"diff": patch, "packs": [{"name": pack, "diff": text} for pack, text in patches.items()]})
    console.patch(patch)

"""`pack list`."""

from bmad_plus.base.text import inline, plural
from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_edits
from bmad_plus.install.target import nearest_project
from bmad_plus.packs.pack import prompt_bytes


@options.command("bmad-plus pack list", name="list")
def list_packs(console: Console) -> None:
    """List the packs: their origin, your edits, and what they add to every prompt."""
    found = pack_edits.edited_packs(nearest_project(console.workspace()))
    rows, described, notes = [], [], []
    for pack, edits in found:
        edited = [edit.path for edit in edits if edit.mine]
        missing = [edit.path for edit in edits if not edit.mine]
        described.append(
            show_packs.origin_json(pack) | {"folder": pack.folder, "edited": edited, "missing": missing}
        )
        count = plural(len(edited), "file") if edited else ""
        rows.append(
            (pack.name, pack.origin, show_packs.version(pack), count, f"{prompt_bytes(pack):,} bytes")
        )
        notes += [("edited" if edit.mine else "missing", f"{pack.folder}/{edit.path}") for edit in edits]
    console.data({"packs": described})
    if not found:
        console.say("No pack is installed here. `bmad-plus pack add SOURCE` adds one.")
        return
    console.table(("Name", "Origin", "Commit", "Edited", "Context"), rows)
    if notes:
        console.say()
    for label, path in notes:
        console.row(label, inline(path))

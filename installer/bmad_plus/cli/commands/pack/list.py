"""`pack list`."""

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline, plural
from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_edits
from bmad_plus.install.pack_edits import EditedPack
from bmad_plus.install.target import personal
from bmad_plus.packs.pack import prompt_bytes

_WHICH_HIDES = "In Claude Code the personal one hides the project's; in most others the project's hides it."


@options.command("bmad-plus pack list", name="list")
@show_packs.is_global
def list_packs(console: Console, is_global: bool) -> None:
    """List the packs: their origin, your edits, and what they add to every prompt.

    In a project, your personal skills follow.
    """
    target = show_packs.target(console, is_global)
    found, own, twice = pack_edits.edited_packs(target), [], []
    if target.workspace.home and not target.is_personal:
        try:
            home = personal(target.workspace)
            own, twice = pack_edits.edited_packs(home), pack_edits.namesakes(target, home)
        except BmadError as error:
            console.warn(f"Your personal skills are not listed. {error}")
    console.data({"packs": [*map(_as_json, found)], "personal": [*map(_as_json, own)], "hidden": twice})
    if found:
        _show(console, found, "~/" if target.is_personal else "")
    else:
        console.say(target.advice("No pack is installed here. `bmad-plus pack add SOURCE` adds one."))
    if own:
        console.say("\nPersonal, for all your projects:", "bold")
        _show(console, own, "~/")
    for name in twice:
        console.say(
            f"{inline(name)} is both this project's skill and a personal one. {_WHICH_HIDES}", "yellow"
        )


def _as_json(found: EditedPack) -> dict[str, object]:
    return show_packs.origin_json(found.pack) | {
        "folder": found.pack.folder,
        "edited": [edit.path for edit in found.edits if edit.mine],
        "missing": [edit.path for edit in found.edits if not edit.mine],
    }


def _show(console: Console, found: list[EditedPack], root: str) -> None:
    rows, notes = [], []
    for pack, edits in found:
        edited = [edit for edit in edits if edit.mine]
        count = plural(len(edited), "file") if edited else ""
        rows.append(
            (pack.name, pack.origin, show_packs.version(pack), count, f"{prompt_bytes(pack):,} bytes")
        )
        notes += [("edited" if edit.mine else "missing", f"{pack.folder}/{edit.path}") for edit in edits]
    console.table(("Name", "Origin", "Commit", "Edited", "Context"), rows)
    if notes:
        console.say()
    for label, path in notes:
        console.row(label, inline(root + path))

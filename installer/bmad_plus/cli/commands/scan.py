"""`scan`: find projects, and index those that the user confirms."""

import os
from collections.abc import Callable
from pathlib import Path

import click

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import card_writer, detect, stacks
from bmad_plus.brain.cards import CardValues, Projects
from bmad_plus.brain.project import SCANNED_STATUSES, Thresholds, installed_in
from bmad_plus.brain.scan import Scan, pick
from bmad_plus.cli import options, prompts
from bmad_plus.cli.console import Console, tilde

_ROW_CHOICES = {"Confirm": "confirm", "Edit": "edit", "Skip": "skip", "Install BMAD+ there": "install"}


def _number(flag: str, default: int, what: str) -> Callable[[options.Function], options.Function]:
    kind = click.IntRange(min=0)
    return click.option(flag, type=kind, default=default, metavar="N", help=f"{what} Default: {default}.")


@options.command("bmad-plus scan ~/dev --depth 3")
@click.argument("path", required=False, type=click.Path())
@_number("--depth", 4, "How many folders down to look.")
@_number("--active-days", 30, "Active under N days.")
@_number("--paused-days", 180, "Paused up to N days.")
@click.option("--only", multiple=True, metavar="ID,...", help="Index these projects, by id or name.")
@click.option("-y", "--yes", is_flag=True, help="Index all of them without asking.")
@options.dry_run
def scan(
    console: Console,
    path: str | None,
    depth: int,
    active_days: int,
    paused_days: int,
    only: tuple[str, ...],
    yes: bool,
    dry_run: bool,
) -> None:
    """Find the projects under PATH, and index those that you confirm.

    With no terminal it writes nothing until -y or --only says which.
    """
    if active_days > paused_days:
        raise click.UsageError(f"--active-days ({active_days}) cannot exceed --paused-days ({paused_days}).")
    if path:
        path = os.path.join(console.directory or "", os.path.expanduser(path))
    workspace = console.workspace(path)
    search = Scan(workspace)
    found = search.projects(depth, Thresholds(active_days, paused_days))
    rows = card_writer.preview(workspace, found)
    named = pick(rows, options.comma_list(only))
    _show(console, workspace, rows, len(search.skipped))
    is_asked = bool(found) and console.can_ask and not (only or yes)
    chosen: Projects = {folder: {} for folder in (named if only else found) if only or yes}
    failures, indexed, written = [], list[str](), list[Path]()
    if is_asked:
        chosen, to_install = _ask(rows)
        failures = [folder for folder in to_install if not (dry_run or _install(console, workspace, folder))]
        for folder in chosen:  # while the user answered, the tool may have been installed in any of them
            found[folder] |= installed_in(folder).as_json()
    if chosen or (yes and card_writer.has_index(workspace)):
        # --only gives consent for the named projects alone, so it marks no other as gone.
        scanned = None if only else workspace.root
        projects = {folder: found[folder] for folder in chosen}
        indexed, written = card_writer.save(workspace, projects, chosen, scanned, dry_run)
        deed = f"{'Would index' if dry_run else 'Indexed'} {plural(len(indexed), 'project')}"
        brain = tilde(workspace, detect.global_path(workspace))
        console.say(f"{deed} in {brain}: projects/<id>.yaml and {card_writer.FILE_NAME}.")
        for file in written if dry_run else ():
            console.say(f"  {tilde(workspace, file)}")
    elif found:
        advice = "" if is_asked else " To index them, add -y, or --only ID,ID."
        console.say(f"Nothing was written.{advice}")
    outcome = {"indexed": indexed, "written": list(map(str, written)), "skipped": search.skipped}
    console.data({"projects": list(rows.values()), **outcome, "dryRun": dry_run})
    options.fail_if(failures)


def _show(console: Console, workspace: Workspace, rows: Projects, skipped: int) -> None:
    cells = []
    for folder, card in rows.items():
        is_below = folder.is_relative_to(workspace.root)
        path = folder.relative_to(workspace.root) if is_below else tilde(workspace, folder)
        ids = {} if console.is_narrow else {"Id": card["hash"]}  # prompts, and --only with a name, need none
        cells.append({**ids, **card_writer.cells(card), "Path": path})
    if cells:
        console.table(list(cells[0]), [list(row.values()) for row in cells])
    unread = f" Skipped {skipped} that could not be read (folders or links)." if skipped else ""
    console.say(f"{plural(len(rows), 'project')} under {tilde(workspace, workspace.root)}.{unread}", "bold")


def _install(console: Console, workspace: Workspace, folder: Path) -> bool:
    from bmad_plus.install import operations, wanted  # slow to load, and most scans install nothing

    try:
        operations.install(workspace._replace(root=folder), wanted.Request())
    except (BmadError, OSError) as error:
        console.warn(f"BMAD+ was not installed in {folder}. {explain(error)}")
        return False
    console.say(f"Installed BMAD+ in {tilde(workspace, folder)}.")
    return True


def _ask(rows: Projects) -> tuple[Projects, list[Path]]:
    """Return the projects to index, each with the user's edits, and those to install in."""
    answer = prompts.select("Index these projects?", {"All": "all", "Row by row": "each", "None": "none"})
    if answer != "each":
        return {folder: {} for folder in rows if answer == "all"}, []
    chosen, to_install = {}, []
    for number, (folder, card) in enumerate(rows.items(), 1):
        action = prompts.select(f"{number}/{len(rows)} {card['name']}, in {folder.parent.name}", _ROW_CHOICES)
        if action != "skip":
            chosen[folder] = _ask_edits(card) if action == "edit" else {}
        if action == "install":
            to_install.append(folder)
    return chosen, to_install


def _ask_edits(card: CardValues) -> dict[str, str]:
    shown = {name: stacks.stack_text(card.get(name)) for name in ("name", "status", "notes")}
    statuses = {str(status): str(status) for status in (*SCANNED_STATUSES, shown["status"])}
    answers = {
        "name": prompts.line("Name", shown["name"]) or shown["name"],
        "status": prompts.select("Status", statuses, shown["status"]),
        "notes": prompts.line("Notes", shown["notes"]),
    }
    # A prompt holds one line, so an untouched answer must not replace notes that have several.
    return {name: value for name, value in answers.items() if value.split() != shown[name].split()}

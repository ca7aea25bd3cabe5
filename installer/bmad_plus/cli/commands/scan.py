"""`scan`: find projects, and index those that the user confirms."""

import os
from pathlib import Path
from typing import Any

import click

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.cli.ui import options, prompts
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.projects import cards, overview
from bmad_plus.projects.project import Project, Thresholds, installed_in
from bmad_plus.projects.scan import scan as find_projects

_NUMBER = click.IntRange(min=0)
_ROW_CHOICES = {"Confirm": "confirm", "Edit": "edit", "Skip": "skip", "Install BMAD+ there": "install"}
Values = dict[str, Any]


@options.command("bmad-plus scan ~/dev --depth 3")
@click.argument("path", required=False, type=click.Path())
@click.option(
    "--depth", type=_NUMBER, default=4, metavar="N", help="How many folders down to look. Default: 4."
)
@click.option(
    "--active-days", type=_NUMBER, default=30, metavar="N", help="Active under N days. Default: 30."
)
@click.option(
    "--paused-days", type=_NUMBER, default=180, metavar="N", help="Paused up to N days. Default: 180."
)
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
    workspace = console.workspace(path and os.path.join(console.directory or "", os.path.expanduser(path)))
    found = find_projects(workspace, depth, Thresholds(active_days, paused_days))
    rows = cards.preview(workspace, found.projects)
    chosen = (
        _named(found.projects, rows, options.comma_list(only)) if only else found.projects if yes else None
    )
    _show(console, workspace, rows, len(found.skipped))
    edits: dict[str, dict[str, str]] = {}
    failures: list[str] = []
    if chosen is None and found.projects and console.can_ask:
        chosen, edits, to_install = _ask(found.projects, rows)
        failures = [] if dry_run else _install(console, workspace, to_install)
        chosen = [project._replace(installed=installed_in(project.path)) for project in chosen]
    saved = cards.Saved([], [])
    if chosen or (yes and cards.has_index(workspace)):
        # --only gives consent for the named projects alone, so it marks no other as gone.
        saved = cards.save(workspace, chosen or [], edits, None if only else workspace.root, dry_run)
        _say_written(console, workspace, len(saved.indexed), saved.files, dry_run)
    elif found.projects:
        console.say("Nothing was written." + " To index them, add -y, or --only ID,ID." * (chosen is None))
    console.data(
        {
            "projects": list(rows.values()),
            "indexed": [project.hash for project in saved.indexed],
            "written": [str(file) for file in saved.files],
            "skipped": found.skipped,
            "dryRun": dry_run,
        }
    )
    options.fail_if(failures)


def _show(console: Console, workspace: Workspace, rows: dict[Path, Values], skipped: int) -> None:
    cells = [
        {"Id": card["hash"], **overview.cells(card), "Path": _short_path(workspace, folder)}
        for folder, card in rows.items()
    ]
    if cells:
        first = console.is_narrow  # there the id gives way: prompts, and --only with a name, need none
        console.table(list(cells[0])[first:], [list(row.values())[first:] for row in cells])
    unread = f" Skipped {skipped} that could not be read (folders or links)." if skipped else ""
    console.say(f"{plural(len(rows), 'project')} under {tilde(workspace, workspace.root)}.{unread}", "bold")


def _short_path(workspace: Workspace, folder: Path) -> str:
    is_below = folder.is_relative_to(workspace.root)
    return str(folder.relative_to(workspace.root)) if is_below else tilde(workspace, folder)


def _named(projects: list[Project], rows: dict[Path, Values], names: list[str]) -> list[Project]:
    chosen = {}
    for name in names:
        fitting = [p for p in projects if name == p.hash]
        fitting = fitting or [p for p in projects if name in (rows[p.path]["name"], str(p.path))]
        if len(fitting) != 1:
            candidates = "".join(f"\n  {project.hash}  {project.path}" for project in fitting)
            raise BmadError(
                f"'{name}' names {plural(len(fitting), 'project')}. Use an id from the scan.{candidates}"
            )
        chosen[fitting[0].path] = fitting[0]
    return list(chosen.values())


def _ask(
    projects: list[Project], rows: dict[Path, Values]
) -> tuple[list[Project], dict[str, dict[str, str]], list[Project]]:
    """The confirmed projects, the edits to their cards, and those to install into."""
    answer = prompts.select("Index these projects?", {"All": "all", "Row by row": "each", "None": "none"})
    chosen, edits, to_install = projects if answer == "all" else [], {}, []
    for number, project in enumerate(projects if answer == "each" else [], 1):
        card = rows[project.path]
        action = prompts.select(
            f"{number}/{len(projects)} {card['name']}, in {project.path.parent.name}", _ROW_CHOICES
        )
        if action == "edit":
            edits[project.hash] = _edited(card)
        to_install += [project] * (action == "install")
        chosen += [project] * (action != "skip")
    return chosen, edits, to_install


def _edited(card: Values) -> dict[str, str]:
    shown = {name: overview.stack_text(card.get(name)) for name in ("name", "status", "notes")}
    statuses = {status: status for status in ("active", "paused", "archived", shown["status"])}
    answers = {
        "name": prompts.line("Name", shown["name"]) or shown["name"],
        "status": prompts.select("Status", statuses, shown["status"]),
        "notes": prompts.line("Notes", shown["notes"]),
    }
    # A prompt holds one line, so an untouched answer must not replace notes that have several.
    return {name: value for name, value in answers.items() if value.split() != shown[name].split()}


def _install(console: Console, workspace: Workspace, projects: list[Project]) -> list[str]:
    from bmad_plus.install import operations

    failures = []
    for project in projects:
        try:
            operations.install(workspace._replace(root=project.path), operations.Request())
            console.say(f"Installed BMAD+ in {tilde(workspace, project.path)}.")
        except (BmadError, OSError) as error:
            failures.append(project.hash)
            console.warn(f"BMAD+ was not installed in {project.path}. {explain(error)}")
    return failures


def _say_written(
    console: Console, workspace: Workspace, count: int, written: list[Path], dry_run: bool
) -> None:
    brain = tilde(workspace, detect.global_path(workspace))
    verb = "Would index" if dry_run else "Indexed"
    console.say(f"{verb} {plural(count, 'project')} in {brain}: projects/<id>.yaml and {overview.FILE_NAME}.")
    for file in written if dry_run else []:
        console.say(f"  {tilde(workspace, file)}")

"""`scan`: find projects, and index those that the user confirms."""

import os
from pathlib import Path
from typing import NamedTuple

import click

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import card_writer, detect, stacks
from bmad_plus.brain.cards import CardValues
from bmad_plus.brain.project import SCANNED_STATUSES, Project, Thresholds, installed_in
from bmad_plus.brain.scan import pick
from bmad_plus.brain.scan import scan as find_projects
from bmad_plus.cli import options, prompts
from bmad_plus.cli.console import Console, tilde

_NUMBER = click.IntRange(min=0)
_ROW_CHOICES = {"Confirm": "confirm", "Edit": "edit", "Skip": "skip", "Install BMAD+ there": "install"}


class _Choice(NamedTuple):
    """What the user agreed to, by a flag or by answers."""

    projects: list[Project]
    edits: card_writer.CardEdits
    to_install: list[Project]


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
    if path:
        path = os.path.join(console.directory or "", os.path.expanduser(path))
    workspace = console.workspace(path)
    found = find_projects(workspace, depth, Thresholds(active_days, paused_days))
    rows = card_writer.preview(workspace, found.projects)
    named = pick(found.projects, rows, options.comma_list(only))
    _show(console, workspace, rows, len(found.skipped))
    choice, failures = None, []
    if only or yes:
        choice = _Choice(named if only else found.projects, {}, [])
    elif found.projects and console.can_ask:
        choice = _ask(found.projects, rows)
        failures = [] if dry_run else _install(console, workspace, choice.to_install)
        # While the user answered, the tool may have been installed in any of the projects.
        choice.projects[:] = [p._replace(installed=installed_in(p.path)) for p in choice.projects]
    saved = card_writer.Saved([], [])
    if choice and (choice.projects or (yes and card_writer.has_index(workspace))):
        # --only gives consent for the named projects alone, so it marks no other as gone.
        scanned = None if only else workspace.root
        saved = card_writer.save(workspace, choice.projects, choice.edits, scanned, dry_run)
        _say_written(console, workspace, saved, dry_run)
    elif found.projects and choice:
        console.say("Nothing was written.")
    elif found.projects:
        console.say("Nothing was written. To index them, add -y, or --only ID,ID.")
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


def _show(console: Console, workspace: Workspace, rows: dict[Path, CardValues], skipped: int) -> None:
    cells = [
        {"Id": card["hash"], **card_writer.cells(card), "Path": _short_path(workspace, folder)}
        for folder, card in rows.items()
    ]
    if cells:
        columns = list(cells[0])
        if console.is_narrow:  # prompts, and --only with a name, need no id
            columns.remove("Id")
        console.table(columns, [[row[column] for column in columns] for row in cells])
    unread = f" Skipped {skipped} that could not be read (folders or links)." if skipped else ""
    console.say(f"{plural(len(rows), 'project')} under {tilde(workspace, workspace.root)}.{unread}", "bold")


def _short_path(workspace: Workspace, folder: Path) -> str:
    is_below = folder.is_relative_to(workspace.root)
    return str(folder.relative_to(workspace.root)) if is_below else tilde(workspace, folder)


def _install(console: Console, workspace: Workspace, projects: list[Project]) -> list[str]:
    """Install in each project, and return the ids of those where that failed."""
    failures = []
    for project in projects:
        from bmad_plus.install import operations, wanted  # slow to load, and most scans install nothing

        try:
            operations.install(workspace._replace(root=project.path), wanted.Request())
            console.say(f"Installed BMAD+ in {tilde(workspace, project.path)}.")
        except (BmadError, OSError) as error:
            failures.append(project.hash)
            console.warn(f"BMAD+ was not installed in {project.path}. {explain(error)}")
    return failures


def _say_written(console: Console, workspace: Workspace, saved: card_writer.Saved, dry_run: bool) -> None:
    brain = tilde(workspace, detect.global_path(workspace))
    verb = "Would index" if dry_run else "Indexed"
    count = plural(len(saved.indexed), "project")
    console.say(f"{verb} {count} in {brain}: projects/<id>.yaml and {card_writer.FILE_NAME}.")
    if dry_run:
        for file in saved.files:
            console.say(f"  {tilde(workspace, file)}")


def _ask(projects: list[Project], rows: dict[Path, CardValues]) -> _Choice:
    answer = prompts.select("Index these projects?", {"All": "all", "Row by row": "each", "None": "none"})
    if answer != "each":
        return _Choice(list(projects) if answer == "all" else [], {}, [])
    choice = _Choice([], {}, [])
    for number, project in enumerate(projects, 1):
        card = rows[project.path]
        question = f"{number}/{len(projects)} {card['name']}, in {project.path.parent.name}"
        action = prompts.select(question, _ROW_CHOICES)
        if action == "skip":
            continue
        choice.projects.append(project)
        if action == "edit":
            choice.edits[project.hash] = _ask_edits(card)
        elif action == "install":
            choice.to_install.append(project)
    return choice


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

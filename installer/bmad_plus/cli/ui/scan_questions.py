"""Ask which of the projects that a scan found are to be indexed."""

from pathlib import Path

from bmad_plus.brain import stacks
from bmad_plus.brain.card_writer import CardEdits
from bmad_plus.brain.cards import CardValues
from bmad_plus.brain.project import SCANNED_STATUSES, Project
from bmad_plus.cli.ui import prompts

_ROW_CHOICES = {"Confirm": "confirm", "Edit": "edit", "Skip": "skip", "Install BMAD+ there": "install"}


class ScanChoice:
    """What the user agreed to, by a flag or by answers."""

    def __init__(self, projects: list[Project], was_asked: bool = False) -> None:
        self.projects = projects
        self.was_asked = was_asked
        self.edits: CardEdits = {}
        self.to_install: list[Project] = []


def ask(projects: list[Project], rows: dict[Path, CardValues]) -> ScanChoice:
    answer = prompts.select("Index these projects?", {"All": "all", "Row by row": "each", "None": "none"})
    if answer == "each":
        return _row_by_row(projects, rows)
    return ScanChoice(projects if answer == "all" else [], was_asked=True)


def _row_by_row(projects: list[Project], rows: dict[Path, CardValues]) -> ScanChoice:
    choice = ScanChoice([], was_asked=True)
    for number, project in enumerate(projects, 1):
        card = rows[project.path]
        question = f"{number}/{len(projects)} {card['name']}, in {project.path.parent.name}"
        action = prompts.select(question, _ROW_CHOICES)
        if action == "skip":
            continue
        choice.projects.append(project)
        if action == "edit":
            choice.edits[project.hash] = _edited(card)
        elif action == "install":
            choice.to_install.append(project)
    return choice


def _edited(card: CardValues) -> dict[str, str]:
    shown = {name: stacks.stack_text(card.get(name)) for name in ("name", "status", "notes")}
    statuses = {str(status): str(status) for status in (*SCANNED_STATUSES, shown["status"])}
    answers = {
        "name": prompts.line("Name", shown["name"]) or shown["name"],
        "status": prompts.select("Status", statuses, shown["status"]),
        "notes": prompts.line("Notes", shown["notes"]),
    }
    # A prompt holds one line, so an untouched answer must not replace notes that have several.
    return {name: value for name, value in answers.items() if value.split() != shown[name].split()}

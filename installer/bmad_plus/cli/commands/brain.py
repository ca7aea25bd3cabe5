"""The `brain` commands: see or choose the brain that projects share."""

import click

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import card_writer, detect
from bmad_plus.brain.cards import CardValues
from bmad_plus.brain.setup import BrainChoice, Identity, likely_identity
from bmad_plus.cli import options, setup, show_plan, wizard
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import operations
from bmad_plus.install.wanted import Request
from bmad_plus.memory.projects import indexed


@options.command("bmad-plus brain show")
def show(console: Console) -> None:
    """Say which brain is in use, and why."""
    workspace = console.workspace().project_or_here()
    brain = detect.in_use(workspace)
    page = brain.entry_point() if brain else None
    described = brain.as_json() if brain else dict.fromkeys(("linked_brain", "brain_type", "reason"))
    console.data({**described, "entry_point": page and str(page)})
    setup.say_brain(console, workspace, brain)
    if page:
        console.say(f"Entry point: {tilde(workspace, page)}")


@options.command("bmad-plus brain link ~/work/_brain")
@click.argument("path", required=False, type=click.Path())
@setup.no_brain
@setup.identity
@options.yes
@options.dry_run
def link(
    console: Console,
    path: str | None,
    no_brain: bool,
    name: str | None,
    lang: str | None,
    yes: bool,
    dry_run: bool,
) -> None:
    """Link the project to a brain.

    Without PATH it asks on a terminal, and otherwise detects one again.
    """
    workspace = console.project()
    brain, identity = setup.chosen_brain(workspace, path, no_brain), Identity(name, lang)
    if console.can_ask and not yes:
        brain = brain or wizard.ask_brain(console, workspace)
        if wizard.needs_identity(workspace, brain):
            identity = likely_identity(workspace, identity)
    request = Request(brain=brain or BrainChoice(detect.detect(workspace), False), identity=identity)
    outcome = operations.link_brain(workspace, request, dry_run)
    if dry_run:
        console.say("Would change:", "bold")
    show_plan.show(console, outcome, in_full=dry_run)
    setup.say_linked_brain(console, outcome, dry_run)
    console.data(show_plan.plan_json(outcome, dry_run) | setup.brain_json(outcome))


@options.command("bmad-plus brain projects --status active")
@click.option(
    "--status", metavar="S", help="Only these: active, paused, archived, missing, or a word of your own."
)
def projects(console: Console, status: str | None) -> None:
    """List the indexed projects, with their pack version and last handoff."""
    workspace = console.workspace()
    found = indexed(workspace, status)
    console.data({"projects": found})
    if found:
        columns = ("Project", "Status", "BMAD+", "Last handoff", "Path")
        console.table(columns, [_project_row(workspace, card) for card in found])
    elif status:
        console.say(f"No indexed project is {status}.")
    else:
        console.say("No project is indexed. Run `bmad-plus scan PATH`.")


def _project_row(workspace: Workspace, card: CardValues) -> list[str]:
    cells, path = card_writer.cells(card), card.get("path")
    place = f"{path} (another machine)" if card["elsewhere"] else tilde(workspace, path)
    return [cells["Project"], cells["Status"], cells["BMAD+"], card["last_handoff"] or "none", place]

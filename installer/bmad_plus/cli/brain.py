"""`brain show`, `brain link` and `brain projects`."""

import click

from bmad_plus.brain import cards, detect, overview
from bmad_plus.brain.card import Card
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.home import Identity
from bmad_plus.brain.link import Choice
from bmad_plus.brain.projects import installed_in
from bmad_plus.cli import options, plans, setup_options, wizard
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import operations
from bmad_plus.memory import timeline
from bmad_plus.notes.store import Store
from bmad_plus.workspace import Workspace


def chosen_brain(workspace: Workspace, path: str | None, no_brain: bool) -> Choice | None:
    if path is not None and no_brain:
        raise click.UsageError("Name a brain or give --no-brain, not both.")
    if path is not None:
        return Choice(detect.named(workspace, path), True)
    return Choice(None, True) if no_brain else None


def say_brain(console: Console, workspace: Workspace, brain: Brain | None) -> None:
    if brain is None:
        console.say("Brain: none. `bmad-plus brain link` links one.")
    else:
        console.say(f"Brain: {tilde(workspace, brain.path)} ({brain.type}), because {brain.reason}.")


def warn_if_overruled(console: Console, workspace: Workspace, linked: Brain | None) -> None:
    used = detect.in_use(workspace)
    if used and used.path != (linked and linked.path):
        console.warn(f"{used.path} is used for now, because {used.reason}.")


@options.command("bmad-plus brain show")
def show(console: Console) -> None:
    """Say which brain is in use, and why."""
    workspace = console.workspace().project_or_here()
    brain = detect.in_use(workspace)
    page = brain.entry_point() if brain else None
    described = brain.as_json() if brain else dict.fromkeys(("linked_brain", "brain_type", "reason"))
    console.data({**described, "entry_point": page and str(page)})
    say_brain(console, workspace, brain)
    if page:
        console.say(f"Entry point: {tilde(workspace, page)}")


@options.command("bmad-plus brain link ~/work/_brain")
@click.argument("path", required=False, type=click.Path())
@setup_options.no_brain
@setup_options.identity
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
    request = operations.Request(brain=chosen_brain(workspace, path, no_brain), identity=Identity(name, lang))
    if console.can_ask and not yes:
        request = wizard.complete_brain(console, workspace, request)
    request = request._replace(brain=request.brain or Choice(detect.detect(workspace), False))
    outcome = operations.link_brain(workspace, request, dry_run)
    if dry_run:
        console.say("Would change:", "bold")
    plans.show(console, workspace, outcome, in_full=dry_run)
    say_brain(console, workspace, outcome.brain)
    if not dry_run:
        warn_if_overruled(console, workspace, outcome.brain)
    console.data(plans.as_json(workspace, outcome, dry_run) | plans.brain_json(outcome))


@options.command("bmad-plus brain projects --status active")
@click.option(
    "--status", metavar="S", help="Only these: active, paused, archived, missing, or a word of your own."
)
def projects(console: Console, status: str | None) -> None:
    """List the indexed projects, with their pack version and last handoff."""
    workspace = console.workspace()
    found = [_as_it_stands(workspace, card) for card in cards.Index(workspace).cards if card.values]
    found = [card for card in found if status is None or str(card.get("status")).lower() == status.lower()]
    found.sort(key=lambda card: (str(card.get("name")).lower(), str(card.get("path"))))
    console.data({"projects": found})
    if not found:
        console.say(
            f"No indexed project is {status}."
            if status
            else "No project is indexed. Run `bmad-plus scan PATH`."
        )
        return
    rows = [
        [
            *(overview.cells(card)[column] for column in ("Project", "Status", "BMAD+")),
            card["last_handoff"] or "none",
            tilde(workspace, card.get("path")),
        ]
        for card in found
    ]
    console.table(("Project", "Status", "BMAD+", "Last handoff", "Path"), rows)


def _as_it_stands(workspace: Workspace, card: Card) -> dict[str, object]:
    """The card, with what may have changed since it was written."""
    if card.is_gone:
        return cards.public(card.values) | {"status": cards.MISSING, "last_handoff": None}
    installed = installed_in(card.folder)
    handoff = timeline.last_handoff(Store(workspace._replace(root=card.folder)).notes())
    return cards.public(card.values) | installed.as_json() | {"last_handoff": handoff and handoff.entry.date}

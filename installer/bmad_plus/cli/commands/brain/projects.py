"""`brain projects`."""

import click

from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.console import Console, tilde
from bmad_plus.memory import Memory
from bmad_plus.projects import cards, overview
from bmad_plus.projects.card import Card
from bmad_plus.projects.project import installed_in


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
    handoff = Memory(workspace._replace(root=card.folder)).last_handoff()
    return cards.public(card.values) | installed.as_json() | {"last_handoff": handoff and handoff.date}

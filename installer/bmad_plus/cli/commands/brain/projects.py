"""`brain projects`."""

import click

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import card_writer, identity
from bmad_plus.brain.cards import Card
from bmad_plus.brain.identity import Index
from bmad_plus.brain.project import CardStatus, installed_in
from bmad_plus.cli import options
from bmad_plus.cli.console import Console, tilde
from bmad_plus.memory.handoffs import history
from bmad_plus.memory.memory import Memory


@options.command("bmad-plus brain projects --status active")
@click.option(
    "--status", metavar="S", help="Only these: active, paused, archived, missing, or a word of your own."
)
def projects(console: Console, status: str | None) -> None:
    """List the indexed projects, with their pack version and last handoff."""
    workspace = console.workspace()
    index = Index(workspace)
    groups = identity.groups([card.values for card in index.cards if card.values])
    found = [
        _current_values(workspace, index, [c for c in index.cards if c.values in group]) for group in groups
    ]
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
            *(card_writer.cells(card)[column] for column in ("Project", "Status", "BMAD+")),
            card["last_handoff"] or "none",
            f"{card.get('path')} (another machine)"
            if card["elsewhere"]
            else tilde(workspace, card.get("path")),
        ]
        for card in found
    ]
    console.table(("Project", "Status", "BMAD+", "Last handoff", "Path"), rows)


def _current_values(workspace: Workspace, index: Index, group: list[Card]) -> dict[str, object]:
    """Return the project's card on this machine, with what may have changed since it was written."""
    card = next((card for card in group if not card.is_gone), None)
    if card is None:
        away = [
            card.values for card in group if index.is_elsewhere(card) and not card.values.get("missing_since")
        ]
        if away:
            return card_writer.public(identity.freshest(away)) | {"last_handoff": None, "elsewhere": True}
        return card_writer.public(group[0].values) | {
            "status": CardStatus.MISSING,
            "last_handoff": None,
            "elsewhere": False,
        }
    with Memory(workspace._replace(root=card.folder)) as memory:
        handoff = history.last_handoff(memory.catalogue())
    now = installed_in(card.folder).as_json() | {
        "last_handoff": handoff and handoff.entry.date,
        "elsewhere": False,
    }
    return card_writer.public(card.values) | now

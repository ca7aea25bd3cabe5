"""List the projects in the brain's index as they are now, each with its last handoff."""

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import card_writer, identity
from bmad_plus.brain.cards import Card, CardValues
from bmad_plus.brain.identity import Index
from bmad_plus.brain.project import CardStatus, installed_in
from bmad_plus.memory.handoffs import history
from bmad_plus.memory.memory import Memory


def indexed(workspace: Workspace, status: str | None) -> list[CardValues]:
    """Return one card for each project, by name: all of them, or those with this status."""
    index = Index(workspace)
    found = []
    for group in identity.groups([card.values for card in index.cards if card.values]):
        card = _current_values(workspace, index, [card for card in index.cards if card.values in group])
        if status is None or str(card.get("status")).lower() == status.lower():
            found.append(card_writer.public(card))
    return sorted(found, key=lambda card: (str(card.get("name")).lower(), str(card.get("path"))))


def _current_values(workspace: Workspace, index: Index, group: list[Card]) -> CardValues:
    """Return the project's card on this machine, with what may have changed since it was written."""
    if card := next((card for card in group if not card.is_gone), None):
        with Memory(workspace._replace(root=card.folder)) as memory:
            handoff = history.last_handoff(memory.catalogue())
        now = {"last_handoff": handoff and handoff.entry.date, "elsewhere": False}
        return card.values | installed_in(card.folder).as_json() | now
    if away := [c.values for c in group if index.is_elsewhere(c) and not c.values.get("missing_since")]:
        return identity.freshest(away) | {"last_handoff": None, "elsewhere": True}
    return group[0].values | {"status": CardStatus.MISSING, "last_handoff": None, "elsewhere": False}

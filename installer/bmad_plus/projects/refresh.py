"""What a rescan makes of a card: it renews the facts, and keeps what the user wrote."""

from datetime import date

from bmad_plus.base.text import words
from bmad_plus.projects import stacks
from bmad_plus.projects.card import Card, CardValues
from bmad_plus.projects.project import SCANNED_STATUSES, CardStatus, Project, Thresholds

_EDITABLE = ("name", "stack", "status")
BOOKKEEPING = ("detected", "fingerprints", "machines", "first_commits")


def refreshed(project: Project, card: Card | None, today: date) -> CardValues:
    facts = project.facts(today)
    values = facts | {"notes": ""}
    if card:
        values |= card.values
        values |= facts
        values |= {name: card.values[name] for name in _EDITABLE if _is_edited(card, name)}
    values["detected"] = {name: facts[name] for name in _EDITABLE}
    values["fingerprints"] = project.fingerprints
    if "missing_since" in values:
        values["missing_since"] = None
    return values


def users_own(card: Card) -> CardValues:
    """What the user wrote in a card, for the project's card on another machine to start with."""
    edited = {name: card.values[name] for name in _EDITABLE if _is_edited(card, name)}
    return edited | {"notes": card.values.get("notes") or ""}


def marked_missing(card: Card, today: date, machine: str) -> CardValues:
    values = dict(card.values)
    if others := [other for other in card.machines if other != machine]:  # they still have it at that path
        return values | {"machines": others}
    if not _is_edited(card, "status"):
        values["status"] = CardStatus.MISSING
    values["missing_since"] = today.isoformat()
    return values


def _is_edited(card: Card, name: str) -> bool:
    value = card.values.get(name)
    if not value or value == CardStatus.MISSING:
        return False
    detected = card.values.get("detected")
    if isinstance(detected, dict):
        return bool(value != detected.get(name))
    # The Node tool kept no record, so a value is the user's if a scan could not have given it.
    if name == "name":
        return bool(value != card.folder.name)
    if name == "stack":
        return not _is_scanned_stack(value)
    return not _is_scanned_status(value, card)


def _is_scanned_stack(stack: object) -> bool:
    known = {"unknown", *words(" ".join(stacks.NAMES))}
    return isinstance(stack, str) and known.issuperset(words(stack))


def _is_scanned_status(status: object, card: Card) -> bool:
    try:
        changed = _day(card.values["last_modified"])
        scanned = _day(card.values["last_scanned"])
    except (KeyError, ValueError):
        return status in SCANNED_STATUSES
    return status == Thresholds().status(changed, scanned)


def _day(timestamp: object) -> date:
    return date.fromisoformat(str(timestamp)[: len("YYYY-MM-DD")])

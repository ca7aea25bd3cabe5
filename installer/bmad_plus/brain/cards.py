"""One project's card in the global brain. A rescan renews its facts and keeps what the user wrote."""

import os
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import EncodingError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import words
from bmad_plus.brain import stacks
from bmad_plus.brain.project import SCANNED_STATUSES, CardStatus, Project, Thresholds
from bmad_plus.formats import yaml

# Users add keys of their own to a card, so its values have no fixed form.
CardValues = dict[str, Any]

# A byte of a name that is not UTF-8 is stored as an escape, from \udc80 to \udcff.
_ESCAPED_BYTE = regex(r"\\u(dc[89a-f][0-9a-f])")
_EDITABLE = ("name", "stack", "status")
BOOKKEEPING = ("detected", "fingerprints", "machines", "first_commits")


class Card(NamedTuple):
    file: Path
    stored: bytes | None
    document: files.Document
    values: CardValues

    @property
    def folder(self) -> Path:
        written = str(self.values.get("path", ""))
        restored = _ESCAPED_BYTE.sub(lambda found: chr(int(found[1], 16)), written)
        return Path(os.path.expanduser(restored))

    @property
    def is_gone(self) -> bool:
        return not os.path.isdir(self.folder)

    @property
    def fingerprints(self) -> list[str]:
        return listed_under(self.values, "fingerprints")

    @property
    def machines(self) -> list[str]:
        """The machines that have the project at this path. An older card gets the key at its next scan."""
        return listed_under(self.values, "machines")

    def is_foreign(self, machine: str) -> bool:
        """Tell whether only other machines have the project at this path."""
        return bool(self.machines) and machine not in self.machines

    def rewrite(self, values: CardValues) -> atomic.Rewrite | None:
        """Return the change that sets these values, or None if the card has them or cannot hold them."""
        old = self.values
        updates = {name: value for name, value in values.items() if name not in old or old[name] != value}
        if not updates:
            return None
        text = yaml.set_keys(self.document.text, updates)
        try:
            content = self.document.encode(text)
        except EncodingError:  # converting the card would rest on a guess about its encoding
            return None
        return atomic.Rewrite(self.file, self.stored, content)


def listed_under(values: CardValues, name: str) -> list[str]:
    """Return the items of a key that should hold a list. A hand edit may have made it anything."""
    items = values.get(name)
    return [str(item) for item in items] if isinstance(items, list) else []


def read_card(file: Path) -> Card:
    brain = trust.Area("the brain", file.parent.parent)
    return _parse_card(file, files.read_bytes(file, files.YAML_LIMIT, within=brain))


def refreshed(project: Project, card: Card | None, today: date) -> CardValues:
    """Return the values that the project's card should have now."""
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


def user_values(card: Card) -> CardValues:
    """Return what the user wrote in a card. The project's card on another machine starts with it."""
    edited = {name: card.values[name] for name in _EDITABLE if _is_edited(card, name)}
    return edited | {"notes": card.values.get("notes") or ""}


def marked_missing(card: Card, today: date, machine: str) -> CardValues:
    """Return the card's values once its project is gone from this machine."""
    values = dict(card.values)
    if others := [other for other in card.machines if other != machine]:  # they still have the project
        return values | {"machines": others}
    if not _is_edited(card, "status"):
        values["status"] = CardStatus.MISSING
    values["missing_since"] = today.isoformat()
    return values


@cache  # a scan reads each card to show it, and again under the lock to write it
def _parse_card(file: Path, stored: bytes | None) -> Card:
    document = files.decode(stored or b"", file)
    values = yaml.as_json_value(yaml.load(document.text, file))
    for name in ("name", "stack", "status", "notes"):
        if isinstance(values.get(name), int | float):  # YAML takes `no` and `007` for a boolean and a number
            values[name] = yaml.as_typed(document.text, file).get(name, values[name])
    return Card(file, stored, document, values)


def _is_edited(card: Card, name: str) -> bool:
    """Tell whether the user changed this value after the scan wrote it."""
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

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
from bmad_plus.brain.project import SCANNED_STATUSES, CardStatus, Thresholds
from bmad_plus.formats import yaml

# Users add keys of their own to a card, so its values have no fixed form.
CardValues = dict[str, Any]
# What a scan found in each project's folder, as the values of a new card.
Projects = dict[Path, CardValues]

# A byte of a name that is not UTF-8 is stored as an escape, from \udc80 to \udcff.
_ESCAPED_BYTE = regex(r"\\u(dc[89a-f][0-9a-f])")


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


def refreshed(found: CardValues, card: Card | None) -> CardValues:
    """Return the values that a project's card should have, now that a scan has found these."""
    values = card.values | found | user_values(card) if card else dict(found)
    if "missing_since" in values:
        values["missing_since"] = None
    return values


def user_values(card: Card) -> CardValues:
    """Return what the user wrote in a card. The project's card on another machine starts with it."""
    edited = {name: card.values[name] for name in ("name", "stack", "status") if _is_edited(card, name)}
    return edited | {"notes": card.values.get("notes", "")}


def marked_missing(card: Card, today: date, machine: str) -> CardValues:
    """Return the card's values once its project is gone from this machine."""
    if others := [other for other in card.machines if other != machine]:  # they still have the project
        return card.values | {"machines": others}
    status = card.values["status"] if _is_edited(card, "status") else CardStatus.MISSING
    return card.values | {"status": status, "missing_since": today.isoformat()}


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
        known = {"unknown", *words(" ".join(stacks.NAMES))}
        return not (isinstance(value, str) and known.issuperset(words(value)))
    try:
        days = (str(card.values[key])[: len("YYYY-MM-DD")] for key in ("last_modified", "last_scanned"))
        return bool(value != Thresholds().status(*map(date.fromisoformat, days)))
    except (KeyError, ValueError):
        return value not in SCANNED_STATUSES

"""The journal: one self-reported event per line."""

import os
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from bmad_plus.base.paths import JOURNAL
from bmad_plus.base.text import one_line, parse_time
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence import records
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.secrets import secrets

FILE_NAME = os.path.basename(JOURNAL)
OUTCOMES = ("success", "failure", "partial", "abandoned")
_ID_LENGTH = 12
_DEEPEST_SHOWN = 20


class Signals(NamedTuple):
    """Each is None, a number from 0 to 1, or the word that the Node tool stores for it."""

    eval_score: float | None = None
    acceptance: bool | float | None = None
    ci: str | float | None = None

    def as_json(self) -> records.Record:
        named = zip(("evalScore", "acceptance", "ci"), self, strict=True)
        return {name: value for name, value in named if value is not None}


def write(
    workspace: Workspace, details: dict[str, str | None], signals: Signals, allow_secret: bool
) -> records.Record:
    """Append an event. `details` has agent, cli, model, task and outcome."""
    secrets.refuse("\n".join(filter(None, details.values())), allow_secret)
    event: records.Record = {
        "ts": workspace.timestamp,
        **details,
        "signals": signals.as_json(),
        "artifactHashes": [],
        "id": os.urandom(_ID_LENGTH // 2).hex(),
    }
    with workspace.locked():
        records.append(workspace, FILE_NAME, event)
    return event


def _local_day(when: datetime | None) -> str | None:
    """The day that a note added at the same moment gets."""
    with suppress(ValueError, OverflowError, OSError):
        return when.astimezone().date().isoformat() if when else None
    return None


def as_entry(event: records.Record, line: int) -> Entry:
    name = one_line(str(event.get("id") or records.digest(event, _ID_LENGTH)))
    day = _local_day(parse_time(event.get("ts")))
    outcome = event.get("outcome")
    status = outcome if outcome in OUTCOMES else None
    return Entry(name, "event", Level.PROJECT, JOURNAL, line, name, "", _text(event), day, status, Shape.ITEM)


def _text(event: records.Record) -> str:
    about = ", ".join(str(event[part]) for part in ("agent", "cli", "model", "outcome") if event.get(part))
    text = f"{event.get('task') or ''}\n({about})".strip()
    return text.encode("utf-8", "replace").decode()  # JSON can hold half of a surrogate pair


def records_of(workspace: Workspace, entries: list[Entry]) -> dict[str, records.Record]:
    """The records behind these events, by id, with their secrets masked."""
    found = records.at_lines(workspace, FILE_NAME, [entry.line for entry in entries])
    return {as_entry(event, line).id: _masked("", event) for line, event in found.items()}


def _masked(name: str, value: object, depth: int = 0) -> Any:
    if depth > _DEEPEST_SHOWN:
        return None
    if isinstance(value, dict):
        return {secrets.mask(key): _masked(key, item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_masked(name, item, depth + 1) for item in value]
    if isinstance(value, str):  # some secrets are known only by their name
        label = f"{name}: "
        return secrets.mask(label + secrets.mask(value)).removeprefix(label)
    return value

"""The journal of self-reported events, and the other append-only `.ndjson` files in `.bmad/memory/`."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import JOURNAL
from bmad_plus.base.text import encodable, json_text, one_line, parse_time, sha256
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.secrets import secrets

Record = dict[str, Any]
FILE_NAME = os.path.basename(JOURNAL)
OUTCOMES = ("success", "failure", "partial", "abandoned")
_ID_LENGTH = 12
_DEEPEST_SHOWN = 20


class Signals(NamedTuple):
    """How a task went. Each is None, a number from 0 to 1, or the word that the Node tool stores for it."""

    eval_score: float | None = None
    acceptance: bool | float | None = None
    ci: str | float | None = None

    def as_json(self) -> Record:
        named = zip(("evalScore", "acceptance", "ci"), self, strict=True)
        return {name: value for name, value in named if value is not None}


def digest(value: object, length: int = 64) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())[:length]


def without(record: Record, *names: str) -> Record:
    return {name: value for name, value in record.items() if name not in names}


def own_path(workspace: Workspace, path: Path) -> Path:
    """Return the path of a file of records, unless a link leads from it out of the project."""
    trust.check_links(path, within=trust.Area("the project", workspace.root, path.parent))
    return path


def append(workspace: Workspace, name: str, record: Record) -> None:
    """Add a record to one of the files. The caller holds the project's lock."""
    line = json_text(record)
    if len(line.encode()) > files.INPUT_LIMIT:
        raise BmadError(
            f"The record is over the limit of {files.describe_size(files.INPUT_LIMIT)}. Shorten it."
        )
    attributes = workspace.records / ".gitattributes"
    trust.check_links(attributes)
    if not os.path.lexists(attributes):  # records are whole lines, so git can keep those of both branches
        atomic.write(attributes, b"*.ndjson merge=union\n")
    atomic.append_line(own_path(workspace, workspace.records / name), line)


def read(workspace: Workspace, name: str) -> list[Record]:
    data = _content(workspace, name)
    return [record for _, record in parse(data, workspace.records / name, workspace.warn)]


def parse(
    data: bytes, name: object, warn: Callable[[str], None], first_line: int = 1
) -> Iterator[tuple[int, Record]]:
    """Yield each record with its line number. One bad line hides no other."""
    bad = []
    for number, line in enumerate(_lines(data), first_line):
        if line.strip():
            try:
                yield number, _parse_line(line)
            except UnreadableError:
                bad.append(number)
    if bad:
        others = f", as are {len(bad) - 1} more" if len(bad) > 1 else ""
        warn(f"{name}: line {bad[0]} is torn or not a JSON object and is skipped{others}.")


def write(
    workspace: Workspace, details: dict[str, str | None], signals: Signals, allow_secret: bool
) -> Record:
    """Append an event. `details` has agent, cli, model, task and outcome."""
    secrets.refuse("\n".join(filter(None, details.values())), allow_secret)
    event: Record = {
        "ts": workspace.timestamp,
        **details,
        "signals": signals.as_json(),
        "artifactHashes": [],
        "id": os.urandom(_ID_LENGTH // 2).hex(),
    }
    with workspace.locked():
        append(workspace, FILE_NAME, event)
    return event


def as_entry(event: Record, line: int) -> Entry:
    """Return an event as an entry, so that recall can find it."""
    name = one_line(str(event.get("id") or digest(event, _ID_LENGTH)))
    day = _local_day(parse_time(event.get("ts")))
    outcome = event.get("outcome")
    status = outcome if outcome in OUTCOMES else None
    return Entry(name, "event", Level.PROJECT, JOURNAL, line, name, "", _text(event), day, status, Shape.ITEM)


def records_of(workspace: Workspace, entries: list[Entry]) -> dict[str, Record]:
    """Return the records behind these events, by id, with their secrets masked."""
    lines, found = _lines(_content(workspace, FILE_NAME)), {}
    for entry in entries:
        with suppress(IndexError, UnreadableError):  # the journal has changed since it was indexed
            event = _parse_line(lines[entry.line - 1])
            found[as_entry(event, entry.line).id] = _masked("", event)
    return found


def _content(workspace: Workspace, name: str) -> bytes:
    return files.read_bytes(own_path(workspace, workspace.records / name), files.NO_LIMIT) or b""


def _lines(data: bytes) -> list[bytes]:
    """Split before decoding, so that one torn character does not change how the other lines read."""
    if json.detect_encoding(data) == "utf-16":
        data = data.decode("utf-16", "replace").encode()
    return data.splitlines()


def _parse_line(line: bytes) -> Record:
    # Hooks index the journal, and the decoder is too slow to load for lines that do not need it.
    return files.parse_json(line if line.isascii() else files.decode_any(line).text, "The line")


def _local_day(when: datetime | None) -> str | None:
    """Return the day that a note added at the same moment would get."""
    with suppress(ValueError, OverflowError, OSError):
        return when.astimezone().date().isoformat() if when else None
    return None


def _text(event: Record) -> str:
    about = ", ".join(str(event[part]) for part in ("agent", "cli", "model", "outcome") if event.get(part))
    return encodable(f"{event.get('task') or ''}\n({about})".strip())  # JSON can hold half a surrogate pair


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

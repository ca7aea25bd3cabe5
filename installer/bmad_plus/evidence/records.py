"""The append-only `.ndjson` files under `.bmad/memory/`."""

import codecs
import json
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmad_plus.base import atomic, files, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text, sha256
from bmad_plus.base.workspace import Workspace

Record = dict[str, Any]


def digest(value: object, length: int = 64) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode())[:length]


def own_path(workspace: Workspace, path: Path) -> Path:
    trust.check_links(path)
    if trust.leaves(path, workspace.root, path.parent):
        raise UnreadableError(f"{path} is a link that leaves the project. Replace it with a file.")
    return path


def append(workspace: Workspace, name: str, record: Record) -> None:
    """The caller holds the project's lock."""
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


def read(workspace: Workspace, name: str) -> Iterator[tuple[int, Record]]:
    path = own_path(workspace, workspace.records / name)
    return parse(files.read_bytes(path, files.NO_LIMIT) or b"", path, workspace.warn)


def at_lines(workspace: Workspace, name: str, numbers: Iterable[int]) -> dict[int, Record]:
    """Only these lines are parsed. One that holds no record is left out."""
    path = own_path(workspace, workspace.records / name)
    lines, found = _lines(files.read_bytes(path, files.NO_LIMIT) or b""), {}
    for number in numbers:
        with suppress(IndexError, UnreadableError):
            found[number] = files.parse_json(lines[number - 1], path)
    return found


def _lines(data: bytes) -> list[bytes]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        data = data.decode("utf-16", "replace").encode()
    return data.splitlines()


def parse(
    data: bytes, name: object, warn: Callable[[str], None], first_line: int = 1
) -> Iterator[tuple[int, Record]]:
    """Each record with its line number. One bad line hides no other."""
    bad = []
    for number, line in enumerate(_lines(data), first_line):
        if line.strip():
            try:
                yield number, files.parse_json(line, name)
            except UnreadableError:
                bad.append(number)
    if bad:
        others = f", as are {len(bad) - 1} more" if len(bad) > 1 else ""
        warn(f"{name}: line {bad[0]} is torn or not a JSON object and is skipped{others}.")

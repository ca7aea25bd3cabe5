"""Take values out of the JSON that the evidence commands are given, or say what is wrong."""

import re
from pathlib import PurePosixPath
from typing import Any

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.evidence.records import Record

_LONGEST_ID = 80
_ID = regex(r"[A-Za-z0-9][\w.-]*", re.ASCII)


def text(values: Record, name: str, where: str) -> str:
    value = values.get(name)
    if not isinstance(value, str) or not value.strip() or "\0" in value:
        raise BmadError(f"{where} needs '{name}', as text.")
    return value


def identifier(value: str) -> str:
    if len(value) > _LONGEST_ID or not _ID.fullmatch(value):
        raise BmadError(
            f"{value[:_LONGEST_ID]!r} cannot be an id. "
            f"Use up to {_LONGEST_ID} letters, digits, dots, '-' and '_'."
        )
    return value


def items(values: Record, name: str, where: str, kind: type, required: bool = False) -> list[Any]:
    value = values.get(name, [])
    if isinstance(value, list) and all(isinstance(item, kind) for item in value) and (value or not required):
        return value
    wanted = "texts" if kind is str else "objects"
    if required:
        wanted = f"one or more {wanted}"
    raise BmadError(f"{where} needs '{name}', as a list of {wanted}.")


def paths(values: Record, name: str, where: str, required: bool = False) -> list[str]:
    return [trust.inside(path) for path in items(values, name, where, str, required)]


def covers(scope: list[str], path: str) -> bool:
    return any(PurePosixPath(path).is_relative_to(folder) for folder in scope)

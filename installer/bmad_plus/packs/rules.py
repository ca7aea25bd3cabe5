"""The rules of the Agent Skills format (agentskills.io/specification)."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any, NamedTuple

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.packs import skill

_LONGEST = {"description": 1024, "compatibility": 500}
_TEXT_KEYS = ("name", "description", "compatibility", "license", "allowed-tools")
_FRONT_MATTER = regex(r"---[ \t]*\n(.*?\n|)---[ \t]*(?:\n|\Z)", re.DOTALL)
_PLAIN_LINE = verbose(r"""
    (?P<key>name|description|license):\x20
    (?: "(?P<quoted>[^"\\]*)"
      | (?!(?i:true|false|yes|no|on|off|null)$)      # words that YAML takes for no text
        (?P<bare>[A-Za-z][^:\#]*(?<!\x20))
    )
    """)


class FlawKind(Enum):
    NO_FRONT_MATTER = auto()
    BAD_YAML = auto()
    KEY_MISSING = auto()
    KEY_UNKNOWN = auto()
    NOT_TEXT = auto()
    TOO_LONG = auto()
    BAD_NAME = auto()
    NAME_UNLIKE_FOLDER = auto()
    BAD_METADATA = auto()
    DEAD_LINK = auto()
    HIDDEN_TEXT = auto()
    SIBLING_MISSING = auto()
    LINK_LEFT_OUT = auto()
    SUBMODULE_LEFT_OUT = auto()
    IGNORED_LEFT_OUT = auto()
    FILE_LEFT_OUT = auto()
    LARGE_FILE_POINTER = auto()
    SAME_BUT_FOR_CASE = auto()


class PackFlaw(NamedTuple):
    flaw: FlawKind
    path: str
    facts: tuple[object, ...] = ()


def broken_by(text: str, folder: str) -> Iterator[PackFlaw]:
    found = _FRONT_MATTER.match(text)
    if found is None:
        yield _flaw(FlawKind.NO_FRONT_MATTER)
        return
    try:
        values = _values(found[1])
    except UnreadableError as error:
        yield _flaw(FlawKind.BAD_YAML, error)
        return
    yield from (
        _flaw(FlawKind.KEY_MISSING, key) for key in ("name", "description") if values.get(key) in (None, "")
    )
    for key, value in values.items():
        if value not in (None, "") and (flaw := _flaw_of(key, value, folder)):
            yield flaw


def _values(front_matter: str) -> dict[str, Any]:
    """Most skills have only plain lines, which spares the import of the YAML library."""
    lines = [_PLAIN_LINE.fullmatch(line) for line in front_matter.removesuffix("\n").split("\n")]
    plain = [line for line in lines if line and line[0].isprintable()]
    if len(plain) == len(lines):
        return {line["key"]: line["bare"] or line["quoted"] for line in plain}
    from bmad_plus.formats import yaml

    return yaml.load(front_matter, "Its front matter")


def _flaw_of(key: str, value: Any, folder: str) -> PackFlaw | None:
    if key == "metadata":
        is_flat = isinstance(value, dict) and not any(
            isinstance(item, dict | list) for item in value.values()
        )
        return None if is_flat else _flaw(FlawKind.BAD_METADATA)
    if key not in _TEXT_KEYS:
        return _flaw(FlawKind.KEY_UNKNOWN, key)
    if not isinstance(value, str):
        return _flaw(FlawKind.NOT_TEXT, key)
    if key in _LONGEST and len(value) > _LONGEST[key]:
        return _flaw(FlawKind.TOO_LONG, key, len(value), _LONGEST[key])
    if key == "name" and not skill.is_valid_name(value):
        return _flaw(FlawKind.BAD_NAME, value)
    if key == "name" and value != folder:
        return _flaw(FlawKind.NAME_UNLIKE_FOLDER, value, folder)
    return None


def _flaw(flaw: FlawKind, *facts: object) -> PackFlaw:
    return PackFlaw(flaw, skill.ENTRY, facts)

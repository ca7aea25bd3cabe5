"""What packs and assistants may ask for. Only the planner decides what to do about it."""

from typing import Any, NamedTuple


class Block(NamedTuple):
    text: str
    creates_file: bool = True


class Setting(NamedTuple):
    """A value at `keys` in a JSON or TOML file, or one item of the list there."""

    path: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False


class Wanted(NamedTuple):
    files: dict[str, str]
    blocks: dict[str, Block]
    links: dict[str, str]
    settings: list[Setting]
    seeds: dict[str, str]


def nothing() -> Wanted:
    return Wanted({}, {}, {}, [], {})

"""What packs and assistants may ask for. Only the planner decides what to do about it."""

from typing import Any, NamedTuple

from bmad_plus.packs.pack import PackFile


class WantedBlock(NamedTuple):
    text: str
    creates_file: bool = True


class Setting(NamedTuple):
    """A value at `keys` in a JSON or TOML file, or one item of the list there."""

    path: str
    keys: tuple[str, ...]
    value: Any
    is_item: bool = False


class Wanted(NamedTuple):
    files: dict[str, PackFile]
    blocks: dict[str, WantedBlock]
    links: dict[str, str]
    settings: list[Setting]
    seeds: dict[str, PackFile]  # written only where nothing is, and never updated or removed
    copies: dict[str, str]  # the folders among `files` that stand in for a link, each with its skill


def nothing() -> Wanted:
    return Wanted({}, {}, {}, [], {}, {})

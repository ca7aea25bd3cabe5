"""What packs and assistants may ask for. Only the planner decides what to do about it."""

from typing import NamedTuple

from bmad_plus.assistants.table import Setting
from bmad_plus.packs.pack import PackFile


class WantedBlock(NamedTuple):
    text: str
    creates_file: bool = True


class Wanted(NamedTuple):
    files: dict[str, PackFile]
    blocks: dict[str, WantedBlock]
    links: dict[str, str]
    settings: list[Setting]
    seeds: dict[str, PackFile]  # written only where nothing is, and never updated or removed
    copies: dict[str, str]  # the folders among `files` that stand in for a link, each with its skill


def nothing() -> Wanted:
    return Wanted({}, {}, {}, [], {}, {})

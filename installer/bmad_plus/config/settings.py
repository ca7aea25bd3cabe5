"""`.agents/memory/config.yaml` as values. It is typed by hand, so it is read leniently."""

import os
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.workspace import Workspace
from bmad_plus.notes.entry import NoteLayout


class Listed(NamedTuple):
    """A source as someone named it."""

    path: str
    type: str | None = None
    entries: str | None = None

    def as_mapping(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


class Config(NamedTuple):
    values: dict[str, str]  # its plain keys, in lower case
    sources: list[Listed]
    problems: list[str]


def path_of(workspace: Workspace) -> Path:
    usual = workspace.root / CONFIG
    short = usual.with_suffix(".yml")
    return short if not os.path.lexists(usual) and os.path.lexists(short) else usual


def layout_of(workspace: Workspace) -> NoteLayout:
    return NoteLayout(read(workspace).values.get("layout") or NoteLayout.LOG)


def name_of(workspace: Workspace) -> str:
    """The project's name, which is its folder's until `config.yaml` gives one."""
    return read(workspace).values.get("name") or workspace.root.name


def read(workspace: Workspace) -> Config:
    """Never fails: what cannot be used is left out, and named in `problems`."""
    try:
        text = files.read_text(path_of(workspace), files.YAML_LIMIT)
    except UnreadableError as error:
        return Config({}, [], [str(error)])
    if not text:
        return Config({}, [], [])

    from bmad_plus.config.text import parse

    values, listed, problems = parse(text)
    return Config(values, [Listed(*source) for source in listed], problems)

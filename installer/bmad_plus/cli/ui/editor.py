"""Open a file in the user's own editor."""

import os
import shlex
from pathlib import Path

import click

from bmad_plus.base import programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console

_EDITORS = ("notepad",) if os.name == "nt" else ("sensible-editor", "vim", "nano", "vi")


def can_open(console: Console) -> bool:
    return console.can_ask or bool(os.environ.get("VISUAL") or os.environ.get("EDITOR"))


def edit(workspace: Workspace, path: Path) -> None:
    """Returns when the editor closes."""
    click.edit(
        filename=str(path), editor=_command(workspace), env={"PATH": programs.search_path(workspace.env)}
    )


def _command(workspace: Workspace) -> str:
    """The editor's command line, with the program's full path."""
    chosen = workspace.env.get("VISUAL", "").strip() or workspace.env.get("EDITOR", "").strip()
    try:
        commands = [shlex.split(chosen)] if chosen else [[name] for name in _EDITORS]
    except ValueError as error:
        raise BmadError(f"Your editor's command, {chosen}, cannot be read: {error}.") from None
    for name, *arguments in commands:
        if program := programs.find(name, workspace.env):
            return shlex.join([program, *arguments])
    raise BmadError(f"No editor was found on PATH ({chosen or ', '.join(_EDITORS)}). Name one in $EDITOR.")

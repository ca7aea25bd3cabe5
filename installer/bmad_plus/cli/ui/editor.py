"""Open a file in the user's own editor."""

import os
import shlex
import subprocess
from pathlib import Path

from bmad_plus.base import programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.ui.console import Console

_EDITORS = ("notepad",) if os.name == "nt" else ("sensible-editor", "vim", "nano", "vi")


def can_open(console: Console) -> bool:
    return console.can_ask or bool(os.environ.get("VISUAL") or os.environ.get("EDITOR"))


def edit(workspace: Workspace, path: Path) -> None:
    """Returns when the editor closes."""
    words = [*_command(workspace), str(path)]
    needs_cmd = programs.is_batch_file(words[0])  # as VS Code's `code` is
    done = subprocess.run(
        programs.line_for_cmd(words) if needs_cmd else words,
        shell=needs_cmd,
        env={**workspace.env, "PATH": programs.search_path(workspace.env)},
    )
    if done.returncode != 0:
        raise BmadError(f"Editing failed: {words[0]} ended with code {done.returncode}.")


def _words(line: str) -> list[str]:
    """A program's path may stand alone without quotes. On Windows a backslash escapes nothing."""
    if os.path.isabs(line) and os.path.isfile(line):
        return [line]
    return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)


def _command(workspace: Workspace) -> list[str]:
    """The editor's command line, with the program's full path."""
    chosen = workspace.env.get("VISUAL", "").strip() or workspace.env.get("EDITOR", "").strip()
    try:
        commands = [_words(chosen)] if chosen else [[name] for name in _EDITORS]
    except ValueError as error:
        raise BmadError(f"Your editor's command, {chosen}, cannot be read: {error}.") from None
    for name, *arguments in commands:
        if program := programs.find(name, workspace.env):
            return [program, *arguments]
    raise BmadError(f"No editor was found on PATH ({chosen or ', '.join(_EDITORS)}). Name one in $EDITOR.")

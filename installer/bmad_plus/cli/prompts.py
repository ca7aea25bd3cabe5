"""Turn to the user: ask on a terminal, or open a file in their editor or browser.

Ctrl-C at any question raises KeyboardInterrupt. questionary is slow to load, so each question imports it.
"""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, TypeVar

import click

from bmad_plus.base import programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import one_line
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli.console import Console

Value = TypeVar("Value")
_EDITORS = ("notepad",) if os.name == "nt" else ("sensible-editor", "vim", "nano", "vi")
_OPEN_BROWSER = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
_WAIT_SECONDS = 3


def confirm(question: str, default: bool = False) -> bool:
    import questionary

    return bool(questionary.confirm(one_line(question), default=default).unsafe_ask())


def confirm_after_reading(question: str, diff: str, console: Console) -> bool:
    """Ask for a yes or a no. The key `d` shows the diff, and asks again."""
    import questionary
    from prompt_toolkit.key_binding import KeyBindings, merge_key_bindings

    keys = KeyBindings()
    keys.add("d")(lambda event: event.app.exit(result=None))
    while True:
        asked = questionary.confirm(one_line(question), False, instruction="Press d to read it first. (y/N) ")
        application = asked.application
        application.key_bindings = merge_key_bindings([application.key_bindings or keys, keys])
        if (answer := asked.unsafe_ask()) is not None:
            return bool(answer)
        console.diff(diff)


def select(question: str, choices: Mapping[str, Value], default: str | None = None) -> Value:
    import questionary

    listed = [questionary.Choice(one_line(label), label) for label in choices]
    return choices[questionary.select(one_line(question), listed, default, instruction=" ").unsafe_ask()]


def tick(question: str, labels: Mapping[str, str], ticked: Collection[str]) -> list[str]:
    import questionary

    listed = [questionary.Choice(label, name, checked=name in ticked) for name, label in labels.items()]
    return list(
        questionary.checkbox(question, listed, instruction="(space ticks, enter goes on)").unsafe_ask()
    )


def line(question: str, default: str = "") -> str:
    import questionary

    return str(questionary.text(question, one_line(default)).unsafe_ask()).strip()


def password(question: str) -> str:
    import questionary

    return str(questionary.password(question).unsafe_ask())


def folder(question: str) -> str:
    import questionary

    def exists(path: str) -> bool | str:
        return os.path.isdir(os.path.expanduser(typed_folder(path))) or "That is not a folder."

    style: Any = "READLINE_LIKE"  # tab completes as in a shell, with no menu
    asked = questionary.path(
        question, only_directories=True, validate=exists, complete_style=style, validate_while_typing=False
    )
    return typed_folder(str(asked.unsafe_ask()))


def typed_folder(answer: str) -> str:
    """Return a typed path without the quotes that "Copy as path" or dropping a folder adds."""
    path = answer.strip()
    quoted = re.fullmatch(r"""(?:& )?(["'])(.+)\1""", path)  # PowerShell puts `&` before it
    return quoted[2] if quoted and not os.path.isdir(path) else path


def require_consent(console: Console, question: str, preview: Mapping[str, object], diff: str = "") -> None:
    """Return if the user agrees. With no terminal, name the flag and end the command."""
    if not console.can_ask:
        message = "Nothing was changed. To go ahead, run the same command with -y/--yes."
        console.data({**preview, "error": message})
        console.say(message)
        raise click.exceptions.Exit(1)
    if not (confirm_after_reading(question, diff, console) if diff else confirm(question)):
        console.say("Nothing was changed.")
        raise click.exceptions.Exit(0)


def has_editor(console: Console) -> bool:
    """Whether an editor can be opened: on a terminal, or when the user has named one."""
    return console.can_ask or bool(os.environ.get("VISUAL") or os.environ.get("EDITOR"))


def open_editor(workspace: Workspace, path: Path) -> None:
    """Open a file in the user's editor, and wait until the editor closes."""
    words = [*_editor_command(workspace), str(path)]
    needs_cmd = programs.is_batch_file(words[0])  # as VS Code's `code` is
    done = subprocess.run(
        programs.line_for_cmd(words) if needs_cmd else words,
        shell=needs_cmd,
        env={**workspace.env, "PATH": programs.search_path(workspace.env)},
    )
    if done.returncode != 0:
        raise BmadError(f"Editing failed: {words[0]} ended with code {done.returncode}.")


def open_browser(workspace: Workspace, path: Path) -> bool:
    """Open a file in the browser, and return whether a browser was found.

    The browser runs apart, so that it neither writes into the command's output nor holds the command up.
    """
    # With TERM set, Python would fall back on a text browser, which has no JavaScript.
    env = {name: value for name, value in workspace.env.items() if name != "TERM"}
    opener = subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN_BROWSER, path.as_uri()],
        cwd=path.parent,
        env=env | {"PATH": programs.search_path(workspace.env)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        return opener.wait(_WAIT_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True  # the browser that $BROWSER names is waited for until it closes


def _editor_command(workspace: Workspace) -> list[str]:
    """Return the editor's command line, with the program's full path."""
    chosen = workspace.env.get("VISUAL", "").strip() or workspace.env.get("EDITOR", "").strip()
    try:
        commands = [_split_command(chosen)] if chosen else [[name] for name in _EDITORS]
    except ValueError as error:
        raise BmadError(f"Your editor's command, {chosen}, cannot be read: {error}.") from None
    for name, *arguments in commands:
        if program := programs.find(name, workspace.env):
            return [program, *arguments]
    raise BmadError(f"No editor was found on PATH ({chosen or ', '.join(_EDITORS)}). Name one in $EDITOR.")


def _split_command(line: str) -> list[str]:
    """Split a command into words. A lone path needs no quotes, and on Windows a backslash escapes nothing."""
    if os.path.isabs(line) and os.path.isfile(line):
        return [line]
    return shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)

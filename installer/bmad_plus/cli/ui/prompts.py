"""Questions on a terminal. Ctrl-C at any of them raises KeyboardInterrupt."""

import os
import re
from collections.abc import Collection, Mapping
from typing import Any, NoReturn, TypeVar

import click

from bmad_plus.base.text import one_line
from bmad_plus.cli.ui.console import Console

Value = TypeVar("Value")


def confirm(question: str, default: bool = False) -> bool:
    import questionary

    return bool(questionary.confirm(one_line(question), default=default).unsafe_ask())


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


def hidden(question: str) -> str:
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
    """Explorer's "Copy as path" adds quotes, and so do terminals when a folder is dropped on them."""
    path = answer.strip()
    quoted = re.fullmatch(r"""(?:& )?(["'])(.+)\1""", path)  # PowerShell puts `&` before it
    return quoted[2] if quoted and not os.path.isdir(path) else path


def require_consent(console: Console, question: str, preview: Mapping[str, object]) -> None:
    """Return if the user agrees. With no terminal, name the flag and end the command."""
    if not console.can_ask:
        message = "Nothing was changed. To go ahead, run the same command with -y/--yes."
        console.data({**preview, "error": message})
        _stop(console, message, 1)
    if not confirm(question):
        _stop(console, "Nothing was changed.", 0)


def _stop(console: Console, message: str, code: int) -> NoReturn:
    console.say(message)
    raise click.exceptions.Exit(code)

"""The flags by which a user reports how some work went."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TypeVar

import click

from bmad_plus.cli.ui.options import Function

Word = TypeVar("Word")


def _signal(value: str, words: Mapping[str, Word]) -> Word | float:
    if value.lower() in words:
        return words[value.lower()]
    with suppress(ValueError):
        if 0 <= float(value) <= 1:
            return float(value)
    raise click.BadParameter(
        f"'{value}' is not {''.join(f'{word} or ' for word in words)}a number from 0 to 1."
    )


def flags(function: Function) -> Function:
    for flag, name, words, description in (
        ("--ci", "ci", {"pass": "pass", "fail": "fail"}, "What CI said."),
        ("--accept", "acceptance", {"true": True, "false": False}, "Whether the user accepted the work."),
        ("--eval", "eval_score", {}, "An evaluation's score."),
    ):
        function = click.option(
            flag,
            name,
            type=lambda value, words=words: _signal(value, words),
            metavar="|".join([*words, "0..1"]),
            help=description,
        )(function)
    return function

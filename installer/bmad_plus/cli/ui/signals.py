"""The flags by which a user reports how some work went."""

from collections.abc import Callable, Mapping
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
    allowed = " or ".join([*words, "a number from 0 to 1"])
    raise click.BadParameter(f"'{value}' is not {allowed}.")


def _flag(
    flag: str, name: str, words: Mapping[str, object], description: str
) -> Callable[[Function], Function]:
    return click.option(
        flag,
        name,
        type=lambda value: _signal(value, words),
        metavar="|".join([*words, "0..1"]),
        help=description,
    )


def flags(function: Function) -> Function:
    evaluation = _flag("--eval", "eval_score", {}, "An evaluation's score.")
    acceptance = _flag(
        "--accept",
        "acceptance",
        {"true": True, "false": False, "yes": True, "no": False},
        "Whether the user accepted the work.",
    )
    ci = _flag("--ci", "ci", {"pass": "pass", "fail": "fail"}, "What CI said.")
    return evaluation(acceptance(ci(function)))

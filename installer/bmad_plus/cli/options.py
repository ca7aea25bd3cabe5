"""What commands have in common: shared flags, value types, and an example in each help page."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import wraps
from typing import Any

import click

from bmad_plus.base import files
from bmad_plus.guards import rule
from bmad_plus.language import dates

Function = Callable[..., None]

yes = click.option("-y", "--yes", is_flag=True, help="Go ahead without asking.")
dry_run = click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
allow_secret = click.option("--allow-secret", is_flag=True, help="Accept text that looks like a credential.")
node_language = click.option(
    "-l",
    "--lang",
    metavar="CODE",
    expose_value=False,
    help="Accepted from the Node tool. Messages are in English.",
)


class Example(click.Command):
    """A command whose help page ends with its epilog as an example, line for line."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


def shared_options(hidden: bool = False) -> list[click.Parameter]:
    return [
        click.Option(
            ["-d", "--directory"],
            type=click.Path(file_okay=False, readable=False),
            metavar="DIR",
            help="The project's folder.",
            callback=_keep_directory,
            expose_value=False,
            hidden=hidden,
        ),
        # The console looks for it before parsing, so that a usage error is JSON too.
        click.Option(
            ["--json"], is_flag=True, help="Print one JSON object.", expose_value=False, hidden=hidden
        ),
    ]


def command(
    example: str, name: str | None = None, cls: type[Example] = Example, **settings: Any
) -> Callable[[Function], click.Command]:
    """Make a command that has the shared flags, and takes the console as its first argument."""

    def build(function: Function) -> click.Command:
        built = click.command(name, cls=cls, epilog=example, **settings)(click.pass_obj(function))
        built.params += shared_options()
        built.short_help = (built.help or "").strip().partition("\n")[0]
        return built

    return build


def fail_if(condition: object) -> None:
    """End with exit code 1 once the output has said why."""
    if condition:
        raise click.exceptions.Exit(1)


def nearest(name: str, known: Sequence[str]) -> str:
    """Return advice for a mistyped name: the closest known one, or else all of them."""
    close = [other for other in known if other.startswith(name)] or get_close_matches(name, known, 1, 0.5)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."


def comma_list(values: Sequence[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def text(value: str) -> str:
    """Return an argument as it was typed, even where the locale could not decode it."""
    if value.isascii():
        return value
    return files.decode(value.encode("utf-8", "surrogateescape"), "An argument").text


def texts(flag: str, description: str, metavar: str | None = None) -> Callable[[Function], Function]:
    """Make an option that takes a text, and may be repeated."""
    return click.option(flag, type=text, multiple=True, metavar=metavar, help=description)


def guard_fields(function: Function) -> Function:
    """Add a flag for each field of a guard. What they are given joins the command's `fields`."""
    names = {name.lower().replace(" ", "_"): name for name in rule.FIELDS}

    @wraps(function)
    def with_fields(*arguments: Any, fields: tuple[tuple[str, str], ...], **given: Any) -> None:
        patterns = {name: given.pop(key) or None for key, name in names.items()}
        function(*arguments, fields=fields + rule.as_fields(patterns), **given)

    command: Function = with_fields
    for key, name in reversed(names.items()):
        command = texts(f"--{key.replace('_', '-')}", f"{rule.FIELDS[name]} Repeatable.", "PATTERN")(command)
    return command


def field(value: str) -> tuple[str, str]:
    name, separator, content = text(value).partition("=")
    if not separator:
        raise click.BadParameter("Write it as NAME=VALUE.")
    return name, content


def day(value: str) -> str:
    if (found := dates.iso(value)) is None:
        raise click.BadParameter(f"'{value}' is not a clear date. Write it as YYYY-MM-DD.")
    return found


def outcome(function: Function) -> Function:
    """Add the flags by which a user reports how some work went."""
    answers = {"true": True, "false": False, "yes": True, "no": False}
    evaluation = _score_option("--eval", "eval_score", {}, "An evaluation's score.")
    acceptance = _score_option("--accept", "acceptance", answers, "Whether the user accepted the work.")
    ci = _score_option("--ci", "ci", {"pass": "pass", "fail": "fail"}, "What CI said.")
    return evaluation(acceptance(ci(function)))


def _score_option(
    flag: str, name: str, words: Mapping[str, object], description: str
) -> Callable[[Function], Function]:
    """Make an option that takes one of the words, or a number from 0 to 1."""

    def parse(value: str) -> object:
        if value.lower() in words:
            return words[value.lower()]
        with suppress(ValueError):
            if 0 <= float(value) <= 1:
                return float(value)
        raise click.BadParameter(f"'{value}' is not {' or '.join([*words, 'a number from 0 to 1'])}.")

    return click.option(flag, name, type=parse, metavar="|".join([*words, "0..1"]), help=description)


def _keep_directory(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.obj.directory = value

"""What commands have in common: shared flags, value types, and an example in each help page.

The choices that `install`, `update` and `brain link` share.

The flags by which a user reports how some work went.
"""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, TypeVar

import click

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import files
from bmad_plus.brain.setup import LANGUAGES
from bmad_plus.install.state import SKIP
from bmad_plus.packs import builtin

Function = Callable[..., None]


class Example(click.Command):
    """Shows its epilog as an example, line for line."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            for line in (self.epilog or "").splitlines():
                formatter.write(f"  {line}\n")


def _keep_directory(context: click.Context, _: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.obj.directory = value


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
    """A command that has the shared flags, and takes the console as its first argument."""

    def build(function: Function) -> click.Command:
        built = click.command(name, cls=cls, epilog=example, **settings)(click.pass_obj(function))
        built.params += shared_options()
        built.short_help = (built.help or "").strip().partition("\n")[0]
        return built

    return build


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


def fail_if(condition: object) -> None:
    """End with exit code 1 once the output has said why."""
    if condition:
        raise click.exceptions.Exit(1)


def nearest(name: str, known: Sequence[str]) -> str:
    from difflib import get_close_matches

    close = [other for other in known if other.startswith(name)] or get_close_matches(name, known, 1, 0.5)
    return f"Did you mean '{close[0]}'?" if close else f"Choose from: {', '.join(known)}."


def comma_list(values: Sequence[str]) -> list[str]:
    return [name.strip() for value in values for name in value.split(",") if name.strip()]


def text(value: str) -> str:
    """An argument as it was typed, even where the locale could not decode it."""
    if value.isascii():
        return value
    return files.decode(value.encode("utf-8", "surrogateescape"), "An argument").text


def field(value: str) -> tuple[str, str]:
    name, separator, content = text(value).partition("=")
    if not separator:
        raise click.BadParameter("Write it as NAME=VALUE.")
    return name, content


def day(value: str) -> str:
    from bmad_plus.language import dates

    if (found := dates.iso(value)) is None:
        raise click.BadParameter(f"'{value}' is not a clear date. Write it as YYYY-MM-DD.")
    return found


def _names(kind: str, given: Sequence[str], known: list[str], extra: list[str]) -> list[str] | None:
    names = [name.lower() for name in comma_list(given)]
    if given and not names:
        raise click.BadParameter(f"Name at least one {kind}: {', '.join([*known, *extra])}.")
    for alone in ("none", SKIP):
        if alone in names and set(names) != {alone}:
            raise click.BadParameter(f"`{alone}` cannot go with other names.")
    for name in names:
        if name not in (*known, *extra):
            raise click.BadParameter(_unknown(kind, name, [*known, *extra]))
    if SKIP in names:
        return [SKIP]
    return [name for name in known if name in names or "all" in names] if given else None


def _unknown(kind: str, name: str, known: list[str]) -> str:
    from difflib import get_close_matches

    if kind == "pack" and not get_close_matches(name, known):
        return (
            f"This tool has no pack '{name}'. Of the BMAD+ packs it has only "
            f"{' and '.join(builtin.available())}; the Node tool installs the others. "
            "`bmad-plus pack add SOURCE` installs any skill."
        )
    return f"Unknown {kind} '{name}'. {nearest(name, known)}"


def _stacked(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _packs(given: Sequence[str]) -> list[str] | None:
    for name in comma_list(given):
        is_known = name.lower() in (*builtin.available(), "all")
        if not is_known and (os.path.isdir(name) or re.search(r"[/\\:]", name)):
            raise click.BadParameter(
                "It takes built-in packs. For a folder or a URL, use `bmad-plus pack add SOURCE`."
            )
    return _names("pack", given, builtin.available(), ["all"]) if given else None


def tools(help: str) -> Callable[[Function], Function]:
    return click.option(
        "--tools",
        multiple=True,
        metavar="LIST",
        callback=lambda _context, _option, given: _names(
            "tool", given, list(ASSISTANTS), ["all", "none", SKIP]
        ),
        help=help,
    )


setup = _stacked(
    click.option(
        "-p",
        "--packs",
        multiple=True,
        metavar="LIST",
        callback=lambda _context, _option, given: _packs(given),
        help="Packs to add, by comma, or `all`. Default: memory. Core is always added.",
    ),
    tools(
        "Assistants, by comma, or `all`, `none` or `skip` (leave them as they are): "
        f"{', '.join(ASSISTANTS)}. Default: those found."
    ),
    click.option(
        "--hooks/--no-hooks", default=None, help="Show the brief at the start, and notes when they matter."
    ),
    click.option("--mcp/--no-mcp", default=None, help="Register the MCP server."),
    click.option(
        "--merge-driver/--no-merge-driver", default=None, help="Let git merge notes entry by entry."
    ),
)
identity = _stacked(
    click.option("--name", type=text, help="Your name, for a new global brain."),
    click.option(
        "-l",
        "--lang",
        type=click.Choice(list(LANGUAGES), case_sensitive=False),
        metavar="CODE",
        help=f"Your language, for a new global brain: {', '.join(LANGUAGES)}.",
    ),
)
no_brain = click.option("--no-brain", is_flag=True, help="Link no brain.")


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

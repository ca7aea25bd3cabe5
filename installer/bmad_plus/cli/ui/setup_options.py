"""The choices that `install`, `update` and `brain link` share."""

import os
import re
from collections.abc import Callable, Sequence

import click

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.brain.setup import LANGUAGES
from bmad_plus.cli.ui import options
from bmad_plus.cli.ui.options import Function
from bmad_plus.install.state import SKIP
from bmad_plus.packs import builtin


def _names(kind: str, given: Sequence[str], known: list[str], extra: list[str]) -> list[str] | None:
    names = [name.lower() for name in options.comma_list(given)]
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
    return f"Unknown {kind} '{name}'. {options.nearest(name, known)}"


def _stacked(*decorators: Callable[[Function], Function]) -> Callable[[Function], Function]:
    def apply(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


def _packs(given: Sequence[str]) -> list[str] | None:
    for name in options.comma_list(given):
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
    click.option("--name", type=options.text, help="Your name, for a new global brain."),
    click.option(
        "-l",
        "--lang",
        type=click.Choice(list(LANGUAGES), case_sensitive=False),
        metavar="CODE",
        help=f"Your language, for a new global brain: {', '.join(LANGUAGES)}.",
    ),
)
no_brain = click.option("--no-brain", is_flag=True, help="Link no brain.")

"""The flags and messages that the commands which set up a project have in common."""

import os
import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches

import click

from bmad_plus.assistants import table
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import LANGUAGES, BrainChoice
from bmad_plus.cli import options
from bmad_plus.cli.console import Console, tilde
from bmad_plus.cli.options import Function
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.wanted import SKIP
from bmad_plus.packs import builtin

no_brain = click.option("--no-brain", is_flag=True, help="Link no brain.")


def tools(description: str) -> Callable[[Function], Function]:
    return click.option("--tools", multiple=True, metavar="LIST", callback=_parse_tools, help=description)


def choices(function: Function) -> Function:
    """Add the flags that choose the packs, the assistants and the three extras."""
    packs = click.option(
        "-p",
        "--packs",
        multiple=True,
        metavar="LIST",
        callback=_parse_packs,
        help="Packs to add, by comma, or `all`. Default: memory. Core is always added.",
    )
    assistants = tools(
        "Assistants, by comma, or `all`, `none` or `skip` (leave them as they are): "
        f"{', '.join(table.ASSISTANTS)}. Default: those found."
    )
    hooks = _switch("hooks", "Show the brief at the start, and notes when they matter.")
    mcp = _switch("mcp", "Register the MCP server.")
    merge_driver = _switch("merge-driver", "Let git merge notes entry by entry.")
    return packs(assistants(hooks(mcp(merge_driver(function)))))


def identity(function: Function) -> Function:
    """Add the flags that describe the user to a new global brain."""
    name = click.option("--name", type=options.text, help="Your name, for a new global brain.")
    language = click.option(
        "-l",
        "--lang",
        type=click.Choice(list(LANGUAGES), case_sensitive=False),
        metavar="CODE",
        help=f"Your language, for a new global brain: {', '.join(LANGUAGES)}.",
    )
    return name(language(function))


def chosen_brain(workspace: Workspace, path: str | None, no_brain: bool) -> BrainChoice | None:
    if path is not None and no_brain:
        raise click.UsageError("Name a brain or give --no-brain, not both.")
    if path is not None:
        return BrainChoice(detect.named(workspace, path), True)
    return BrainChoice(None, True) if no_brain else None


def say_brain(console: Console, workspace: Workspace, brain: Brain | None) -> None:
    if brain is None:
        console.say("Brain: none. `bmad-plus brain link` links one.")
    else:
        console.say(f"Brain: {tilde(workspace, brain.path)} ({brain.type}), because {brain.reason}.")


def say_linked_brain(console: Console, outcome: InstallPlan, dry_run: bool) -> None:
    """Name the brain that was linked, and warn if commands will use another one."""
    workspace, linked = outcome.workspace, outcome.brain
    say_brain(console, workspace, linked)
    used = None if dry_run else detect.in_use(workspace)
    if used and used.path != (linked and linked.path):
        console.warn(f"{used.path} is used for now, because {used.reason}.")


def brain_json(outcome: InstallPlan) -> dict[str, object]:
    files = [str(path) for path in outcome.brain_files]
    return {"brain": outcome.brain and outcome.brain.as_json(), "brainFiles": files}


def say_approvals(console: Console, outcome: InstallPlan) -> list[str]:
    """Say what the user must still approve or mend in their assistants, and return the approvals."""
    from bmad_plus.install import doctor  # slow to load, and `pack add` does without

    installed = outcome.new
    needed = table.approvals(installed.assistants, installed.options["hooks"], installed.options["mcp"])
    if needed:
        console.say("\nOnly you can approve these, once:", "bold")
        console.say("\n".join(f"  {approval}" for approval in needed))
    for missing in doctor.missing_server(installed):
        console.say(f"\n{missing.message} {missing.remedy}")
    if installed.options["mcp"] and not doctor.has_mcp_extra():
        console.warn(f"The MCP server cannot start until you add the mcp extra. {doctor.MCP_REMEDY}")
    for hindrance in doctor.hindrances(outcome.workspace, installed):
        console.warn(f"{hindrance.message} {hindrance.remedy}")
    return needed


def _switch(name: str, description: str) -> Callable[[Function], Function]:
    """Make an on/off option whose absence keeps the earlier choice."""
    return click.option(f"--{name}/--no-{name}", default=None, help=description)


def _parse_tools(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> list[str] | None:
    return _checked_names("tool", given, list(table.ASSISTANTS), ["all", "none", SKIP]) if given else None


def _parse_packs(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> list[str] | None:
    for name in options.comma_list(given):
        is_known = name.lower() in (*builtin.available(), "all")
        if not is_known and (os.path.isdir(name) or re.search(r"[/\\:]", name)):
            raise click.BadParameter(
                "It takes built-in packs. For a folder or a URL, use `bmad-plus pack add SOURCE`."
            )
    return _checked_names("pack", given, builtin.available(), ["all"]) if given else None


def _checked_names(kind: str, given: Sequence[str], known: list[str], keywords: list[str]) -> list[str]:
    """Return the known names that a comma list picks, in their usual order."""
    names, allowed = [name.lower() for name in options.comma_list(given)], [*known, *keywords]
    if not names:
        raise click.BadParameter(f"Name at least one {kind}: {', '.join(allowed)}.")
    for alone in ("none", SKIP):
        if alone in names and set(names) != {alone}:
            raise click.BadParameter(f"`{alone}` cannot go with other names.")
    for name in names:
        if kind == "pack" and not get_close_matches(name, allowed):
            raise click.BadParameter(
                f"This tool has no pack '{name}'. Of the BMAD+ packs it has only {' and '.join(known)}; "
                "the Node tool installs the others. `bmad-plus pack add SOURCE` installs any skill."
            )
        if name not in allowed:
            raise click.BadParameter(f"Unknown {kind} '{name}'. {options.nearest(name, allowed)}")
    return [SKIP] if SKIP in names else [name for name in known if name in names or "all" in names]

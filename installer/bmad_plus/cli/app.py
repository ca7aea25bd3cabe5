"""The command tree, and the one place where errors become messages and exit codes."""

import os
import sys
from importlib import import_module
from typing import Any

import click

from bmad_plus import __version__
from bmad_plus.base.errors import explain
from bmad_plus.cli.ui.console import Console
from bmad_plus.cli.ui.options import Example, nearest, shared_options

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


class LazyGroup(Example, click.Group):
    """Imports a command only to run it, since start-up is most of what a search costs."""

    def __init__(self, name: str, package: str, members: list["str | LazyGroup"], **settings: Any) -> None:
        super().__init__(name, **settings)
        self.params += shared_options(hidden=True)
        self._package = f"bmad_plus.cli.commands.{package}".rstrip(".")
        self._members = {getattr(member, "name", str(member)): member for member in members}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._members)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        member = self._members.get(cmd_name)
        if not isinstance(member, str):
            return member
        module = import_module(f"{self._package}.{member}")
        return next(value for value in vars(module).values() if isinstance(value, click.Command))

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self._members and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"No such command '{args[0]}'. {nearest(args[0], list(self._members))}")
        return super().resolve_command(ctx, args)


@click.pass_context
def _status_by_default(context: click.Context, check: bool) -> None:
    if context.invoked_subcommand is None:
        from bmad_plus.cli.commands.memory.status import status

        context.invoke(status, check=check)


_BRAIN = LazyGroup(
    "brain",
    "brain",
    ["show", "link", "projects"],
    help="See or choose the brain that projects share.",
    epilog="bmad-plus brain show",
)
_MEMORY = LazyGroup(
    "memory",
    "memory",
    [
        "brief",
        "status",
        "list",
        "show",
        "add",
        "archive",
        "handoff",
        "consolidate",
        "promote",
        "sources",
        "import",
        "export",
        "merge",
    ],
    help="Read, write and tend the notes. Alone, it is `memory status`.",
    epilog="bmad-plus memory brief",
    invoke_without_command=True,
    callback=_status_by_default,
    params=[click.Option(["--check"], is_flag=True, hidden=True)],
)
_MEM = LazyGroup(
    "mem",
    "memory",
    ["recall", "write", "reinforce", "observe", "outcomes"],
    help="Search the notes, and keep the journal and its evidence.",
    epilog='bmad-plus mem recall "why did we drop Redis?"',
)
_NEXUS = LazyGroup(
    "nexus",
    "nexus",
    ["create", "verify", "accept", "inspect"],
    help="Record tasks whose checks the tool itself runs.",
    epilog="bmad-plus nexus verify small-change cache-fix",
)
_HOOK = LazyGroup(
    "hook",
    "hook",
    ["start"],
    help="What an assistant runs after `install --hooks`.",
    epilog="bmad-plus hook start --tool claude-code",
)
ROOT = click.version_option(__version__, "-V", "--version", message="bmad-plus %(version)s")(
    LazyGroup(
        "bmad-plus",
        "",
        [
            "install",
            "update",
            "resolve",
            "undo",
            "uninstall",
            "doctor",
            _BRAIN,
            "scan",
            _MEMORY,
            _MEM,
            _NEXUS,
            _HOOK,
            "mcp",
        ],
        help="A lasting memory for coding assistants, made of plain Markdown files.",
        epilog="bmad-plus install --packs memory",
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
)


def run(arguments: list[str]) -> int:
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    console = Console(as_json="--json" in flags)
    try:
        code = _outcome(console, arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The interpreter flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    # Assistants treat a hook's failure as a reason to warn, or to stop.
    return 0 if arguments[:1] == ["hook"] else code


def _outcome(console: Console, arguments: list[str]) -> int:
    try:
        if os.environ.get("_BMAD_PLUS_COMPLETE"):
            ROOT.main(arguments, "bmad-plus", obj=console)
        with ROOT.make_context("bmad-plus", list(arguments), obj=console) as context:
            ROOT.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.UsageError as error:
        if isinstance(error, click.exceptions.NoArgsIsHelpError):
            console.fail(error.format_message(), prefix="")
        else:
            place = error.ctx.command_path if error.ctx else "bmad-plus"
            console.fail(f"{error.format_message()}\nSee `{place} --help`.")
        return WRONG_USAGE
    except (KeyboardInterrupt, EOFError, click.Abort):
        console.fail("Interrupted.", prefix="")
        return INTERRUPTED
    except BrokenPipeError:
        raise
    except Exception as error:
        if os.environ.get("BMAD_PLUS_DEBUG"):
            raise
        console.fail(error.format_message() if isinstance(error, click.ClickException) else explain(error))
        return FAILED
    return 0

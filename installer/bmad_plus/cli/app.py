"""The command tree, and the one place where errors become messages and exit codes."""

import os
import sys

import click

from bmad_plus import __version__
from bmad_plus.base.errors import explain
from bmad_plus.cli.ui.console import Console
from bmad_plus.cli.ui.groups import LazyGroup

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130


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
    {
        "Read": ["brief", "recall", "about", "list", "show", "browse"],
        "Write": ["add", "edit", "handoff", "confirm", "archive", "restore", "redact"],
        "Tend": ["status", "consolidate", "promote", "sources", "import", "export", "embed", "merge"],
        "Journal and evidence": ["write", "reinforce", "observe", "outcomes"],
    },
    alias="mem",
    help="Read, write and tend the notes; `mem` for short. Alone, it is `memory status`.",
    epilog='bmad-plus memory recall "why did we drop Redis?"',
    invoke_without_command=True,
    callback=_status_by_default,
    params=[click.Option(["--check"], is_flag=True, hidden=True)],
)
_PACK = LazyGroup(
    "pack",
    "pack",
    ["add", "update", "list", "diff", "remove", "new", "check"],
    help="Install other people's skills and packs, and keep them current.",
    epilog="bmad-plus pack add owner/repo --skill NAME",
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
    ["start", "prompt", "file"],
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
            _PACK,
            _BRAIN,
            "scan",
            _MEMORY,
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

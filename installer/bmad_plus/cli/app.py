"""The command tree, and the one place where errors become messages and exit codes."""

import os
import sys
from importlib import import_module
from itertools import chain
from typing import Any

import click

from bmad_plus import __version__
from bmad_plus.base.errors import explain
from bmad_plus.cli.console import Console, while_read
from bmad_plus.cli.options import Example, nearest, shared_options

FAILED, WRONG_USAGE, INTERRUPTED = 1, 2, 130
# For each command, the other words that people try for it.
_ALSO_CALLED = {
    "recall": "search find query grep ask lookup",
    "list": "ls",
    "show": "get view cat read",
    "browse": "open view web html",
    "add": "new create remember save note",
    "edit": "change modify update correct rename pin unpin",
    "archive": "remove delete forget rm erase",
    "redact": "remove delete forget rm erase purge scrub",
    "restore": "unarchive undo undelete",
    "status": "check health doctor",
    "remove": "delete rm uninstall",
    "install": "init setup",
    "update": "upgrade",
}
# A command has a module of its own name, unless it is small and shares its subject with others.
_SHARED_MODULES = {
    **dict.fromkeys(("restore", "confirm"), "archive"),
    **dict.fromkeys(("write", "reinforce", "observe", "outcomes"), "evidence"),
}
_ALIASES = {"mem": "memory"}
_OTHER_COMMANDS = "If it is one of BMAD+'s other commands, this tool does not have it. Use the Node tool."


class LazyGroup(Example, click.Group):
    """A group that imports a command only to run it, since start-up is most of what a search costs."""

    def __init__(self, name: str, sections: dict[str, list[str]], **settings: Any) -> None:
        """`sections` lists the members under their titles in the help. Subgroups are also in `commands`."""
        super().__init__(name, **settings)
        self.params += shared_options(hidden=True)
        self._package = "bmad_plus.cli.commands" + ("" if name == "bmad-plus" else f".{name}")
        self._sections = sections
        self._members = list(chain(*sections.values()))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return self._members

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = _ALIASES.get(cmd_name, cmd_name)
        if name in self.commands or name not in self._members:
            return self.commands.get(name)
        module = import_module(self._package)
        if hasattr(module, "__path__"):  # a large group is a package, and a small one is one module
            module = import_module(f"{self._package}.{_SHARED_MODULES.get(name, name)}")
        return next(one for one in vars(module).values() if isinstance(one, Example) and one.name == name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self._members))
        room = formatter.width - width - 4
        for title, names in self._sections.items():
            commands = filter(None, (self.get_command(ctx, name) for name in names))
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{one.name:<{width}}", one.get_short_help_str(room)) for one in commands]
                )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Accept a command's options before its name too: `mem --limit 3 recall cache`."""
        if args and args[0].startswith("-"):
            for position, word in enumerate(args):
                command = self.get_command(ctx, word)
                if command and _are_options_of(command, ctx, args[:position]):
                    return super().parse_args(ctx, [word, *args[:position], *args[position + 1 :]])
        return super().parse_args(ctx, args)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        word = args[0]
        is_known = _ALIASES.get(word, word) in self._members
        if not is_known and not word.startswith("-") and not ctx.resilient_parsing:
            if meant := self._meant_by(word.lower()):
                advice = "Did you mean " + " or ".join(f"'{name}'" for name in meant) + "?"
            else:
                advice = nearest(word, self._members)
            if ctx.parent is None and not meant:
                advice += f"\n{_OTHER_COMMANDS}"
            ctx.fail(f"No such command '{word}'. {advice}")
        return super().resolve_command(ctx, args)

    def _meant_by(self, word: str) -> list[str]:
        """Return the commands that the word may mean: this group's own, else those of its subgroups."""
        if word in self._members:
            return [word]
        if own := [name for name in self._members if word in _ALSO_CALLED.get(name, "").split()]:
            return own
        groups = [group for group in self.commands.values() if isinstance(group, LazyGroup)]
        exact = [f"{group.name} {word}" for group in groups if word in group._members]
        return exact or [f"{group.name} {name}" for group in groups for name in group._meant_by(word)]


def _are_options_of(command: click.Command, context: click.Context, words: list[str]) -> bool:
    """Tell whether the words are only options of the command, each with its value."""
    options = {
        name: option
        for option in command.get_params(context)
        if isinstance(option, click.Option)
        for name in (*option.opts, *option.secondary_opts)
    }
    for word in (rest := iter(words)):
        name, equals, _ = word.partition("=")
        if name not in options:
            return False
        needs_value = not options[name].is_flag and not equals
        if needs_value and next(rest, None) is None:
            return False
    return True


@click.pass_context
def _status_by_default(context: click.Context, check: bool) -> None:
    if context.invoked_subcommand is None:
        from bmad_plus.cli.commands.memory.status import status

        context.invoke(status, check=check)


_BRAIN = LazyGroup(
    "brain",
    {"Commands": ["show", "link", "projects"]},
    help="See or choose the brain that projects share.",
    epilog="bmad-plus brain show",
)
_MEMORY = LazyGroup(
    "memory",
    {
        "Daily": ["add", "recall", "brief", "handoff"],
        "Read": ["about", "list", "show", "browse"],
        "Correct": ["edit", "confirm", "archive", "restore", "redact"],
        "Tend": ["status", "learn", "consolidate", "promote", "sources", "import", "export", "embed"],
        "Journal, evidence and plumbing": ["write", "reinforce", "observe", "outcomes", "merge"],
    },
    help="Read, write and tend the notes; `mem` for short. Alone, it is `memory status`.",
    epilog='bmad-plus memory recall "why did we drop Redis?"',
    invoke_without_command=True,
    callback=_status_by_default,
    params=[click.Option(["--check"], is_flag=True, hidden=True)],
)
_PACK = LazyGroup(
    "pack",
    {"Commands": ["add", "update", "list", "diff", "remove", "new", "check"]},
    help="Install other people's skills and packs, and keep them current.",
    epilog="bmad-plus pack add owner/repo --skill NAME",
)
_NEXUS = LazyGroup(
    "nexus",
    {"Commands": ["create", "verify", "accept", "inspect"]},
    help="Record tasks whose checks the tool itself runs.",
    epilog="bmad-plus nexus verify small-change cache-fix",
)
_HOOK = LazyGroup(
    "hook",
    {"Commands": ["start", "prompt", "file", "guard"]},
    help="What an assistant runs after `install --hooks`.",
    epilog="bmad-plus hook start --tool claude-code",
)
ROOT = LazyGroup(
    "bmad-plus",
    {
        "Daily": ["memory", "pack", "guard"],
        "Set up and upgrade": [
            "install",
            "update",
            "resolve",
            "undo",
            "uninstall",
            "doctor",
            "brain",
            "scan",
        ],
        "Evidence and plumbing": ["nexus", "hook", "mcp"],
    },
    commands=[_MEMORY, _PACK, _BRAIN, _NEXUS, _HOOK],
    help="A lasting memory for coding assistants, made of plain Markdown files.",
    epilog="bmad-plus install --packs memory",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
click.version_option(__version__, "-V", "--version", message="bmad-plus %(version)s")(ROOT)


def run(arguments: list[str]) -> int:
    """Run one command line, and return its exit code."""
    flags = arguments[: arguments.index("--")] if "--" in arguments else arguments
    console = Console(as_json="--json" in flags)
    code = 0
    with while_read(sys.stdout):  # click prints help without the console
        code = _invoke(console, arguments)
        sys.stdout.flush()
    # Assistants treat a hook's failure as a reason to warn, or to stop.
    return 0 if arguments[:1] == ["hook"] else code


def _invoke(console: Console, arguments: list[str]) -> int:
    """Run the command, and turn whatever it raises into a message and an exit code."""
    try:
        if os.environ.get("_BMAD_PLUS_COMPLETE"):
            ROOT.main(arguments, "bmad-plus", obj=console)
        with ROOT.make_context("bmad-plus", list(arguments), obj=console) as context:
            ROOT.invoke(context)
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.exceptions.NoArgsIsHelpError as error:
        console.fail(error.format_message(), prefix="")
        return WRONG_USAGE
    except click.UsageError as error:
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

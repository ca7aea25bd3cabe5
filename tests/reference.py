"""The command reference, made from the commands themselves. `python tests/reference.py` rewrites the page."""

import inspect
from pathlib import Path

import click

from bmad_plus.cli.app import ROOT

PAGE = Path(__file__).parent.parent / "docs/commands.md"
MARK = "<!-- The rest of this page is made by `python tests/reference.py`. -->\n"
SHARED = {"directory", "json", "help"}


def commands(group=ROOT, path=()):
    """Each command, by the words that name it."""
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def section(name, command):
    context = click.Context(command)
    arguments = command.collect_usage_pieces(context)[1:]
    paragraphs = inspect.cleandoc(command.help).split("\n\n")
    parts = [f"### {name}", f"`{' '.join(['bmad-plus', name, *arguments])}`"]
    parts += [f"```text\n{text[2:]}\n```" if text.startswith("\b") else text for text in paragraphs]
    flags = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    records = (option.get_help_record(context) for option in flags if option.name not in SHARED)
    if rows := [(flag.replace("|", "\\|"), text) for flag, text in filter(None, records)]:
        parts.append(
            "| Flag | Meaning |\n|---|---|" + "".join(f"\n| `{flag}` | {text} |" for flag, text in rows)
        )
    return "\n\n".join([*parts, f"```sh\n{command.epilog}\n```"])


def page():
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return introduction + MARK + "".join(f"\n{section(name, command)}\n" for name, command in commands())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

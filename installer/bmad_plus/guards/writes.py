"""Tell which files a shell command or a patch would write, as far as its words say."""

import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from bmad_plus.guards.shell import Command

PATCH_OPENING = "*** Begin Patch"


class Verb(Enum):
    WRITE = auto()
    APPEND = auto()
    EDIT = auto()
    TOUCH = auto()
    DELETE = auto()
    COPY = auto()
    MOVE = auto()


class Write(NamedTuple):
    """What a tool call means to do to a file. The disk decides whether that creates or changes it."""

    verb: Verb
    path: str  # absolute; in a command, it may be a glob or a folder
    text: str | None = None  # None if only running the command would tell
    old: str = ""  # what an edit replaces, or the source of a copy or a move
    is_everywhere: bool = False  # an edit replaces each occurrence


class Action(NamedTuple):
    """A tool call: a script to run in a folder, or writes to make."""

    folder: str
    script: str
    writes: list[Write]


def of_command(command: "Command") -> Iterator[Write]:
    """Yield the writes of redirections, and of the usual programs that change files."""
    from bmad_plus.guards.commands import parse, subcommand  # an edit needs no shell parser

    for operator, file in command.outputs:
        yield Write(Verb.APPEND if operator.endswith(">>") else Verb.WRITE, file, command.printed)
    program = command.program
    if program == "git" and subcommand(command) in ("mv", "rm"):
        program = subcommand(command)
        command = command._replace(words=command.words[command.words.index(program) :])
    given = parse(command)
    flags = dict(given.flags)
    paths = [os.path.join(command.folder, one) for word, _ in given.operands for one in _alternatives(word)]
    if flags.keys() & {"--dry-run", "--cached", "--help"}:
        return
    if program in ("rm", "unlink", "shred", "trash"):
        yield from (Write(Verb.DELETE, path) for path in paths)
    elif program == "touch":
        yield from (Write(Verb.TOUCH, path) for path in paths)
    elif program == "tee":
        verb = Verb.APPEND if flags.keys() & {"-a", "--append"} else Verb.WRITE
        yield from (Write(verb, path, command.input) for path in paths)
    elif program in ("mv", "cp", "ln") and len(paths) > 1:
        target = paths.pop(0 if "-t" in flags else -1)
        yield from (Write(Verb.MOVE if program == "mv" else Verb.COPY, target, old=path) for path in paths)
    elif program == "truncate" or (
        program in ("sed", "gsed", "perl") and flags.keys() & {"-i", "--in-place"}
    ):
        yield from (Write(Verb.EDIT, path) for path in paths)  # the script is no file, so it changes none
    elif program == "apply_patch":
        yield from of_patch(command.input or command.words[-1], command.folder)


def of_patch(patch: str, folder: str) -> Iterator[Write]:
    """Yield the writes of a patch in the format of OpenAI's models."""
    parts = re.split(r"(?m)^\*\*\* (Add|Update|Delete) File: *(.*\S)[ \t\r]*$", patch)
    for action, name, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        path = os.path.join(folder, name)
        if action != "Update":
            yield Write(Verb.WRITE if action == "Add" else Verb.DELETE, path, _side(body, "+"))
            continue
        if moved := re.search(r"(?m)^\*\*\* Move to: *(.*\S)", body):
            source, path = path, os.path.join(folder, moved[1])
            yield Write(Verb.MOVE, path, old=source)
        for hunk in re.split(r"(?m)^@@.*", body):
            yield Write(Verb.EDIT, path, _side(hunk, "+ "), _side(hunk, "- "))


def _alternatives(word: str) -> list[str]:
    """Return the words that `a.{ts,js}` stands for."""
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word)
    if found and "," in found[2]:
        return [f"{found[1]}{one}{found[3]}" for one in found[2].split(",")]
    return [word] if word else []


def _side(hunk: str, marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line and line[0] in marks)

"""Tell whether a command has the words of a pattern such as `git push -f|--force`."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile
from typing import NamedTuple

from bmad_plus.guards.rule import command_words
from bmad_plus.guards.shell import Command, program_name

# The tables are keyed by a program, or by a program and its subcommand.
# These flags take a value, which is neither a flag nor a subcommand, whatever it looks like.
_WITH_VALUE = {
    "git": "-m --grep --author --git-dir --work-tree",
    "git commit": "-m -F -C -c -t --file --fixup --squash --date --trailer --cleanup",
    "git push": "-o",
    "git clean": "-e",
    "git checkout": "-b -B",
    "git switch": "-c -C",
    "git log": "-n -S -G",
    "gh": "-t -b -R",
    "kubectl": "-n -l -o -c --namespace --context",
    "helm": "-n --namespace",
    "docker": "-e -w --name --context --profile",
    "pytest": "-k -m -p -c -o -n -r -W",
    "python": "-m -c -W -X",
    "cargo": "-p -F --package",
    "npm": "-w --workspace --prefix",
    "pnpm": "-F -C --filter --dir",
    "bun": "-F --filter --cwd",
    "make": "-C -f",
    "gradle": "-x -p",
    "gradlew": "-x -p",
    "curl": "-X -H -d -o -u",
    "grep": "-e",
    "sed": "-e -f",
    "perl": "-e -E -M -I",
    "install": "-m -o -g --mode",
    "rsync": "-e",
    "touch": "-d -r -t",
    "truncate": "-s -r --size",
}
_PROSE_FLAGS = ("--message", "--title", "--body", "--description")
_SPELLINGS = {
    "git": "-f=--force",
    "git commit": "-n=--no-verify -a=--all -m=--message -s=--signoff",
    "git push": "-d=--delete -n=--dry-run -u=--set-upstream",
    "git clean": "-n=--dry-run",
    "git add": "-A=--all -u=--update",
    "git rebase": "-i=--interactive",
    "git pull": "-r=--rebase",
    "rm": "-r=--recursive -R=--recursive -f=--force",
    "chmod": "-R=--recursive",
    "sed": "-i=--in-place",
    "npm": "-g=--global -D=--save-dev -f=--force",
    "pip": "-U=--upgrade -r=--requirement -e=--editable",
    "kubectl": "-n=--namespace -A=--all-namespaces",
    "docker": "-a=--all",
    "docker compose": "-v=--volumes",
    "docker-compose": "-v=--volumes",
    "cargo": "-r=--release -p=--package",
    "curl": "-k=--insecure -X=--request",
}
# Other names of subcommands.
_OTHER_NAMES = {
    "npm": "i=install add=install rm=uninstall remove=uninstall up=update t=test run-script=run",
    "pnpm": "i=install rm=remove up=update t=test",
    "bun": "i=install rm=remove",
    "cargo": "b=build c=check r=run t=test",
    "rails": "s=server c=console g=generate",
}
# The scripts that run without the word `run`. Other names may be the program's own commands.
_USUAL_SCRIPTS = r"(?:test|start|dev|build|lint|format|typecheck)(?::.*)?"
_SHORT_SCRIPTS = {"npm": "test|start", "pnpm": _USUAL_SCRIPTS, "yarn": _USUAL_SCRIPTS}
# Their long flags have one dash, so `-race` is not four flags.
_SINGLE_DASH = "go terraform tofu terragrunt packer find java zig xcodebuild dotnet mvn mvnw gradle gradlew"
# What follows their `run --` is for the project's own program.
_START_A_PROGRAM = ("cargo", "dotnet", "go")
_VERSION_BY_V = "npm npx pnpm yarn bun node tsc php ruby bundle mvn gradle docker".split()  # not "verbose"
# Their first word is not a subcommand, but one of a list.
_TAKE_A_LIST = "make gmake mvn mvnw gradle gradlew rake sbt rm cat chmod chown kill pkill killall sudo"
# A further subcommand follows these, so `gh pr view merge` is not `gh pr merge`.
_GROUPS = """run compose pr issue repo release workflow stash remote worktree submodule system volume image
    container network state workspace db migrate s3 mod pip tool rollout""".split()


class Arguments(NamedTuple):
    flags: list[tuple[str, str | None]]  # each with the word that is, or may be, its value
    operands: list[tuple[str, bool]]  # each with whether it may be the value of a flag instead


def matches(pattern: str, command: Command) -> bool:
    """Whether the command has the pattern's program, its flags anywhere, and its other words in order."""
    words = command_words(pattern)
    if command.program == "docker-compose" and words[:2] == ["docker", "compose"]:
        command = command._replace(words=["docker", "compose", *command.words[1:]])
    while words and re.match(r"\w+=", words[0]):
        wanted = words.pop(0)
        if not any(_is_like(wanted, word) for word in command.lead):
            return False
    if not words:
        return True
    if len(words) == 1 and "run" in command.lead and command.program.startswith("python"):
        return False  # to ban `python` is to ask for `uv run python` or the like
    if not command.words or not any(_is_program(one, command, len(words) > 1) for one in words[0].split("|")):
        return False
    if command.program in _START_A_PROGRAM and subcommand(command) == "run" and "--" not in words:
        command = command._replace(words=list(takewhile(lambda word: word != "--", command.words)))
    if _only_asks(command):
        return False
    return any(_has_words(words[1:], one, from_start="*" not in words[0]) for one in _forms(command))


def excuses(pattern: str, command: Command) -> bool:
    """Whether the pattern's words are anywhere in the command, or in what stands in front of it."""
    words = command_words(pattern)
    in_front = command._replace(words=["", *command.lead, command.program])
    values = command._replace(
        words=["", *re.findall(r"(?<!\S)--[\w-]+=(\w\S*[./]\S+)", " ".join(command.words))]
    )
    return any(_has_words(words, one, from_start=False) for one in (command, in_front, values))


def parse(command: Command) -> Arguments:
    """Split a command's arguments into flags, each in one spelling, and operands."""
    with_value, found = [*_lookup(_WITH_VALUE, command), *_PROSE_FLAGS], Arguments([], [])
    words, follows_flag = command.words[1:], False
    while words:
        word = words.pop(0)
        if word == "--" and command.program in ("git", "rm", "mv", "cp"):  # others pass what follows on
            found.flags.append((word, None))
            found.operands.extend((one, False) for one in words)
            break
        if not re.match(r"-.", word):
            is_toolchain = command.program == "cargo" and word[:1] == "+"
            may_be_a_value = follows_flag and command.program != "git" and word not in _GROUPS
            found.operands.append((word, may_be_a_value or is_toolchain))
            follows_flag = False
            continue
        *others, (name, value) = _split_flags(word, command)
        takes_value = name in with_value or (command.program == "git" and name in ("-C", "-c"))
        follows_flag = value is None and not takes_value
        if value is None and words:
            is_taken = takes_value and (name in with_value or not found.operands)
            value = words.pop(0) if is_taken else words[0]
        if not word.endswith("=false"):
            found.flags.extend((_spelled(flag, command), text) for flag, text in [*others, (name, value)])
    return found


def subcommand(command: Command) -> str:
    """Return the first word that is no flag, and no value of a flag such as git's -C."""
    with_value = [*_WITH_VALUE.get(command.program, "").split(), "-C", "-c"]
    pairs = zip(command.words, command.words[1:], strict=False)
    return next((word for before, word in pairs if word[:1] != "-" and before not in with_value), "")


def _only_asks(command: Command) -> bool:
    """Whether the command only prints its help or its version."""
    flags = ["--version", "-version", "-V", "-h", *(["-v"] if command.program in _VERSION_BY_V else [])]
    return "--help" in command.words or "-help" in command.words or " ".join(command.words[1:]) in flags


def _forms(command: Command) -> Iterator[Command]:
    """Yield the command, and its other form if it runs a package's script: `pnpm dev` is `pnpm run dev`."""
    yield command
    if command.program in _SHORT_SCRIPTS and (first := subcommand(command)):
        at = command.words.index(first, 1)
        before, rest = command.words[:at], command.words[at + (first == "run") :]
        if rest and re.fullmatch(_SHORT_SCRIPTS[command.program], rest[0]):
            yield command._replace(words=before + rest if first == "run" else [*before, "run", *rest])


def _has_words(words: list[str], command: Command, from_start: bool) -> bool:
    given = parse(command)
    operands, other_names = list(given.operands), _pairs(_OTHER_NAMES, command)
    is_next = from_start and command.program not in _TAKE_A_LIST.split()
    values: list[str | None] = []  # those of the flag that the pattern named last
    for before, word in pairwise(["", *words]):
        choices = word.split("|")
        flags = [one for one in choices if re.match(r"-.", one)]
        if any(value is not None and _is_like(word, value) for value in values if not flags):
            values = []
            continue
        if not flags and before in _lookup(_WITH_VALUE, command):
            return False  # the flag has another value
        if values := [value for flag in flags for value in _values_of(flag, given, command)]:
            continue
        for position, (operand, may_be_a_value) in enumerate(operands):
            is_other_name = is_next and other_names.get(operand) in choices
            is_other_name |= re.search(r"\.\w", word) is not None and os.path.basename(operand) in choices
            if is_other_name or (operand not in flags and _is_like(word, operand)):
                operands, is_next = operands[position + 1 :], from_start and operand in _GROUPS
                break
            if is_next and not may_be_a_value and re.fullmatch(r"[a-z][\w:|-]*", word):
                return False
        else:
            return False
    return True


def _values_of(wanted: str, given: Arguments, command: Command) -> Iterator[str | None]:
    """Yield the value of each use of a flag. A group such as `-rf` needs all its letters."""
    *others, (name, text) = _split_flags(wanted, command)
    names = [flag for flag, _ in given.flags]
    if all(_spelled(other, command) in names for other, _ in others):
        for flag, value in given.flags:
            if _is_like(_spelled(name, command), flag) and (text is None or _is_like(text, value or "")):
                yield value


def _split_flags(word: str, command: Command) -> list[tuple[str, str | None]]:
    """Return the flags in a word such as `-am`, `-n5` or `--depth=1`, the last with any value."""
    name, equals, value = word.partition("=")
    letters = re.match(r"-([A-Za-z]+)", word)
    if letters and command.program not in _SINGLE_DASH.split():
        with_value = _lookup(_WITH_VALUE, command)
        ends = (n for n, letter in enumerate(letters[1], 2) if f"-{letter}" in with_value)
        end = next(ends, letters.end())
        if end < letters.end() or not re.match(r"[-_*]", word[end:]) or f"-{word[end - 1]}" in with_value:
            flags: list[tuple[str, str | None]] = [(f"-{letter}", None) for letter in word[1 : end - 1]]
            return [*flags, (f"-{word[end - 1]}", word[end:].removeprefix("=") or None)]
    return [(name, value if equals else None)]


def _spelled(flag: str, command: Command) -> str:
    if command.program in _SINGLE_DASH.split():
        return f"-{flag.lstrip('-')}"
    return _pairs(_SPELLINGS, command).get(flag, flag)


def _pairs(table: dict[str, str], command: Command) -> dict[str, str]:
    return dict(pair.split("=") for pair in _lookup(table, command))


def _lookup(table: dict[str, str], command: Command) -> list[str]:
    program = command.program.rstrip("0123456789.")
    return f"{table.get(program, '')} {table.get(f'{program} {subcommand(command)}', '')}".split()


def _is_program(wanted: str, command: Command, has_arguments: bool) -> bool:
    """A pattern with a folder, such as `scripts/deploy.sh`, needs that folder too.

    `python -m x` covers python3, but `python` alone may be asking for it.
    """
    wanted = wanted.removeprefix("./")
    if "/" not in wanted:
        is_a_version = (has_arguments or wanted == "pip") and wanted == re.sub(
            r"3[\d.]*$", "", command.program
        )
        return is_a_version or _is_like(program_name(wanted), command.program)
    path = os.path.normpath(os.path.join(command.folder, command.words[0])).replace("\\", "/")
    return _is_like(f"*/{wanted.lstrip('~/')}", path)


def _is_like(pattern: str, word: str) -> bool:
    """Match a word in which only `|` and `*` are special. fnmatch cannot be made to backtrack for long."""
    choices, spellings = pattern.split("|"), (word, _bare_path(word))
    globs = [re.sub(r"[?\[]", r"[\g<0>]", one) for one in choices if "*" in one]
    is_named = _bare_path(word) in map(_bare_path, choices)
    return is_named or any(fnmatchcase(one, glob) for glob in globs for one in spellings)


def _bare_path(word: str) -> str:
    """Return `./build/` as `build`."""
    return re.sub(r"^\./(?=.)|(?<=.)/$", "", word)

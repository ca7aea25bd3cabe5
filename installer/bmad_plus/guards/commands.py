"""Tell whether a command has the words of a pattern such as `git push -f|--force`."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import pairwise, takewhile

from bmad_plus.guards.rule import command_words
from bmad_plus.guards.shell import ASSIGNMENT, Command, operand_places, program_name

# What is known of a program, or of a program and its subcommand. `a=b` says that a is another name for b.
# Any other flag takes a value, which is neither a flag nor a subcommand, whatever it looks like.
_SYNTAX = {
    "git": "-m --grep --author --git-dir --work-tree -f=--force",
    "git commit": """-m -F -C -c -t --file --fixup --squash --date --trailer --cleanup
        -n=--no-verify -a=--all -m=--message -s=--signoff""",
    "git push": "-o -d=--delete -n=--dry-run -u=--set-upstream",
    "git clean": "-e -n=--dry-run",
    "git add": "-A=--all -u=--update -n=--dry-run",
    "git rebase": "-i=--interactive",
    "git pull": "-r=--rebase",
    "git checkout": "-b -B",
    "git switch": "-c -C",
    "git log": "-n -S -G",
    "gh": "-t -b -R",
    "kubectl": "-n -l -o -c --namespace --context -n=--namespace -A=--all-namespaces",
    "helm": "-n --namespace",
    "docker": "-e -w --name --context --profile -a=--all",
    "docker compose": "-v=--volumes",
    "docker-compose": "-v=--volumes",
    "pytest": "-k -m -p -c -o -n -r -W",
    "python": "-m -c -W -X",
    "pip": "-U=--upgrade -r=--requirement -e=--editable",
    "cargo": "-p -F --package -r=--release -p=--package b=build c=check r=run t=test",
    "npm": """-w --workspace --prefix --location --location=global=--global -g=--global -D=--save-dev
        -f=--force i=install add=install rm=uninstall remove=uninstall up=update t=test run-script=run""",
    "pnpm": "-F -C --filter --dir i=install rm=remove up=update t=test",
    "bun": "-F --filter --cwd i=install rm=remove",
    "rails": "s=server c=console g=generate",
    "make": "-C -f",
    "gradle": "-x -p --tests",
    "gradlew": "-x -p --tests",
    "curl": "-X -H -d -o -u -k=--insecure -X=--request",
    "grep": "-e -R=-r --recursive=-r --files-with-matches=-l",
    "sed": "-e -f -i=--in-place",
    "perl": "-e -E -M -I",
    "ruby": "-e -I -r",
    "rm": "-r=--recursive -R=--recursive -f=--force",
    "chmod": "-R=--recursive",
    "install": "-m -o -g --mode",
    "rsync": "-e",
    "touch": "-d -r -t",
    "truncate": "-s -r --size",
}
_PROSE_FLAGS = "--message --title --body --description"  # these take a value in any program
_SWITCH = r"--(?:silent|quiet|verbose|json|yes|force|global|offline|no-.+)"  # and these take none
# The scripts that run without the word `run`. Other names may be the program's own commands.
_USUAL_SCRIPTS = r"(?:test|start|dev|build|lint|format|typecheck)(?::.*)?"
_SHORT_SCRIPTS = {"npm": "test|start", "pnpm": _USUAL_SCRIPTS, "yarn": _USUAL_SCRIPTS}
# Their long flags have one dash, so `-race` is not four flags.
_SINGLE_DASH = "go terraform tofu terragrunt packer find java zig xcodebuild dotnet mvn mvnw gradle gradlew"
_VERSION_BY_V = "npm npx pnpm yarn bun node tsc php ruby bundle mvn gradle docker".split()  # not "verbose"
# Their first word is not a subcommand, but one of a list.
_TAKE_A_LIST = "make gmake mvn mvnw gradle gradlew rake sbt rm cat chmod chown kill pkill killall sudo"
# A further subcommand follows these, so `gh pr view merge` is not `gh pr merge`.
_GROUPS = """run compose pr issue repo release workflow stash remote worktree submodule system volume image
    container network state workspace db migrate s3 mod pip tool rollout""".split()


class Arguments:
    """A command's words as its program reads them: flags, each in its usual spelling, and operands."""

    def __init__(self, words: list[str]) -> None:
        self.program = program_name(words[0]) if words else ""
        places = operand_places(words, f"{_SYNTAX.get(self.program, '')} -C -c")
        self.subcommand = words[places[0]] if places else ""
        family = self.program.rstrip("0123456789.")
        rows = [_SYNTAX.get(name, "") for name in (family, f"{family} {self.subcommand}")]
        self._with_value = " ".join([*rows, _PROSE_FLAGS]).split()
        self._usual = dict(pair.rsplit("=", 1) for pair in self._with_value if "=" in pair)
        self._has_single_dash = self.program in _SINGLE_DASH.split()
        self.flags: dict[str, list[str | None]] = {}  # at each use, the word that is or may be the value
        self.operands: list[str] = []
        self._doubtful: set[int] = set()  # the places of the operands that may be a flag's value instead
        self._read(words[1:])

    def has(self, *flags: str) -> bool:
        return any(flag in self.flags for flag in flags)

    def fit(self, wanted: list[str], from_start: bool) -> bool:
        """Whether the wanted flags stand anywhere, and the other wanted words in order."""
        start, is_next = 0, from_start and self.program not in _TAKE_A_LIST.split()
        values: list[str | None] = []  # those of the flag that was wanted last
        for before, word in pairwise(["", *wanted]):
            flags = list(filter(_is_flag, word.split("|")))
            if not flags and any(value is not None and _is_like(word, value) for value in values):
                values = []
                continue
            if not flags and before in self._with_value:
                return False  # the flag has another value
            if values := [value for flag in flags for value in self._values_of(flag)]:
                continue
            for place, operand in enumerate(self.operands[start:], start):
                if operand not in flags and self._is_operand(word, operand, is_next):
                    start, is_next = place + 1, from_start and operand in _GROUPS
                    break
                if is_next and place not in self._doubtful and re.fullmatch(r"[a-z][\w:|-]*", word):
                    return False  # the command has another subcommand
            else:
                return False
        return True

    def _read(self, words: list[str]) -> None:
        is_git = self.program == "git"
        while words:
            word = words.pop(0)
            if word == "--" and self.program in ("git", "rm", "mv", "cp"):  # others pass what follows on
                self.flags[word] = [None]
                self.operands += words
                return
            if not _is_flag(word):
                if self.program == "cargo" and word.startswith("+"):  # it names a toolchain
                    self._doubtful.add(len(self.operands))
                self.operands.append(word)
                continue
            names, value = self._split(word)
            if value is None and words:
                value = words[0]
                if names[-1] in self._with_value or (is_git and word in ("-C", "-c") and not self.operands):
                    words.pop(0)
                elif not (is_git or self._is_switch(names[-1]) or _is_flag(value) or value in _GROUPS):
                    self._doubtful.add(len(self.operands))
            if (with_its_value := f"{names[-1]}={value}") in self._usual:
                names.insert(0, with_its_value)
            for name in () if word.endswith("=false") else names:
                self.flags.setdefault(self._spelled(name), []).append(value if name == names[-1] else None)

    def _split(self, word: str) -> tuple[list[str], str | None]:
        """Return the flags in a word such as `-am`, `-n5` or `--depth=1`, and any value of the last."""
        letters = re.match(r"-([A-Za-z]+)", word)
        if letters and not self._has_single_dash:
            flags = []
            for letter in letters[1]:
                flags.append(f"-{letter}")
                if flags[-1] in self._with_value:
                    break
            rest = word[len(flags) + 1 :]
            if flags[-1] in self._with_value or not rest.startswith(("-", "_", "*")):
                return flags, rest.removeprefix("=") or None
        name, equals, value = word.partition("=")
        return [name], value if equals else None

    def _is_switch(self, flag: str) -> bool:
        return bool(re.fullmatch(_SWITCH, self._spelled(flag)))

    def _spelled(self, flag: str) -> str:
        return f"-{flag.lstrip('-')}" if self._has_single_dash else self._usual.get(flag, flag)

    def _values_of(self, wanted: str) -> Iterator[str | None]:
        """Yield the value of each use of a flag. A group such as `-rf` needs all its letters."""
        names, text = self._split(wanted)
        *others, name = map(self._spelled, names)
        for flag, values in self.flags.items():
            if _is_like(name, flag) and all(map(self.has, others)):
                yield from (value for value in values if text is None or _is_like(text, value or ""))

    def _is_operand(self, wanted: str, operand: str, is_subcommand: bool) -> bool:
        """Whether the operand is the wanted word, its other name, or a file or a task with that last name."""
        names = [self._usual.get(operand)] if is_subcommand else []
        if re.search(r"\.\w", wanted):
            names.append(os.path.basename(operand))
        if self.program in ("gradle", "gradlew"):
            names.append(operand.rpartition(":")[2])
        return _is_like(wanted, operand) or any(name in names for name in wanted.split("|"))


def matches(pattern: str, command: Command) -> bool:
    """Whether the command has the pattern's variables and program, and its arguments fit the rest."""
    wanted, words = command_words(pattern), command.words
    while wanted and ASSIGNMENT.match(wanted[0]):
        variable = wanted.pop(0)
        if not any(_is_like(variable, word) for word in command.lead):
            return False
    if not wanted:
        return True
    if command.program == "docker-compose" and wanted[:2] == ["docker", "compose"]:
        command = command._replace(words=["docker", "compose", *words[1:]])
    program, *rest = wanted
    if not rest and "run" in command.lead and command.program.startswith("python"):
        return False  # to ban `python` is to ask for `uv run python` or the like
    if not words or not any(_is_program(one, command, bool(rest)) for one in program.split("|")):
        return False
    words, given = command.words, Arguments(command.words)
    subcommand = given.subcommand
    if command.program == "git" and given.has("--dry-run") and not Arguments(wanted).has("--dry-run"):
        return False  # another program might ignore the flag
    if command.program in ("cargo", "dotnet", "go") and subcommand == "run" and "--" not in rest:
        words = list(takewhile(lambda word: word != "--", words))  # the rest is for the project's own program
    asking = ["--version", "-version", "-V", "-h", *(["-v"] if command.program in _VERSION_BY_V else [])]
    if "--help" in words or "-help" in words or " ".join(words[1:]) in asking:
        return False
    forms = [words]
    if command.program in _SHORT_SCRIPTS and subcommand:  # `pnpm dev` is `pnpm run dev`
        at = words.index(subcommand, 1)
        script = words[at + (subcommand == "run") :]
        if script and re.fullmatch(_SHORT_SCRIPTS[command.program], script[0]):
            forms = [words[:at] + script, [*words[:at], "run", *script]]
    return any(Arguments(form).fit(rest, from_start="*" not in program) for form in forms)


def excuses(pattern: str, command: Command) -> bool:
    """Whether the pattern's words are anywhere in the command, or in what stands in front of it."""
    paths = re.findall(r"(?<!\S)--[\w-]+=(\w\S*[./]\S+)", " ".join(command.words))
    parts = (command.words, ["", *command.lead, command.program], ["", *paths])
    return any(Arguments(words).fit(command_words(pattern), from_start=False) for words in parts)


def _is_program(wanted: str, command: Command, has_arguments: bool) -> bool:
    """Whether the command runs the wanted program. One with a folder, as in `bin/deploy`, needs that too."""
    wanted = wanted.removeprefix("./")
    if "/" in wanted:
        path = os.path.normpath(os.path.join(command.folder, command.words[0])).replace("\\", "/")
        return _is_like(f"*/{wanted.lstrip('~/')}", path)
    # `python -m x` covers python3, but `python` alone may be asking for it.
    is_a_version = (has_arguments or wanted == "pip") and wanted == re.sub(r"3[\d.]*$", "", command.program)
    return is_a_version or _is_like(program_name(wanted), command.program)


def _is_flag(word: str) -> bool:
    return word.startswith("-") and word != "-"


def _is_like(pattern: str, word: str) -> bool:
    """Match a word in which only `|` and `*` are special. fnmatch cannot be made to backtrack for long."""
    choices, spellings = pattern.split("|"), (word, _bare_path(word))
    globs = [re.sub(r"[?\[]", r"[\g<0>]", one) for one in choices if "*" in one]
    is_named = _bare_path(word) in map(_bare_path, choices)
    return is_named or any(fnmatchcase(one, glob) for glob in globs for one in spellings)


def _bare_path(word: str) -> str:
    """Return `./build/` as `build`."""
    return re.sub(r"^\./(?=.)|(?<=.)/$", "", word)

"""Find the commands that a shell script would run, looking through wrappers such as sudo, npx and bash -c."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count, dropwhile, pairwise, takewhile
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base.patterns import regex, verbose

if TYPE_CHECKING:
    from tree_sitter import Node

ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "fish", "pwsh", "powershell")
_SCRIPT_FLAG = regex(r"(?i)-[a-z]{0,3}c[a-z]?|-?-command|--run|--call")
_SPLIT_STRING = regex(r"(?:-\w+ )*(?:-[iv]*S|--split-string=?)(.*)")  # as in `env -S 'npm ci'`
_UV_FLAGS = """-p -w --python --with --with-requirements --with-editable --from --extra --group --only-group
    --no-group --package --project --directory --env-file --index --spec"""
_NODE_FLAGS = "-p -C -F -w --package --dir --cwd --filter --prefix --workspace"
# How the programs start that run the rest of their line, with those of their flags that take a value.
# `a|b` is either word, and `*` is any one operand. The first row that fits decides.
_WRAPPER_ROWS = {
    "sudo, doas": "-u -g -h -p -C -D --user --group",
    "env, cross-env": "-u -C --unset --chdir",
    "time": "-f -o",
    "timeout *, gtimeout *": "-k -s --kill-after --signal",
    "nice, ionice, stdbuf": "-n -c -i -o -e",
    "watch": "-n --interval",
    "rtk test|err|summary|proxy, rtk, git bisect run, git submodule foreach, devenv shell, microk8s": "",
    "xargs, parallel": "-I -n -P -L -d -a -E -s -j --max-args --max-procs",
    "command, builtin, exec, nohup, setsid, caffeinate, unbuffer, xvfb-run, chronic, flock *": "",
    "corepack, source, ., arch, ssh-agent, dbus-run-session, valgrind, fvm, spring": "",
    "xcrun, strace": "-sdk --sdk --toolchain -e -o",
    "asdf|rbenv|pyenv|composer exec, go tool, dotnet tool run, rustup run *, nvm exec *": "",
    "fnm exec, volta|devbox run, yarn workspace *": "--using --node",
    "npx, bunx, pnpx, npm exec|x, bun x, pnpm|yarn exec|dlx, pnpm, yarn, bun": _NODE_FLAGS,
    "uv run, uv tool run, uvx, pipx run": _UV_FLAGS,
    "poetry|pipenv|pdm|hatch|rye|pixi run, bundle exec, direnv exec *": "-C -e",
    "conda|mamba|micromamba run": "-n -p --name --prefix",
    "python, py, coverage run, node, tsx, ruby, php": "-W -X -r --require --import",
    "|".join(_SHELLS): "-o -euo -eo",
}
_WRAPPERS = [(name.split(), flags) for names, flags in _WRAPPER_ROWS.items() for name in names.split(", ")]
# These run each quoted operand as a script.
_TAKE_SCRIPTS = {"watch": "-n --interval", "hyperfine": "-n -w -r --warmup --runs", "concurrently": "-n -c"}
_TAKE_SCRIPTS |= {"trap": ""}
# These run the words after one of these flags, up to any `;` or `+`.
_RUN_AFTER = {"find": "-exec -execdir", "nix": "-c --command", "dotenv": "--", "flox": "--", "devbox": "--"}
_RUN_AFTER |= dict.fromkeys(("fd", "fdfind"), "-x -X --exec --exec-batch")
# With these flags a wrapper runs no other program.
_INERT_FLAGS = {"command": "-v -V", "sudo": "-l", "xcrun": "-f -find --find", "node": "-e -p -c --check"}
_INERT_FLAGS |= dict.fromkeys(("python", "py", "ruby"), "-c") | dict.fromkeys(_SHELLS, "-n") | {"php": "-l"}
# `pnpm jest` runs jest, but `pnpm rm` does not run rm.
_OWN_SUBCOMMANDS = "add env exec i init install link npm patch remove rm run test unlink".split()
_PASS_ON_ARGUMENTS = "cargo docker dotnet go kubectl npm podman pnpm yarn bun".split()  # after `run --`
_FOLDER_FLAGS = {"git": ("-C",), "env": ("-C", "--chdir"), "uv": ("--directory",)}
_OUTPUTS = (">", ">>", ">|", "&>", "&>>")
_GROUPS = ("compound_statement", "subshell", "for_statement", "while_statement", "if_statement")
_WITH_DEFAULT = regex(r"\$\{(\w+):?[-=].+\}")  # as in ${PM:-npm}
_ESCAPES = {"n": "\n", "t": "\t", "\\": "\\", "'": "'"}
_TEXT_INPUT = "\x01"  # marks the target of a `<` as the input itself, and not a file's name
_QUOTED_TOKEN = regex(r'(?s)\\.|\$\(\([^\n]{0,200}?\)\)|\$\(|"')
_TOKEN = verbose(r"""\\[\s\S] | \(\( .{0,200}? \)\) | \$'(?:\\.|[^'\\])*+' | '[^']*+' | (?<![^\s;(])\#.*
    | <<<[ \t]* | <<-?[ \t]* (?P<end> (?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])++ ) | ["()\n]""")
_MOST_STEPS, _LONGEST_VARIABLE = 20_000, 100_000


class Command(NamedTuple):
    words: list[str]  # the program and its arguments, without quotes; none for a bare redirection
    folder: str
    lead: tuple[str, ...] = ()  # the variables and wrappers in front of it
    input: str | None = None  # the text on its standard input, if the script spells that out
    outputs: tuple[tuple[str, str], ...] = ()  # the operator and the file of each redirection
    prints_to: str = ""  # the one among those files that gets its standard output

    @property
    def program(self) -> str:
        return program_name(self.words[0]) if self.words else ""

    @property
    def printed(self) -> str | None:
        """What it prints, if that can be told without running it."""
        arguments = self.words[1:]
        if self.program == "echo":
            text = " ".join(dropwhile(lambda word: word in ("-n", "-e"), arguments))
            return f"{_unescaped(text) if '-e' in arguments else text}\n"
        if self.program == "printf" and arguments:
            layout, values = _unescaped(arguments[0]), iter(arguments[1:])
            rounds = -(-len(arguments[1:]) // layout.count("%s")) if "%s" in layout else 1
            return re.sub("%s", lambda _: next(values, ""), layout * rounds)
        return self.input if self.program == "tee" or self.words in (["cat"], ["cat", "-"]) else None


def commands(script: str, folder: str, variables: Mapping[str, str]) -> list[Command]:
    """Return the commands in order, each wrapper before what it wraps. A script with an error has none."""
    shell = _Shell(folder, variables)
    with suppress(RecursionError):
        shell.run(script)
    return shell.found


def operand_places(words: list[str], flags_with_value: str) -> list[int]:
    """Return the places of the arguments that are no flag, and no value of one of these flags."""
    flags, pairs = flags_with_value.split(), enumerate(pairwise(words), 1)
    return [n for n, (before, word) in pairs if not word.startswith("-") and before not in flags]


def program_name(word: str) -> str:
    """Return a program's name without its folder, its Windows ending, or a version as in `tsc@5`."""
    return re.sub(r"(?i)\.(?:exe|cmd|bat)$|(?<=.)@[\w.^~-]+$", "", re.split(r"[/\\]", word)[-1])


def alternatives(word: str) -> list[str]:
    """Return the words that `a.{ts,js}` stands for."""
    found = re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", word)
    if found and "," in found[2]:
        return [f"{found[1]}{one}{found[3]}" for one in found[2].split(",")]
    return [word] if word else []


class _Shell:
    """Walks a script as a shell would run it, keeping track of the folder and of plain variables."""

    def __init__(self, folder: str, variables: Mapping[str, str], lead: tuple[str, ...] = ()) -> None:
        self._folder, self._last_folder, self._variables, self._lead = folder, folder, dict(variables), lead
        self._piped: str | None = None
        self._prints_to = ""  # the file to which the output of the enclosing group is redirected
        self.found: list[Command] = []
        self._steps = count()

    def run(self, script: str) -> None:
        import tree_sitter_bash  # an edit needs no shell parser
        from tree_sitter import Language, Parser

        source = _without_here_documents(script.replace("\r\n", "\n")).encode("utf-8", "replace")
        root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
        if not root.has_error:
            self._visit(root, [])

    def _subshell(self, folder: str, lead: tuple[str, ...], prints_to: str = "") -> _Shell:
        shell = _Shell(folder, self._variables, lead)
        shell.found, shell._steps, shell._prints_to = self.found, self._steps, prints_to
        return shell

    def _visit(self, node: Node, redirects: list[Node]) -> None:
        """`redirects` are those of the node's last command, which the grammar hangs on a whole list."""
        children = node.named_children
        if next(self._steps) > _MOST_STEPS:  # loops within loops multiply
            return
        match node.type:
            case "redirected_statement" if not _is_redirect(children[0]):
                own = list(filter(_is_redirect, children))
                self._visit(children[0], own + redirects)
                for redirect in own:  # it may hold a substitution
                    self._visit(redirect, [])
            case "command" | "redirected_statement":
                self._command(node, redirects)
            case kind if redirects and kind in _GROUPS:
                outer, opening = self._prints_to, self._redirected(redirects)
                self.found.append(opening)
                self._piped, self._prints_to = opening.input, opening.prints_to
                self._visit(node, [])
                self._prints_to = outer
            case "for_statement":
                for value in node.children_by_field_name("value"):
                    self._visit(value, [])
                    self._variables[_text(children[0])] = self._word(value)
                    self._visit(children[-1], [])
            case "subshell" | "command_substitution" | "process_substitution":
                prints_to = self._prints_to if node.type == "subshell" else ""
                self._subshell(self._folder, self._lead, prints_to)._children(node, redirects)
            case _:
                self._children(node, redirects)

    def _children(self, node: Node, redirects: list[Node]) -> None:
        children, prints_to = node.named_children, self._prints_to
        for child in children:
            if child.prev_sibling and child.prev_sibling.type in ("|", "|&") and self.found:
                self._piped = self.found[-1].printed
            self._prints_to = "" if node.type == "pipeline" and child != children[-1] else prints_to
            self._visit(child, redirects if child == children[-1] else [])
        if node.type == "declaration_command":
            words = list(map(self._word, node.children))
            self._lead += tuple(words[1:]) if words[0] == "export" else ()
            self.found.append(Command(words, self._folder, self._lead))
        elif node.type == "variable_assignment":
            name, _, value = self._word(node).partition("=")
            self._variables[name] = value[:_LONGEST_VARIABLE]

    def _command(self, node: Node, redirects: list[Node]) -> None:
        redirects = [*filter(_is_redirect, node.named_children), *redirects]
        bare = self._redirected(redirects)
        parts = [child for child in node.named_children if not _is_redirect(child)]
        parts += [word for one in redirects for word in one.children_by_field_name("destination")[1:]]
        for child in node.named_children:  # substitutions run first
            if child.named_child_count:
                self._subshell(self._folder, self._lead)._visit(child, [])
        *earlier, last = _lines(node, parts)
        for line in earlier:
            self._add(Command(list(map(self._word, line)), self._folder, self._lead))
        self._add(bare._replace(words=list(map(self._word, last)), folder=self._folder))

    def _redirected(self, redirects: list[Node]) -> Command:
        """Return a command without words, with the input and the outputs that these redirections give."""
        text, self._piped = self._piped, None
        outputs, prints_to = [], self._prints_to
        for redirect in redirects:
            operator = next((child.type for child in redirect.children if not child.is_named), "")
            target = next(map(self._word, redirect.children_by_field_name("destination")), "")
            file = os.path.join(self._folder, target) if target and operator in _OUTPUTS else ""
            if file:
                outputs.append((operator, file))
            elif target.startswith(_TEXT_INPUT):
                text = target[1:].removesuffix("\n") + "\n"
            if re.match("[1&]?>", _text(redirect)):  # of several, the last one gets the output
                prints_to = file
        if prints_to and prints_to == self._prints_to:
            outputs.append((">>", prints_to))
        return Command([], self._folder, self._lead, text, tuple(outputs), prints_to)

    def _add(self, command: Command) -> None:
        variables = list(takewhile(ASSIGNMENT.match, command.words))
        words, lead = command.words[len(variables) :], (*command.lead, *variables)
        command = command._replace(words=words, lead=lead)
        program = command.program
        for flag, value in pairwise(words):
            if flag in _FOLDER_FLAGS.get(program, ()):
                command = command._replace(folder=os.path.join(command.folder, value))
        self.found.append(command)
        if program in ("cd", "pushd", "popd"):
            target = next((word for word in words[1:] if word == "-" or not word.startswith("-")), "$HOME")
            goes_back = program == "popd" or target == "-"
            folder = self._last_folder if goes_back else os.path.join(self._folder, target)
            self._folder, self._last_folder = folder, self._folder
        elif (script := _script_of(command)) is not None:
            self._subshell(command.folder, lead, command.prints_to).run(script)
        elif next(self._steps) < _MOST_STEPS:
            for start, end in _wrapped(command):
                self._add(Command(words[start:end], command.folder, (*lead, *words[:start]), command.input))

    def _word(self, node: Node) -> str:
        """Return a word as its program gets it. What only running could tell stays as it is written."""
        text = _text(node)
        match node.type:
            case "word":
                if re.match("~(/|$)", text):
                    return self._variables.get("HOME", "$HOME") + text[1:]
                return re.sub(r"(?s)\\(.)", lambda found: found[1].strip("\n"), text.lstrip("\n"))
            case "raw_string":
                return text[1:-1]
            case "ansi_c_string":
                return _unescaped(text[2:-1])
            case "string":
                return self._quoted(node)
            case "expansion" if found := _WITH_DEFAULT.fullmatch(text):
                return self._variables.get(found[1]) or self._word(node.named_children[-1])
            case "simple_expansion" | "expansion" | "command_substitution":
                name = text.strip("${}")
                return self._folder if name in ("PWD", "(pwd)") else self._variables.get(name, text)
            case "concatenation" | "command_name" | "variable_assignment":
                return "".join(map(self._word, node.children))
        return text

    def _quoted(self, node: Node) -> str:
        source, position, parts = node.text or b"", 1, []
        for child in [*(one for one in node.named_children if one.type != "string_content"), None]:
            end = child.start_byte - node.start_byte if child else len(source) - 1
            plain = source[position:end].decode("utf-8", "replace")
            parts.append(re.sub(r'\\([$`"\\\n])', lambda found: found[1].strip("\n"), plain))
            if child:
                parts.append(self._word(child))
                position = child.end_byte - node.start_byte
        return "".join(parts)


def _without_here_documents(script: str) -> str:
    """Rewrite each here-document and here-string as `<` and one quoted word.

    The grammar fails on many, such as `<<EOF 2>&1 | tail`, and reads the text of others as commands.
    """
    parts: list[str] = []
    opened: list[str] = []  # the double quotes and brackets around the position
    waiting: list[tuple[int, str]] = []  # this line's here-documents: the place in `parts`, and the end
    position = 0
    while found := (_QUOTED_TOKEN if opened[-1:] == ['"'] else _TOKEN).search(script, position):
        token = found[0]
        parts += [script[position : found.start()], token]
        position = found.end()
        if [*opened[-1:], token] in (['"', '"'], ["(", ")"]):
            opened.pop()
        elif token in ('"', "(", "$("):
            opened.append(token[-1])
        elif token.startswith("<<<"):
            parts[-1] = f"<'{_TEXT_INPUT}'"
        elif token.startswith("<<"):
            waiting.append((len(parts) - 1, found["end"]))
        while token == "\n" and waiting:
            place, written = waiting.pop(0)
            indent, word = r"\t*" * parts[place].startswith("<<-"), re.sub(r"""['"\\]""", "", written)
            after = r"(?:$\n?|(?=\)))" if opened else r"$\n?"
            end = re.compile(f"(?m)^{indent}{re.escape(word)}{after}").search(script, position)
            text = script[position : end.start() if end else None]
            position = end.end() if end else len(script)
            parts[place] = "<$'" + _TEXT_INPUT + re.sub(r"['\\]", r"\\\g<0>", text) + "'"
            if word == written:  # with no quotes round the word, a substitution in the text does run
                parts[place] += "".join(f" <{one}" for one in re.findall(r"(?<!\\)\$\([^()\n#]+\)", text))
    return "".join([*parts, script[position:]])


def _lines(command: Node, parts: list[Node]) -> list[list[Node]]:
    """Split a command's words where a line ends. After a long pipe, the grammar runs the next line on."""
    source, lines = command.text or b"", [parts[:1]]
    for before, part in pairwise(parts):
        gap = source[before.end_byte - command.start_byte : part.start_byte - command.start_byte + 1]
        if re.search(rb"(?<!\\)\n", gap):
            lines.append([])
        lines[-1].append(part)
    return [[part for part in line if part.type != "comment"] for line in lines]


def _script_of(command: Command) -> str | None:
    """Return the text that a command runs as a script of its own, as `bash -c` does."""
    program, arguments = command.program, command.words[1:]
    if program == "eval" or (program == "cmd" and arguments[:1] in (["/c"], ["/C"])):
        return " ".join(arguments[program == "cmd" :])
    if program == "env" and (split := _SPLIT_STRING.match(" ".join(arguments))):
        return f"env {split[1]}"
    if program in (*_SHELLS, "su", "nix-shell", "script"):
        for flag, script in pairwise(arguments):
            if _SCRIPT_FLAG.fullmatch(flag):
                return script
        return command.input if all(word.startswith("-") for word in arguments) else None
    if re.match("tmux new|git submodule .*foreach", " ".join(command.words)) and " " in arguments[-1]:
        return arguments[-1]
    if program in _TAKE_SCRIPTS:
        operands = [command.words[n] for n in operand_places(command.words, _TAKE_SCRIPTS[program])]
        return "\n".join(operands) if operands and " " in operands[0] else None
    return None


def _wrapped(command: Command) -> Iterator[tuple[int, int | None]]:
    """Yield where, among a command's words, each command that it runs starts and ends."""
    words, program = command.words, re.sub(r"(?<=^python)[\d.]+", "", command.program)
    for (programs, *rest), flags in _WRAPPERS:
        if program not in programs.split("|"):
            continue
        places = operand_places(words, flags)
        if program == "env":  # as in `env $(cat .env) npm ci`, a substitution gives the variables
            places = [n for n in places if not words[n].startswith("$(")]
        fits = (one == "*" or words[n] in one.split("|") for one, n in zip(rest, places, strict=False))
        if len(places) > len(rest) and all(fits):
            start = places[len(rest)]
            is_own = program in ("pnpm", "yarn", "bun") and rest in ([], ["workspace", "*"])
            is_inert = any(flag in words[1:start] for flag in _INERT_FLAGS.get(program, "").split())
            if not is_inert and not (is_own and words[start] in _OWN_SUBCOMMANDS):
                yield start, None
            return
    passes_on = program not in _PASS_ON_ARGUMENTS and words[1:2] in (["run"], ["exec"], ["x"])
    openers, start = _RUN_AFTER.get(program, "--" if passes_on else "").split(), 0
    for n, word in enumerate([*words, ";"]):
        if start and word in (";", "+"):
            yield start, n
            start = 0
        elif not start and word in openers:
            start = n + 1


def _is_redirect(node: Node) -> bool:
    return node.type.endswith("_redirect")


def _text(node: Node) -> str:
    return (node.text or b"").decode("utf-8", "replace")


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[0]), text)

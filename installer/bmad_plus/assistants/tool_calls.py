"""Find what a tool call is about to do, and what it read, edited, ran and printed. Nothing here is run."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum, auto
from functools import cached_property
from itertools import dropwhile, groupby, pairwise
from typing import Any, NamedTuple

from bmad_plus.assistants.assistant import HookEvent
from bmad_plus.assistants.protocol import HookCall
from bmad_plus.base.patterns import regex

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_LIST_KEYS = ("paths", "file_paths", "filePaths", "replacements")
_PATCH_KEYS = ("command", "patchText", "patch", "input")
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory")
_CONTENT_KEYS = ("content", "contents", "file_text")
_NEW_KEYS = ("new_string", "newString", "new_str", "new_source", "code")
_OLD_KEYS = ("old_string", "oldString", "old_str")
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple")
_PRINTERS = ("cat", "head", "tail", "nl", "less", "more", "bat", "tac", "type", "get-content", "gc")
_FILTERS = ("sed", "awk", "tee")
_SEARCHERS = ("grep", "egrep", "rg")  # their first argument is a pattern
_SHELLS = ("sh", "bash", "zsh", "pwsh", "powershell")
_WRAPPERS = ("sudo", "env", "time", "timeout", "nice", "nohup", "exec", "command", "do", "then", "xargs")
_QUOTERS = (*_PRINTERS, *_FILTERS, *_SEARCHERS, "cd", "echo", "ls", "find", "bmad-plus")  # they show text
_GIT_QUOTERS = {"log", "show", "diff", "grep", "blame"}
_OUTPUT_KEYS = ("llmContent", "textResultForLlm", "text_result_for_llm", "output", "stdout", "stderr")
_FAILED = regex(r"(?m)^Exit Code: [1-9]|with exit code [1-9]\d*>")  # as Gemini and Copilot say it
_IN_A_PATCH = regex(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)")
_OPERATORS = "();|&\n"
_KEPT_END = 15_000  # of a long output, at each of its ends
_LONGEST_COMMAND, _MOST_FILES = 4000, 50


class Verb(Enum):
    WRITE = auto()
    APPEND = auto()
    EDIT = auto()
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


class ToolCall:
    """A tool's arguments and its result. `folder` is where the assistant is working."""

    def __init__(self, call: HookCall, folder: str) -> None:
        self._call, self._given = call, _as_table(call.sent.get("tool_input"), "patch")
        own_folder = _first_text(self._given, _FOLDER_KEYS)
        self.folder = os.path.join(folder, own_folder) if own_folder else folder
        patch = _first_text(self._given, _PATCH_KEYS) or ""
        self._patch = patch if patch.lstrip().startswith("*** Begin Patch") else ""
        self._command = "" if self._patch else self._given.get("command") or self._given.get("cmd") or ""
        self._result = _as_table(call.sent.get("tool_response"), "output")
        texts = [text for text in map(self._result.get, _OUTPUT_KEYS) if isinstance(text, str)]
        output = call.text("error") or "\n".join(texts) or call.text("tool_response")
        self.output = (
            f"{output[:_KEPT_END]}\n{output[-_KEPT_END:]}" if len(output) > 2 * _KEPT_END else output
        )

    @property
    def script(self) -> str:
        """What a shell call would run."""
        if not isinstance(self._command, list):
            return str(self._command)
        import shlex

        return shlex.join(map(str, self._command))

    @cached_property
    def commands(self) -> list[list[str]]:
        """The words of each command of a shell call, roughly, from its program's bare name on."""
        if isinstance(self._command, list):
            return list(_unwrapped(map(str, self._command)))
        return list(_commands(self._command)) if self._command and isinstance(self._command, str) else []

    def writes(self) -> Iterator[Write]:
        """Yield what a patch or an editing tool would write. A read writes nothing."""
        yield from writes_of_patch(self._patch, self.folder) if self._patch else ()
        edits = [edit for edit in self._listed(("edits", "replacements")) if isinstance(edit, dict)]
        for given in [self._given | edit for edit in edits] or [self._given]:
            if not (name := _first_text(given, _PATH_KEYS)) or "\0" in name:
                continue
            path = os.path.join(self.folder, name)
            if (content := _first_text(given, _CONTENT_KEYS)) is not None:
                yield Write(Verb.WRITE, path, content)
            elif (new := _first_text(given, _NEW_KEYS)) is not None:
                old = _first_text(given, _OLD_KEYS) or ""
                yield Write(Verb.EDIT, path, new, old, any(map(given.get, _EVERYWHERE_KEYS)))
            elif self._call.text("tool_name").lower() in ("delete", "delete_file"):
                yield Write(Verb.DELETE, path)

    def files(self) -> list[str]:
        """Return the absolute paths that the call reads or edits."""
        names, folder = list(map(self._given.get, _PATH_KEYS)), self.folder
        for item in self._listed(_LIST_KEYS):
            names += map(item.get, _PATH_KEYS) if isinstance(item, dict) else [item]
        for text in map(str, self._listed(_PATCH_KEYS)):
            names += _IN_A_PATCH.findall(text) if "*** " in text else ()
        found = [os.path.join(folder, name) for name in names if isinstance(name, str) and name]
        for words in self.commands:
            if words[0] == "cd":
                folder = os.path.join(folder, words[-1])
            else:
                found += filter(os.path.isfile, (os.path.join(folder, one) for one in _file_operands(words)))
        found = list(dict.fromkeys(found))[:_MOST_FILES]
        return [path for path in found if "\0" not in path and not os.path.isdir(path)]

    def possible_error(self) -> str:
        """Return a shell call's output if the call failed, or may have: `make | tail` hides make's status."""
        call, commands = self._call, self.commands
        has_error = call.text("error") or self._result.get("exitCode")
        has_failed = commands and (has_error or _FAILED.search(self.output))
        has_no_status = call.text("tool_response") and "exitCode" not in self._result  # as in Codex
        is_unsure = any(map(_does_work, commands)) and (has_no_status or not _does_work(commands[-1]))
        return self.output if call.event is HookEvent.FAILURE or has_failed or is_unsure else ""

    def _listed(self, keys: tuple[str, ...]) -> Iterator[object]:
        for value in map(self._given.get, keys):
            yield from value if isinstance(value, list) else [value]


def writes_of_patch(patch: str, folder: str) -> Iterator[Write]:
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


def _side(hunk: str, marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line and line[0] in marks)


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for value in map(arguments.get, keys) if isinstance(value, str)), None)


def _as_table(given: object, key: str) -> dict[str, Any]:
    """Return a tool's arguments or result. Some come as JSON text, and other text is put under `key`."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            if isinstance(table := json.loads(given), dict):
                return table
        return {key: given}
    return given if isinstance(given, dict) else {}


def _commands(script: str) -> Iterator[list[str]]:
    """Yield a script's commands, roughly. The exact parser of `guards.shell` would slow every reminder."""
    import shlex  # most calls name their file, and need no parser

    script = script.partition("<<")[0][:_LONGEST_COMMAND]  # what follows << is data
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=f"{_OPERATORS}<>")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    if os.name == "nt":
        lexer.escape = ""
    words: list[str] = []
    with suppress(ValueError):  # a quote that is never closed
        words += filter(None, lexer)
    for is_command, run in groupby(words, lambda word: bool(word.strip(_OPERATORS))):
        if is_command:
            yield from _unwrapped(run)


def _unwrapped(command: Iterable[str]) -> Iterator[list[str]]:
    """Yield the commands that some words run, behind variables, wrappers with their options, and a shell."""
    words = list(dropwhile(lambda word: word in _WRAPPERS or re.match(r"\w+=|-|\d+[sm]?$", word), command))
    program = os.path.basename(words[0]).lower().removesuffix(".exe") if words else ""
    if program in _SHELLS and re.fullmatch(r"(?i)-\w*c|-command", "".join(words[-2:-1])):
        yield from _commands(words[-1])
    elif program:
        yield [program, *words[1:]]


def _does_work(words: list[str]) -> bool:
    return words[0] not in _QUOTERS and _GIT_QUOTERS.isdisjoint(words[1:2])


def _file_operands(words: list[str]) -> list[str]:
    operands = [word for word in words[1:] if not word.startswith("-")]
    if words[0] in _SEARCHERS:
        return operands[1:]
    if words[0] in _PRINTERS + _FILTERS:
        return operands
    return [after for before, after in pairwise(words) if before in (">", ">>")]

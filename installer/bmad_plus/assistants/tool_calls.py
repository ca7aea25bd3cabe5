"""Find what a tool call is about to do, and what it read, edited, ran and printed. Nothing here is run."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum, auto
from itertools import dropwhile, pairwise
from typing import Any, NamedTuple

from bmad_plus.assistants.assistant import HookCall, HookEvent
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
_LONGEST_OUTPUT = 30_000
_OPERATORS = "();|&\n"
_LONGEST_COMMAND = 4000
_MOST_FILES = 50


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


def touched_files(arguments: object, folder: str) -> list[str]:
    """Return the absolute paths that a tool's arguments name. `folder` is where the assistant is working."""
    found = dict.fromkeys(path for path in _in_arguments(arguments, folder) if "\0" not in path)
    return [path for path in list(found)[:_MOST_FILES] if not os.path.isdir(path)]


def action(tool_name: str, tool_input: object, folder: str) -> Action:
    """Return what a call would run or write. A read does neither."""
    import shlex

    arguments, folder = _unpacked(tool_input, folder)
    patch = _first_text(arguments, _PATCH_KEYS) or ""
    if patch.lstrip().startswith("*** Begin Patch"):
        return Action(folder, "", list(writes_of_patch(patch, folder)))
    command = arguments.get("command") or arguments.get("cmd")
    script = shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")
    return Action(folder, script, list(_writes(tool_name, arguments, folder)))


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


def commands_run(arguments: object) -> list[list[str]]:
    """Return the words of each command of a shell call, from its program's bare name on."""
    given = _as_table(arguments, "patch")
    script = given.get("command") or given.get("cmd")
    if isinstance(script, list):
        return list(_unwrapped(list(map(str, script))))
    if not isinstance(script, str) or script.startswith("*** "):
        return []
    return [command for words in _split_commands(script) for command in _unwrapped(words)]


def read_result(response: object, error: str) -> tuple[str, bool | None]:
    """Return what a tool printed, and whether it failed. Codex does not say, and then that is None."""
    given = _as_table(response, "output")
    texts = [text for text in map(given.get, _OUTPUT_KEYS) if isinstance(text, str)]
    output = error or "\n".join(texts) or (response if isinstance(response, str) else "")
    if len(output) > _LONGEST_OUTPUT:
        output = f"{output[: _LONGEST_OUTPUT // 2]}\n{output[-_LONGEST_OUTPUT // 2 :]}"
    if error or given.get("exitCode") or (output and _FAILED.search(output)):
        return output, True
    return output, None if isinstance(response, str) and "exitCode" not in given else False


def possible_error(call: HookCall, commands: list[list[str]]) -> str:
    """Return a shell call's output if the call failed, or may have: `make | tail` hides make's status."""
    doers = [words for words in commands if words[0] not in _QUOTERS and not _GIT_QUOTERS & set(words[1:2])]
    is_unsure = call.has_failed is None or any(words not in doers for words in commands[-1:])
    is_error = call.event is HookEvent.FAILURE or (commands and call.has_failed) or (doers and is_unsure)
    return call.tool_output if is_error else ""


def _writes(tool_name: str, arguments: dict[str, Any], folder: str) -> Iterator[Write]:
    edits = arguments.get("edits") or arguments.get("replacements")
    for edit in edits if isinstance(edits, list) else [{}]:
        given = arguments | edit if isinstance(edit, dict) else {}
        if not (name := _first_text(given, _PATH_KEYS)) or "\0" in name:
            continue
        path = os.path.join(folder, name)
        if (content := _first_text(given, _CONTENT_KEYS)) is not None:
            yield Write(Verb.WRITE, path, content)
        elif (new := _first_text(given, _NEW_KEYS)) is not None:
            old = _first_text(given, _OLD_KEYS) or ""
            yield Write(Verb.EDIT, path, new, old, any(map(given.get, _EVERYWHERE_KEYS)))
        elif tool_name.lower() in ("delete", "delete_file"):
            yield Write(Verb.DELETE, path)


def _side(hunk: str, marks: str) -> str:
    return "".join(f"{line[1:]}\n" for line in hunk.splitlines() if line and line[0] in marks)


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for value in map(arguments.get, keys) if isinstance(value, str)), None)


def _unpacked(tool_input: object, folder: str) -> tuple[dict[str, Any], str]:
    """Return a call's arguments by name, and the folder in which it works."""
    arguments = _as_table(tool_input, "patch")
    own = _first_text(arguments, _FOLDER_KEYS)
    return arguments, os.path.join(folder, own) if own else folder


def _as_table(given: object, key: str) -> dict[str, Any]:
    """Return a tool's arguments or result. Some come as JSON text, and other text is put under `key`."""
    if isinstance(given, str):
        with suppress(ValueError, RecursionError):
            if isinstance(table := json.loads(given), dict):
                return table
        return {key: given}
    return given if isinstance(given, dict) else {}


def _in_arguments(tool_input: object, folder: str) -> Iterator[str]:
    arguments, folder = _unpacked(tool_input, folder)
    names = [arguments.get(key) for key in _PATH_KEYS]
    for items in map(arguments.get, _LIST_KEYS):
        for item in items if isinstance(items, list) else ():
            names += map(item.get, _PATH_KEYS) if isinstance(item, dict) else [item]
    for patch in map(arguments.get, _PATCH_KEYS):
        for part in patch if isinstance(patch, list) else [patch]:
            if isinstance(part, str) and "*** " in part:
                for write in writes_of_patch(part, folder):
                    names += [write.old, write.path] if write.verb is Verb.MOVE else [write.path]
    yield from (os.path.join(folder, name) for name in names if isinstance(name, str) and name)
    for words in commands_run(arguments):
        if words[0] == "cd":
            folder = os.path.join(folder, words[-1])
        else:
            yield from filter(os.path.isfile, (os.path.join(folder, word) for word in _file_operands(words)))


def _split_commands(script: str) -> list[list[str]]:
    """Return the words of each command in a script, roughly.

    A guard needs the exact parser of `guards.shell`. A reminder does not, and could not wait for it to load.
    """
    import shlex  # most calls name their file, and need no parser

    script = script.partition("<<")[0][:_LONGEST_COMMAND]  # what follows << is data
    lexer = shlex.shlex(script.replace("\\\n", " "), posix=True, punctuation_chars=f"{_OPERATORS}<>")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    if os.name == "nt":
        lexer.escape = ""
    commands: list[list[str]] = [[]]
    with suppress(ValueError):  # a quote that is never closed
        for word in lexer:
            if word.strip(_OPERATORS):
                commands[-1].append(word)
            elif word:
                commands.append([])
    return list(filter(None, commands))


def _unwrapped(words: list[str]) -> Iterator[list[str]]:
    """Yield the commands that these words run, behind variables, wrappers with their options, and a shell."""
    words = list(dropwhile(lambda word: word in _WRAPPERS or re.match(r"\w+=|-|\d+[sm]?$", word), words))
    program = os.path.basename(words[0]).lower().removesuffix(".exe") if words else ""
    if program in _SHELLS and re.fullmatch(r"(?i)-\w*c|-command", "".join(words[-2:-1])):
        yield from commands_run({"command": words[-1]})
    elif program:
        yield [program, *words[1:]]


def _file_operands(words: list[str]) -> list[str]:
    operands = [word for word in words[1:] if not word.startswith("-")]
    if words[0] in _SEARCHERS:
        return operands[1:]
    if words[0] in _PRINTERS + _FILTERS:
        return operands
    return [after for before, after in pairwise(words) if before in (">", ">>")]

"""Find the files that a tool call read or edited, and what one is about to do. Nothing here is run."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from bmad_plus.base.patterns import regex

if TYPE_CHECKING:
    from bmad_plus.guards.writes import Action, Write

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file")
_LIST_KEYS = ("paths", "file_paths", "filePaths", "replacements")
_PATCH_KEYS = ("command", "patchText", "patch", "input")
_FOLDER_KEYS = ("workdir", "dir_path", "directory", "working_directory")
_CONTENT_KEYS = ("content", "contents", "file_text")
_NEW_KEYS = ("new_string", "newString", "new_str", "new_source", "code")
_OLD_KEYS = ("old_string", "oldString", "old_str")
_EVERYWHERE_KEYS = ("replace_all", "replaceAll", "allow_multiple")
_PATCHED = regex(r"(?m)^\*\*\* (?:(?:Update|Add|Delete) File|Move to): *(.*\S)")
_PRINTERS = ("cat", "head", "tail", "nl", "less", "more", "bat", "tac", "type", "get-content", "gc")
_FILTERS = ("sed", "awk", "tee")
_SEARCHERS = ("grep", "egrep", "rg")  # their first argument is a pattern
_SHELLS = ("sh", "bash", "zsh", "pwsh", "powershell")
_OPERATORS = "();|&\n"
_LONGEST_COMMAND = 4000
_MOST_FILES = 50


def touched_files(arguments: object, folder: str) -> list[str]:
    """Return the absolute paths that a tool's arguments name. `folder` is where the assistant is working."""
    found = dict.fromkeys(path for path in _in_arguments(arguments, folder) if "\0" not in path)
    return [path for path in list(found)[:_MOST_FILES] if not os.path.isdir(path)]


def action(tool_name: str, tool_input: object, folder: str) -> "Action":
    """Return what a call would run or write. A read does neither."""
    import shlex

    from bmad_plus.guards import writes

    arguments, folder = _unpacked(tool_input, folder)
    patch = _first_text(arguments, _PATCH_KEYS) or ""
    if patch.lstrip().startswith(writes.PATCH_OPENING):
        return writes.Action(folder, "", list(writes.of_patch(patch, folder)))
    command = arguments.get("command") or arguments.get("cmd")
    script = shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")
    return writes.Action(folder, script, list(_writes(tool_name, arguments, folder)))


def _writes(tool_name: str, arguments: dict[str, Any], folder: str) -> Iterator["Write"]:
    from bmad_plus.guards.writes import Verb, Write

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


def _first_text(arguments: dict[str, Any], keys: tuple[str, ...]) -> str | None:
    return next((value for value in map(arguments.get, keys) if isinstance(value, str)), None)


def _unpacked(arguments: object, folder: str) -> tuple[dict[str, Any], str]:
    """Return a call's arguments by name, and the folder in which it works."""
    if isinstance(arguments, str):  # Copilot sends a patch as it is, and other arguments as JSON text
        text, arguments = arguments, {"patch": arguments}
        with suppress(ValueError, RecursionError):
            arguments = json.loads(text)
    if not isinstance(arguments, dict):
        return {}, folder
    own = _first_text(arguments, _FOLDER_KEYS)
    return arguments, os.path.join(folder, own) if own else folder


def _in_arguments(tool_input: object, folder: str) -> Iterator[str]:
    arguments, folder = _unpacked(tool_input, folder)
    names = [arguments.get(key) for key in _PATH_KEYS]
    for items in map(arguments.get, _LIST_KEYS):
        for item in items if isinstance(items, list) else ():
            names += map(item.get, _PATH_KEYS) if isinstance(item, dict) else [item]
    for patch in map(arguments.get, _PATCH_KEYS):
        for part in patch if isinstance(patch, list) else [patch]:
            if isinstance(part, str) and "*** " in part:
                names += _PATCHED.findall(part)
    yield from (os.path.join(folder, name) for name in names if isinstance(name, str) and name)
    command = arguments.get("command") or arguments.get("cmd")
    if isinstance(command, str):
        yield from _in_script(command, folder)
    elif isinstance(command, list):
        yield from _in_command(list(map(str, command)), folder)


def _in_script(script: str, folder: str) -> Iterator[str]:
    for words in _split_commands(script.partition("<<")[0][:_LONGEST_COMMAND]):  # what follows << is data
        if words[0] == "cd":
            folder = os.path.join(folder, words[-1])
        else:
            yield from _in_command(words, folder)


def _split_commands(script: str) -> list[list[str]]:
    """Return the words of each command in a script."""
    import shlex  # most calls name their file, and need no parser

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


def _in_command(words: list[str], folder: str) -> Iterator[str]:
    while words and re.match(r"\w+=", words[0]):
        words = words[1:]
    program = os.path.basename(words[0]).lower().removesuffix(".exe") if words else ""
    if program in _SHELLS and re.fullmatch(r"(?i)-\w*c|-command", "".join(words[-2:-1])):
        yield from _in_script(words[-1], folder)
        return
    operands = [word for word in words[1:] if not word.startswith("-")]
    if program in _SEARCHERS:
        operands = operands[1:]
    elif program not in _PRINTERS + _FILTERS:
        operands = [after for before, after in pairwise(words) if before in (">", ">>")]
    paths = (os.path.join(folder, word) for word in operands)
    yield from filter(os.path.isfile, paths)

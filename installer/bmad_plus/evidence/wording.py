"""Put checks and their output into words that are safe to show and to commit."""

import os
import re
import shlex
from functools import cache
from pathlib import PurePath

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line, printable
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.records import Record
from bmad_plus.secrets import secrets

_NAMES_SHOWN = 5
TAIL_CHARACTERS = 4000
_TERMINAL_CODE = regex(r"\x1b\[[0-9;]*[A-Za-z]")


def first_few(names: list[str]) -> str:
    shown = ", ".join(names[:_NAMES_SHOWN])
    if len(names) > _NAMES_SHOWN:
        return f"{shown} and {len(names) - _NAMES_SHOWN} more"
    return shown


def command_line(check: Record) -> str:
    variables = [f"{name}={value}" for name, value in check["env"].items()]
    command = shlex.join([*variables, check["command"], *check["args"]])
    folder = "" if check["cwd"] == "." else f" (in {check['cwd']})"
    return one_line(secrets.mask(f"{check['id']}: {command}{folder}"))


def output_tail(workspace: Workspace, output: str) -> str:
    """The record may be committed, so it holds no secret and no path of this machine."""
    output = without_machine_paths(workspace, _TERMINAL_CODE.sub("", output))
    return printable(secrets.mask(output))[-TAIL_CHARACTERS:]


def without_machine_paths(workspace: Workspace, text: str) -> str:
    """Write the project's folder as `.`, and the home folder as `~`."""
    for folder, short in ((workspace.root, "."), (workspace.home, "~")):
        if folder and folder.name:
            text = spellings(folder).sub(short, text)
    return text


@cache
def spellings(folder: PurePath) -> re.Pattern[str]:
    """The folder as programs print it: with either slash, escaped in a string or a URL, or from Git Bash."""
    from urllib.parse import quote

    slash = r"(?:\\{1,4}|\\?/)"
    drive = re.escape(folder.drive).replace(re.escape("\\"), slash)
    if folder.drive.endswith(":"):
        drive = f"(?:{folder.drive[0]}(?::|%3A)|/{folder.drive[0]})"
    names = [f"(?:{re.escape(name)}|{re.escape(quote(os.fsencode(name)))})" for name in folder.parts[1:]]
    from_the_root = r"(?<!\w\w\w)"  # not the end of a longer path, but it may follow -I or \n
    whole_name = r"(?![\w-])"
    return re.compile(
        from_the_root + slash.join([drive, *names]) + whole_name, re.IGNORECASE if folder.drive else 0
    )

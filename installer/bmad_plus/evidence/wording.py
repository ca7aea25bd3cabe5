"""Put checks and their output into words that are safe to show and to commit."""

import re
import shlex

from bmad_plus.base.text import one_line, printable
from bmad_plus.base.workspace import Workspace
from bmad_plus.evidence.records import Record
from bmad_plus.notes import secrets

_NAMES_SHOWN = 5
_TAIL_CHARACTERS = 4000
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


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
    output = _TERMINAL_CODE.sub("", output).replace(str(workspace.root), ".")
    if workspace.home and workspace.home.name:
        output = output.replace(str(workspace.home), "~")
    return printable(secrets.mask(output))[-_TAIL_CHARACTERS:]

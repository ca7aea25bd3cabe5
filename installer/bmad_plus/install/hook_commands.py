"""How a hook is written into an assistant's settings, so that it works in that assistant's shells.

Every command exits 0 without the tool, so that a teammate who lacks it can work as usual.
"""

from enum import StrEnum, auto
from typing import Any

from bmad_plus.install.wants import Setting

_TIMEOUT_SECONDS = 10
_MILLISECONDS_IN_A_SECOND = 1000

# Windows PowerShell 5.1 has no `||`.
_SH_AND_POWERSHELL = "{} ; exit 0"
_SH_AND_CMD = "{} || exit 0"
# To sh and PowerShell the end is a comment. cmd passes the middle on as arguments, which the hooks ignore.
_EVERY_SHELL = "{} ; exit 0 # || exit 0"
# Gemini would show the shell's "not found" at every prompt. `set` silences PowerShell, and is harmless in sh.
# The redirection is to /dev/null in sh, and in PowerShell to an unset variable, which discards.
_SH_AND_POWERSHELL_SILENCED = "set ErrorActionPreference SilentlyContinue; {} 2>${{null-/dev/null}} ; exit 0"


class HookEvent(StrEnum):
    START = auto()
    PROMPT = auto()
    FILE = auto()
    SUBAGENT = auto()
    COMPACTION = auto()

    @property
    def command(self) -> str:
        """The start hook tells a subagent or a compaction by its input."""
        return self if self in (HookEvent.PROMPT, HookEvent.FILE) else HookEvent.START


def _call(tool: str, event: HookEvent) -> str:
    return f"bmad-plus hook {event.command} --tool {tool}"


def _run(command: str, timeout: int = _TIMEOUT_SECONDS) -> dict[str, Any]:
    return {"type": "command", "command": command, "timeout": timeout}


def _item(path: str, name: str, value: dict[str, Any], matcher: str) -> Setting:
    selection = {"matcher": matcher} if matcher else {}
    return Setting(path, ("hooks", name), selection | value, is_item=True)


def claude(event: HookEvent, name: str, matcher: str = "") -> Setting:
    """Copilot and Cursor run these too, in PowerShell on Windows."""
    run = _run(_SH_AND_POWERSHELL.format(_call("claude-code", event)))
    return _item(".claude/settings.json", name, {"hooks": [run]}, matcher)


def codex(event: HookEvent, name: str, matcher: str = "") -> Setting:
    """Changing `command`, the matcher or the time-out cancels the user's approval."""
    call = _call("codex-cli", event)
    run = _run(_SH_AND_CMD.format(call)) | {"commandWindows": _EVERY_SHELL.format(call)}
    return _item(".codex/hooks.json", name, {"hooks": [run]}, matcher)


def gemini(event: HookEvent, name: str, matcher: str = "") -> Setting:
    command = _SH_AND_POWERSHELL_SILENCED.format(_call("gemini-cli", event))
    run = _run(command, _TIMEOUT_SECONDS * _MILLISECONDS_IN_A_SECOND)
    return _item(".gemini/settings.json", name, {"hooks": [run]}, matcher)


def copilot(event: HookEvent, name: str, matcher: str = "") -> Setting:
    run = _run(_SH_AND_POWERSHELL.format(_call("copilot", event)))
    return _item(".github/hooks/bmad-plus.json", name, run, matcher)


def cursor(event: HookEvent, name: str, matcher: str = "") -> Setting:
    run = _run(_SH_AND_POWERSHELL.format(_call("cursor", event)))
    return _item(".cursor/hooks.json", name, run, matcher)


def antigravity(event: HookEvent, name: str) -> Setting:
    run = _run(_EVERY_SHELL.format(_call("antigravity", event)))
    return Setting(".agents/hooks.json", ("bmad-plus", name), run, is_item=True)


def as_first_released(start: Setting, tool: str) -> Setting:
    """The start hook as the first release wrote it, for every assistant alike."""
    command = _SH_AND_CMD.format(_call(tool, HookEvent.START))
    if "hooks" not in start.value:
        return start._replace(value=_run(command))
    return start._replace(value={"hooks": [_run(command, start.value["hooks"][0]["timeout"])]})

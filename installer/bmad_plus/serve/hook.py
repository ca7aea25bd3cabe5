"""The start hook: the brief, in the shape that one assistant reads."""

import json
import os
import threading
from contextlib import suppress
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace, open_workspace
from bmad_plus.install.assistants import ASSISTANTS, NESTED
from bmad_plus.memory import Memory
from bmad_plus.workflows.brief.compose import DEFAULT_BUDGET

_INPUT_WAIT_SECONDS = 0.25


def start(tool: str, directory: str | None) -> str:
    """What to print. Nothing, where there is no memory or another hook will speak."""
    event = _read_event()
    workspace = _project(directory, event)
    if workspace is None:
        return ""
    host = _real_host(event, workspace) if tool == "claude-code" else tool
    if host != tool and _has_own_hook(workspace, host):
        return ""
    text = Memory(workspace).brief(DEFAULT_BUDGET).text
    keys = ASSISTANTS[host].hook_output if host in ASSISTANTS else ()
    nested = {"hookEventName": "SessionStart", "additionalContext": text}
    return json_text({key: nested if key == NESTED else text for key in keys}) if keys else text.rstrip()


def _read_event() -> dict[str, Any]:
    """The JSON on standard input, without waiting for an end that may never come."""
    events: list[object] = [{}]

    def read() -> None:
        data = b""
        with suppress(OSError):
            while len(data) < files.INPUT_LIMIT and (chunk := os.read(0, files.INPUT_LIMIT)):
                data += chunk
                with suppress(ValueError, RecursionError):
                    return events.append(json.loads(data))
        return None

    if not os.isatty(0):
        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        reader.join(_INPUT_WAIT_SECONDS)
    return events[-1] if isinstance(events[-1], dict) else {}


def _project(directory: str | None, event: dict[str, Any]) -> Workspace | None:
    roots = event.get("workspace_roots")
    places = (
        [directory] if directory else [event.get("cwd"), *(roots if isinstance(roots, list) else ()), "."]
    )
    for place in places:
        with suppress(BmadError, OSError, ValueError):
            if isinstance(place, str):
                return open_workspace(place).project()
    return None


def _real_host(event: dict[str, Any], workspace: Workspace) -> str:
    """Copilot and Cursor also run Claude Code's hooks."""
    if "cursor_version" in event:
        return "cursor"
    is_copilot = "sessionId" in event or ("timestamp" in event and "transcript_path" not in event)
    return "copilot" if is_copilot or "COPILOT_PROJECT_DIR" in workspace.env else "claude-code"


def _has_own_hook(workspace: Workspace, host: str) -> bool:
    with suppress(UnreadableError):
        registered = files.read_text(
            workspace.root / ASSISTANTS[host].hook_settings[0].path, files.INPUT_LIMIT
        )
        return "bmad-plus hook start" in (registered or "")
    return False

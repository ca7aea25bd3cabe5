"""What an assistant tells a hook, as JSON on standard input.

How the assistants differ: which one runs a hook, what its events mean, and how it reads the answer.

Gemini has no event for a compression that it starts by itself, but its transcript shows each one.
"""

import json
import mmap
import os
import sys
from contextlib import suppress
from enum import Enum, auto
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace

_WAIT_SECONDS = 0.25
_MOST_BYTES = 32 * 1024 * 1024  # the event after a read carries the whole file
_CHUNK = 1024 * 1024


class Event:
    def __init__(self, values: dict[str, Any]) -> None:
        self.values = values

    def text(self, *keys: str) -> str:
        """Assistants have different names for the same thing."""
        return next((value for key in keys if isinstance(value := self.values.get(key), str) and value), "")

    @property
    def name(self) -> str:
        return self.text("hook_event_name", "hookEventName")

    @property
    def session(self) -> str:
        return self.text("session_id", "sessionId", "conversation_id", "conversationId", "sessionID")

    @property
    def subagent(self) -> str:
        return self.text("agent_id", "agentId")

    @property
    def folders(self) -> list[str]:
        """Where the assistant is working, the most exact first."""
        roots = self.values.get("workspace_roots") or self.values.get("workspacePaths")
        named = [self.values.get("cwd"), *(roots if isinstance(roots, list) else ())]
        return [folder for folder in named if isinstance(folder, str) and folder]


def read_event() -> Event:
    """It does not wait for an end of input that may never come."""
    data = bytearray()
    with suppress(OSError):
        while not os.isatty(0) and len(data) < _MOST_BYTES and (chunk := _next_chunk()):
            data += chunk
            if chunk.rstrip(b"\0\r\n\t ").endswith(b"}") and (event := parse_event(bytes(data))):
                return event
    return parse_event(bytes(data)) or Event({})


def parse_event(data: bytes) -> Event | None:
    """PowerShell may send UTF-16, or put two byte-order marks in front."""
    if sys.platform == "win32":  # or the console's code page
        from bmad_plus.base import codepages

        data = codepages.as_utf8(data)
    try:
        values = json.loads(data.decode(json.detect_encoding(data), "replace").lstrip("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None
    return Event(values) if isinstance(values, dict) else None


def _next_chunk() -> bytes:
    if sys.platform == "win32":  # where only a socket can be waited for
        return os.read(0, _CHUNK) if _has_input_on_windows() else b""
    import select

    return os.read(0, _CHUNK) if select.select([0], [], [], _WAIT_SECONDS)[0] else b""


if sys.platform == "win32":

    def _has_input_on_windows() -> bool:
        """A thread that is left waiting in a read would hold up whatever else looks at the pipe."""
        import _winapi
        import msvcrt
        import time

        handle, deadline = msvcrt.get_osfhandle(0), time.monotonic() + _WAIT_SECONDS
        if _winapi.GetFileType(handle) != _winapi.FILE_TYPE_PIPE:
            return True
        while not _winapi.PeekNamedPipe(handle, 0)[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(_WAIT_SECONDS / 50)
        return True


START, PROMPT, FILE = "start", "prompt", "file"


CLAUDE, CODEX, GEMINI = "claude-code", "codex-cli", "gemini-cli"
COPILOT, CURSOR, ANTIGRAVITY = "copilot", "cursor", "antigravity"
_NESTED = "hookSpecificOutput"
# The keys that carry the text. Any other assistant gets plain text.
_KEYS = {
    CLAUDE: (_NESTED,),
    CODEX: (_NESTED,),
    GEMINI: (_NESTED,),
    COPILOT: (_NESTED, "additionalContext"),  # VS Code reads the first, and the CLI the second
    CURSOR: ("additional_context",),
}
_EVENT_NAMES = {START: "SessionStart", PROMPT: "UserPromptSubmit", FILE: "PostToolUse"}
_GEMINIS_EVENT_NAMES = {**_EVENT_NAMES, PROMPT: "BeforeAgent", FILE: "AfterTool"}
SUBAGENT_START = "SubagentStart"


class Occasion(Enum):
    """Why the start hook was called."""

    NEW_SESSION = auto()
    CONTEXT_LOST = auto()
    CONTEXT_KEPT = auto()
    COMPACTION_AHEAD = auto()  # and no start will follow it
    NONE = auto()


# Gemini drops what hooks have added to the prompts, and Codex keeps even the first brief.
_ON_RESUMING = {GEMINI: Occasion.CONTEXT_LOST, CODEX: Occasion.CONTEXT_KEPT}


def running(tool: str, event: Event, workspace: Workspace) -> str:
    """Copilot and Cursor also run the hooks that are registered for Claude Code."""
    if tool != CLAUDE:
        return tool
    told = event.values
    if "cursor_version" in told:
        return CURSOR
    is_copilot = "sessionId" in told or "timestamp" in told  # in its CLI or in VS Code; Claude sends neither
    return COPILOT if is_copilot or "COPILOT_PROJECT_DIR" in workspace.env else CLAUDE


def occasion_of(host: str, event: Event) -> Occasion:
    if trigger := event.text("trigger"):
        # Gemini says "auto" before every request.
        return Occasion.NONE if host == GEMINI and trigger != "manual" else Occasion.COMPACTION_AHEAD
    if event.values.get("invocationNum"):
        return Occasion.NONE  # Antigravity has no start event, but numbers its model calls from 0
    source = event.text("source")
    if source == "resume":
        return _ON_RESUMING.get(host, Occasion.NEW_SESSION)
    return Occasion.CONTEXT_LOST if source in ("compact", "clear") else Occasion.NEW_SESSION


def unannounced_compression(host: str, event: Event) -> str | None:
    """A name for the last one that came with no event of its own."""
    if host != GEMINI or not event.session:
        return None

    return last_compression(event)


def has_own_hook(workspace: Workspace, host: str, hook: str) -> bool:
    from bmad_plus.assistants.table import ASSISTANTS

    with suppress(UnreadableError):
        settings = workspace.root / ASSISTANTS[host].hook_settings[0].path
        return f"bmad-plus hook {hook}" in (files.read_text(settings, files.INPUT_LIMIT) or "")
    return False


def answer(host: str, hook: str, event: Event, text: str) -> str:
    if not text or host not in (*_KEYS, ANTIGRAVITY):
        return text.rstrip()
    shaped = _shaped(host, hook, event, text)
    # All in ASCII on Windows, where PowerShell may decode it in the console's code page.
    return json.dumps(shaped) if sys.platform == "win32" else json_text(shaped)


def _shaped(host: str, hook: str, event: Event, text: str) -> dict[str, object]:
    if host == ANTIGRAVITY:
        return {"injectSteps": [{"ephemeralMessage": text}]}
    if host == CURSOR and hook == PROMPT:
        return {"continue": True, "additional_context": text}
    name = (_GEMINIS_EVENT_NAMES if host == GEMINI else _EVENT_NAMES)[hook]
    if event.name == SUBAGENT_START:
        name = SUBAGENT_START
    nested = {"hookEventName": name, "additionalContext": text}
    return {key: nested if key == _NESTED else text for key in _KEYS[host]}


# The reply that it makes up after a summary. In anyone's own text, the quotes would be escaped.
_SIGN = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'


def last_compression(event: Event) -> str | None:
    """A name that is new after each compression."""
    path = event.text("transcript_path")
    with suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
                place = transcript.rfind(_SIGN)
            return f"compression-at-{place}" if place >= 0 else None
    return None

"""What an assistant tells a hook, as JSON on standard input."""

import json
import os
import sys
from contextlib import suppress
from typing import Any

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


def read() -> Event:
    """It does not wait for an end of input that may never come."""
    data = bytearray()
    with suppress(OSError):
        while not os.isatty(0) and len(data) < _MOST_BYTES and (chunk := _next_chunk()):
            data += chunk
            if chunk.rstrip(b"\0\r\n\t ").endswith(b"}") and (event := parse(bytes(data))):
                return event
    return parse(bytes(data)) or Event({})


def parse(data: bytes) -> Event | None:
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

"""Read an assistant's input into a `HookCall`, and put the reply in that assistant's shape."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants.assistant import Assistant, HookEvent, HookInput
from bmad_plus.assistants.table import ASSISTANTS, CLAUDE_CODE
from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text

_WAIT_SECONDS = 0.25
_MOST_BYTES = 32 * 1024 * 1024  # the input after a read carries the whole file
_CHUNK_BYTES = 1024 * 1024
# Assistants imitate each other's input, so every row's names are understood from any of them.
_USUAL_NAMES = {own: usual for row in ASSISTANTS.values() for own, usual in row.input_names.items()}


class HookCall:
    """One call of a hook that was registered for `tool`, in the same terms for every assistant."""

    def __init__(self, command: str, tool: str, sent: HookInput) -> None:
        rows = ASSISTANTS.values() if tool == CLAUDE_CODE.id else ()
        registered = ASSISTANTS.get(tool) or Assistant(tool, name=tool, command=tool, signs=())
        self.assistant = next((row for row in rows if row.is_running_claudes_hook(sent)), registered)
        self.sent = sent.copy()  # with the usual keys
        for own, usual in _USUAL_NAMES.items():
            if own in sent and not sent.get(usual):
                self.sent[usual] = sent[own]
        self.event = self._event(command)
        self.is_repeat = self.assistant.is_false_start(sent)  # it comes again, before a later model call
        # In Copilot, a subagent has its parent's session id at its start, and its own from then on.
        self.session, self.subagent = self.text("parent_id") or self.text("session_id"), self.text("agent_id")
        roots = self.sent.get("workspace_roots")
        folders = [sent.get("cwd"), *(roots if isinstance(roots, list) else ())]  # the most exact first
        self.folders = [folder for folder in folders if isinstance(folder, str) and folder]

    def text(self, key: str) -> str:
        value = self.sent.get(key)
        return value if isinstance(value, str) else ""

    def is_registered(self, root: Path, command: str) -> bool:
        """Whether the assistant's own settings in a project register the command."""
        plugin = self.assistant.plugin_file
        call = f'runHook("{command}"' if plugin else f"bmad-plus hook {command}"
        with suppress(UnreadableError):
            data = files.read_bytes(root / (plugin or self.assistant.hook_file), files.INPUT_LIMIT)
            return call.encode() in (data or b"")
        return False

    def shaped(self, reply: str) -> str:
        """Return what the hook prints. At the guard event, the reply is the reason for a refusal."""
        if not (reply and self.assistant.shape_reply):
            return reply.rstrip()
        refuse = self.assistant.shape_refusal if self.event is HookEvent.GUARD else None
        shaped = refuse(reply) if refuse else self.assistant.shape_reply(self.event, reply)
        # All in ASCII on Windows, where PowerShell may decode it in the console's code page.
        return json.dumps(shaped) if sys.platform == "win32" else json_text(shaped)

    def _event(self, command: str) -> HookEvent:
        name = self.text("hook_event_name").lower()
        if command == HookEvent.FILE and name == "posttoolusefailure":
            return HookEvent.FAILURE
        if command != HookEvent.START:
            return HookEvent(command)
        if self.text("trigger"):
            return HookEvent.COMPACTION
        is_subagent = name == "subagentstart" or self.text("parent_id") or self.text("agentName")
        return HookEvent.SUBAGENT if is_subagent else HookEvent.START


def read_input() -> HookInput:
    """Read the JSON object on standard input, without waiting for an end that may never come."""
    data = bytearray()
    with suppress(OSError):
        while not os.isatty(0) and len(data) < _MOST_BYTES and (chunk := _next_chunk()):
            data += chunk
            if chunk.rstrip(b"\0\r\n\t ").endswith(b"}") and (sent := parse_input(bytes(data))) is not None:
                return sent
    return parse_input(bytes(data)) or {}


def parse_input(data: bytes) -> HookInput | None:
    """Return the JSON object in `data`. PowerShell may send UTF-16, or put two byte-order marks in front."""
    try:
        sent = json.loads(data.decode(json.detect_encoding(data), "replace").lstrip("\ufeff"), strict=False)
    except (ValueError, RecursionError):
        return None
    return sent if isinstance(sent, dict) else None


def _next_chunk() -> bytes:
    if sys.platform == "win32":  # where only a socket can be waited for
        return os.read(0, _CHUNK_BYTES) if _has_input_on_windows() else b""
    import select

    return os.read(0, _CHUNK_BYTES) if select.select([0], [], [], _WAIT_SECONDS)[0] else b""


if sys.platform == "win32":

    def _has_input_on_windows() -> bool:
        """Poll the pipe. A thread left waiting in a read would hold up whatever else looks at it."""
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

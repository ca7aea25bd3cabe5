"""Read an assistant's input into a `HookCall`, and write a `HookReply` in that assistant's shape."""

import json
import os
import sys
from contextlib import suppress

from bmad_plus.assistants import tool_calls
from bmad_plus.assistants.assistant import Assistant, Context, HookCall, HookEvent, HookInput, HookReply
from bmad_plus.assistants.own_files import users_words
from bmad_plus.assistants.table import ASSISTANTS, CLAUDE_CODE
from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace

_WAIT_SECONDS = 0.25
_MOST_BYTES = 32 * 1024 * 1024  # the input after a read carries the whole file
_CHUNK_BYTES = 1024 * 1024
# Assistants imitate each other's input, so every row's names are understood from any of them.
_USUAL_NAMES = {own: usual for row in ASSISTANTS.values() for own, usual in row.input_names.items()}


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


def find_caller(tool: str, sent: HookInput) -> Assistant:
    """Return the assistant that runs a hook registered for `tool`. Some also run those of Claude Code."""
    for row in ASSISTANTS.values() if tool == CLAUDE_CODE.id else ():
        if row.is_running_claudes_hook(sent):
            return row
    return ASSISTANTS.get(tool) or Assistant(tool, name=tool, command=tool, signs=())


def has_own_hook(workspace: Workspace, assistant: Assistant, command: str) -> bool:
    """Tell whether the assistant's own settings in this project register the command."""
    with suppress(UnreadableError):
        for path in filter(None, [assistant.plugin_file, *{one.path for one in assistant.hook_settings}]):
            call = f'runHook("{command}"' if assistant.plugin_file else f"bmad-plus hook {command}"
            return call.encode() in (files.read_bytes(workspace.root / path, files.INPUT_LIMIT) or b"")
    return False


def parse_call(assistant: Assistant, command: str, sent: HookInput) -> HookCall | None:
    """Return what the input means, or None if the assistant ran the start hook though nothing starts."""
    if command == HookEvent.START and assistant.is_false_start(sent):
        return None
    sent = sent | {
        usual: sent[own] for own, usual in _USUAL_NAMES.items() if own in sent and not sent.get(usual)
    }
    # In Copilot, a subagent has its parent's session id at its start, and its own from then on.
    session, roots = _text(sent, "parent_id") or _text(sent, "session_id"), sent.get("workspace_roots")
    output, has_failed = tool_calls.read_result(sent.get("tool_response"), _text(sent, "error"))
    folders = [sent.get("cwd"), *(roots if isinstance(roots, list) else ())]
    contexts = {"resume": assistant.on_resume, "compact": Context.LOST, "clear": Context.LOST}
    return HookCall(
        assistant=assistant,
        event=_event(command, sent),
        session=session,
        subagent=_text(sent, "agent_id"),
        folders=[folder for folder in folders if isinstance(folder, str) and folder],
        context=contexts.get(_text(sent, "source"), Context.NEW),
        prompt=users_words(_text(sent, "prompt")),
        is_repeat=assistant.is_false_start(sent),
        tool_name=_text(sent, "tool_name"),
        tool_input=sent.get("tool_input"),
        tool_output=output,
        has_failed=has_failed,
        unannounced_compaction=assistant.find_compaction(sent) if session else None,
    )


def format_reply(assistant: Assistant, call: HookCall, reply: HookReply) -> str:
    """Return what the hook prints."""
    if not (reply.text and assistant.shape_reply):
        return reply.text.rstrip()
    refuse = assistant.shape_refusal if call.event is HookEvent.GUARD else None
    shaped = refuse(reply.text) if refuse else assistant.shape_reply(call, reply)
    # All in ASCII on Windows, where PowerShell may decode it in the console's code page.
    return json.dumps(shaped) if sys.platform == "win32" else json_text(shaped)


def _event(command: str, sent: HookInput) -> HookEvent:
    name = _text(sent, "hook_event_name").lower()
    if command == HookEvent.FILE and name == "posttoolusefailure":
        return HookEvent.FAILURE
    if command != HookEvent.START:
        return HookEvent(command)
    if _text(sent, "trigger"):
        return HookEvent.COMPACTION
    is_subagent = name == "subagentstart" or _text(sent, "parent_id") or _text(sent, "agentName")
    return HookEvent.SUBAGENT if is_subagent else HookEvent.START


def _text(sent: HookInput, key: str) -> str:
    value = sent.get(key)
    return value if isinstance(value, str) else ""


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

"""Run one hook: parse the call, pass it to the handler of its event, and print the reply.

Whatever happens, a hook only prints or stays silent, because an assistant warns or stops on a failure.
"""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from bmad_plus.assistants import protocol, tool_calls
from bmad_plus.assistants.assistant import Context, HookCall, HookEvent, HookReply
from bmad_plus.base.errors import TooSlowError
from bmad_plus.base.text import encodable, inline
from bmad_plus.base.workspace import Workspace, project_at
from bmad_plus.catalogue.database import checksum
from bmad_plus.memory import reminders
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.reminders import Reminder
from bmad_plus.notes.entry import NOT_ORDERS, Entry
from bmad_plus.serve import indexer
from bmad_plus.serve.session import BRIEF, BRIEF_IS_OWED, Shown

Finder = Callable[[set[str]], list[Reminder]]  # given the ids of the notes that were shown

COMMANDS = {event.command for event in HookEvent}
_START_BUDGET_SECONDS, _USUAL_BUDGET_SECONDS = 4.0, 0.5
_STILL_INDEXING = (
    "The project's memory is being indexed. `bmad-plus memory brief` says where the work stands.\n"
)
_FRAME = f"# From the project's memory\n{NOT_ORDERS}\n"
_FOOTER = "`bmad-plus memory show ID` prints one whole.\n"
_MOST_BYTES = 1400  # with the JSON around them, the reminders stay within 1,500
_MOST_PLACE_BYTES, _MOST_CAUTION_BYTES = 120, 140


def run(command: str, tool: str, directory: str | None) -> None:
    """Answer the call on standard input. `tool` is the assistant for which the hook was registered."""
    try:
        if output := _output(command, tool, directory):
            data = f"{output}\n".encode("utf-8", "replace")
            while data:  # unbuffered, so that a closed pipe cannot fail again at exit
                data = data[os.write(1, data) :]
    except Exception as error:
        if os.environ.get("BMAD_PLUS_DEBUG"):
            raise
        with suppress(OSError):
            print(f"bmad-plus hook {command}: {error}", file=sys.stderr)


def _output(command: str, tool: str, directory: str | None) -> str:
    sent = protocol.read_input()
    assistant = protocol.find_caller(tool, sent)
    call = protocol.parse_call(assistant, command, sent)
    if call is None:
        return ""
    folders = [directory] if directory else [*call.folders, "."]
    workspace = next(filter(None, map(project_at, folders)), None)
    if workspace is None or (assistant.id != tool and protocol.has_own_hook(workspace, assistant, command)):
        return ""
    is_start = command == HookEvent.START
    budget = _START_BUDGET_SECONDS if command in (HookEvent.START, HookEvent.GUARD) else _USUAL_BUDGET_SECONDS
    if command == HookEvent.GUARD:  # a pattern that ran out of time must not fail in silence
        workspace = workspace._replace(warn=partial(print, file=sys.stderr))
    try:
        with Memory(workspace._replace(time_budget_seconds=budget)) as memory:
            reply = _HANDLERS[call.event](memory, call, Shown(workspace, call))
    except TooSlowError:
        indexer.start(workspace)
        reply = HookReply(_STILL_INDEXING if is_start else "")
    return protocol.format_reply(assistant, call, reply)


def _on_start(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    if call.context is Context.KEPT and BRIEF in shown.names():
        return HookReply()
    if call.context is Context.LOST:
        shown.forget()
    _notice_compaction(call, shown)
    shown.forget_old_sessions()
    shown.release(BRIEF_IS_OWED)
    return HookReply(_brief(memory, shown))


def _on_compaction(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    """Leave the brief to the next prompt or file, since text given now would be summarised away."""
    shown.forget()
    shown.claim(BRIEF_IS_OWED)
    return HookReply()


def _on_prompt(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    find = partial(reminders.for_prompt, memory, call.prompt)
    return _remind(memory, call, shown, find if call.prompt else None)


def _on_file(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    folder = next(filter(os.path.isdir, call.folders), str(memory.workspace.start))
    files = tool_calls.touched_files(call.tool_input, folder)
    return _remind(memory, call, shown, partial(reminders.for_files, memory, files) if files else None)


def _on_guard(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    from bmad_plus.memory.guarding import in_force

    catalogue = memory.everyday_catalogue()
    if not in_force.guards(catalogue):
        return HookReply()
    from bmad_plus.memory.guarding import calls

    def mark(path: str) -> str:
        return f"created-{checksum(path):08x}"

    folder = next(filter(os.path.isdir, call.folders), str(memory.workspace.start))
    action = tool_calls.action(call.tool_name, call.tool_input, os.path.abspath(folder))
    breaches, created = calls.check(catalogue, action, lambda path: mark(path) in shown.names())
    for path in () if breaches else created:
        shown.claim(mark(path))
    return HookReply(calls.refusal(breaches))


_HANDLERS = {
    HookEvent.START: _on_start,
    HookEvent.SUBAGENT: _on_start,
    HookEvent.COMPACTION: _on_compaction,
    HookEvent.PROMPT: _on_prompt,
    HookEvent.FILE: _on_file,
    HookEvent.GUARD: _on_guard,
}


def _remind(memory: Memory, call: HookCall, shown: Shown, find: Finder | None) -> HookReply:
    """Reply with the brief if it is owed, and then with the notes that `find` returns."""
    _notice_compaction(call, shown)
    brief = _brief(memory, shown) if shown.release(BRIEF_IS_OWED) else ""
    found = []
    try:
        if find:  # even after a brief, since an edit may come next
            _check_not_indexing(memory.workspace)
            found = find(shown.names())
    except TooSlowError:
        if not brief:
            raise
    new = [reminder for reminder in found if shown.claim(reminder.entry.id)]
    return HookReply("\n".join(filter(None, (brief, _format_reminders(new)))))


def _notice_compaction(call: HookCall, shown: Shown) -> None:
    """Start afresh, once, after a compaction that came with no event."""
    compaction = call.unannounced_compaction
    if compaction and shown.claim(compaction):
        shown.forget(but=compaction)
        shown.claim(BRIEF_IS_OWED)


def _brief(memory: Memory, shown: Shown) -> str:
    """Return the brief, and mark its notes as shown. If it takes too long, it stays owed."""
    from bmad_plus.memory.brief import compose  # most calls need no brief
    from bmad_plus.memory.brief.budget import DEFAULT_BUDGET

    known = shown.names()
    try:
        _check_not_indexing(memory.workspace)
        # Copilot runs the prompt hook first, and its notes are not said twice.
        brief = compose.brief(memory, DEFAULT_BUDGET, () if BRIEF in known else known)
    except TooSlowError:
        shown.claim(BRIEF_IS_OWED)
        raise
    for name in (BRIEF, *brief.shown):
        shown.claim(name)
    return brief.text


def _check_not_indexing(workspace: Workspace) -> None:
    if indexer.is_running(workspace):
        raise TooSlowError


def _format_reminders(found: list[Reminder]) -> str:
    if not found:
        return ""
    room = (_MOST_BYTES - len(_FRAME) - len(_FOOTER)) // len(found)
    return "".join([_FRAME, *(_reminder_line(entry, gist, room) for entry, gist in found), _FOOTER])


def _reminder_line(entry: Entry, gist: str, most_bytes: int) -> str:
    place = encodable(entry.place).encode()
    if len(place) > _MOST_PLACE_BYTES:
        place = "…".encode() + place[-_MOST_PLACE_BYTES:]
    facts = ", ".join(filter(None, (entry.type, entry.date, f"id {entry.id}", place.decode(errors="ignore"))))
    ending = f" ({facts}){_cut(entry.code.caution, _MOST_CAUTION_BYTES)}\n"
    return f"- {_cut(gist, most_bytes - len(f'- {ending}'.encode()))}{ending}"


def _cut(text: str, most_bytes: int) -> str:
    """Return the text on one line, ending in an ellipsis if it had to be shortened."""
    data = encodable(inline(text)).encode()
    if len(data) <= most_bytes:
        return data.decode()
    return data[: most_bytes - len("…".encode())].decode(errors="ignore") + "…"

"""Run one hook: parse the call, pass it to the handler of its event, and print the reply.

Whatever happens, a hook only prints or stays silent, because an assistant warns or stops on a failure.
"""

from __future__ import annotations

import os
import re
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bmad_plus.assistants import protocol, tool_calls
from bmad_plus.assistants.assistant import Context, HookCall, HookEvent, HookReply
from bmad_plus.base.errors import TooSlowError
from bmad_plus.base.text import encodable, inline
from bmad_plus.base.workspace import Workspace, project_at
from bmad_plus.catalogue.database import checksum
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.entry import NOT_ORDERS, Entry
from bmad_plus.serve import indexer

if TYPE_CHECKING:  # the guard hook runs before every tool call, and loads no reminders
    from bmad_plus.memory.reminders import Reminder, Reminders

    Finder = Callable[[set[str]], Reminders]  # given the ids of the notes that were shown

COMMANDS = {event.command for event in HookEvent}
_START_BUDGET_SECONDS, _USUAL_BUDGET_SECONDS = 4.0, 0.5
_STILL_INDEXING = (
    "The project's memory is being indexed. `bmad-plus memory brief` says where the work stands.\n"
)
_FRAME = f"# From the project's memory\n{NOT_ORDERS}\n"
_FOOTER = "`bmad-plus memory show ID` prints one whole.\n"
_HOOKS_AT_WORK = (
    "\nHooks are at work: a file's notes come when you read it, so you need not run `memory about` first.\n"
)
_END_OF_A_SUBAGENTS_BRIEF = 'Search the other notes with `bmad-plus memory recall "QUESTION"`.'
_SUGGESTION = (
    "If the user has just set a lasting rule, save it now: "
    '`bmad-plus memory add lesson "RULE" --body "WHY"`.\n'
)
_ON_ONE_NOTE = {"add", "edit", "show"}
_QUIET_PROMPTS = [f"quiet-{number}" for number in range(4)]  # each prompt after a suggestion takes one away
_MOST_BYTES = 1400  # with the JSON around them, the reminders stay within 1,500
_MOST_PLACE_BYTES, _MOST_CAUTION_BYTES, _MOST_TITLE_BYTES = 120, 140, 90
BRIEF, BRIEF_IS_OWED = "brief", "brief-is-owed"
_KEPT_SECONDS = 30 * 24 * 60 * 60
_NAME_LENGTH = 40


class Shown:
    """What a session or a subagent has been shown: an empty file in the cache for each note id or mark.

    Hooks run side by side, and only one of them can create a file. No prompt is stored.
    With no session id, or no cache to write in, the set stays empty.
    """

    def __init__(self, workspace: Workspace, call: HookCall) -> None:
        self._sessions = workspace.cache / "sessions"
        owner = ascii((str(workspace.root), call.session, call.subagent)).encode()
        name = "".join(letter for letter in call.session if letter.isascii() and letter.isalnum())
        own = f"{name[:_NAME_LENGTH]}-{zlib.crc32(owner):08x}{zlib.adler32(owner):08x}"
        is_unnamed = not call.session or (call.event is HookEvent.SUBAGENT and not call.subagent)
        self._folder = None if is_unnamed else self._sessions / own

    def names(self) -> set[str]:
        return set(_listed(self._folder))

    def claim(self, name: str) -> bool:
        """Add a name. Return False if it was there already, so that only one hook shows each note."""
        if self._folder is None:
            return True
        with suppress(OSError):
            self._sessions.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._folder.mkdir(parents=True, exist_ok=True)
        try:
            (self._folder / name).touch(0o600, exist_ok=False)
        except OSError as error:
            return not isinstance(error, FileExistsError)
        return True

    def release(self, name: str) -> bool:
        """Remove a name. Return whether this call removed it."""
        with suppress(OSError):
            if self._folder:
                (self._folder / name).unlink()
                return True
        return False

    def forget(self, but: str = "") -> None:
        for name in self.names() - {but}:
            self.release(name)

    def forget_old_sessions(self) -> None:
        import shutil  # only the start hook needs it

        for folder in map(self._sessions.joinpath, _listed(self._sessions)):
            with suppress(OSError):
                if time.time() - folder.lstat().st_mtime > _KEPT_SECONDS:
                    shutil.rmtree(folder)  # it refuses a link


def _listed(folder: Path | None) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder) if folder else []
    return []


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
    return HookReply(_brief(memory, call, shown))


def _on_compaction(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    """Leave the brief to the next prompt or file, since text given now would be summarised away."""
    shown.forget()
    shown.claim(BRIEF_IS_OWED)
    return HookReply()


def _on_prompt(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    from bmad_plus.memory import reminders

    # Copilot puts a subagent's brief in front of its task.
    prompt = call.prompt.rpartition(_END_OF_A_SUBAGENTS_BRIEF)[2]
    reply = _remind(memory, call, shown, partial(reminders.for_prompt, memory, prompt) if prompt else None)
    if prompt and not (call.subagent or call.is_repeat) and _is_time_to_suggest_saving(prompt, shown):
        return HookReply(reply.text + _SUGGESTION)
    return reply


def _on_tool_call(memory: Memory, call: HookCall, shown: Shown) -> HookReply:
    from bmad_plus.memory import reminders

    folder = next(filter(os.path.isdir, call.folders), str(memory.workspace.start))
    files = tool_calls.touched_files(call.tool_input, folder)
    commands = tool_calls.commands_run(call.tool_input)
    error = tool_calls.possible_error(call, commands)
    is_on_a_note = any(words[0] == "bmad-plus" and _ON_ONE_NOTE & set(words) for words in commands)
    if is_on_a_note and (named := re.search(r"\b[0-9a-f]{10}\b", call.tool_output)):
        shown.claim(named[0])  # the session has just written or read that note
    find = partial(reminders.for_tool_call, memory, files, commands, error)
    return _remind(memory, call, shown, find if files or commands or error else None)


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
    HookEvent.FILE: _on_tool_call,
    HookEvent.FAILURE: _on_tool_call,
    HookEvent.GUARD: _on_guard,
}


def _remind(memory: Memory, call: HookCall, shown: Shown, find: Finder | None) -> HookReply:
    """Reply with the brief if it is owed, and then with the notes that `find` returns."""
    from bmad_plus.memory.reminders import Reminders

    _notice_compaction(call, shown)
    brief = _brief(memory, call, shown) if shown.release(BRIEF_IS_OWED) else ""
    found = Reminders()
    try:
        if find:  # even after a brief, since an edit may come next
            _check_not_indexing(memory.workspace)
            found = find(shown.names())
    except TooSlowError:
        if not brief:
            raise
    new = found._replace(best=[reminder for reminder in found.best if _claim(reminder, shown)])
    return HookReply("\n".join(filter(None, (brief, _format_reminders(new)))))


def _notice_compaction(call: HookCall, shown: Shown) -> None:
    """Start afresh, once, after a compaction that came with no event."""
    compaction = call.unannounced_compaction
    if compaction and shown.claim(compaction):
        shown.forget(but=compaction)
        shown.claim(BRIEF_IS_OWED)


def _brief(memory: Memory, call: HookCall, shown: Shown) -> str:
    """Return the brief, and mark its notes as shown. If it takes too long, it stays owed."""
    from bmad_plus.memory.brief import compose  # most calls need no brief
    from bmad_plus.memory.brief.budget import DEFAULT_BUDGET, SUBAGENT_BUDGET

    known = shown.names()
    ending = _HOOKS_AT_WORK if protocol.has_own_hook(memory.workspace, call.assistant, HookEvent.FILE) else ""
    try:
        _check_not_indexing(memory.workspace)
        if call.subagent or call.event is HookEvent.SUBAGENT:
            ending += f"\n{_END_OF_A_SUBAGENTS_BRIEF}\n"
            brief = compose.subagent_brief(memory, SUBAGENT_BUDGET - len(ending))
        else:  # Copilot runs the prompt hook first, and its notes are not said twice
            brief = compose.brief(memory, DEFAULT_BUDGET - len(ending), () if BRIEF in known else known)
    except TooSlowError:
        shown.claim(BRIEF_IS_OWED)
        raise
    for name in (BRIEF, *brief.shown):
        shown.claim(name)
    return brief.text + ending


def _check_not_indexing(workspace: Workspace) -> None:
    if indexer.is_running(workspace):
        raise TooSlowError


def _is_time_to_suggest_saving(prompt: str, shown: Shown) -> bool:
    """Whether the prompt sounds like a standing correction, and none of the last few got the suggestion."""
    from bmad_plus.language import words  # only the prompt hook needs the word lists

    if any(map(shown.release, _QUIET_PROMPTS)) or not words.sounds_like_a_correction(prompt):
        return False
    return all(map(shown.claim, _QUIET_PROMPTS))


def _claim(reminder: Reminder, shown: Shown) -> bool:
    """Mark a note as shown. A title has a mark of its own, so that the gist can still follow."""
    return shown.claim(reminder.entry.id if reminder.gist else f"title-{reminder.entry.id}")


def _format_reminders(found: Reminders) -> str:
    gists = [(entry, gist) for entry, gist in found.best if gist]
    titles = "".join(
        f"- {entry.id} {_cut(entry.title, _MOST_TITLE_BYTES)}\n" for entry, gist in found.best if not gist
    )
    if not gists:
        more = f"; `recall` finds {found.more} more" if found.more else ""
        return titles and f"Possibly related notes (`bmad-plus memory show ID` opens one{more}):\n{titles}"
    ending = (titles and f"Possibly related:\n{titles}") + _FOOTER + _how_to_get_more(found)
    room = (_MOST_BYTES - len(f"{_FRAME}{ending}".encode())) // len(gists)
    return "".join([_FRAME, *(_reminder_line(entry, gist, room) for entry, gist in gists), ending])


def _how_to_get_more(found: Reminders) -> str:
    if not found.more:
        return ""
    names = " ".join(found.files)
    if not found.files:
        command = 'recall "WORDS"'
    elif re.fullmatch(r"[\w.][\w./ -]{0,100}", names) and len(names.split()) == len(found.files):
        command = f"about {names}"
    else:  # too long, or not safe to paste into a shell
        command = "about FILE"
    return f"{found.more} more not shown: `bmad-plus memory {command}`.\n"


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

"""Run one hook: parse the call, pass it to the handler of its event, and print the reply.

Whatever happens, a hook only prints or stays silent, because an assistant warns or stops on a failure.
"""

import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from bmad_plus.assistants.assistant import HookEvent
from bmad_plus.assistants.own_files import users_words
from bmad_plus.assistants.protocol import HookCall, read_input
from bmad_plus.base.errors import TooSlowError
from bmad_plus.base.workspace import project_at
from bmad_plus.catalogue.database import checksum
from bmad_plus.memory.memory import Memory
from bmad_plus.serve import indexer
from bmad_plus.serve.shown import BRIEF, BRIEF_IS_OWED, Shown

if TYPE_CHECKING:  # the guard hook runs before every tool call, and loads no reminders
    from bmad_plus.assistants.tool_calls import ToolCall
    from bmad_plus.memory.reminders import Reminders

_START_BUDGET_SECONDS, _USUAL_BUDGET_SECONDS = 4.0, 0.5
_INDEXING = "The project's memory is being indexed. `bmad-plus memory brief` says where the work stands.\n"
_HOOKS_AT_WORK = (
    "\nHooks are at work: a file's notes come when you read it, so you need not run `memory about` first.\n"
)
_END_OF_A_SUBAGENTS_BRIEF = 'Search the other notes with `bmad-plus memory recall "QUESTION"`.'
_SUGGESTION = (
    "If the user has just set a lasting rule, save it now: "
    '`bmad-plus memory add lesson "RULE" --body "WHY"`.\n'
)
_GUARDED = "guarded"  # marks a session's first guarded call
_ON_ONE_NOTE = {"add", "edit", "show"}
_QUIET_PROMPTS = [f"quiet-{number}" for number in range(4)]  # each prompt after a suggestion takes one away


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
    call, is_start = HookCall(command, tool, read_input()), command == HookEvent.START
    folders = [directory] if directory else [*call.folders, "."]
    workspace = next(filter(None, map(project_at, folders)), None)
    if workspace is None or (is_start and call.is_repeat):
        return ""
    if call.assistant.id != tool and call.is_registered(workspace.root, command):
        return ""  # its own hook answers
    budget = _START_BUDGET_SECONDS if is_start or command == HookEvent.GUARD else _USUAL_BUDGET_SECONDS
    if command == HookEvent.GUARD:  # a pattern that ran out of time must not fail in silence
        workspace = workspace._replace(warn=partial(print, file=sys.stderr))
    try:
        with Memory(workspace._replace(time_budget_seconds=budget)) as memory:
            return call.shaped(HANDLERS[command](memory, call, Shown(workspace, call)))
    except TooSlowError:
        indexer.start(workspace)
        return call.shaped(_INDEXING if is_start else "")


def _on_start(memory: Memory, call: HookCall, shown: Shown) -> str:
    if call.event is HookEvent.COMPACTION:  # text given now would be summarised away
        shown.start_afresh()
        return ""
    source = call.text("source")
    if source == "resume" and call.assistant.keeps_brief_on_resume and BRIEF in shown.names():
        return ""
    if source in ("compact", "clear") or (source == "resume" and call.assistant.loses_notes_on_resume):
        shown.start_afresh()
    _notice_compaction(call, shown)
    shown.forget_old_sessions()
    shown.release(BRIEF_IS_OWED)
    return _brief(memory, call, shown)


def _on_prompt(memory: Memory, call: HookCall, shown: Shown) -> str:
    from bmad_plus.memory import reminders

    # Copilot puts a subagent's brief in front of its task.
    prompt = users_words(call.text("prompt")).rpartition(_END_OF_A_SUBAGENTS_BRIEF)[2]
    reply = _remind(memory, call, shown, partial(reminders.for_prompt, memory, prompt) if prompt else None)
    if prompt and not (call.subagent or call.is_repeat) and _is_time_to_suggest_saving(prompt, shown):
        reply += _SUGGESTION
    return reply


def _on_tool_call(memory: Memory, call: HookCall, shown: Shown) -> str:
    from bmad_plus.memory import reminders

    tool = _tool_call(memory, call)
    is_on_a_note = any(words[0] == "bmad-plus" and _ON_ONE_NOTE & set(words) for words in tool.commands)
    if is_on_a_note and (named := re.search(r"\b[0-9a-f]{10}\b", tool.output)):
        shown.claim(named[0])  # the session has just written or read that note
    clues = (tool.files(), tool.commands, tool.possible_error())
    find = partial(reminders.for_tool_call, memory, *clues)
    return _remind(memory, call, shown, find if any(clues) else None)


def _on_guard(memory: Memory, call: HookCall, shown: Shown) -> str:
    from bmad_plus.memory.guarding import in_force

    catalogue = memory.everyday_catalogue()
    if not (guards := in_force.guards(catalogue)):
        return ""
    from bmad_plus.memory.guarding import calls

    def mark(file: Path) -> str:
        return f"created-{checksum(file):08x}"

    tool = _tool_call(memory, call)
    breaches, created = calls.check(
        catalogue, guards, tool, lambda file: mark(file) in shown.names(), shown.since(_GUARDED)
    )
    for path in () if breaches else created:
        shown.claim(mark(path))
    return calls.refusal(breaches)


HANDLERS = {"start": _on_start, "prompt": _on_prompt, "file": _on_tool_call, "guard": _on_guard}


def _tool_call(memory: Memory, call: HookCall) -> "ToolCall":
    from bmad_plus.assistants.tool_calls import ToolCall

    folder = next(filter(os.path.isdir, call.folders), str(memory.workspace.start))
    return ToolCall(call, os.path.abspath(folder))


def _remind(
    memory: Memory, call: HookCall, shown: Shown, find: Callable[[set[str]], "Reminders"] | None
) -> str:
    """Reply with the brief if it is owed, and then with the notes that `find` returns, given those shown."""
    from bmad_plus.serve import reminder_text

    _notice_compaction(call, shown)
    brief = _brief(memory, call, shown) if shown.release(BRIEF_IS_OWED) else ""
    try:
        if find:  # even after a brief, since an edit may come next
            indexer.check_not_running(memory.workspace)
            return "\n".join(filter(None, (brief, reminder_text.show(find(shown.names()), shown))))
    except TooSlowError:
        if not brief:
            raise
    return brief


def _notice_compaction(call: HookCall, shown: Shown) -> None:
    """Start afresh, once, after a compaction that came with no event."""
    compaction = call.session and call.assistant.find_compaction(call.sent)
    if compaction and shown.claim(compaction):
        shown.start_afresh(keeping=compaction)


def _brief(memory: Memory, call: HookCall, shown: Shown) -> str:
    """Return the brief, and mark its notes as shown. If it takes too long, it stays owed."""
    from bmad_plus.memory.brief import compose  # most calls need no brief
    from bmad_plus.memory.brief.budget import DEFAULT_BUDGET, SUBAGENT_BUDGET

    known = shown.names()
    ending = _HOOKS_AT_WORK if call.is_registered(memory.workspace.root, HookEvent.FILE) else ""
    try:
        indexer.check_not_running(memory.workspace)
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


def _is_time_to_suggest_saving(prompt: str, shown: Shown) -> bool:
    """Whether the prompt sounds like a standing correction, and none of the last few got the suggestion."""
    from bmad_plus.language import words  # only the prompt hook needs the word lists

    if any(map(shown.release, _QUIET_PROMPTS)) or not words.sounds_like_a_correction(prompt):
        return False
    return all(map(shown.claim, _QUIET_PROMPTS))

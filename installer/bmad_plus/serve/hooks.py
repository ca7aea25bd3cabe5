"""Run one hook. Whatever happens it only prints or stays silent: an assistant warns or stops on a failure.

A few notes as a hook shows them.

Index many notes in a process of its own, so that no hook waits for it.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants import protocol, tool_calls
from bmad_plus.assistants.protocol import FILE, PROMPT, START, Event, Occasion
from bmad_plus.base.errors import TooSlowError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import encodable, inline
from bmad_plus.base.workspace import Workspace, open_workspace, project_at
from bmad_plus.memory.reminders import Reminder
from bmad_plus.notes.entry import NOT_ORDERS, Entry
from bmad_plus.serve.session import BRIEF, BRIEF_IS_OWED, Shown

# If the process was killed, the hooks are silent for this long, and then start another.
_SECONDS_WITHOUT_A_SIGN = 30


def _sign(workspace: Workspace) -> Path:
    from bmad_plus.catalogue.catalogue import path_for

    return path_for(workspace).with_suffix(".indexing")


def is_running(workspace: Workspace) -> bool:
    with suppress(OSError):
        return abs(time.time() - _sign(workspace).stat().st_mtime) < _SECONDS_WITHOUT_A_SIGN
    return False


def start(workspace: Workspace) -> None:
    import subprocess

    with suppress(OSError):  # with no cache to write in, the work would be lost
        _sign(workspace).touch()
        subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(workspace.root)],
            cwd=workspace.cache,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )


def _index(workspace: Workspace) -> None:
    import threading

    from bmad_plus.memory.memory import Memory

    sign = _sign(workspace)

    def keep_the_sign_fresh() -> None:
        with suppress(OSError):
            while True:
                time.sleep(_SECONDS_WITHOUT_A_SIGN / 3)
                os.utime(sign)

    threading.Thread(target=keep_the_sign_fresh, daemon=True).start()
    try:
        Memory(workspace).prepare()
    finally:
        sign.unlink(missing_ok=True)


if __name__ == "__main__":
    _index(open_workspace(sys.argv[1]))


_TIME_BUDGET_SECONDS = {START: 4.0, PROMPT: 0.5, FILE: 0.5}
_ADDED_TO_A_PROMPT = regex(r"(?s)<(hook_context|system[-_]reminder)>.*?(?:</\1>|$)")
_STILL_INDEXING = (
    "The project's memory is being indexed. `bmad-plus memory brief` says where the work stands.\n"
)


def run(hook: str, tool: str, directory: str | None) -> None:
    try:
        if output := _output(hook, tool, directory, protocol.read_event()):
            data = f"{output}\n".encode("utf-8", "replace")
            while data:  # unbuffered, so that a closed pipe cannot fail again at exit
                data = data[os.write(1, data) :]
    except Exception as error:
        if os.environ.get("BMAD_PLUS_DEBUG"):
            raise
        with suppress(OSError):
            print(f"bmad-plus hook {hook}: {error}", file=sys.stderr)


def _output(hook: str, tool: str, directory: str | None, told: Event) -> str:
    folders = [directory] if directory else [*told.folders, "."]
    workspace = next(filter(None, map(project_at, folders)), None)
    if workspace is None:
        return ""
    host = protocol.running(tool, told, workspace)
    if host != tool and protocol.has_own_hook(workspace, host, hook):
        return ""
    call = _Call(workspace._replace(time_budget_seconds=_TIME_BUDGET_SECONDS[hook]), host, hook, told)
    try:
        text = call.start() if hook == START else call.later()
    except TooSlowError:
        if not is_running(workspace):
            start(workspace)
        text = _STILL_INDEXING if hook == START else ""
    return protocol.answer(host, hook, told, text)


class _Call:
    def __init__(self, workspace: Workspace, host: str, hook: str, told: Event) -> None:
        self._workspace, self._host, self._hook, self._told = workspace, host, hook, told
        self._shown = Shown(workspace, told)

    def start(self) -> str:
        match protocol.occasion_of(self._host, self._told):
            case Occasion.NONE:
                return ""
            case Occasion.COMPACTION_AHEAD:
                self._shown.forget()
                self._shown.claim(BRIEF_IS_OWED)
                return ""
            case Occasion.CONTEXT_LOST:
                self._shown.forget()
            case Occasion.CONTEXT_KEPT if BRIEF in self._shown.names():
                return ""
        self._notice_compression()
        self._shown.forget_old_sessions()
        self._shown.release(BRIEF_IS_OWED)
        return self._brief()

    def later(self) -> str:
        self._notice_compression()
        if not self._shown.release(BRIEF_IS_OWED):
            return self._notes()
        brief = self._brief()
        with suppress(TooSlowError):  # an edit may come next, so this file's notes cannot wait
            return "\n".join(filter(None, (brief, self._notes())))
        return brief

    def _notice_compression(self) -> None:
        compression = protocol.unannounced_compression(self._host, self._told)
        if compression and self._shown.claim(compression):
            self._shown.forget(but=compression)
            self._shown.claim(BRIEF_IS_OWED)

    def _brief(self) -> str:
        from bmad_plus.memory.brief.budget import DEFAULT_BUDGET
        from bmad_plus.memory.memory import Memory

        known = self._shown.names()
        try:
            self._check_not_indexing()
            # Copilot runs the prompt hook first, and its notes are not said twice.
            brief = Memory(self._workspace).brief(DEFAULT_BUDGET, () if BRIEF in known else known)
        except TooSlowError:
            self._shown.claim(BRIEF_IS_OWED)
            raise
        for name in (BRIEF, *brief.shown):
            self._shown.claim(name)
        return brief.text

    def _notes(self) -> str:
        if self._hook == PROMPT:
            prompt = _ADDED_TO_A_PROMPT.sub(" ", self._told.text("prompt", "lastUserInput")).strip()
            files = []
        else:
            folder = next(filter(os.path.isdir, self._told.folders), str(self._workspace.start))
            prompt, files = "", tool_calls.files_of(self._told, folder)
        if not (prompt or files):
            return ""
        self._check_not_indexing()
        from bmad_plus.memory.memory import Memory

        memory, known = Memory(self._workspace), self._shown.names()
        found = memory.for_prompt(prompt, known) if prompt else memory.for_files(files, known)
        if not (new := [one for one in found if self._shown.claim(one.entry.id)]):
            return ""

        return format_reminders(new)

    def _check_not_indexing(self) -> None:
        if is_running(self._workspace):
            raise TooSlowError


_MOST_BYTES = 1400  # with the JSON around it, that stays within 1,500
_LONGEST_PLACE, _LONGEST_DRIFT = 120, 140
_FRAME = f"# From the project's memory\n{NOT_ORDERS}\n"
_FOOTER = "`bmad-plus memory show ID` prints one whole.\n"


def format_reminders(reminders: list[Reminder]) -> str:
    room = (_MOST_BYTES - len(_FRAME) - len(_FOOTER)) // len(reminders)
    return "".join([_FRAME, *(_line(entry, gist, room) for entry, gist in reminders), _FOOTER])


def _line(entry: Entry, gist: str, room: int) -> str:
    place = encodable(entry.place).encode()
    if len(place) > _LONGEST_PLACE:
        place = "…".encode() + place[-_LONGEST_PLACE:]
    facts = ", ".join(filter(None, (entry.type, entry.date, f"id {entry.id}", place.decode(errors="ignore"))))
    ending = f" ({facts}){_cut(entry.caution, _LONGEST_DRIFT)}\n"
    return f"- {_cut(gist, room - len(f'- {ending}'.encode()))}{ending}"


def _cut(text: str, most_bytes: int) -> str:
    data = encodable(inline(text)).encode()
    if len(data) > most_bytes:
        data = data[: most_bytes - len("…".encode())].decode(errors="ignore").encode() + "…".encode()
    return data.decode()

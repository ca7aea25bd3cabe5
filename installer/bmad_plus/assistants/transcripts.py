"""Where each assistant keeps its past sessions, and which of their words the user typed.

An assistant stores much else as the user's: tool results, hook text, summaries and a subagent's task.
"""

import json
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from bmad_plus.assistants import own_files, table
from bmad_plus.assistants.assistant import Assistant
from bmad_plus.base import files, git, paths
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest_of_bytes, parse_time
from bmad_plus.base.workspace import Workspace

Record = dict[str, Any]

_LONGEST_LINE = 8 * files.MIB
_SEAL_BYTES = 512
_LOCK_SECONDS = 0.3
# What a record raises when it is torn, or does not have the shape that we know.
_UNEXPECTED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_WORDS = regex(r"\w \w|\\u")  # in JSON, and in any script
_KNOWN_PART = regex(r"text$|tool|function|.*[Ii]mage|file|inline|document|agent|skill|subtask|compaction")


class Typed(NamedTuple):
    """A message of the user's."""

    text: str
    time: float = 0
    id: str = ""  # with the time, it tells a copy of a message from the same words said again
    stands_in_for: str = ""  # the stem of a transcript that has the message too, unless it was deleted


UNREADABLE = Typed("")  # in the place of a record that may hide a message


class Project:
    """The folders whose sessions are one project's: its place in each checkout, and their subfolders."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self.roots = workspace, git.checkouts(workspace.root)
        self.owns = cache(self._owns)

    def _owns(self, name: str) -> bool:
        """Whether a folder lies in one of the roots, and in no other project or repository inside it."""
        if not os.path.isabs(name) or "\0" in name:
            return False
        start = paths.real(Path(name))
        for folder in (start, *start.parents):
            if folder in self.roots:
                return True
            if paths.is_project(folder) or os.path.exists(folder / ".git"):
                break
        return False

    def transcripts(self) -> list["Transcript"]:
        """List the files that may hold the project's sessions, without opening any."""
        return [kind(path, self) for kind in _KINDS for path in kind.find(self) if os.path.isfile(path)]


class Transcript:
    """A file of JSON lines that grows at its end. Each assistant has a subclass."""

    assistant: ClassVar[Assistant]
    _GLOBS: ClassVar[tuple[str, ...]]  # for its files, from the assistant's home folder
    _OTHER_KINDS: ClassVar[str]  # how the names start of the records that never hold a prompt

    def __init__(self, path: Path, project: Project) -> None:
        self.path, self._project = path, project
        self.end = 0  # the place of the record that is being read, and afterwards where the next read goes on
        self.folders: dict[str, bool] = {}  # each that a read has met, and whether it is the project's

    @classmethod
    def find(cls, project: Project) -> Iterator[Path]:
        return _glob(cls.assistant.home_folder(project.workspace), *cls._GLOBS)

    def version(self) -> str:
        return _version(self.path)

    def seal(self, end: int) -> str:
        """Return a value that stays the same for as long as the file only grows beyond `end`."""
        with open(self.path, "rb") as file:
            start = file.read(min(end, _SEAL_BYTES))
            file.seek(end - len(start))
            return digest_of_bytes(start + file.read(len(start)))

    def read(self, start: int) -> Iterator[Typed | None]:
        """Yield, for each record from a place on, the user's message in it or else None."""
        with open(self.path, "rb") as file:
            try:
                if not ((header := file.readline(_LONGEST_LINE)) and self._is_wanted(header)):
                    return
            except _UNEXPECTED:
                yield UNREADABLE
                return
            self.end = file.seek(start)
            while line := file.readline(_LONGEST_LINE):
                piece = line
                while len(piece) == _LONGEST_LINE and not piece.endswith(b"\n"):
                    piece = file.readline(_LONGEST_LINE)
                try:
                    record = json.loads(line)
                    if (folder := self._new_folder(record)) and not self._owns(folder):
                        return  # the session was taken up in another project
                    yield self._message(record)
                except _UNEXPECTED:
                    yield None if line.isspace() else UNREADABLE
                if not piece.endswith(b"\n"):
                    return  # it is still being written, and is read again later
                self.end = file.tell()

    def _is_wanted(self, header: bytes) -> bool:
        """Whether the first line leaves the rest worth reading."""
        return True

    def _new_folder(self, record: Record) -> Any:
        """Return the folder that a record moves the session to, if it does."""
        return None

    def _message(self, record: Record) -> Typed | None:
        raise NotImplementedError

    def _other(self, kind: str, record: Record) -> Typed | None:
        """Pass over a record that is no message of the user's, unless its kind is new and it holds words."""
        is_harmless = re.match(self._OTHER_KINDS, kind) or not _WORDS.search(json.dumps(record))
        return None if is_harmless else UNREADABLE

    def _owns(self, folder: str) -> bool:
        return self.folders.setdefault(folder, self._project.owns(folder))


class ClaudeSession(Transcript):
    assistant = table.CLAUDE_CODE
    _OTHER_KINDS = (
        "assistant|attachment|system|progress|summary|.*title|(api|queue|last|file|agent|call|tools)-"
    )
    _PASTED = regex(r"(?s)(?:\n\n)?<pasted_content [^<>]*>\n(.*?)</pasted_content[^<>]*>(?:\n\n)?")

    @classmethod
    def find(cls, project: Project) -> Iterator[Path]:
        """A longer slug is a subfolder's or a neighbour's. Each record's `cwd` tells which."""
        home = cls.assistant.home_folder(project.workspace)
        for slug in map(own_files.claude_slug, project.roots):
            yield from _glob(home, f"projects/{slug}/*.jsonl", f"projects/{slug}-*/*.jsonl")

    def _message(self, record: Record) -> Typed | None:
        if record["type"] == "attachment" and record["attachment"].get("commandMode") == "prompt":
            said, content = record["attachment"], record["attachment"]["prompt"]  # typed during a turn
        elif record["type"] == "user":
            said, content = record, record["message"]["content"]
        else:
            return self._other(record["type"], record)
        is_generated = record.get("isSidechain") or said.get("isMeta") or said.get("isCompactSummary")
        origin = (said.get("origin") or {}).get("kind", "human")
        if is_generated or "toolUseResult" in said or origin != "human":
            return None
        if isinstance(content, str) and content.startswith("<command-"):
            content = " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)</command-", content))
        text = self._PASTED.sub(r"\1", _text(content))
        if not (text and self._owns(record["cwd"])):
            return None
        return _typed(text, record["timestamp"], record.get("uuid"))


class ClaudeHistory(Transcript):
    """The prompts typed at a terminal, in all projects. It outlasts the transcripts."""

    assistant = table.CLAUDE_CODE
    _GLOBS = ("history.jsonl",)

    def _message(self, record: Record) -> Typed | None:
        if not self._owns(record["project"]) or record["display"].startswith("!"):  # a shell command
            return None

        def pasted(found: re.Match[str]) -> str:
            return str(record.get("pastedContents", {}).get(found[1], {}).get("content") or found[0])

        text = re.sub(r"\[Pasted text #(\d+)[^\]]*\]", pasted, record["display"])
        return _typed(text, record["timestamp"])._replace(stands_in_for=str(record.get("sessionId", "")))


class CodexSession(Transcript):
    assistant = table.CODEX
    _GLOBS = ("sessions/**/rollout-*.json*", "archived_sessions/**/rollout-*.json*")
    _OTHER_KINDS = (
        "(?i)session|turn|task|thread|token|world|response_item|agent|reasoning|plan|error|hook"
        "|item_started|command|exec|patch|file|web|.*(tool|compact|review|collab)"
    )
    _lacks_prompt = False

    def _is_wanted(self, header: bytes) -> bool:
        session = json.loads(header)["payload"]
        is_subagent = isinstance(session.get("source"), dict)
        return not is_subagent and self._owns(session["cwd"])

    def _new_folder(self, record: Record) -> Any:
        return record["type"] == "turn_context" and record["payload"].get("cwd")

    def _message(self, record: Record) -> Typed | None:
        event = record["payload"] if record["type"] == "event_msg" else record
        item = event["item"] if event["type"] == "item_completed" else event
        if item["type"] in ("user_message", "UserMessage"):
            self._lacks_prompt = False
            text = _text(item["content"] if "content" in item else item["message"])
            request = text.rpartition("## My request for Codex:")[2]  # an editor puts its open files first
            return _typed(request, event.get("completed_at_ms") or record["timestamp"], item.get("id"))
        # A `response_item` mixes prompts with instructions. An answer to those alone shows a changed format.
        self._lacks_prompt |= item["type"] == "session_meta" and not self.end
        if self._lacks_prompt and item.get("payload", {}).get("role") == "assistant":
            return UNREADABLE
        return self._other(item["type"], record)


class GeminiSession(Transcript):
    assistant = table.GEMINI
    _GENERATED = ("I ran the following shell command:", "<scratchpad>")
    _OTHER_KINDS = r"gemini|info|warning|error|\$"  # `$set` and its kin change the header

    @classmethod
    def find(cls, project: Project) -> Iterator[Path]:
        home = cls.assistant.home_folder(project.workspace)
        for folder, data in own_files.gemini_projects(home) if home else ():
            if project.owns(folder):
                yield from data.glob("chats/session-*.json*")

    def _is_wanted(self, header: bytes) -> bool:
        return bool(json.loads(header).get("kind") != "subagent")

    def _message(self, record: Record) -> Typed | None:
        if (kind := record.get("type") or next(iter(record), "")) != "user":
            return self._other(kind, record)
        sent = _text(record["content"])
        shown = _text(record.get("displayContent") or sent)
        # Only a command and a file's name are expanded. Other text in a prompt's place is a stop hook's.
        is_replaced = shown not in sent and not shown.startswith("/") and "@" not in shown
        if is_replaced or shown.startswith(self._GENERATED):
            return None
        return _typed(shown, record["timestamp"], record.get("id"))


class CopilotSession(Transcript):
    assistant = table.COPILOT
    _GLOBS = ("session-state/*/events.jsonl",)
    _OTHER_KINDS = "session|assistant|system|model|tool|hook|subagent|skill|permission|abort"
    _hook_request = None  # a stop hook's, which is then recorded as a prompt

    def _is_wanted(self, header: bytes) -> bool:
        return self._owns(json.loads(header)["data"]["context"]["cwd"])

    def _new_folder(self, record: Record) -> Any:
        is_move = record["type"] in ("session.resume", "session.context_changed")
        return is_move and record["data"].get("context", record["data"]).get("cwd")

    def _message(self, record: Record) -> Typed | None:
        data = record.get("data") or {}
        if record["type"] == "hook.end" and (data.get("output") or {}).get("decision") == "block":
            self._hook_request = data["output"].get("reason")
        if record["type"] != "user.message":
            return self._other(record["type"], record)
        is_generated = record.get("agentId") or data.get("isAutopilotContinuation")
        if is_generated or (data.get("source") or "user") != "user" or data["content"] == self._hook_request:
            return None
        return _typed(_text(data["content"]), record["timestamp"], record.get("id"))


class OpenCodeDatabase(Transcript):
    """All sessions of all projects. A place is a message's row. The account tables are never read."""

    assistant = table.OPENCODE
    _INIT_COMMAND = "Create or update `AGENTS.md` for this repository."

    @classmethod
    def find(cls, project: Project) -> Iterator[Path]:
        return _glob(_xdg_folder(project.workspace, "XDG_DATA_HOME", ".local/share"), "opencode*.db")

    def version(self) -> str:
        with self._connect() as database:  # fails once if it is locked, and not at each prompt
            database.execute("SELECT 1 FROM message LIMIT 1")
        with suppress(FileNotFoundError):
            return _version(self.path) + _version(Path(f"{self.path}-wal"))
        return _version(self.path)

    def seal(self, end: int) -> str:
        with self._connect() as database:
            sql = "SELECT count(*), max(id) FROM message WHERE +rowid <= ?"
            return str(database.execute(sql, (end,)).fetchone())

    def read(self, start: int) -> Iterator[Typed | None]:
        with self._connect() as database:
            database.create_function("owns", 1, lambda folder: self._owns(str(folder)))
            messages = database.execute(
                "SELECT rowid, id, data FROM message WHERE rowid >= ? AND +session_id IN "
                "(SELECT id FROM session WHERE parent_id IS NULL AND owns(directory)) ORDER BY rowid",
                (start,),
            )
            for self.end, name, data in messages:
                try:
                    if (record := json.loads(data))["role"] == "user":
                        sql = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
                        parts = [json.loads(part) for (part,) in database.execute(sql, (name,))]
                        yield _typed(self._own_words(parts), record["time"]["created"], name)
                    else:
                        yield None if record["role"] == "assistant" else UNREADABLE
                except _UNEXPECTED:
                    yield UNREADABLE

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", timeout=_LOCK_SECONDS, uri=True))

    def _own_words(self, parts: list[Record]) -> str:
        text = _text([part for part in parts if not (part.get("synthetic") or part.get("ignored"))])
        if text.startswith(self._commands) or "\nBase directory for this skill: " in text:
            return ""
        quoted = re.fullmatch(r'"((?:[^"]|(?<=\\)")*)"', text)  # as `opencode run` leaves its argument
        return quoted[1].replace('\\"', '"') if quoted else text

    @cached_property
    def _commands(self) -> tuple[str, ...]:
        """How the commands' templates start. Nothing else tells an expanded command from a prompt."""
        workspace = self._project.workspace
        folders = [workspace.root / ".opencode", _xdg_folder(workspace, "XDG_CONFIG_HOME", ".config")]
        starts = [self._INIT_COMMAND]
        for path in (path for folder in folders for path in _glob(folder, "command*/**/*.md")):
            with suppress(UnreadableError):
                body = re.sub(r"(?s)\A---.*?\n---", "", files.read_text(path) or "")
                starts.append(re.split(r"\$|!`|[\r\n]", body.strip())[0])
        return tuple(start for start in starts if len(start.split()) > 1)


_KINDS = (ClaudeSession, ClaudeHistory, CodexSession, GeminiSession, OpenCodeDatabase, CopilotSession)


def _glob(folder: Path | None, *patterns: str) -> Iterator[Path]:
    return (path for pattern in patterns if folder for path in folder.glob(pattern))


def _version(path: Path) -> str:
    info = path.stat()
    return f"{info.st_size} {info.st_mtime_ns} "


def _xdg_folder(workspace: Workspace, variable: str, usual: str) -> Path | None:
    """Return one of OpenCode's folders. It follows the XDG rules on every system."""
    if os.path.isabs(moved := workspace.env.get(variable, "")):
        return Path(moved, "opencode")
    return workspace.home and workspace.home / usual / "opencode"


def _text(content: Any) -> str:
    """Return the text of a string or of a list of parts, without what the assistant's program added."""
    parts = [{"text": content}] if isinstance(content, str) else content
    kinds = [part.get("type") or ("text" if "text" in part else min(part)) for part in parts]
    texts = [part["text"] for part, kind in zip(parts, kinds, strict=True) if kind == "text"]
    typed = own_files.users_words("\n".join(texts))
    if not (typed or all(map(_KNOWN_PART.match, kinds))):
        raise ValueError("a message has a part of a new kind")
    return typed


def _typed(text: str, stamp: object, name: object = None) -> Typed:
    if (moment := parse_time(stamp)) is None:
        raise ValueError("a message has no time")
    return Typed(text.strip(), moment.timestamp(), str(name or ""))

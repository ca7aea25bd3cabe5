"""Where each assistant keeps its past sessions, and which of their words the user typed.

An assistant stores much else as the user's: tool results, hook text, summaries and a subagent's task.
"""

import json
import math
import os
import re
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, NamedTuple

from bmad_plus.assistants import own_files, table
from bmad_plus.assistants.assistant import Assistant
from bmad_plus.assistants.prompts import users_words
from bmad_plus.base import files, git, paths
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import digest_of_bytes, parse_time
from bmad_plus.base.workspace import Workspace

Record = dict[str, Any]
Owns = Callable[[str], bool]  # whether a session in this folder is the project's

_LONGEST_LINE = 8 * files.MIB
_SEAL_BYTES = 512
_LOCK_SECONDS = 0.3
# What a record raises when it is torn, or does not have the shape that we know.
_UNEXPECTED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)


class Typed(NamedTuple):
    """A message of the user's."""

    text: str
    time: float
    id: str  # with the time, it tells a copy of a message from the same words said again
    place: int = 0  # reading from here gives this message first
    stands_in_for: str = ""  # the stem of a transcript that has the message too, unless it was deleted


class Transcript:
    """A file of JSON lines that grows at its end. Each assistant has a subclass."""

    assistant: ClassVar[Assistant]

    def __init__(self, path: Path, workspace: Workspace) -> None:
        self.path, self.workspace = path, workspace
        self.end = 0  # where the next read goes on
        self.first_skipped: int | None = None

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        """Yield the files that may hold sessions under the roots. None is opened."""
        raise NotImplementedError

    @classmethod
    def home(cls, workspace: Workspace) -> Path | None:
        return cls.assistant.home_folder(workspace)

    def _is_wanted(self, header: bytes, owns: Owns) -> bool:
        """Whether the first line leaves the rest worth reading."""
        return True

    def _new_folder(self, record: Record) -> Any:
        """Return the folder that a record moves the session to, if it does."""
        return None

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        raise NotImplementedError

    def version(self) -> str:
        info = self.path.stat()
        return f"{info.st_size} {info.st_mtime_ns}"

    def seal(self, end: int) -> str:
        """Return a value that stays the same for as long as the file only grows beyond `end`."""
        with open(self.path, "rb") as file:
            start = file.read(min(end, _SEAL_BYTES))
            file.seek(end - len(start))
            return digest_of_bytes(start + file.read(len(start)))

    def read(self, start: int, owns: Owns, deadline: float = math.inf) -> Iterator[Typed]:
        """Yield the user's messages in the project, from a place on, until a time on the monotonic clock."""
        with open(self.path, "rb") as file:
            try:
                if not ((header := file.readline(_LONGEST_LINE)) and self._is_wanted(header, owns)):
                    return
            except _UNEXPECTED:
                self._skip(0)
                return
            self.end = file.seek(start)
            for place, line in self._lines(file):
                if time.monotonic() > deadline:
                    return
                try:
                    record = json.loads(line)
                    if (folder := self._new_folder(record)) and not owns(folder):
                        return  # the session was taken up in another project
                    if message := self._message(record, owns):
                        yield message._replace(place=place)
                except _UNEXPECTED:
                    self._skip(place)

    def _lines(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        """Yield each line with its place. A last line that is still being written is read again later."""
        while line := file.readline(_LONGEST_LINE):
            place, piece = self.end, line
            while len(piece) == _LONGEST_LINE and not piece.endswith(b"\n"):
                piece = file.readline(_LONGEST_LINE)
            if not line.isspace():
                yield place, line
            if not piece.endswith(b"\n"):
                return
            self.end = file.tell()

    def _skip(self, place: int) -> None:
        if self.first_skipped is None:
            self.first_skipped = place


class ClaudeSession(Transcript):
    assistant = table.CLAUDE_CODE

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        for slug in map(own_files.claude_slug, roots):
            yield from home.glob(f"projects/{slug}/*.jsonl")
            yield from home.glob(f"projects/{slug}-*/*.jsonl")  # a subfolder, or a neighbour: `cwd` tells

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        if record["type"] == "attachment" and record["attachment"].get("commandMode") == "prompt":
            said, content = record["attachment"], record["attachment"]["prompt"]  # typed during a turn
        elif record["type"] == "user":
            said, content = record, record["message"]["content"]
        else:
            return None
        is_generated = record.get("isSidechain") or said.get("isMeta") or said.get("isCompactSummary")
        if (
            is_generated
            or "toolUseResult" in said
            or (said.get("origin") or {}).get("kind", "human") != "human"
        ):
            return None
        if isinstance(content, str) and content.startswith("<command-"):
            content = " ".join(re.findall(r"(?s)<command-(?:name|args)>(.*?)</command-", content))
        text = re.sub(
            r"(?s)(?:\n\n)?<pasted_content [^<>]*>\n(.*?)</pasted_content[^<>]*>(?:\n\n)?",
            r"\1",
            _text(content),
        )
        return _typed(text, record["timestamp"], record.get("uuid")) if text and owns(record["cwd"]) else None


class ClaudeHistory(Transcript):
    """The prompts typed at a terminal, in all projects. It outlasts the transcripts."""

    assistant = table.CLAUDE_CODE

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        yield from home.glob("history.jsonl")

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        if not owns(record["project"]) or record["display"].startswith("!"):  # `!` runs a shell command
            return None

        def pasted(found: re.Match[str]) -> str:
            return str(record.get("pastedContents", {}).get(found[1], {}).get("content") or found[0])

        text = re.sub(r"\[Pasted text #(\d+)[^\]]*\]", pasted, record["display"])
        return _typed(text, record["timestamp"], None)._replace(
            stands_in_for=str(record.get("sessionId", ""))
        )


class CodexSession(Transcript):
    assistant = table.CODEX

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        for folder in ("sessions", "archived_sessions"):
            yield from (home / folder).rglob("rollout-*.json*")

    def _is_wanted(self, header: bytes, owns: Owns) -> bool:
        session = json.loads(header)["payload"]
        is_subagent = isinstance(session.get("source"), dict)
        return not is_subagent and owns(session["cwd"])

    def _new_folder(self, record: Record) -> Any:
        return record["type"] == "turn_context" and record["payload"].get("cwd")

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        event: Record = record["payload"] if record["type"] == "event_msg" else {"type": None}
        if event["type"] == "user_message":  # in sessions that are not paginated
            text, name = _text(event["message"]), None
        elif event["type"] == "item_completed" and event["item"]["type"] == "UserMessage":
            text, name = _text(event["item"]["content"]), event["item"].get("id")
        else:
            return None
        request = text.rpartition("## My request for Codex:")[2]  # an editor puts its open files first
        return _typed(request, event.get("completed_at_ms") or record["timestamp"], name)


class GeminiSession(Transcript):
    assistant = table.GEMINI
    _GENERATED = ("I ran the following shell command:", "<scratchpad>")

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        owns = folder_test(workspace, roots)
        for folder, data in own_files.gemini_projects(home):
            if owns(folder):
                yield from data.glob("chats/session-*.json*")

    def _is_wanted(self, header: bytes, owns: Owns) -> bool:
        return bool(json.loads(header).get("kind") != "subagent")

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        if "sessionId" in record or any(key.startswith("$") for key in record) or record["type"] != "user":
            return None
        sent = _text(record["content"])
        shown = _text(record.get("displayContent") or sent)
        # Only a command and a file's name are expanded. Other text in a prompt's place is a stop hook's.
        is_replaced = shown not in sent and not shown.startswith("/") and "@" not in shown
        if is_replaced or shown.startswith(self._GENERATED):
            return None
        return _typed(shown, record["timestamp"], record.get("id"))


class CopilotSession(Transcript):
    assistant = table.COPILOT
    _hook_request = None  # a stop hook's, which is then recorded as a prompt

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        yield from home.glob("session-state/*/events.jsonl")

    def _is_wanted(self, header: bytes, owns: Owns) -> bool:
        return owns(json.loads(header)["data"]["context"]["cwd"])

    def _new_folder(self, record: Record) -> Any:
        is_move = record["type"] in ("session.resume", "session.context_changed")
        return is_move and record["data"].get("context", record["data"]).get("cwd")

    def _message(self, record: Record, owns: Owns) -> Typed | None:
        data = record.get("data") or {}
        if record["type"] == "hook.end" and (data.get("output") or {}).get("decision") == "block":
            self._hook_request = data["output"].get("reason")
        if record["type"] != "user.message" or record.get("agentId") or data.get("isAutopilotContinuation"):
            return None
        if (data.get("source") or "user") != "user" or data["content"] == self._hook_request:
            return None
        return _typed(_text(data["content"]), record["timestamp"], record.get("id"))


class OpenCodeDatabase(Transcript):
    """All sessions of all projects. A place is a message's row. The account tables are never read."""

    assistant = table.OPENCODE
    _INIT_COMMAND = "Create or update `AGENTS.md` for this repository."

    @classmethod
    def find(cls, home: Path, workspace: Workspace, roots: list[Path]) -> Iterator[Path]:
        yield from home.glob("opencode*.db")

    @classmethod
    def home(cls, workspace: Workspace) -> Path | None:
        return _xdg_folder(workspace, "XDG_DATA_HOME", ".local/share")

    def version(self) -> str:
        with self._connect() as database:  # fails once if it is locked, and not at each prompt
            database.execute("SELECT 1 FROM message LIMIT 1")
        with suppress(FileNotFoundError):
            log = Transcript(Path(f"{self.path}-wal"), self.workspace)
            return f"{super().version()} {log.version()}"
        return super().version()

    def seal(self, end: int) -> str:
        with self._connect() as database:
            sql = "SELECT count(*), max(id) FROM message WHERE +rowid <= ?"
            return str(database.execute(sql, (end,)).fetchone())

    def read(self, start: int, owns: Owns, deadline: float = math.inf) -> Iterator[Typed]:
        with self._connect() as database:
            database.create_function("owns", 1, lambda folder: owns(str(folder)))
            messages = database.execute(
                "SELECT rowid, id, data FROM message WHERE rowid >= ? AND +session_id IN "
                "(SELECT id FROM session WHERE parent_id IS NULL AND owns(directory)) ORDER BY rowid",
                (start,),
            )
            for self.end, name, data in messages:
                if time.monotonic() > deadline:
                    return
                try:
                    if (record := json.loads(data))["role"] == "user":
                        rows = database.execute(
                            "SELECT data FROM part WHERE message_id = ? ORDER BY id", (name,)
                        )
                        text = self._own_words([json.loads(part) for (part,) in rows])
                        yield _typed(text, record["time"]["created"], name)._replace(place=self.end)
                except _UNEXPECTED:
                    self._skip(self.end)

    def _connect(self) -> closing[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", _LOCK_SECONDS, uri=True))

    def _own_words(self, parts: list[Record]) -> str:
        text = _text([part for part in parts if not (part.get("synthetic") or part.get("ignored"))])
        if text.startswith(self._commands) or "\nBase directory for this skill: " in text:
            return ""
        quoted = re.fullmatch(r'"((?:[^"]|(?<=\\)")*)"', text)  # as `opencode run` leaves its argument
        return quoted[1].replace('\\"', '"') if quoted else text

    @cached_property
    def _commands(self) -> tuple[str, ...]:
        """How the commands' templates start. Nothing else tells an expanded command from a prompt."""
        folders = [
            self.workspace.root / ".opencode",
            _xdg_folder(self.workspace, "XDG_CONFIG_HOME", ".config"),
        ]
        starts = [self._INIT_COMMAND]
        for path in (path for folder in folders if folder for path in folder.glob("command*/**/*.md")):
            with suppress(UnreadableError):
                body = re.sub(r"(?s)\A---.*?\n---", "", files.read_text(path) or "")
                starts.append(re.split(r"\$|!`|[\r\n]", body.strip())[0])
        return tuple(start for start in starts if len(start.split()) > 1)


_KINDS = (ClaudeSession, ClaudeHistory, CodexSession, GeminiSession, OpenCodeDatabase, CopilotSession)


def find(workspace: Workspace, roots: list[Path]) -> list[Transcript]:
    """List the files that may hold sessions in these checkouts of a project, without opening any."""
    return [
        kind(path, workspace)
        for kind in _KINDS
        if (home := kind.home(workspace))
        for path in dict.fromkeys(kind.find(home, workspace, roots))
        if os.path.isfile(path)
    ]


def folder_test(workspace: Workspace, roots: list[Path]) -> Owns:
    """Return the test for a folder that lies in one of the roots, and in no other project inside it."""
    is_repository = git.top_level(workspace.root) is not None

    @cache
    def owns(name: str) -> bool:
        if not os.path.isabs(name) or "\0" in name:
            return False
        for folder in workspace._replace(root=paths.real(Path(name))).enclosing():
            if folder in roots:
                return True
            if paths.is_project(folder) or (is_repository and os.path.isdir(folder / ".git")):
                break
        return False

    return owns


def _xdg_folder(workspace: Workspace, variable: str, usual: str) -> Path | None:
    """Return one of OpenCode's folders. It follows the XDG rules on every system."""
    if os.path.isabs(moved := workspace.env.get(variable, "")):
        return Path(moved, "opencode")
    return workspace.home and workspace.home / usual / "opencode"


def _text(content: Any) -> str:
    """Return the text of a string or of a list of parts, without what the assistant's program added."""
    if not isinstance(content, str):
        content = "\n".join(
            part["text"] for part in content if part.get("type", "text") == "text" and "text" in part
        )
    return users_words(content)


def _typed(text: str, stamp: object, name: object) -> Typed:
    if (moment := parse_time(stamp)) is None:
        raise ValueError("a message has no time")
    return Typed(text.strip(), moment.timestamp(), str(name or ""))

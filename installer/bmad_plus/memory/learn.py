"""Offer what the user typed in the project's past sessions, batch by batch, for an assistant to review.

The consent and the marks of reviewed prompts are one file in the user's folder, out of a repository's reach.
"""

import json
import math
import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import datetime
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from bmad_plus import __version__
from bmad_plus.assistants.transcripts import UNREADABLE, Project, Transcript, Typed
from bmad_plus.base import atomic, files, git, locks, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import digest, encodable, json_text, plural, words
from bmad_plus.base.workspace import Workspace
from bmad_plus.language.words import ACKNOWLEDGEMENTS
from bmad_plus.secrets import secrets

_Answer = TypeVar("_Answer")

LONGEST_PROMPT = 4000
# Assistants cut a command's output at about 10,000 tokens.
_BATCH_BYTES, _BATCH_PROMPTS, _BYTES_AROUND_A_PROMPT = 24_000, 100, 80
_MANY, _BRIEF_SECONDS = 50, 0.3
WHERE_PROMPTS_GO = (
    "This reads what you typed to your assistants in this project's past sessions. "
    "Those words will go to the current assistant's model, with likely secrets masked."
)
_SLASH_COMMAND = regex(r"/[\w:-]+(\s+\S+){0,4}")  # one that is followed by a whole sentence says something
_LONGEST_ACKNOWLEDGEMENT = 40
_MARK_LENGTH = 16
_LOCK_SECONDS = 0.2
# A row of `prompts` without a mark is a record that could not be read.
_SCHEMA = """
    PRAGMA foreign_keys = ON;
    CREATE TABLE IF NOT EXISTS files (number INTEGER PRIMARY KEY, path UNIQUE, stem, bookmark);
    CREATE TABLE IF NOT EXISTS prompts (
        file INTEGER REFERENCES files ON DELETE CASCADE, place, mark, time, id, stands_in_for,
        PRIMARY KEY (file, place)) WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS by_mark ON prompts (mark, stands_in_for);
    CREATE INDEX IF NOT EXISTS by_time ON prompts (time);
    CREATE TEMPORARY TABLE reviewed (mark PRIMARY KEY) WITHOUT ROWID;
"""
_IS_NEEDED = "mark IS NOT NULL AND (stands_in_for = '' OR stands_in_for NOT IN (SELECT stem FROM files))"
_WAITING = f"prompts WHERE {_IS_NEEDED} AND mark NOT IN reviewed"


class Prompt(NamedTuple):
    text: str
    date: str
    assistant: str
    times: int


class Batch(NamedTuple):
    prompts: list[Prompt]
    remaining: int  # besides these


class Review:
    """This user's review of one project's prompts. The project's worktrees share it."""

    def __init__(self, workspace: Workspace) -> None:
        self._project, folder = Project(workspace), paths.user_folder()
        self._root = self._project.roots[0]
        self._file = folder and folder / "learn" / f"{digest(ascii(str(self._root)))}.json"

    @cached_property
    def has_consent(self) -> bool:
        """Whether the user agreed for this repository, and not for another that had its path before."""
        if self._file is None or not os.path.isfile(self._file):
            return False
        commit = self._marks().get("first_commit")
        return not commit or git.run(self._root, "cat-file", "-e", "--end-of-options", commit) is not None

    def give_consent(self) -> None:
        firsts = git.run(self._root, "rev-list", "--max-parents=0", "HEAD", "--") or ""
        self._save([], is_done=False, first_commit=firsts.partition("\n")[0])
        self.has_consent = True

    def assistants_with_sessions(self) -> list[str]:
        """Name the assistants that may have sessions of this project. It opens none, so needs no consent."""
        return list(dict.fromkeys(transcript.assistant.name for transcript in self._project.transcripts()))

    def next_batch(self) -> Batch:
        """Return the newest prompts that await review, and remember them as the last batch."""
        batch, total = self._ask(lambda index: (_first_batch(index.refresh().newest()), index.count()))
        self._save(list(batch), is_done=False)
        return Batch(list(batch.values()), total - len(batch))

    def finish_batch(self) -> dict[str, int]:
        """Mark the last batch as reviewed. Return its size, and how many prompts remain."""
        self._check_consent()
        reviewed = self._save([], is_done=True)
        return {"reviewed": reviewed, "remaining": self._ask(lambda index: index.refresh().count())}

    def has_many_waiting(self) -> bool:
        """Answer in a brief's time: new sessions are read only if they could change the answer."""
        deadline = time.monotonic() + _BRIEF_SECONDS
        return self._ask(
            lambda index: index.count(_MANY) == _MANY or index.refresh(deadline).count(_MANY) == _MANY
        )

    def _ask(self, question: Callable[["_Index"], _Answer]) -> _Answer:
        """Put a question to the index, or to a temporary one if that is busy, read-only or damaged."""
        self._check_consent()
        reviewed = self._marks().get("reviewed", [])
        name = digest(__version__, _SCHEMA, ascii(self._root))
        path = self._project.workspace.cache / "prompts" / f"{name}.db"

        def answer(file: Path | str) -> _Answer:
            with closing(sqlite3.connect(file, timeout=_LOCK_SECONDS)) as database, database:
                return question(_Index(self._project, database, reviewed))

        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return answer(path)
        except (OSError, sqlite3.OperationalError):
            return answer("")
        except (sqlite3.Error, json.JSONDecodeError):
            with suppress(OSError):
                path.unlink()
            return answer("")

    def _check_consent(self) -> None:
        if not self.has_consent:
            raise BmadError(
                f"The user has not agreed to this yet. {WHERE_PROMPTS_GO} "
                "To agree, they run `bmad-plus memory learn` in a terminal."
            )

    def _marks(self) -> dict[str, Any]:
        return (self._file and files.read_json(self._file, files.NOTE_LIMIT)) or {}

    def _save(self, batch: list[str], is_done: bool, **more: str) -> int:
        """Replace the last batch, and return the size that it had."""
        if self._file is None:
            raise BmadError("There is no home folder to find past sessions in. Set HOME.")
        with locks.on_folder(self._file.parent):
            marks = self._marks()
            last = marks.get("batch", [])
            reviewed = marks.get("reviewed", []) + (last if is_done else [])
            marks.update(more, project=encodable(str(self._root)), batch=batch, reviewed=reviewed)
            atomic.write(self._file, json_text(marks).encode())
        return len(last)


class _Index:
    """A cache of where the prompts lie, so that a later run reads only what is new. It holds no text."""

    def __init__(self, project: Project, database: sqlite3.Connection, reviewed: list[str]) -> None:
        self._project, self._database = project, database
        self._transcripts: dict[int, Transcript] = {}
        database.executescript(_SCHEMA)
        database.execute("BEGIN IMMEDIATE")
        database.executemany("INSERT OR IGNORE INTO reviewed VALUES (?)", zip(reviewed))

    def count(self, most: int = -1) -> int:
        """Count the prompts that await review."""
        sql = f"SELECT count(*) FROM (SELECT DISTINCT mark FROM {_WAITING} LIMIT ?)"
        return int(self._database.execute(sql, (most,)).fetchone()[0])

    def newest(self) -> Iterator[tuple[str, Prompt]]:
        """Yield the prompts that await review with their marks, newest first, as their files have them."""
        seen = set()
        rows = f"SELECT mark, file, place FROM {_WAITING} ORDER BY time DESC, place DESC"
        copies = f"SELECT count(DISTINCT id) FROM prompts WHERE mark = ? AND {_IS_NEEDED}"
        for mark, number, place in self._database.execute(rows):
            if mark not in seen and (found := self._read(number, place)) and _mark(found.text) == mark:
                seen.add(mark)
                day = datetime.fromtimestamp(found.time).date().isoformat()
                (times,) = self._database.execute(copies, (mark,)).fetchone()
                yield mark, Prompt(_shown(found.text), day, self._transcripts[number].assistant.id, times)

    def refresh(self, deadline: float = math.inf) -> Self:
        """Index what the transcripts have gained, until a time on the monotonic clock."""
        execute, workspace = self._database.execute, self._project.workspace
        found = {encodable(str(transcript.path)): transcript for transcript in self._project.transcripts()}
        rows = [(path, encodable(transcript.path.stem)) for path, transcript in found.items()]
        self._database.executemany("INSERT OR IGNORE INTO files (path, stem) VALUES (?, ?)", rows)
        skipped, known = [], execute("SELECT number, path, bookmark FROM files").fetchall()
        for count, (number, path, bookmark) in enumerate(known):
            workspace.progress("Reading past sessions", count, len(known))
            if path in found:
                try:
                    self._update(found[path], number, bookmark, deadline)
                    continue
                except (OSError, sqlite3.Error):  # unreadable or locked: its prompts wait for another run
                    skipped.append(path)
            execute("DELETE FROM files WHERE number = ?", (number,))
        torn = execute("SELECT path FROM files WHERE number IN (SELECT file FROM prompts WHERE mark IS NULL)")
        if skipped := skipped + [path for (path,) in torn]:
            workspace.warn(
                f"Skipped what is torn, locked or in an unknown format in {plural(len(skipped), 'file')} "
                f"of past sessions: {skipped[0]}{', …' if skipped[1:] else '.'}"
            )
        return self

    def _update(self, transcript: Transcript, number: int, bookmark: str | None, deadline: float) -> None:
        """Index what a file has gained since its bookmark, or all of it if it has changed in another way."""
        self._transcripts[number], execute = transcript, self._database.execute
        version, end, seal, folders = json.loads(bookmark) if bookmark else ("", 0, "", {})
        if any(self._project.owns(name) != was_owned for name, was_owned in folders.items()):
            version, end, folders = "", 0, {}  # as when a folder has become a worktree
        if (latest := transcript.version()) == version or time.monotonic() > deadline:
            return
        transcript.end = end if end and transcript.seal(end) == seal else 0
        execute("DELETE FROM prompts WHERE file = ? AND place >= ?", (number, transcript.end))
        for said in transcript.read(transcript.end):
            place = transcript.end
            if time.monotonic() > deadline:
                latest = ""  # so that the next run goes on
                break
            if said is UNREADABLE:
                execute("INSERT INTO prompts (file, place) VALUES (?, ?)", (number, place))
            elif said and not _is_empty(said.text):
                name = ascii((said.id or (number, place), said.time))
                row = (number, place, _mark(said.text), said.time, name, encodable(said.stands_in_for))
                execute("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?)", row)
        reached = (latest, transcript.end, transcript.seal(transcript.end), folders | transcript.folders)
        execute("UPDATE files SET bookmark = ? WHERE number = ?", (json.dumps(reached), number))

    def _read(self, number: int, place: int) -> Typed | None:
        with suppress(OSError, sqlite3.Error):
            return next(self._transcripts[number].read(place), None)
        return None


def reminder(workspace: Workspace) -> str | None:
    """Return the brief's line, if the user has agreed to the review and many prompts await it."""
    folder = paths.user_folder()
    if folder is None or not os.path.isdir(folder / "learn"):
        return None
    with suppress(BmadError, OSError):  # such as the lack of consent
        if Review(workspace._replace(warn=lambda _: None)).has_many_waiting():
            return f"{_MANY} or more past prompts await review. Offer to run `bmad-plus memory learn`."
    return None


def _first_batch(prompts: Iterator[tuple[str, Prompt]]) -> dict[str, Prompt]:
    batch: dict[str, Prompt] = {}
    room = _BATCH_BYTES
    for mark, prompt in islice(prompts, _BATCH_PROMPTS):
        room -= len(json_text(prompt.text).encode()) + _BYTES_AROUND_A_PROMPT
        if batch and room < 0:
            break
        batch[mark] = prompt
    return batch


def _shown(text: str) -> str:
    """Mask the secrets, then cut the middle out of a long prompt: what is asked stands at one of its ends."""
    text, half = secrets.mask(encodable(text)), LONGEST_PROMPT // 2
    if len(text) <= LONGEST_PROMPT:
        return text
    return f"{text[:half]}\n[… {len(text) - LONGEST_PROMPT:,} characters left out …]\n{text[-half:]}"


def _mark(text: str) -> str:
    """Return the hash by which a prompt is known, whatever its case, spacing and final stop."""
    return digest(encodable(" ".join(text.casefold().split()).rstrip(".! ")))[:_MARK_LENGTH]


def _is_empty(text: str) -> bool:
    if _SLASH_COMMAND.fullmatch(text):
        return True
    return len(text) <= _LONGEST_ACKNOWLEDGEMENT and ACKNOWLEDGEMENTS.issuperset(words(text))

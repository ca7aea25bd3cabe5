"""The cache of where a project's past prompts lie, so that a later run reads only what is new.

It holds a hash, a time and a place for each prompt, and never its text.
"""

import json
import re
import sqlite3
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus import __version__
from bmad_plus.assistants import transcripts
from bmad_plus.assistants.transcripts import Transcript, Typed
from bmad_plus.base.text import digest, encodable, plural, words
from bmad_plus.base.workspace import Workspace
from bmad_plus.language.words import ACKNOWLEDGEMENTS

_SCHEMA = """
    CREATE TABLE IF NOT EXISTS files (number INTEGER PRIMARY KEY, path TEXT UNIQUE, stem, progress);
    CREATE TABLE IF NOT EXISTS prompts (file, place, mark, time, id, stands_in_for, PRIMARY KEY (file, place))
        WITHOUT ROWID;
    CREATE INDEX IF NOT EXISTS by_mark ON prompts (mark, stands_in_for);
    CREATE INDEX IF NOT EXISTS by_time ON prompts (time);
    CREATE TEMPORARY TABLE reviewed (mark PRIMARY KEY) WITHOUT ROWID;
"""
_IS_NEEDED = "(stands_in_for = '' OR stands_in_for NOT IN (SELECT stem FROM files))"
_IS_WAITING = f"{_IS_NEEDED} AND mark NOT IN reviewed"
_LOCK_SECONDS = 0.2
_MARK_LENGTH = 16
# A command that is followed by a whole sentence says something.
_SLASH_COMMAND = re.compile(r"/[\w:-]+(\s+\S+){0,4}")
_LONGEST_ACKNOWLEDGEMENT = 40


class Indexed(NamedTuple):
    """A prompt that was typed once or more, with the place of the last time."""

    mark: str
    time: float
    file: int
    place: int
    times: int


class _Progress(NamedTuple):
    """How far a file has been read."""

    version: str = ""
    end: int = 0
    seal: str = ""
    first_skipped: int | None = None
    folders: Mapping[str, bool] = {}  # whether each was the project's, which a new worktree changes


class PromptIndex:
    def __init__(self, workspace: Workspace, roots: list[Path], reviewed: list[str], seconds: float) -> None:
        """Open the index, and bring it up to date as far as that takes no more than `seconds`."""
        self._workspace, self._roots = workspace, roots
        self._owns = transcripts.folder_test(workspace, roots)
        self._files: dict[int, Transcript] = {}
        path = workspace.cache / "prompts" / f"{digest(__version__, _SCHEMA, ascii(roots[0]))}.db"
        deadline = time.monotonic() + seconds
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._database = self._open(path, deadline)
        except (OSError, sqlite3.Error, ValueError) as error:
            if not isinstance(error, OSError | sqlite3.OperationalError):  # damaged, not busy or read-only
                with suppress(OSError):
                    path.unlink()
            self._database = self._open("", deadline)  # a temporary one
        self._database.executemany("INSERT OR IGNORE INTO reviewed VALUES (?)", zip(reviewed))

    def close(self) -> None:
        self._database.close()

    def newest(self) -> Iterator[Indexed]:
        """Yield the prompts that await review, newest first."""
        seen = set()
        sql = (
            f"SELECT mark, time, file, place FROM prompts WHERE {_IS_WAITING} ORDER BY time DESC, place DESC"
        )
        for mark, *rest in self._database.execute(sql):
            if mark not in seen:
                seen.add(mark)
                sql = f"SELECT count(DISTINCT id) FROM prompts WHERE mark = ? AND {_IS_NEEDED}"
                yield Indexed(mark, *rest, *self._database.execute(sql, (mark,)).fetchone())

    def count(self) -> int:
        """Count the prompts that await review."""
        sql = f"SELECT count(*) FROM (SELECT DISTINCT mark FROM prompts WHERE {_IS_WAITING})"
        return int(self._database.execute(sql).fetchone()[0])

    def read(self, prompt: Indexed) -> tuple[Typed, str] | None:
        """Return a prompt and its assistant's id, or None if the file has just changed."""
        transcript = self._files[prompt.file]
        with suppress(OSError, sqlite3.Error):
            message = next(transcript.read(prompt.place, self._owns), None)
            if message and _mark(message.text) == prompt.mark:
                return message, transcript.assistant.id
        return None

    def _open(self, path: Path | str, deadline: float) -> sqlite3.Connection:
        with ExitStack() as on_failure:
            database = on_failure.enter_context(closing(sqlite3.connect(path, timeout=_LOCK_SECONDS)))
            database.executescript(_SCHEMA)
            with database:
                database.execute("BEGIN IMMEDIATE")
                self._refresh(database, deadline)
            on_failure.pop_all()
            return database

    def _refresh(self, database: sqlite3.Connection, deadline: float) -> None:
        known = {path: rest for path, *rest in database.execute("SELECT path, number, progress FROM files")}
        found, skipped = transcripts.find(self._workspace, self._roots), []
        for count, transcript in enumerate(found):
            self._workspace.progress("Reading past sessions", count, len(found))
            path, stem = encodable(str(transcript.path)), encodable(transcript.path.stem)
            number, stored = known.pop(path, (None, None))
            if number is None:
                number = database.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, NULL)", (path, stem)
                ).lastrowid
            self._files[number] = transcript
            progress = _Progress(*json.loads(stored or "[]"))
            try:
                if self._update(database, number, progress, deadline).first_skipped is not None:
                    skipped.append(path)
            except (OSError, sqlite3.Error):  # unreadable or locked: its prompts wait for another run
                skipped.append(path)
                known[path] = [number]
        for number, *_ in known.values():
            database.execute("DELETE FROM prompts WHERE file = ?", (number,))
            database.execute("DELETE FROM files WHERE number = ?", (number,))
        if skipped:
            self._workspace.warn(
                f"Skipped what is torn, locked or in an unknown format in {plural(len(skipped), 'file')} "
                f"of past sessions: {skipped[0]}{', …' if skipped[1:] else '.'}"
            )

    def _update(
        self, database: sqlite3.Connection, number: int, old: _Progress, deadline: float
    ) -> _Progress:
        """Index what a file has gained, or all of it if it has changed in another way."""
        transcript = self._files[number]
        version = transcript.version()
        if any(self._owns(folder) != was_owned for folder, was_owned in old.folders.items()):
            old = _Progress()
        if version == old.version or time.monotonic() > deadline:
            return old
        if old.end and transcript.seal(old.end) != old.seal:
            old = _Progress()
        folders = dict(old.folders)

        def owns(folder: str) -> bool:
            return folders.setdefault(folder, self._owns(folder))

        database.execute("DELETE FROM prompts WHERE file = ? AND place >= ?", (number, old.end))
        transcript.end = old.end
        transcript.first_skipped = old.first_skipped if (old.first_skipped or 0) < old.end else None
        for message in transcript.read(old.end, owns, deadline):
            if not _is_empty(message.text):
                name = ascii((message.id or (number, message.place), message.time))
                row = (number, message.place, _mark(message.text), message.time, name, message.stands_in_for)
                database.execute("INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?)", row)
        version = version if time.monotonic() < deadline else ""  # so that the next run goes on
        new = _Progress(
            version, transcript.end, transcript.seal(transcript.end), transcript.first_skipped, folders
        )
        database.execute("UPDATE files SET progress = ? WHERE number = ?", (json.dumps(new), number))
        return new


def _mark(text: str) -> str:
    """Return the hash by which a prompt is known, whatever its case, spacing and final stop."""
    return digest(encodable(" ".join(text.casefold().split()).rstrip(".! ")))[:_MARK_LENGTH]


def _is_empty(text: str) -> bool:
    if _SLASH_COMMAND.fullmatch(text):
        return True
    return len(text) <= _LONGEST_ACKNOWLEDGEMENT and ACKNOWLEDGEMENTS.issuperset(words(text))

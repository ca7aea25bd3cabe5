"""The cache of where a project's past prompts lie, so that a later run reads only what is new.

It holds a hash, a time and a place for each prompt, and never its text.
"""

import json
import re
import sqlite3
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from itertools import islice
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
"""
_MARK_LENGTH = 16
# A command that is followed by a whole sentence says something.
_SLASH_COMMAND = re.compile(r"/[\w:-]+(\s+\S+){0,4}")
_LONGEST_ACKNOWLEDGEMENT = 40


class Indexed(NamedTuple):
    """A prompt that was typed once or more, with the place of the last time."""

    mark: str
    time: float
    times: int
    file: int
    place: int


class _Progress(NamedTuple):
    """How far a file has been read."""

    version: str = ""
    end: int = 0
    seal: str = ""
    first_skipped: int | None = None
    folders: Mapping[str, bool] = {}  # whether each was the project's, which a new worktree changes


class PromptIndex:
    def __init__(self, workspace: Workspace, roots: list[Path]) -> None:
        self._workspace, self._roots = workspace, roots
        self._owns = transcripts.folder_test(workspace, roots)
        self._files: dict[int, Transcript] = {}

    def select(self, reviewed: set[str], most: int, seconds: float) -> tuple[list[Indexed], int]:
        """Return the newest prompts that await review, and how many do. Reading stops after `seconds`."""
        path = self._workspace.cache / "prompts" / f"{digest(__version__, ascii(self._roots[0]))}.db"
        deadline = time.monotonic() + seconds
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            return self._select(path, reviewed, most, deadline)
        except (OSError, sqlite3.Error, ValueError) as error:
            if not isinstance(error, OSError | sqlite3.OperationalError):  # damaged, not busy or read-only
                with suppress(OSError):
                    path.unlink()
            return self._select("", reviewed, most, deadline)  # in a temporary database

    def read(self, prompt: Indexed) -> tuple[Typed, str] | None:
        """Return a prompt and its assistant's id, or None if the file has just changed."""
        transcript = self._files[prompt.file]
        with suppress(OSError, sqlite3.Error):
            message = next(transcript.read(prompt.place, self._owns), None)
            if message and _mark(message.text) == prompt.mark:
                return message, transcript.assistant.id
        return None

    def _select(
        self, path: Path | str, reviewed: set[str], most: int, deadline: float
    ) -> tuple[list[Indexed], int]:
        with closing(sqlite3.connect(path, timeout=0.2)) as database:
            database.executescript(_SCHEMA)
            with database:
                self._refresh(database, deadline)
            rows = database.execute(
                "SELECT mark, max(time), count(DISTINCT id), file, place FROM prompts "
                "WHERE stands_in_for NOT IN (SELECT stem FROM files) "
                "GROUP BY mark ORDER BY 2 DESC, place DESC, mark"
            )
            waiting = (row for row in rows if row[0] not in reviewed)
            newest = [Indexed(*row) for row in islice(waiting, most)]
            return newest, len(newest) + sum(1 for _ in waiting)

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
                name = f"{message.id or (number, message.place)} {message.time}"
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

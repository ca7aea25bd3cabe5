"""Offer what the user typed in the project's past sessions, batch by batch, for an assistant to review.

The consent and the marks of reviewed prompts are one file in the user's folder, out of a repository's reach.
"""

import math
import os
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.assistants import own_files
from bmad_plus.base import atomic, files, locks, paths
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import digest, encodable, json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.secrets import secrets

if TYPE_CHECKING:
    from bmad_plus.memory.prompt_index import PromptIndex

LONGEST_PROMPT = 4000
# Assistants cut a command's output at about 10,000 tokens.
_BATCH_BYTES, _BATCH_PROMPTS, _BYTES_AROUND_A_PROMPT = 24_000, 100, 80
_MANY, _BRIEF_SECONDS = 50, 0.3
WHERE_PROMPTS_GO = (
    "This reads what you typed to your assistants in this project's past sessions. "
    "Those words will go to the current assistant's model, with likely secrets masked."
)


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
        self._workspace, self._roots = workspace, own_files.checkouts(workspace.root)
        folder = paths.user_folder()
        self._file = folder and folder / "learn" / f"{digest(ascii(str(self._roots[0])))}.json"

    @property
    def has_consent(self) -> bool:
        return self._file is not None and os.path.isfile(self._file)

    def give_consent(self) -> None:
        if self._file is None:
            raise BmadError("There is no home folder to find past sessions in. Set HOME.")
        atomic.write_in_turn(self._file, b"{}")

    def assistants_with_sessions(self) -> list[str]:
        """Name the assistants that may have sessions of this project. It opens none, so needs no consent."""
        from bmad_plus.assistants import transcripts

        found = transcripts.find(self._workspace, self._roots)
        return list(dict.fromkeys(transcript.assistant.name for transcript in found))

    def next_batch(self) -> Batch:
        """Return the newest prompts that await review, and remember them as the last batch."""
        batch: dict[str, Prompt] = {}
        room = _BATCH_BYTES
        with self._index() as index:
            total = index.count()
            for indexed in index.newest():
                if (found := index.read(indexed)) is None:
                    total -= 1
                    continue
                text = _shown(found[0].text)
                room -= len(json_text(text).encode()) + _BYTES_AROUND_A_PROMPT
                if (batch and room < 0) or len(batch) == _BATCH_PROMPTS:
                    break
                day = datetime.fromtimestamp(indexed.time).date().isoformat()
                batch[indexed.mark] = Prompt(text, day, found[1], indexed.times)
        self._save(list(batch), is_done=False)
        return Batch(list(batch.values()), total - len(batch))

    def finish_batch(self) -> int:
        """Mark the last batch as reviewed, and return its size."""
        return self._save([], is_done=True)

    def count_waiting(self, seconds: float = math.inf) -> int:
        with self._index(seconds) as index:
            return index.count()

    def _index(self, seconds: float = math.inf) -> "closing[PromptIndex]":
        from bmad_plus.memory.prompt_index import PromptIndex  # most briefs never need it

        marks = files.read_json(self._marks_file(), files.NOTE_LIMIT) or {}
        return closing(PromptIndex(self._workspace, self._roots, marks.get("reviewed", []), seconds))

    def _marks_file(self) -> Path:
        if self._file is None or not self.has_consent:
            raise BmadError(
                f"The user has not agreed to this yet. {WHERE_PROMPTS_GO} "
                "To agree, they run `bmad-plus memory learn` in a terminal."
            )
        return self._file

    def _save(self, batch: list[str], is_done: bool) -> int:
        """Replace the last batch, and return the size that it had."""
        file = self._marks_file()
        with locks.on_folder(file.parent):
            marks = files.read_json(file, files.NOTE_LIMIT) or {}
            last, reviewed = marks.get("batch", []), marks.get("reviewed", [])
            if is_done:
                reviewed += last
            marks = {"project": encodable(str(self._roots[0])), "batch": batch, "reviewed": reviewed}
            atomic.write(file, json_text(marks).encode())
        return len(last)


def reminder(workspace: Workspace) -> str | None:
    """Return the brief's line, if the user has agreed to the review and many prompts await it."""
    folder = paths.user_folder()
    if folder is None or not os.path.isdir(folder / "learn"):
        return None
    with suppress(BmadError, OSError):
        review = Review(workspace._replace(warn=lambda _: None))
        if review.has_consent and review.count_waiting(_BRIEF_SECONDS) >= _MANY:
            return f"{_MANY} or more past prompts await review. Offer to run `bmad-plus memory learn`."
    return None


def _shown(text: str) -> str:
    """Mask the secrets, then cut the middle out of a long prompt: what is asked stands at one of its ends."""
    text, half = secrets.mask(encodable(text)), LONGEST_PROMPT // 2
    if len(text) <= LONGEST_PROMPT:
        return text
    return f"{text[:half]}\n[… {len(text) - LONGEST_PROMPT:,} characters left out …]\n{text[-half:]}"

"""Read what assistants keep in the user's home folder: their own memory, and their transcripts."""

import mmap
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bmad_plus.assistants.assistant import HookInput
from bmad_plus.base import files, git, paths
from bmad_plus.base.errors import UnreadableError

_LONGEST_CLAUDE_SLUG = 200
# The reply that Gemini makes up after a summary. In anyone's own text, the quotes would be escaped.
_GEMINI_SUMMARY_REPLY = b'"type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]'


def claude_memory(home_folder: Path, project: Path) -> Iterator[Path]:
    """Yield the folders in which Claude Code may keep its memory of the project."""
    projects = home_folder / "projects"
    for root in (_main_checkout(project), project):
        # Claude Code counts in UTF-16, where a character such as an emoji is two.
        slug = re.sub("[^A-Za-z0-9]", "-", re.sub("[\U00010000-\U0010ffff]", "--", str(root)))
        if len(slug) <= _LONGEST_CLAUDE_SLUG:
            yield projects / slug / "memory"
        else:  # a hash follows the part that is kept
            yield from projects.glob(f"{slug[:_LONGEST_CLAUDE_SLUG]}-*/memory")


def gemini_memory(home_folder: Path, project: Path) -> Iterator[Path]:
    """Yield the folders in which Gemini may keep its memory of the project."""
    with suppress(UnreadableError):
        projects = (files.read_json(home_folder / "projects.json") or {}).get("projects")
        for path, name in projects.items() if isinstance(projects, dict) else ():
            if os.path.normcase(path) == os.path.normcase(project) and re.fullmatch(r"\w[\w.-]*", str(name)):
                yield home_folder / "tmp" / name / "memory"


def last_gemini_compaction(sent: HookInput) -> str | None:
    """Return a name that is new after each compaction. Gemini has no event for those that it starts."""
    path = sent.get("transcript_path")
    with suppress(OSError, ValueError):
        if isinstance(path, str) and os.path.isfile(path):
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
                offset = transcript.rfind(_GEMINI_SUMMARY_REPLY)
            return f"compression-at-{offset}" if offset >= 0 else None
    return None


def _main_checkout(root: Path) -> Path:
    """Return the repository's main checkout, whose memory its worktrees and subfolders share."""
    shared = git.run(root, "rev-parse", "--git-common-dir")
    folder = paths.real(root / shared.strip()) if shared else None
    return folder.parent if folder and folder.name == ".git" else git.top_level(root) or root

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
    for root in (_main_checkout(project), project):
        yield from home_folder.glob(f"projects/{claude_slug(root)}/memory")


def claude_slug(folder: Path) -> str:
    """Return the glob for the name under which Claude Code files a folder. A long name ends in a hash."""
    # Claude Code counts in UTF-16, where a character such as an emoji is two.
    slug = re.sub("[^A-Za-z0-9]", "-", re.sub("[\U00010000-\U0010ffff]", "--", str(folder)))
    return slug if len(slug) <= _LONGEST_CLAUDE_SLUG else f"{slug[:_LONGEST_CLAUDE_SLUG]}-*"


def gemini_memory(home_folder: Path, project: Path) -> Iterator[Path]:
    """Yield the folders in which Gemini may keep its memory of the project."""
    for path, data in gemini_projects(home_folder):
        if os.path.normcase(path) == os.path.normcase(project):
            yield data / "memory"


def gemini_projects(home_folder: Path) -> Iterator[tuple[str, Path]]:
    """Yield each folder in which Gemini was started, with the folder of its data."""
    with suppress(UnreadableError):
        projects = (files.read_json(home_folder / "projects.json") or {}).get("projects")
        for path, name in projects.items() if isinstance(projects, dict) else ():
            if re.fullmatch(r"\w[\w.-]*", str(name)):
                yield path, home_folder / "tmp" / str(name)


def last_gemini_compaction(sent: HookInput) -> str | None:
    """Return a name that is new after each compaction. Gemini has no event for those that it starts."""
    path = sent.get("transcript_path")
    with suppress(OSError, ValueError):
        if isinstance(path, str) and os.path.isfile(path):
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
                offset = transcript.rfind(_GEMINI_SUMMARY_REPLY)
            return f"compression-at-{offset}" if offset >= 0 else None
    return None


def checkouts(folder: Path) -> list[Path]:
    """Return the folder as it lies in each checkout of its repository, the main one first.

    Git's records of worktrees may have come with an archive, so a worktree must point back to them.
    """
    top, own = git.top_level(folder), git.own_folder(folder)
    if top is None or own is None or not (own.parent.name == "worktrees" or (own / "worktrees").is_dir()):
        return [folder]
    records = paths.real(own.parent if own.parent.name == "worktrees" else own / "worktrees")
    lines = (git.run(folder, "worktree", "list", "--porcelain") or "").split("\n")
    listed = [
        paths.real(Path(line.removeprefix("worktree "))) for line in lines if line.startswith("worktree ")
    ]
    linked = [
        other
        for other in listed[1:]
        if not other.exists() or paths.real(git.own_folder(other) or other).parent == records
    ]
    tops = [*listed[:1], *linked]
    return [other / folder.relative_to(top) for other in tops] if top in tops else [folder]


def _main_checkout(root: Path) -> Path:
    """Return the repository's main checkout, whose memory its worktrees and subfolders share."""
    shared = git.run(root, "rev-parse", "--git-common-dir")
    folder = paths.real(root / shared.strip()) if shared else None
    return folder.parent if folder and folder.name == ".git" else git.top_level(root) or root

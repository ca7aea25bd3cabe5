"""A handoff is two writes: its file, then `context.md`. If the second fails, the first is taken back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from bmad_plus.base import files, spelling
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import CONTEXT
from bmad_plus.base.text import digest, digest_of_bytes
from bmad_plus.base.workspace import Workspace
from bmad_plus.workflows.handoff.report import Report


def _mark(workspace: Workspace, report: Report) -> Path:
    """It outlives a killed command, and holds the digest of the file that this report got."""
    return workspace.local / f"handoff-{digest(repr(report))}"


@contextmanager
def whole_or_not_at_all(workspace: Workspace, report: Report, content: bytes) -> Iterator[None]:
    """The caller holds the project's lock."""
    files.write(_mark(workspace, report), digest_of_bytes(content).encode())
    try:
        yield
    except BaseException:
        with suppress(OSError, BmadError):  # the first failure is the one to report
            take_back(workspace, report)
        raise
    with suppress(OSError):
        files.remove(_mark(workspace, report))


def take_back(workspace: Workspace, report: Report) -> None:
    """Remove what an unfinished attempt at this very report left, unless someone has edited or linked it."""
    written = files.read_text(_mark(workspace, report))
    if written is None:
        return
    context = files.read_text(spelling.existing(workspace.root / CONTEXT)) or ""
    for path in (workspace.memory / "sessions").glob(f"{workspace.today}-*.md"):
        is_ours = digest_of_bytes(files.read_bytes(path) or b"") == written
        if is_ours and f"(sessions/{path.name})" not in context:
            files.remove(path)
    files.remove(_mark(workspace, report))

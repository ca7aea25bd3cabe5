"""What the tool derived from the notes. It holds words in pieces, so it is dropped rather than mended."""

import mmap
import re
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import atomic
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold
from bmad_plus.base.workspace import Workspace
from bmad_plus.workflows.redact import places
from bmad_plus.workflows.redact.forms import Secret

# Whatever is kept for one project has a checksum of that project's path in its name, in every release.
_OF_A_PROJECT = regex(r"[0-9a-f]{9}\.")


def all_files(workspace: Workspace) -> list[Path]:
    """Those of every project: another clone, or any project that shares the brain, may have read it."""
    return [path for path in places.walk(workspace.cache) if _OF_A_PROJECT.search(path.name)]


def hold(workspace: Workspace, secret: Secret) -> bool:
    spellings = {secret.text, fold(secret.text)}
    pattern = re.compile(b"|".join(re.escape(text.encode("utf-8", "replace")) for text in spellings))
    for path in all_files(workspace):
        with (
            suppress(OSError, ValueError),  # an empty file cannot be mapped
            open(path, "rb") as stream,
            mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content,
        ):
            if pattern.search(content):
                return True
    return False


def drop(workspace: Workspace) -> None:
    for path in all_files(workspace):
        atomic.remove(path)

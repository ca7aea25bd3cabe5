"""Create and complete the global brain."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, locks, paths
from bmad_plus.base.atomic import TEMPORARY
from bmad_plus.base.text import yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import global_path
from bmad_plus.packs import builtin

LANGUAGES = {
    "en": "English",
    "fr": "French",
    "es": "Spanish",
    "de": "German",
    "pt-br": "Brazilian Portuguese",
    "ru": "Russian",
    "zh": "Chinese",
    "he": "Hebrew",
    "ja": "Japanese",
    "it": "Italian",
}


class Identity(NamedTuple):
    name: str | None = None
    language: str | None = None


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """Hold the lock that all writers to a brain share."""
    folder = global_path(workspace).parent
    folder.mkdir(exist_ok=True)
    with locks.on_file(folder / "lock"):
        yield


def missing_files(workspace: Workspace, identity: Identity) -> dict[Path, str]:
    values = {
        "date": workspace.today.isoformat(),
        "project": "all",
        "user_name": yaml_string(identity.name or ""),
        "language": LANGUAGES[identity.language or "en"],
    }
    names = ("identity.yaml", "decisions.md", "lessons.md", "patterns.md")
    templates = {name: builtin.note_template(name) for name in names}
    templates |= {
        p.name: p.read_text(encoding="utf-8")
        for p in (builtin.folder(builtin.MEMORY_PACK) / "brain").iterdir()
    }
    brain = global_path(workspace)
    return {
        brain / name: builtin.fill(template, **values)
        for name, template in templates.items()
        if not os.path.lexists(paths.match_case(brain / name))
    }


def complete(workspace: Workspace, identity: Identity) -> None:
    """Add what is missing, overwriting nothing. A new brain appears whole or not at all."""
    brain = global_path(workspace)
    folder = brain if brain.exists() else brain.with_name(f".brain{TEMPORARY}")
    if folder != brain:
        shutil.rmtree(folder, ignore_errors=True)
    (folder / "projects").mkdir(parents=True, exist_ok=True)
    for path, text in missing_files(workspace, identity).items():
        atomic.write(folder / path.name, text.encode())
    if folder != brain:
        files.move(folder, brain)

"""Set up a project's brain: choose it, record the choice, and create the global brain if need be."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, locks, paths, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import json_text, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import LINK, OPT_OUT, Brain, global_path, is_link_unpacked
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
    """What the user gave for a new global brain's `identity.yaml`."""

    name: str | None = None
    language: str | None = None


class BrainChoice(NamedTuple):
    """A brain, or none. A reinstall detects again unless the user made the choice."""

    brain: Brain | None
    is_users: bool


def likely_identity(workspace: Workspace, given: Identity) -> Identity:
    """Fill in what the user did not give: the name from git's settings, and the language from the locale."""
    name = given.name
    if name is None:
        name = (git.run(workspace.root, "config", "user.name") or "").strip()
    variables = (workspace.env.get(variable) for variable in ("LC_ALL", "LC_MESSAGES", "LANG"))
    locale = next(filter(None, variables), "")
    spoken = next((code for code in LANGUAGES if code[:2] == locale.partition("_")[0]), None)
    return Identity(name, given.language or spoken)


@contextmanager
def locked(workspace: Workspace) -> Iterator[None]:
    """Hold the lock that all writers to a brain share."""
    folder = global_path(workspace).parent
    folder.mkdir(exist_ok=True)
    with locks.on_file(folder / "lock"):
        yield


def missing_files(workspace: Workspace, identity: Identity) -> dict[Path, str]:
    """Return the text of each starter file that the global brain lacks."""
    values = {
        "date": workspace.today.isoformat(),
        "project": "all",
        "user_name": yaml_string(identity.name or ""),
        "language": LANGUAGES[identity.language or "en"],
    }
    templates = {name: builtin.note_template(name) for name in ("identity.yaml", *detect.OWN_NOTES)}
    for path in (builtin.folder(builtin.MEMORY_PACK) / "brain").iterdir():
        templates[path.name] = path.read_text(encoding="utf-8")
    brain = global_path(workspace)
    return {
        brain / name: builtin.fill(template, **values)
        for name, template in templates.items()
        if not os.path.lexists(paths.match_case(brain / name))
    }


def complete(workspace: Workspace, identity: Identity) -> None:
    """Add the global brain's missing files, overwriting nothing. A new brain appears whole or not at all."""
    brain = global_path(workspace)
    folder = brain if brain.exists() else brain.with_name(f".brain{atomic.TEMPORARY}")
    if folder != brain:
        shutil.rmtree(folder, ignore_errors=True)
    (folder / "projects").mkdir(parents=True, exist_ok=True)
    for path, text in missing_files(workspace, identity).items():
        atomic.write(folder / path.name, text.encode())
    if folder != brain:
        files.move(folder, brain)


def default_choice(workspace: Workspace) -> BrainChoice:
    """Return the choice to use when no flag names one: the user's earlier choice, or a detected brain."""
    if detect.has_opted_out(workspace):
        return BrainChoice(None, True)
    earlier = detect.read_link(workspace)
    if earlier.get("chosen") and not git.tracks(workspace.root / LINK) and not is_link_unpacked(workspace):
        if brain := detect.linked(workspace):
            return BrainChoice(brain._replace(reason="you chose it earlier"), True)
        raise BmadError(  # it may be on a disk that is not mounted
            f"The brain that you chose, {earlier.get('linked_brain')}, is not there now. "
            "The link is kept; `bmad-plus brain link` changes it."
        )
    return BrainChoice(detect.detect(workspace), False)


def wanted_files(workspace: Workspace, choice: BrainChoice) -> dict[str, bytes | None]:
    """Return the project's files that record the choice, with None for one that must not exist."""
    opt_out = trust.own_name(workspace.root, OPT_OUT)
    if choice.brain is None:
        is_own_link = trust.is_trusted(workspace.memory) and not git.tracks(workspace.root / LINK)
        return {LINK: None, opt_out: b""} if is_own_link else {opt_out: b""}
    trust.check_links(workspace.memory)
    if git.tracks(workspace.root / LINK):
        raise BmadError(detect.tracked_link(workspace, "left as it is"))
    old = detect.read_link(workspace)
    new = old | {"linked_brain": str(choice.brain.path), "brain_type": choice.brain.type}
    is_same = old.get("linked_brain") == new["linked_brain"] and not is_link_unpacked(workspace)
    if not is_same or "linked_at" not in old:
        new["linked_at"] = workspace.timestamp
    new.pop("chosen", None)
    if choice.is_users:
        new["chosen"] = True
    content = files.read_bytes(workspace.root / LINK) if new == old else f"{json_text(new, 2)}\n".encode()
    return {opt_out: None, LINK: content}


def files_to_complete(workspace: Workspace, identity: Identity) -> list[Path]:
    """Return the files that `complete` would add. Fail now if one of them cannot be written."""
    missing = list(missing_files(workspace, identity))
    for path in missing:
        atomic.check_writable(path)
    identity_file = global_path(workspace) / "identity.yaml"
    if any(identity) and identity_file not in missing:
        workspace.warn(f"{identity_file} exists and is kept. Edit your name and language there.")
    return missing

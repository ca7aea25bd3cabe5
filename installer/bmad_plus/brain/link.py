"""Decide which brain a project is linked to, and which files say so."""

from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import json_text
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, home
from bmad_plus.brain.detect import LINK, OPT_OUT, Brain


class BrainChoice(NamedTuple):
    """A brain, or none. A reinstall detects again unless the user made the choice."""

    brain: Brain | None
    is_users: bool


def default_choice(workspace: Workspace) -> BrainChoice:
    if detect.has_opted_out(workspace):
        return BrainChoice(None, True)
    earlier = detect.read_link(workspace)
    if earlier.get("chosen") and not (
        git.tracks(workspace.root / LINK) or detect.is_link_unpacked(workspace)
    ):
        if brain := detect.linked(workspace):
            return BrainChoice(brain._replace(reason="you chose it earlier"), True)
        raise BmadError(  # it may be on a disk that is not mounted
            f"The brain that you chose, {earlier.get('linked_brain')}, is not there now. "
            "The link is kept; `bmad-plus brain link` changes it."
        )
    return BrainChoice(detect.detect(workspace), False)


def wanted_files(workspace: Workspace, choice: BrainChoice) -> dict[str, bytes | None]:
    """The project's files that record the choice; None for one that must not exist."""
    opt_out = trust.own_name(workspace.root, OPT_OUT)
    if choice.brain is None and not trust.is_trusted(workspace.memory):
        return {opt_out: b""}
    trust.check_links(workspace.memory)
    if git.tracks(workspace.root / LINK):
        if choice.brain is None:
            return {opt_out: b""}
        raise BmadError(detect.tracked_link(workspace, "left as it is"))
    if choice.brain is None:
        return {LINK: None, opt_out: b""}
    old = detect.read_link(workspace)
    new = old | {"linked_brain": str(choice.brain.path), "brain_type": choice.brain.type}
    is_same = old.get("linked_brain") == new["linked_brain"] and not detect.is_link_unpacked(workspace)
    if not is_same or "linked_at" not in old:
        new["linked_at"] = workspace.timestamp
    new.pop("chosen", None)
    if choice.is_users:
        new["chosen"] = True
    content = files.read_bytes(workspace.root / LINK) if new == old else f"{json_text(new, 2)}\n".encode()
    return {opt_out: None, LINK: content}


def missing_files(workspace: Workspace, identity: home.Identity) -> list[Path]:
    """What completing the global brain would add. It fails now if that cannot be written."""
    missing = list(home.missing_files(workspace, identity))
    for path in missing:
        atomic.check_writable(path)
    identity_file = detect.global_path(workspace) / "identity.yaml"
    if any(identity) and identity_file not in missing:
        workspace.warn(f"{identity_file} exists and is kept. Edit your name and language there.")
    return missing

"""Find the brain that a project should use, and say why."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.table import CLAUDE_CODE
from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import LOCAL, MEMORY
from bmad_plus.base.text import inline, sha256
from bmad_plus.base.workspace import Workspace

VARIABLE = "BMAD_PLUS_BRAIN"
LINK = f"{MEMORY}/.brain-link"
OPT_OUT = f"{LOCAL}/no-brain"
GLOBAL, PORTFOLIO, CLAUDE = "bmad-global", "portfolio", "claude-memory"
OWN_NOTES = ("decisions.md", "lessons.md", "patterns.md")
_ENTRY_POINTS = ("index.md", "readme.md", "memory.md", "agents.md", "claude.md", "home.md", "start.md")


class Brain(NamedTuple):
    path: Path
    type: str
    reason: str

    def entry_point(self) -> Path | None:
        """Return the page from which to start reading the brain, if it has one."""
        with suppress(OSError):
            pages = {name.lower().lstrip("_0-. "): name for name in sorted(os.listdir(self.path))[::-1]}
            return next((self.path / pages[name] for name in _ENTRY_POINTS if name in pages), None)
        return None

    def as_json(self) -> dict[str, str]:
        return {"linked_brain": str(self.path), "brain_type": self.type, "reason": self.reason}


def global_path(workspace: Workspace) -> Path:
    """Return the global brain's folder, which may not exist yet. Fail if there is no home folder."""
    place = _global_folder(workspace)
    if place is None or not os.path.isdir(workspace.home or ""):
        raise BmadError(
            "There is no home folder to keep the global brain in. Set HOME to an existing folder."
        )
    return place


def path_hash(project: Path) -> str:
    """Return a project's id, which is also the name of its card."""
    path = re.sub(r"^[A-Z]:", lambda drive: drive[0].lower(), str(project))
    return sha256(os.fsencode(path))[:8]


def is_at_home(workspace: Workspace, brain: Brain) -> bool:
    """Tell whether this is the global brain itself, with the project index, and not a copy elsewhere."""
    return brain.path == _global_folder(workspace)


def at(workspace: Workspace, path: Path, reason: str) -> Brain:
    """Return the brain in a folder. Its place and layout decide what the tool may write there."""
    for known, kind in ((_global_folder(workspace), GLOBAL), (_claude_memory(workspace), CLAUDE)):
        if known and paths.real(path) == paths.real(known):
            return Brain(known, kind, reason)
    return Brain(path, _type_by_layout(workspace, path), reason)


def named(workspace: Workspace, folder: str) -> Brain:
    """Return the brain in a folder that the user named."""
    path = Path(os.path.abspath(os.path.expanduser(folder)))
    brain = at(workspace, path, "you chose it")
    if not os.path.isdir(path) and brain.type != GLOBAL:
        raise BmadError(f"{path} is not a folder, so it cannot be a brain. Create it, or check the path.")
    return brain


def candidates(workspace: Workspace) -> Iterator[Brain]:
    """Yield every brain that exists, best first."""
    if from_variable := _from_variable(workspace):
        yield from_variable
    yield from _brains_on_disk(workspace)


def detect(workspace: Workspace) -> Brain:
    """Return the brain to link, which may be a global one that is still to be created."""
    found = next(candidates(workspace), None)
    return found or Brain(global_path(workspace), GLOBAL, "no other brain was found")


def has_opted_out(workspace: Workspace) -> bool:
    return os.path.exists(workspace.root / trust.own_name(workspace.root, OPT_OUT))


def in_use(workspace: Workspace) -> Brain | None:
    """Return the project's brain, and warn if it is not the one that the project's files ask for."""
    brain, problem = choose(workspace)
    if problem:
        workspace.warn(problem)
    return brain


def brain_problem(workspace: Workspace) -> str | None:
    """Say why the brain in use is not the one that the project's files ask for, with the remedy."""
    return choose(workspace)[1]


def choose(workspace: Workspace) -> tuple[Brain | None, str | None]:
    """Return the brain in use, and the `brain_problem` if there is one."""
    if from_variable := _from_variable(workspace):
        return from_variable, None
    if has_opted_out(workspace):
        return None, None
    brain, problem = _follow_link(workspace)
    opt_out = workspace.root / OPT_OUT
    if problem is None and os.path.lexists(opt_out):
        reason = trust.why_ignored(workspace.root, opt_out)
        problem = f"{reason} Delete it, or run `bmad-plus brain link --no-brain`."
    return brain or next(_brains_on_disk(workspace), None), problem


def read_link(workspace: Workspace) -> dict[str, Any]:
    with suppress(UnreadableError):
        return files.read_json(workspace.root / LINK, within=trust.Area("the project", workspace.root)) or {}
    return {}


def linked(workspace: Workspace) -> Brain | None:
    """Return the brain that `.brain-link` names, if the link can be trusted on this machine."""
    return _follow_link(workspace)[0]


def is_link_unpacked(workspace: Workspace) -> bool:
    path = paths.real(workspace.root / LINK)
    return path.exists() and trust.was_unpacked(path)


def tracked_link(workspace: Workspace, fate: str) -> str:
    """Return the message for a link that git tracks. `fate` says what becomes of the link."""
    remedy = git.refusal(workspace.root) or f"Run `git rm --cached {LINK}`, then `bmad-plus brain link`."
    return f"git tracks {LINK}, which belongs to one machine, so it is {fate}. {remedy}"


def _global_folder(workspace: Workspace) -> Path | None:
    return workspace.home and workspace.home / ".bmad-plus" / "brain"


def _claude_memory(workspace: Workspace) -> Path | None:
    """Return the memory folder of the Claude Code profile in use."""
    folder = CLAUDE_CODE.home_folder(workspace)
    return folder and folder / "memory"


def _type_by_layout(workspace: Workspace, path: Path) -> str:
    """Return GLOBAL for a folder that is laid out as the global brain is, and PORTFOLIO for any other.

    A `_brain` folder in or above the project may have come with a clone, so it is never GLOBAL.
    """
    if path.name == "_brain" and workspace.root.is_relative_to(path.parent):
        return PORTFOLIO
    missing = [name for name in OWN_NOTES if not os.path.isfile(path / name)]
    return GLOBAL if os.path.isfile(path / "identity.yaml") and len(missing) <= 1 else PORTFOLIO


def _follow_link(workspace: Workspace) -> tuple[Brain | None, str | None]:
    """Return the linked brain, or else what is wrong with the link."""
    if not os.path.lexists(workspace.root / LINK) or not trust.is_trusted(workspace.memory):
        return None, None
    link = read_link(workspace)
    target = link.get("linked_brain")
    if not isinstance(target, str):
        return None, f"{LINK} cannot be read, so it is ignored. Run `bmad-plus brain link`."
    is_there = os.path.isabs(target) and os.path.isdir(target)
    detected = (paths.real(brain.path) for brain in _brains_on_disk(workspace))
    is_detected = is_there and paths.real(Path(target)) in detected
    if not is_detected and (problem := _link_problem(workspace, link, is_there)):
        return None, problem
    return at(workspace, Path(target), f"{LINK} names it"), None


def _link_problem(workspace: Workspace, link: dict[str, Any], is_there: bool) -> str | None:
    """Say why a link is not followed to a folder that would not be detected anyway. None if it is."""
    if git.tracks(paths.real(workspace.root / LINK)):
        return tracked_link(workspace, "ignored")
    if is_link_unpacked(workspace):
        return f"{LINK} came out of an archive, so it is ignored. Run `bmad-plus brain link PATH`."
    if not is_there:
        return (
            f"The linked brain is not at {inline(link['linked_brain'])}, so its notes are left out. "
            "Bring it back, or name its new place with `bmad-plus brain link PATH`."
        )
    was_detected_in_claude = link.get("brain_type") == CLAUDE and not link.get("chosen")
    if was_detected_in_claude and workspace.env.get(CLAUDE_CODE.home_variable):
        return f"{LINK} names another Claude profile, so it is ignored. Run `bmad-plus brain link`."
    return None


def _from_variable(workspace: Workspace) -> Brain | None:
    value = workspace.env.get(VARIABLE)
    if not value:
        return None
    path = Path(os.path.abspath(os.path.expanduser(value)))
    if os.path.isdir(path):
        return Brain(path, _type_by_layout(workspace, path), f"{VARIABLE} names it")
    workspace.warn(f"{VARIABLE} is ignored: {value} is not a folder.")
    return None


def _brains_on_disk(workspace: Workspace) -> Iterator[Brain]:
    for folder in (workspace.root, *workspace.root.parents):
        path = folder / "_brain"
        if os.path.isdir(path) and workspace.may_follow(path):
            yield Brain(path, PORTFOLIO, "a _brain folder is in the project or above it")
    if (at_home := _global_folder(workspace)) and os.path.isdir(at_home):
        yield Brain(at_home, GLOBAL, "your global brain exists")
    with suppress(OSError):
        if (memory := _claude_memory(workspace)) and set(os.listdir(memory)) - {".DS_Store"}:
            yield Brain(memory, CLAUDE, "Claude's memory folder has notes")

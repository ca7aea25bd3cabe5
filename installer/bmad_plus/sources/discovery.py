"""Find the places where a project, or an assistant working on it, already keeps notes."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files, git, paths, trust, worktree
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.sources import listing
from bmad_plus.sources.listing import SUFFIXES

_NAMES_THE_ADR_FOLDER = ".adr-dir"
_LONGEST_CLAUDE_SLUG = 200
# What lies in these folders is someone else's, a sample, or instructions that an assistant loads by itself.
_NOT_THE_PROJECTS_OWN = frozenset(
    """node-modules bower-components vendor vendored third-party thirdparty site-packages .venv venv dist
    build target test tests --tests-- testdata test-data fixture fixtures --fixtures-- example
    examples sample samples template templates -templates skills rules .clinerules
    worktrees -bmad .bmad""".split()
)


def inside(workspace: Workspace) -> list[str]:
    """Return the project's usual places for notes, from its root. A place within another is left out."""
    found = set()
    for name in worktree.names(workspace.root):
        if name.lower().endswith(SUFFIXES):
            found.add(_usual_place_of(name))
        elif posixpath.basename(name) == _NAMES_THE_ADR_FOLDER and _is_the_projects_own(name):
            found.add(_named_folder(workspace, name))
    places = {place for place in found if place and _is_really_inside(workspace, place)}
    return sorted(place for place in places if not any(place.startswith(f"{other}/") for other in places))


def _is_the_projects_own(name: str) -> bool:
    folders = listing.plain_path(name).split("/")[:-1]
    return _NOT_THE_PROJECTS_OWN.isdisjoint(folders) and ".agents" not in folders


def _usual_place_of(name: str) -> str | None:
    parts, plain = name.split("/"), listing.plain_path(name).split("/")
    if not _is_the_projects_own(name) or listing.is_no_note(parts[-1]):
        return None
    for depth in range(1, len(parts)):
        if not listing.FOLDERS.keys().isdisjoint(
            (plain[depth - 1], "/".join(plain[max(depth - 2, 0) : depth]))
        ):
            return "/".join(parts[:depth])
    return name if plain[-1] in listing.FILES else None


def _named_folder(workspace: Workspace, name: str) -> str | None:
    with suppress(BmadError):
        named = (files.read_text(workspace.root / name, files.INPUT_LIMIT) or "").strip().replace("\\", "/")
        folder = trust.inside(posixpath.normpath(posixpath.join(posixpath.dirname(name), named)))
        return folder if named and folder != "." else None
    return None


def _is_really_inside(workspace: Workspace, place: str) -> bool:
    path = paths.real(workspace.root / place)
    return path.is_relative_to(workspace.root) and os.path.exists(path)


def outside(workspace: Workspace) -> list[str]:
    """Return the folders in which Claude Code and Gemini keep their own memory of this project."""
    if workspace.home is None:
        return []
    folders = (*_of_claude(workspace, workspace.home), *_of_gemini(workspace, workspace.home))
    return list(dict.fromkeys(paths.real(folder).as_posix() for folder in folders if os.path.isdir(folder)))


def _of_claude(workspace: Workspace, home: Path) -> Iterator[Path]:
    chosen = os.path.expanduser(workspace.env.get("CLAUDE_CONFIG_DIR", ""))
    projects = (Path(chosen) if os.path.isabs(chosen) else home / ".claude") / "projects"
    for root in (_main_checkout(workspace.root), workspace.root):
        # Claude Code counts in UTF-16, where a character such as an emoji is two.
        slug = re.sub("[^A-Za-z0-9]", "-", re.sub("[\U00010000-\U0010ffff]", "--", str(root)))
        if len(slug) <= _LONGEST_CLAUDE_SLUG:
            yield projects / slug / "memory"
        else:  # a hash follows the part that is kept
            yield from projects.glob(f"{slug[:_LONGEST_CLAUDE_SLUG]}-*/memory")


def _main_checkout(root: Path) -> Path:
    """Return the repository's first checkout, whose Claude Code memory its worktrees and subfolders share."""
    shared = git.run(root, "rev-parse", "--git-common-dir")
    folder = paths.real(root / shared.strip()) if shared else None
    return folder.parent if folder and folder.name == ".git" else git.top_level(root) or root


def _of_gemini(workspace: Workspace, home: Path) -> Iterator[Path]:
    with suppress(UnreadableError):
        projects = (files.read_json(home / ".gemini" / "projects.json") or {}).get("projects")
        for path, name in projects.items() if isinstance(projects, dict) else ():
            if os.path.normcase(path) == os.path.normcase(workspace.root) and re.fullmatch(
                r"\w[\w.-]*", str(name)
            ):
                yield home / ".gemini" / "tmp" / name / "memory"

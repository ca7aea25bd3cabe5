"""Find the projects under a folder."""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import is_project
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import project, stacks
from bmad_plus.brain.cards import CardValues
from bmad_plus.brain.project import Project, Thresholds, describe

_PART_NAMES = frozenset({"frontend", "backend", "client", "server", "src", "tests", "docs", "examples"})
_PARTS_ASKED_OF_GIT = 200


class Scan(NamedTuple):
    projects: list[Project]
    skipped: list[str]


def scan(workspace: Workspace, depth: int, thresholds: Thresholds) -> Scan:
    """Scan from the workspace's root, which need not be a project itself."""
    finder = _Finder(workspace)
    roots = finder.projects_under(depth)
    if str(workspace.root) in finder.skipped:
        raise BmadError(f"{workspace.root} cannot be read. Check its permissions.")
    projects = []
    for root in roots:
        projects.append(describe(workspace, root, thresholds))
        workspace.progress("Reading projects", len(projects), len(roots))
    return Scan(projects, finder.skipped)


class _Finder:
    """Searches a folder for projects, and lists in `skipped` what it could not enter."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen: set[str] = set()
        self.skipped: list[str] = []

    def projects_under(self, depth: int) -> list[Path]:
        top = self._workspace.root
        is_marked, children = self._look_in(str(top))
        found = self._search(children, depth)
        if not is_marked:
            return sorted(found)
        if not found:
            return [top]
        if self._is_monorepo(top, found):
            return [top, *sorted(filter(_has_git, found))]
        return sorted([*found, top] if is_project(top) else found)

    def _search(self, level: list[str], depth: int) -> list[Path]:
        """Return the projects in and below some folders."""
        # Breadth first, so that a linked folder is reached by its shortest path.
        found = []
        for _ in range(depth):
            below = []
            for folder in level:
                is_root, children = self._look_in(folder)
                if not is_root:
                    below += children
                    continue
                found.append(paths.on_disk(Path(folder)))
                if not _has_git(folder):  # its marker may be a stray one
                    below += filter(_has_git, children)
            level = below
        return found

    def _is_monorepo(self, top: Path, found: list[Path]) -> bool:
        """Tell a project with parts from a folder of projects with a stray marker or dotfiles."""
        if top == self._workspace.home:
            return False
        if _declares_members(top):
            return True
        parts = [root.relative_to(top).as_posix() for root in found if root.is_relative_to(top)]
        if not any(map(_has_git, found)) and _PART_NAMES.issuperset(parts):
            return bool(parts)
        return _has_git(top) and _tracks_any(top, parts)

    def _look_in(self, folder: str) -> tuple[bool, list[str]]:
        """Return whether the folder is a project, and the subfolders that may be searched."""
        target = os.path.realpath(folder)
        if target in self._seen:
            return False, []
        self._seen.add(target)
        self._workspace.progress("Looking for projects", len(self._seen), 0)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError:
            self.skipped.append(folder)
            return False, []
        names = {entry.name for entry in entries}
        if project.is_environment(folder):
            return False, []
        children, is_root = [], ".git" in names
        for entry in entries:
            if os.path.isdir(entry):
                if project.is_skipped(entry):
                    continue
                if trust.is_link(entry) and not self._workspace.may_follow(entry.path):
                    self.skipped.append(entry.path)
                elif not self._is_way_out(entry):
                    children.append(entry.path)
            elif trust.is_link(entry) and not os.path.exists(entry):
                self.skipped.append(entry.path)
            elif stacks.marker_of(entry.name):
                is_root = True
        has_memory = bool(names & {".agents", ".bmad", "_bmad"}) and is_project(Path(folder))
        return is_root or has_memory, children

    def _is_way_out(self, entry: os.DirEntry[str]) -> bool:
        """Tell whether this is a link back to the scanned folder or above it, or macOS's ~/Library."""
        if trust.is_link(entry):
            return self._workspace.root.is_relative_to(os.path.realpath(entry))
        return entry.name == "Library" and Path(entry.path).parent == self._workspace.home


def pick(projects: list[Project], cards: dict[Path, CardValues], names: list[str]) -> list[Project]:
    """Return the projects that the user means, each by its id, its path or the name on its card."""
    chosen = {}
    for name in names:
        fitting = [p for p in projects if name == p.hash]
        fitting = fitting or [p for p in projects if name in (cards[p.path]["name"], str(p.path))]
        if len(fitting) != 1:
            candidates = "".join(f"\n  {project.hash}  {project.path}" for project in fitting)
            raise BmadError(
                f"'{name}' names {plural(len(fitting), 'project')}. Use an id from the scan.{candidates}"
            )
        chosen[fitting[0].path] = fitting[0]
    return list(chosen.values())


def _has_git(folder: str | Path) -> bool:
    return os.path.exists(f"{folder}/.git")


def _declares_members(top: Path) -> bool:
    """Tell whether a build file says that subfolders are parts of this project."""
    for pattern, sign in stacks.MONOREPO_SIGNS.items():
        for path in top.glob(pattern):
            with suppress(UnreadableError):
                if sign in (files.read_text(path, files.INPUT_LIMIT) or ""):
                    return True
    return False


def _tracks_any(top: Path, parts: list[str]) -> bool:
    own = [f":(literal){part}" for part in parts if not _has_git(top / part)]
    return bool(own and git.run(top, "ls-files", "--", *own[:_PARTS_ASKED_OF_GIT]))

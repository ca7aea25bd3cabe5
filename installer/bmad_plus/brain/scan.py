"""Find the projects under a folder."""

import os
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import files, git, paths, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import is_project
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import project, stacks
from bmad_plus.brain.cards import Projects
from bmad_plus.brain.project import Thresholds, has_git

_PART_NAMES = frozenset({"frontend", "backend", "client", "server", "src", "tests", "docs", "examples"})
_PARTS_ASKED_OF_GIT = 200


class Scan:
    """Searches from the workspace's root, which need not be a project itself."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._seen: set[str] = set()
        self.skipped: list[str] = []  # what could not be entered

    def projects(self, depth: int, thresholds: Thresholds) -> Projects:
        roots, projects = self._roots(depth), {}
        for root in roots:
            projects[root] = project.describe(self._workspace, root, thresholds)
            self._workspace.progress("Reading projects", len(projects), len(roots))
        return projects

    def _roots(self, depth: int) -> list[Path]:
        top = self._workspace.root
        is_marked, children = self._look_in(str(top))
        if str(top) in self.skipped:
            raise BmadError(f"{top} cannot be read. Check its permissions.")
        found = self._search(children, depth)
        if not is_marked:
            return sorted(found)
        if not found:
            return [top]
        if self._is_monorepo(top, found):
            return [top, *sorted(filter(has_git, found))]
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
                is_real = folder in self._seen  # no link led here, so it is spelled as the disk has it
                found.append(Path(folder) if is_real else paths.on_disk(Path(folder)))
                if not has_git(folder):  # its marker may be a stray one
                    below += filter(has_git, children)
            level = below
        return found

    def _is_monorepo(self, top: Path, found: list[Path]) -> bool:
        """Tell a project with parts from a folder of projects with a stray marker or dotfiles."""
        if top == self._workspace.home:
            return False
        if _declares_members(top):
            return True
        parts = [root.relative_to(top).as_posix() for root in found if root.is_relative_to(top)]
        if not any(map(has_git, found)) and _PART_NAMES.issuperset(parts):
            return bool(parts)
        own = [f":(literal){part}" for part in parts if not has_git(top / part)]
        return bool(has_git(top) and own and git.run(top, "ls-files", "--", *own[:_PARTS_ASKED_OF_GIT]))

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


def pick(cards: Projects, names: list[str]) -> list[Path]:
    """Return the projects that the user means, each by its id, its path or the name on its card."""
    chosen = []
    for name in names:
        fitting = [path for path, card in cards.items() if name == card["hash"]]
        fitting = fitting or [path for path, card in cards.items() if name in (card["name"], str(path))]
        if len(fitting) != 1:
            candidates = "".join(f"\n  {cards[path]['hash']}  {path}" for path in fitting)
            raise BmadError(
                f"'{name}' names {plural(len(fitting), 'project')}. Use an id from the scan.{candidates}"
            )
        chosen += fitting
    return chosen


def _declares_members(top: Path) -> bool:
    """Tell whether a build file says that subfolders are parts of this project."""
    for pattern, sign in stacks.MONOREPO_SIGNS.items():
        for path in top.glob(pattern):
            with suppress(UnreadableError):
                if sign in (files.read_text(path, files.INPUT_LIMIT) or ""):
                    return True
    return False

"""What the planner knows and has decided so far."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.install import ownership
from bmad_plus.install.disk import State
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.steps import FileConflict, Step, StepAction, StepReason, skipped
from bmad_plus.install.tree import Tree
from bmad_plus.packs.pack import SKILLS, PackFile

Base = TypeVar("Base")
# The text that settles a conflict, or None to leave it open.
Settle = Callable[[FileConflict], str | None]


class Planner:
    """Stages changes in a tree, and records in `new` what the tool then owns."""

    def __init__(self, tree: Tree, old: Manifest, new: Manifest, settle: Settle | None = None) -> None:
        self.tree, self.old, self.new = tree, old, new
        self.settle: Settle = settle or (lambda conflict: None)
        self.steps: list[Step] = []
        self.conflicts: list[FileConflict] = []
        self.node_folders: tuple[str, ...] = ()  # they hold the Node tool's files, which may be replaced
        self.bases = dict(old.files)  # by the paths that the files have once they are moved
        self.departed: dict[str, tuple[State, PackFile]] = {}  # dropped or renamed files, with their bases
        self.secrets = secret_paths(old)  # and the paths that those files are moved to
        new.created = list(old.created)

    def report(
        self, path: str, action: StepAction, reason: StepReason = StepReason.NONE, *names: str
    ) -> None:
        self.steps.append(Step(path, action, reason, names))

    def unreport(self, path: str) -> None:
        """Take back the report that a file is removed."""
        self.steps = [step for step in self.steps if (step.path, step.action) != (path, StepAction.REMOVED)]

    def concerned(self, wanted: Collection[str], old: Collection[str]) -> list[str]:
        """An old path that a link now leads to a wanted file is forgotten, not cleaned up."""
        live = {self.tree.name(path) for path in wanted}
        return sorted([*wanted, *(path for path in old if self.tree.name(path) not in live)])

    @contextmanager
    def skipping_trouble(self, path: str, old: dict[str, Base], new: dict[str, Base]) -> Iterator[None]:
        """A file that cannot be used stops nothing else, and keeps its base."""
        reported = len(self.steps)
        try:
            yield
        except UnreadableError as error:
            self.steps[reported:] = [skipped(path, error)]
            if path in old:
                new[path] = old[path]

    def stage(self, path: str, data: bytes | None) -> None:
        """Write or remove a file that needs no merge."""
        before = self.tree.data(path)
        if data == before:
            return
        if data is None:
            self.tree.remove(path)
            self.report(path, StepAction.REMOVED)
        else:
            self.tree.put(path, data)
            self.report(path, StepAction.CREATED if before is None else StepAction.UPDATED)

    def store_shared(self, path: str, document: files.Document | None, source: str) -> None:
        """Write a file that the user shares with us, and remove it if we made it and it is now empty."""
        if document is None:
            self.new.created.append(path)
        if source.strip() or path not in self.new.created:
            self.tree.put(path, encode(path, document or files.Document(""), source))
        else:
            self.tree.remove(path)
            self.new.created.remove(path)

    def keep_copy(self, path: str, data: bytes) -> None:
        self.tree.put(ownership.place_for_copy(self.tree.root, path, data), data)


def secret_paths(manifest: Manifest) -> set[str]:
    """Return the files that hold a secret answer, in the skills' folders and in their copies."""
    paths = {
        f"{place}/{pack.skill}/{path}"
        for pack in manifest.added_packs
        for path in pack.provenance.secret_files
        for place in (SKILLS, *manifest.shared_with)
    }
    return paths & manifest.files.keys()


def encode(path: str, document: files.Document, source: str) -> bytes:
    try:
        return document.encode(source)
    except BmadError as error:
        raise UnreadableError(f"{path}: {error}") from None

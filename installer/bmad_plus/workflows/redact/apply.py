"""Carry a redaction out, in an order that lets a second run finish one that was cut short."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from bmad_plus.base import atomic, files, locks, paths
from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import Brain
from bmad_plus.workflows.redact import caches, plan
from bmad_plus.workflows.redact.contents import Cleaner
from bmad_plus.workflows.redact.forms import Secret
from bmad_plus.workflows.redact.places import PlaceKind
from bmad_plus.workflows.redact.plan import Action, Redaction


def redact(
    workspace: Workspace, brain: Brain | None, secret: Secret, forget_vectors: Callable[[], object]
) -> Redaction:
    """It looks again under the locks, so that a note written since the preview is not missed."""
    with ExitStack() as held:
        held.enter_context(workspace.locked())
        if workspace.home and workspace.home.is_dir() and detect.global_path(workspace).is_dir():
            held.enter_context(setup.locked(workspace))
        redaction = plan.prepare(workspace, brain, secret)
        cleaner = Cleaner(secret, redaction.new_names)
        try:
            caches.drop(workspace)  # first, since a second run could no longer tell that they hold it
            _change_files(workspace, redaction, cleaner)
            forget_vectors()
            caches.drop(workspace)  # readers take no lock, and one may have filled them again
        except (BmadError, OSError) as error:
            raise BmadError(f"The text is not yet gone. {cleaner.without(explain(error))}") from None
    return redaction


def _change_files(workspace: Workspace, redaction: Redaction, cleaner: Cleaner) -> None:
    changes = [place for place in redaction.changes if place.kind != PlaceKind.CACHE]
    for place in changes:
        if place.action == Action.DELETE:
            atomic.remove(place.path)
    for done, place in enumerate(changes):
        workspace.progress("Changing files", done, len(changes))
        if place.action == Action.REPLACE:
            with locks.on_folder(paths.real(place.path).parent):
                atomic.retrying(partial(_rewrite, place.path, cleaner))
    # Last, because a second run learns from the old names which links to mend.
    for place in changes:
        if place.new_name:
            atomic.rename(place.path, place.new_name)


def _rewrite(path: Path, cleaner: Cleaner) -> None:
    before = files.read_bytes(path, plan.SIZE_LIMIT)
    if before is not None and (after := cleaner.clean(before, path.name).data) != before:
        atomic.write_over(path, before, after)

"""Plan what an install puts in `config.yaml`. The file is the user's, so nothing ever removes it."""

from contextlib import suppress

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import CONTEXT
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats.markdown import scan
from bmad_plus.install.choices import Request
from bmad_plus.install.planner.state import Planner, encode
from bmad_plus.install.steps import skipped
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed


def plan(workspace: Workspace, planner: Planner, request: Request) -> None:
    """An install that only sets up a clone adds nothing, so `git status` stays clean there."""
    changes_the_packs = planner.new.render_digest != planner.old.render_digest
    if not (changes_the_packs or request.layout):
        return
    path = config.path_of(workspace).relative_to(workspace.root).as_posix()
    try:
        before = planner.tree.data(path)
        document = files.decode(before or b"", path)
        source = _wanted(workspace, document, request, changes_the_packs)
        if source != document.source:
            planner.stage(path, encode(path, document, source))
    except UnreadableError as error:
        if request.layout:
            raise
        planner.steps.append(skipped(path, error))


def _wanted(workspace: Workspace, document: files.Document, request: Request, may_name: bool) -> str:
    from bmad_plus.sources import config

    source, newline = document.source, document.newline
    values = config.parse(source).values
    if request.layout and request.layout != (values.get("layout") or NoteLayout.LOG):
        source = config.with_value(source, "layout", request.layout.value, newline)
    if (may_name or source != document.source) and not values.get("name"):
        source = config.with_value(source, "name", _first_name(workspace), newline)
    if request.sources:
        source = config.with_sources(source, [Listed(path) for path in request.sources], newline)
    return source


def _first_name(workspace: Workspace) -> str:
    """Notes from an earlier install hold the name that the project had in its first folder."""
    with suppress(UnreadableError):
        if not trust.leaves(workspace.root / CONTEXT, workspace.root):
            name = scan(files.read_text(workspace.root / CONTEXT) or "").front.get("project", "")
            if name[:1].isalnum():  # and not a template's placeholder
                return name
    return workspace.root.name

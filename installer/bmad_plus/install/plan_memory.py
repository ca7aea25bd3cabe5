"""Plan what the memory starts with: its first notes, `config.yaml` and the link to a brain.

These files are the user's from then on, so no update or uninstall removes them.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files, paths, trust
from bmad_plus.base.errors import OutOfReachError, UnreadableError
from bmad_plus.base.paths import CONTEXT, MEMORY
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import Identity
from bmad_plus.formats.markdown import scan
from bmad_plus.install import ownership
from bmad_plus.install.planner import Planner, encode, skipped
from bmad_plus.install.state import Request
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.packs.pack import PackFile
from bmad_plus.sources import config
from bmad_plus.sources.config import Listed

SESSIONS = f"{MEMORY}/sessions"


class GlobalBrain(NamedTuple):
    """What the global brain needs for the project's link to lead somewhere."""

    identity: Identity
    missing: list[Path]
    link_files: list[str]


def plan_seeds(planner: Planner, seeds: dict[str, PackFile]) -> None:
    """Write each seed where nothing is yet."""
    for path, seed in seeds.items():
        if paths.namesake(planner.tree.root / path):  # the notes are read and written in any case
            continue
        if trouble := ownership.path_problem(planner.tree.root, path):
            planner.items.append(skipped(path, trouble))
        elif not planner.tree.exists(path):
            planner.stage(path, seed.data)


def plan_ignore_file(planner: Planner) -> None:
    """Make git ignore the link to the brain, which holds a path of this machine."""
    try:
        content = planner.tree.data(ownership.IGNORE_FILE) or b""
    except OutOfReachError as error:
        planner.items.append(skipped(ownership.IGNORE_FILE, error))
        return
    if {b".brain-link", b"/.brain-link"}.isdisjoint(content.split()):
        gap = b"\n" if content and not content.endswith(b"\n") else b""
        planner.stage(ownership.IGNORE_FILE, content + gap + b".brain-link\n")


def plan_sessions_folder(planner: Planner) -> str | None:
    """Plan the empty folder for handoffs. Return what is in the way, if anything."""
    trouble = ownership.path_problem(planner.tree.root, SESSIONS)
    if trouble is None and not os.path.lexists(planner.tree.root / SESSIONS):
        planner.tree.empty_folders.append(SESSIONS)
    return trouble


def plan_config(workspace: Workspace, planner: Planner, request: Request) -> None:
    """Plan `config.yaml`. An install that only sets up a clone adds nothing, so `git status` stays clean."""
    changes_the_packs = planner.new.render_digest != planner.old.render_digest
    if not (changes_the_packs or request.layout):
        return
    path = config.path_of(workspace).relative_to(workspace.root).as_posix()
    try:
        before = planner.tree.data(path)
        document = files.decode(before or b"", path)
        source = _config_text(workspace, document, request, changes_the_packs)
        if source != document.text:
            planner.stage(path, encode(path, document, source))
    except UnreadableError as error:
        if request.layout:
            raise
        planner.items.append(skipped(path, error))


def plan_brain(
    workspace: Workspace, planner: Planner, request: Request
) -> tuple[Brain | None, GlobalBrain | None]:
    """Stage the link. Return the linked brain and, if that is the global one, what it still needs."""
    choice = request.brain or setup.default_choice(workspace)
    link_files = setup.wanted_files(workspace, choice)
    at_home = None
    if choice.brain and detect.is_at_home(workspace, choice.brain):
        at_home = GlobalBrain(
            request.identity, setup.files_to_complete(workspace, request.identity), [*link_files]
        )
    for path, content in link_files.items():
        planner.stage(path, content)
    return choice.brain, at_home


def _config_text(workspace: Workspace, document: files.Document, request: Request, may_name: bool) -> str:
    source, newline = document.text, document.newline
    values = config.parse(source).values
    if request.layout and request.layout != (values.get("layout") or NoteLayout.LOG):
        source = config.with_value(source, "layout", request.layout.value, newline)
    if (may_name or source != document.text) and not values.get("name"):
        source = config.with_value(source, "name", _first_name(workspace), newline)
    if request.sources:
        source = config.with_sources(source, [Listed(path) for path in request.sources], newline)
    return source


def _first_name(workspace: Workspace) -> str:
    """Return the project's name: the one in notes from an earlier install, or else the folder's."""
    with suppress(UnreadableError):
        if not trust.leaves(workspace.root / CONTEXT, workspace.root):
            name = scan(files.read_text(workspace.root / CONTEXT) or "").front.get("project", "")
            if name[:1].isalnum():  # and not a template's placeholder
                return name
    return workspace.root.name

"""Plan what a notes' folder starts with. Nothing here is ever updated or removed."""

import os

from bmad_plus.base import paths
from bmad_plus.base.paths import MEMORY
from bmad_plus.install import ownership, reach
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import skipped
from bmad_plus.packs.pack import PackFile

SESSIONS = f"{MEMORY}/sessions"


def plan_seeds(planner: Planner, seeds: dict[str, PackFile]) -> None:
    for path, seed in seeds.items():
        if paths.namesake(planner.tree.root / path):  # the notes are read and written in any case
            continue
        if trouble := reach.trouble(planner.tree.root, path):
            planner.steps.append(skipped(path, trouble))
        elif not planner.tree.exists(path):
            planner.stage(path, seed.data)


def plan_ignore_file(planner: Planner) -> None:
    try:
        content = planner.tree.data(ownership.IGNORE_FILE) or b""
    except reach.OutOfReachError as error:
        planner.steps.append(skipped(ownership.IGNORE_FILE, error))
        return
    if {b".brain-link", b"/.brain-link"}.isdisjoint(content.split()):
        gap = b"\n" if content and not content.endswith(b"\n") else b""
        planner.stage(ownership.IGNORE_FILE, content + gap + b".brain-link\n")


def plan_sessions_folder(planner: Planner) -> str | None:
    """Returns what is in the way, if anything."""
    trouble = reach.trouble(planner.tree.root, SESSIONS)
    if trouble is None and not os.path.lexists(planner.tree.root / SESSIONS):
        planner.tree.empty_folders.append(SESSIONS)
    return trouble

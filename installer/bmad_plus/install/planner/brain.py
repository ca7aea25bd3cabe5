"""Plan the link to a brain, and the first files of a global one."""

from pathlib import Path
from typing import NamedTuple

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect, setup
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import Identity
from bmad_plus.install.choices import Request
from bmad_plus.install.planner.state import Planner


class GlobalBrain(NamedTuple):
    """What the global brain needs for the project's link to lead somewhere."""

    identity: Identity
    missing: list[Path]
    link_files: list[str]


def plan(workspace: Workspace, planner: Planner, request: Request) -> tuple[Brain | None, GlobalBrain | None]:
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

"""Take the choice of a brain from the flags, and say which one is in use."""

import click

from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import detect
from bmad_plus.brain.detect import Brain
from bmad_plus.brain.setup import BrainChoice
from bmad_plus.cli.ui.console import Console, tilde


def chosen_brain(workspace: Workspace, path: str | None, no_brain: bool) -> BrainChoice | None:
    if path is not None and no_brain:
        raise click.UsageError("Name a brain or give --no-brain, not both.")
    if path is not None:
        return BrainChoice(detect.named(workspace, path), True)
    return BrainChoice(None, True) if no_brain else None


def say_brain(console: Console, workspace: Workspace, brain: Brain | None) -> None:
    if brain is None:
        console.say("Brain: none. `bmad-plus brain link` links one.")
    else:
        console.say(f"Brain: {tilde(workspace, brain.path)} ({brain.type}), because {brain.reason}.")


def warn_if_overruled(console: Console, workspace: Workspace, linked: Brain | None) -> None:
    used = detect.in_use(workspace)
    if used and used.path != (linked and linked.path):
        console.warn(f"{used.path} is used for now, because {used.reason}.")

"""`brain show`."""

from bmad_plus.brain import detect
from bmad_plus.cli import options
from bmad_plus.cli.console import Console, tilde
from bmad_plus.cli.show_plan import say_brain


@options.command("bmad-plus brain show")
def show(console: Console) -> None:
    """Say which brain is in use, and why."""
    workspace = console.workspace().project_or_here()
    brain = detect.in_use(workspace)
    page = brain.entry_point() if brain else None
    described = brain.as_json() if brain else dict.fromkeys(("linked_brain", "brain_type", "reason"))
    console.data({**described, "entry_point": page and str(page)})
    say_brain(console, workspace, brain)
    if page:
        console.say(f"Entry point: {tilde(workspace, page)}")

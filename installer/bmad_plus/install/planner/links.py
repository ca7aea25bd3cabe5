"""Plan the links from an assistant's own folder to the skills."""

from bmad_plus.base import paths, trust
from bmad_plus.install.disk import FileBytes, Symlink
from bmad_plus.install.planner.state import Planner
from bmad_plus.install.steps import StepAction, StepReason


def plan(planner: Planner, wanted: dict[str, str]) -> None:
    for path in sorted(wanted.keys() | planner.old.links.keys()):
        place = planner.tree.root / path
        if place.is_dir() and not trust.is_link(place):
            continue
        with planner.skipping_trouble(path, planner.old.links, planner.new.links):
            if path in wanted:
                _bring(planner, path, wanted[path])
            elif _leads_to(planner, path, planner.old.links[path]):
                planner.tree.remove(path)
                planner.report(path, StepAction.REMOVED)


def _leads_to(planner: Planner, path: str, target: str) -> bool:
    state = planner.tree.read(path)
    if isinstance(state, FileBytes):  # where links are switched off, git checks one out as a file
        return state.data == target.encode()
    return state == Symlink(target)


def _bring(planner: Planner, path: str, target: str) -> None:
    place = planner.tree.root / path
    if planner.tree.read(path) is None:
        planner.tree.write(path, Symlink(target))
        action = StepAction.RESTORED if path in planner.old.links else StepAction.CREATED
        planner.report(path, action, StepReason.LINK)
        planner.new.links[path] = target
    elif _leads_to(planner, path, planner.old.links.get(path, target)):
        planner.new.links[path] = target
        if isinstance(planner.tree.read(path), FileBytes):
            planner.report(path, StepAction.SKIPPED, StepReason.LINK_IS_A_FILE)
    elif paths.real(place) != paths.real(place.parent / target):
        planner.report(path, StepAction.SKIPPED, StepReason.PLACE_TAKEN)
    elif path in planner.old.links:  # such as a junction that stands in for it on this machine
        planner.new.links[path] = planner.old.links[path]

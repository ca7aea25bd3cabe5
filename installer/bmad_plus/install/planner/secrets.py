"""Keep each file that holds a secret answer out of git, for as long as the file is there."""

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.install import ownership, reach
from bmad_plus.install.planner.files import is_unedited
from bmad_plus.install.planner.state import Planner, secret_paths
from bmad_plus.packs.pack import GITIGNORE, PackFile, ignoring


def plan(planner: Planner, wanted: dict[str, PackFile]) -> None:
    """Runs after the files are planned, since an edited one can outlive its pack and the pack's rules."""
    tree, current = planner.tree, secret_paths(planner.new)
    for path in sorted(current | planner.secrets):
        folder = ownership.skill_folder_of(path)
        data = None if reach.trouble(tree.root, path) else tree.data(path)
        if data is None or (path not in current and path in wanted and is_unedited(wanted[path], data)):
            continue
        if any(change.path == path for change in tree.changes()) and git.tracks(tree.root / path):
            raise BmadError(
                f"{path} would hold a secret answer, and git tracks it. "
                "Take it out of git with `git rm --cached`, then try again."
            )
        place = f"{folder}/{GITIGNORE}"
        rules = tree.data(place) or b""
        if (complete := ignoring(rules, [path.removeprefix(f"{folder}/")])) != rules:
            planner.unreport(place)
            planner.stage(place, complete)

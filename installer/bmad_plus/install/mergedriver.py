"""Register the notes' merge driver. Git keeps its command in each clone's own configuration."""

from bmad_plus import git
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.planner import UPDATED, Step
from bmad_plus.workspace import Workspace

NAME = "bmad-memory"
CONFIG = ".git/config"
# If the tool is gone, git's own merge still runs, so that no side is silently dropped.
_COMMAND = (
    "if command -v bmad-plus >/dev/null 2>&1; then bmad-plus memory merge %O %A %B --name %P; "
    "else git merge-file %A %O %B; fi"
)


def is_registered(workspace: Workspace) -> bool:
    return git.run(workspace.root, "config", "--local", f"merge.{NAME}.driver") is not None


def steps(workspace: Workspace, old: Manifest, new: Manifest) -> list[Step]:
    """What `sync` will do."""
    is_wanted = bool(new.options.get("merge_driver"))
    is_concerned = (is_wanted or old.options.get("merge_driver")) and git.top_level(workspace.root)
    if not is_concerned or is_wanted == is_registered(workspace):
        return []
    return [Step(CONFIG, UPDATED, f"merge driver {'added' if is_wanted else 'removed'}")]


def sync(workspace: Workspace, old: Manifest, new: Manifest) -> None:
    if new.options.get("merge_driver"):
        setting = ("config", "--local", f"merge.{NAME}.driver", _COMMAND)
        if not is_registered(workspace) and git.run(workspace.root, *setting) is None:
            workspace.warn("The merge driver needs git and a repository. Install again once you have both.")
    elif old.options.get("merge_driver"):
        git.run(workspace.root, "config", "--local", "--remove-section", f"merge.{NAME}")

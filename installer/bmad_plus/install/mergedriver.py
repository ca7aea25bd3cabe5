"""Register the notes' merge driver. Git keeps its command in each clone's own configuration."""

from bmad_plus import git
from bmad_plus.install.manifest import Manifest
from bmad_plus.workspace import Workspace

NAME = "bmad-memory"
# If the tool is gone, git's own merge still runs, so that no side is silently dropped.
_COMMAND = (
    "if command -v bmad-plus >/dev/null 2>&1; then bmad-plus memory merge %O %A %B --name %P; "
    "else git merge-file %A %O %B; fi"
)


def is_registered(workspace: Workspace) -> bool:
    return git.run(workspace.root, "config", "--local", f"merge.{NAME}.driver") is not None


def sync(workspace: Workspace, old: Manifest, new: Manifest) -> None:
    if new.options.get("merge_driver"):
        setting = ("config", "--local", f"merge.{NAME}.driver", _COMMAND)
        if not is_registered(workspace) and git.run(workspace.root, *setting) is None:
            workspace.warn("The merge driver needs git and a repository. Install again once you have both.")
    elif old.options.get("merge_driver"):
        git.run(workspace.root, "config", "--local", "--remove-section", f"merge.{NAME}")

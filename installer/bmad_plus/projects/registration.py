"""Give an installed project its card in the global brain."""

from pathlib import Path

from bmad_plus.base.workspace import Workspace
from bmad_plus.projects import project


def register(workspace: Workspace, installed: project.Installed, dry_run: bool) -> list[Path]:
    """Write the project's own card in the global brain, unless it already says what is installed."""
    # These load YAML, which an update has no use for.
    from bmad_plus.projects import cards
    from bmad_plus.projects.index import Index

    index = Index(workspace, only=workspace.root)
    card = index.card_at(workspace.root)
    if (
        card
        and card.values.get("packs_installed") == installed.packs
        and index.machine in card.machines
        and not card.values.get("missing_since")
    ):
        return []
    described = project.describe(workspace, workspace.root, project.Thresholds())._replace(
        installed=installed
    )
    return cards.save(workspace, [described], dry_run=dry_run).files

"""Everything that a person may want to look through, from one view of the notes."""

from typing import NamedTuple

from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.config import settings
from bmad_plus.notes.entry import Entry
from bmad_plus.workflows.code import anchors
from bmad_plus.workflows.health import checkup
from bmad_plus.workflows.health.findings import Finding
from bmad_plus.workflows.steps import listing
from bmad_plus.workflows.steps.listing import OpenStep


class Overview(NamedTuple):
    project: str
    day: str
    entries: list[Entry]
    origins: dict[tuple[str, str], str]  # by level and file: the level again, or the name of a source
    steps: list[OpenStep]
    findings: list[Finding]


def gather(catalogue: Catalogue, brain: Brain | None) -> Overview:
    return catalogue.steadily(lambda: _gather(catalogue, brain))


def _gather(catalogue: Catalogue, brain: Brain | None) -> Overview:
    entries = anchors.attach(catalogue, catalogue.entries(Filters(with_archived=True)))
    sources = {file: catalogue.source_of(*file) for file in {(e.level, e.source_file) for e in entries}}
    return Overview(
        project=settings.name_of(catalogue.workspace),
        day=catalogue.workspace.today.isoformat(),
        entries=entries,
        origins={
            file: source.name if source.is_foreign else source.level for file, source in sources.items()
        },
        steps=listing.everything(catalogue),
        findings=checkup.examine(catalogue, brain).findings,
    )

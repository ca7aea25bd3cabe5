"""Run every check on the notes, and sum up what each file holds."""

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.brain import detect
from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import FileFacts
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.status.entries import entry_findings
from bmad_plus.memory.status.files import file_findings
from bmad_plus.memory.status.findings import Finding, Severity
from bmad_plus.notes.entry import Level
from bmad_plus.sources.sources import SourceGroup


class FileSummary(NamedTuple):
    level: str
    file: str
    entries: int
    archived: int
    updated: str


class Health(NamedTuple):
    brain: Brain | None
    files: list[FileSummary]
    findings: list[Finding]

    @property
    def errors(self) -> int:
        return sum(finding.severity == Severity.ERROR for finding in self.findings)


def status(memory: Memory) -> Health:
    memory.brain = detect.choose(memory.workspace)[0]
    catalogue = memory.catalogue(SourceGroup.BRAIN, is_quiet=True)
    return catalogue.read_snapshot(lambda: examine(catalogue, memory.brain))


def examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    """Check the notes, and put errors before advice. Call it within a snapshot."""
    found = queries.readable_files(catalogue)
    findings = [*file_findings(catalogue, brain, found), *entry_findings(catalogue)]
    findings.sort(key=lambda f: (f.severity != Severity.ERROR, f.level != Level.PROJECT, f.file, f.line))
    return Health(brain, list(map(_summarise, found)), findings)


def by_folder(summaries: list[FileSummary]) -> list[FileSummary]:
    """Merge the summaries of the files in each folder, such as sessions/."""
    groups = defaultdict(list)
    for summary in summaries:
        groups[summary.level, _folder_of(summary)].append(summary)
    return [
        FileSummary(
            level,
            name,
            sum(summary.entries for summary in group),
            sum(summary.archived for summary in group),
            max(summary.updated for summary in group),
        )
        for (level, name), group in groups.items()
    ]


def _summarise(file: FileFacts) -> FileSummary:
    # The newest entry's date comes first, since a clone resets the files' times.
    updated = file.newest or datetime.fromtimestamp(max(file.saved_at, 0)).date().isoformat()
    return FileSummary(file.level, file.name, file.entries - file.archived, file.archived, updated)


def _folder_of(summary: FileSummary) -> str:
    if summary.level == Level.PROJECT and not is_own_file(summary.file):
        folder = summary.file.rpartition("/")[0]
        return f"{folder}/" if folder else summary.file
    first, slash, _ = summary.file.removeprefix(f"{MEMORY}/").partition("/")
    return first + slash

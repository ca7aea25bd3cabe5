"""Run every check, and put the findings in order."""

from typing import NamedTuple

from bmad_plus.brain.detect import Brain
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Level
from bmad_plus.workflows.health import of_entries, of_files, summaries
from bmad_plus.workflows.health.findings import Finding, Severity
from bmad_plus.workflows.health.summaries import FileSummary


class Health(NamedTuple):
    brain: Brain | None
    files: list[FileSummary]
    findings: list[Finding]

    @property
    def errors(self) -> int:
        return sum(finding.severity == Severity.ERROR for finding in self.findings)


def examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    return catalogue.steadily(lambda: _examine(catalogue, brain))


def _examine(catalogue: Catalogue, brain: Brain | None) -> Health:
    found = queries.readable_files(catalogue)
    findings = [*of_files.find(catalogue, brain, found), *of_entries.find(catalogue)]
    findings.sort(key=lambda f: (f.severity != Severity.ERROR, f.level != Level.PROJECT, f.file, f.line))
    return Health(brain, list(map(summaries.of_file, found)), findings)

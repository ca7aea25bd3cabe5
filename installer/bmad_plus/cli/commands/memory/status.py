"""`memory status`."""

from collections import Counter

import click

from bmad_plus.base.text import plural
from bmad_plus.cli import options
from bmad_plus.cli.commands.memory import open_memory
from bmad_plus.cli.console import Console, tilde
from bmad_plus.memory import replies
from bmad_plus.memory.status import health
from bmad_plus.memory.status.entries import REVIEW_AFTER_DAYS
from bmad_plus.memory.status.findings import Check, Finding, Severity
from bmad_plus.notes.entry import Level

_ADVICE_SHOWN_PER_CHECK = 20
_OLD_DECISIONS_SHOWN = 5
_MARGIN = " " * 8


@options.command("bmad-plus memory status --check")
@click.option("--check", is_flag=True, help="Exit 1 if there is an error. Advice does not count.")
def status(console: Console, check: bool) -> None:
    """Check the health of the notes, in the project and in the brain."""
    memory = open_memory(console)
    workspace, report = memory.workspace, health.status(memory)
    if console.as_json:
        console.data(replies.health(report))
    project = f"Project: {tilde(workspace, workspace.memory)}"
    brain = f"Brain: {tilde(workspace, report.brain.path)}" if report.brain else "No brain is linked."
    for level, title in ((Level.PROJECT, project), (Level.BRAIN, brain)):
        console.say(title, "bold")
        if rows := [summary[1:] for summary in health.by_folder(report.files) if summary.level == level]:
            console.table(("File", "Entries", "Archived", "Last update"), rows)
        console.say()
    _show_findings(console, report.findings)
    counts = f"{plural(report.errors, 'error')}, {len(report.findings) - report.errors} to review."
    console.say(counts if report.findings else "The notes are healthy.", "bold")
    options.fail_if(check and report.errors)


def _show_findings(console: Console, findings: list[Finding]) -> None:
    seen: Counter[str] = Counter()
    old = [finding for finding in findings if finding.check == Check.OLD_DECISION]
    is_grouped = len(old) > 1
    for finding in findings:
        if is_grouped and finding.check == Check.OLD_DECISION:
            continue
        is_error = finding.severity == Severity.ERROR
        if not is_error:
            seen[finding.check] += 1
        if is_error or seen[finding.check] <= _ADVICE_SHOWN_PER_CHECK:
            label = (f"{finding.severity:<8}", "red" if is_error else "yellow")
            console.parts(label, (f"{finding.place}: {finding.message}", ""))
            console.say(_MARGIN + finding.remedy, "dim")
    for name, count in seen.items():
        if (more := count - _ADVICE_SHOWN_PER_CHECK) > 0:
            console.say(f"And {more} more of the kind '{name}'; --json lists them all.")
    if is_grouped:
        summary = f"{len(old)} decisions have not been reviewed for over {REVIEW_AFTER_DAYS} days."
        console.parts((f"{Severity.ADVICE:<8}", "yellow"), (summary, ""))
        for finding in old[:_OLD_DECISIONS_SHOWN]:
            console.say(f"{_MARGIN}{finding.id}  {finding.place}: {finding.message}")
        if more := len(old[_OLD_DECISIONS_SHOWN:]):
            console.say(f"{_MARGIN}And {more} more; --json lists them all.")
        remedy = "Run `bmad-plus memory confirm ID...` for those that still hold."
        console.say(f"{_MARGIN}{remedy} Supersede or archive the others.", "dim")

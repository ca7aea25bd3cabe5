"""`doctor`."""

from itertools import groupby

from bmad_plus.base.text import plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.cli.show_doctor import Gravity, in_short, worded
from bmad_plus.install.doctor import examine

_COLOURS = {Gravity.OK: "green", Gravity.NOTE: "yellow", Gravity.PROBLEM: "red"}


@options.command("bmad-plus doctor")
@options.node_language
def doctor(console: Console) -> None:
    """Check the installation, and give a remedy for each problem."""
    diagnoses = list(examine(console.project()))
    findings = list(map(worded, diagnoses))
    problems = sum(finding.level is Gravity.PROBLEM for finding in findings)
    console.data({"problems": problems, "findings": [finding._asdict() for finding in findings]})
    for remedy, alike in groupby(in_short(diagnoses), key=lambda finding: finding.remedy):
        for finding in alike:
            console.parts((f"{finding.level:<9}", _COLOURS[finding.level]), (finding.message, ""))
        for line in remedy.splitlines():
            console.say(f"{'':<9}{line}", "dim")
    console.say(f"{plural(problems, 'problem')}." if problems else "No problem found.", "bold")
    options.fail_if(problems)

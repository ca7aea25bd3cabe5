"""`doctor`."""

from itertools import groupby

from bmad_plus.base.text import plural
from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install.doctor import Verdict, examine, summarised
from bmad_plus.install.target import InstallTarget
from bmad_plus.memory.guarding import in_force
from bmad_plus.memory.memory import Memory

_COLOURS = {Verdict.OK: "green", Verdict.NOTE: "yellow", Verdict.PROBLEM: "red"}


@options.command("bmad-plus doctor")
@show_packs.is_global
@options.node_language
def doctor(console: Console, is_global: bool) -> None:
    """Check the installation, and give a remedy for each problem."""
    target = show_packs.target(console, is_global) if is_global else InstallTarget(console.project())
    guards = []
    if not is_global:
        with Memory(target.workspace) as memory:
            guards = in_force.guards(memory.everyday_catalogue())
    diagnoses = [found._replace(remedy=target.advice(found.remedy)) for found in examine(target, len(guards))]
    problems = sum(diagnosis.level is Verdict.PROBLEM for diagnosis in diagnoses)
    console.data({"problems": problems, "findings": [diagnosis._asdict() for diagnosis in diagnoses]})
    for remedy, alike in groupby(summarised(diagnoses), key=lambda diagnosis: diagnosis.remedy):
        for diagnosis in alike:
            console.parts((f"{diagnosis.level:<9}", _COLOURS[diagnosis.level]), (diagnosis.message, ""))
        for line in remedy.splitlines():
            console.say(f"{'':<9}{line}", "dim")
    console.say(f"{plural(problems, 'problem')}." if problems else "No problem found.", "bold")
    options.fail_if(problems)

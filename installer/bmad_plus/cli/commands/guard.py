"""`guard`."""

import click

from bmad_plus.base.text import inline, plural
from bmad_plus.cli import options
from bmad_plus.cli.console import Console
from bmad_plus.guards.rule import Guard, describe
from bmad_plus.memory.guarding.changes import check
from bmad_plus.memory.memory import Memory


@options.command("bmad-plus guard --staged\nbmad-plus guard origin/main")
@click.argument("ref", required=False, type=options.text)
@click.option("--staged", "is_staged", is_flag=True, help="Check the index, as a commit would take it.")
def guard(console: Console, ref: str | None, is_staged: bool) -> None:
    """Check your changes against the notes that guard.

    With REF, it checks all that this branch has changed since it left REF. A breach exits 1.
    """
    with Memory(console.project()) as memory:
        verdict = check(memory, ref, is_staged)
    found = [
        {"file": one.path, "line": one.line, "field": one.field, "pattern": one.pattern} | _as_json(one.guard)
        for one in verdict.breaches
    ]
    retired = list(map(_as_json, verdict.retired))
    console.data({"guards": len(verdict.guards), "breaches": found, "retired": retired})
    for breach in verdict.breaches:
        place = f"{inline(console.path(breach.path))}:{breach.line}"
        console.parts((place, "bold"), (f": {breach.guard.title} (id {breach.guard.id})", ""))
        console.say(f"  {breach.ban}. {breach.guard.reason}".rstrip())
    for old in verdict.retired:
        console.say(f"This change retires or alters the guard '{old.title}': {describe(old.rule)}.", "yellow")
    count = f"{len(found)} breach{'' if len(found) == 1 else 'es'}" if found else "No breach"
    console.say(f"{count} of {plural(len(verdict.guards), 'guard')}.", "dim")
    options.fail_if(found)


def _as_json(found: Guard) -> dict[str, object]:
    return {"id": found.id, "title": found.title, "reason": found.reason, "note": found.place}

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
    with Memory(console.project()) as memory:  # only the project's notes count, so CI agrees with a clone
        guards, breaches, retired = check(memory.catalogue(), ref, is_staged)
    found = [
        {"file": one.path, "line": one.line, "field": one.field, "pattern": one.pattern} | _as_json(one.guard)
        for one in breaches
    ]
    console.data({"guards": len(guards), "breaches": found, "retired": list(map(_as_json, retired))})
    for breach in breaches:
        place = f"{inline(console.path(breach.path))}:{breach.line}"
        console.parts((place, "bold"), (f": {breach.guard.title} (id {breach.guard.id})", ""))
        console.say(f"  {breach.ban}. {breach.guard.reason}".rstrip())
    for old in retired:
        console.say(f"This change retires or alters the guard '{old.title}': {describe(old.rule)}.", "yellow")
    count = f"{len(found)} breach{'' if len(found) == 1 else 'es'}" if found else "No breach"
    console.say(f"{count} of {plural(len(guards), 'guard')}.", "dim")
    options.fail_if(found)


def _as_json(found: Guard) -> dict[str, object]:
    return {"id": found.id, "title": found.title, "reason": found.reason, "note": found.place}

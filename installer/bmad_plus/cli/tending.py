"""`memory consolidate`, `promote`, `export` and `merge`."""

from collections import Counter
from pathlib import Path

import click

from bmad_plus.brain import detect
from bmad_plus.cli import options, prompts
from bmad_plus.cli.console import Console, tilde
from bmad_plus.cli.entries import show_entry
from bmad_plus.memory import consolidate as consolidation
from bmad_plus.memory import export as exporting
from bmad_plus.memory import promote as promoting
from bmad_plus.memory.consolidate import Proposal
from bmad_plus.memory.merge import merge_files
from bmad_plus.notes import selection, store
from bmad_plus.notes.secrets import masked
from bmad_plus.text import plural

_NOUNS = {
    consolidation.DUPLICATE: "duplicate",
    consolidation.STALE: "stale entry",
    consolidation.PROMOTE: "brain candidate",
    consolidation.VALIDATE: "validation",
}


@options.command("bmad-plus memory consolidate --apply 3fa1c2d9,b7e05a11")
@click.option("--apply", "ids", multiple=True, metavar="ID,...", help="Apply these proposals.")
@options.dry_run
def consolidate(console: Console, ids: tuple[str, ...], dry_run: bool) -> None:
    """Propose to clear duplicates and stale entries, and to share what recurs.

    Nothing changes until you approve a proposal, at a prompt or with --apply.
    """
    workspace = console.project()
    brain, approved = detect.in_use(workspace), options.comma_list(ids)
    proposals = [] if ids else consolidation.audit(workspace, brain)
    if not ids:
        kinds = Counter(proposal.kind for proposal in proposals)
        counts = ", ".join(plural(count, _NOUNS[kind]) for kind, count in kinds.items())
        console.say(f"Found {counts}." if proposals else "Nothing to consolidate.", "bold")
        approved = [proposal.id for proposal in proposals if _is_approved(console, proposal)]
    applied = consolidation.apply(workspace, brain, approved, dry_run) if approved else []
    for proposal in applied:
        console.parts(
            (f"{'Would apply' if dry_run else 'Applied'} {proposal.id}: ", "green"), (proposal.summary, "")
        )
    if proposals and not applied:
        hint = "" if console.can_ask else " To approve some, add --apply ID,ID."
        console.say(f"Nothing was changed.{hint}")
    described = {"proposals": proposals, "applied": applied}
    console.data(
        {name: [p.as_json() for p in listed] for name, listed in described.items()} | {"dryRun": dry_run}
    )


def _is_approved(console: Console, proposal: Proposal) -> bool:
    if console.can_ask:
        for entry in proposal.entries:
            console.say()
            show_entry(console, masked(entry))
        console.say()
    console.parts((f"{proposal.id}  ", "cyan"), (proposal.summary, ""))
    return console.can_ask and prompts.confirm("Apply it?")


@options.command('bmad-plus memory promote "migrations at startup" --keep')
@click.argument("entry", type=options.text)
@click.option("--to", metavar="FILE", help="The brain's file to write. A portfolio or Claude brain needs it.")
@click.option("--keep", is_flag=True, help="Leave the project's copy active, for teammates.")
@options.allow_secret
@options.yes
@options.dry_run
def promote(
    console: Console, entry: str, to: str | None, keep: bool, allow_secret: bool, yes: bool, dry_run: bool
) -> None:
    """Move an entry to the brain, once you have seen it and agreed."""
    workspace = console.project()
    found = selection.select(store.Store(workspace).entries(), entry)
    promotion = promoting.prepare(found, detect.in_use(workspace), to, allow_secret)
    target = tilde(workspace, promotion.target)
    described = {"entry": masked(found).as_json(), "target": str(promotion.target), "keep": keep}
    show_entry(console, masked(found))
    fate = "stays active" if keep else "is then archived; --keep would leave it active for teammates"
    console.say(f"\nTarget: {target}\nThe project's copy {fate}.", "bold")
    if not dry_run:
        if not yes:
            prompts.require_consent(console, "Promote it?", described | {"promoted": False})
        with workspace.locked():
            promoting.apply(workspace, promotion, keep)
    console.data(described | {"promoted": not dry_run})
    console.say("Nothing was changed." if dry_run else f"Promoted to {target}.")


@options.command("bmad-plus memory export --output ~/notes.md")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False),
    help="`-` prints it. Default: bmad-brain-export-DATE.md.",
)
def export(console: Console, output: str | None) -> None:
    """Write the brain and the project's notes as one Markdown file."""
    workspace = console.project()
    if output == "-":
        text, count = exporting.compose(workspace, detect.in_use(workspace))
        console.data({"file": None, "files": count, "text": text})
        console.say(text.removesuffix("\n"))
        return
    target = Path(output).expanduser().absolute() if output else None
    path, count = exporting.write(workspace, detect.in_use(workspace), target)
    console.data({"file": str(path), "files": count})
    console.say(f"Exported {plural(count, 'file')} to {tilde(workspace, path)}.")


@options.command("bmad-plus memory merge base.md ours.md theirs.md")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("ours", type=click.Path(path_type=Path))
@click.argument("theirs", type=click.Path(path_type=Path))
@click.option("--name", metavar="PATH", help="The note's path in the project. Default: that of OURS.")
def merge(console: Console, base: Path, ours: Path, theirs: Path, name: str | None) -> None:
    """Merge two versions of a note by entry, into OURS.

    Git runs it after `install --merge-driver`. It exits 1 if both sides edited one entry.
    """
    conflicts = merge_files(base, ours, theirs, name or ours.name)
    console.data({"conflicts": conflicts})
    if conflicts:
        console.say(f"{name or ours}: {plural(conflicts, 'entry')} edited on both sides.")
    options.fail_if(conflicts)

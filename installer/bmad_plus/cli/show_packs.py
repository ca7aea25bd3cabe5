"""Show what a pack would bring, and choose between a project's skills and the personal ones."""

from collections.abc import Sequence

import click

from bmad_plus.base.text import inline, plural
from bmad_plus.cli import show_plan
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install.pack_operations import PackPlan
from bmad_plus.install.plan import InstallPlan
from bmad_plus.install.target import InstallTarget, nearest_project, personal
from bmad_plus.packs.pack import Pack, prompt_bytes
from bmad_plus.packs.review import FlawKind, PackReview

_SHORT_COMMIT = 10

is_global = click.option(
    "-g", "--global", "is_global", is_flag=True, help="Work on your personal skills, which all projects see."
)


def target(console: Console, is_global: bool, may_be_new: bool = False) -> InstallTarget:
    """Return the place that a command works on. If it `may_be_new`, it is the very folder that -d names."""
    if is_global and console.directory:
        raise click.UsageError("Give -g for your personal skills or -d for a project, not both.")
    here = console.workspace(must_exist=not may_be_new)
    return personal(here) if is_global else nearest_project(here, may_be_new and bool(console.directory))


def say_done(console: Console, target: InstallTarget, deed: str) -> None:
    console.say(f"{deed}. {target.advice('`bmad-plus undo` takes that back.')}", "bold")


def version(pack: Pack) -> str:
    """Return the pack's short commit, after its branch or tag if it has one."""
    ref, commit = pack.provenance.ref, pack.revision[:_SHORT_COMMIT]
    if ref and not pack.revision.startswith(ref):
        return f"{ref} ({commit})"
    return commit


def review_json(review: PackReview) -> dict[str, object]:
    return {
        **origin_json(review.pack),
        "previous": origin_json(review.earlier) if review.earlier else None,
        "files": list(review.pack.files),
        "scripts": review.scripts,
        "commands": review.commands,
        "copiedIn": review.copied_in,
        "pluginPartsLeftOut": review.plugin_parts,
        "seeds": list(review.pack.seeds),
        "messages": review.messages,
        "licence": review.licence or None,
        "instructions": review.pack.instructions,
        "warnings": [
            {"path": flaw.path, "kind": flaw.kind.name.lower(), "message": flaw.message}
            for flaw in review.flaws
        ],
    }


def origin_json(pack: Pack) -> dict[str, object]:
    return {
        "name": pack.name,
        "origin": pack.origin,
        "ref": pack.provenance.ref or None,
        "commit": pack.revision or None,
        "contextBytes": prompt_bytes(pack),
    }


def show_review(console: Console, review: PackReview) -> None:
    pack, earlier = review.pack, review.earlier
    title = f"{earlier.name}, now named {pack.name}" if earlier and earlier.name != pack.name else pack.name
    console.parts((title, "bold"), (inline(f" from {pack.origin} {version(pack)}".rstrip()), ""))
    size = sum(len(file.data or b"") for file in pack.files.values())
    cost = f"{prompt_bytes(pack):,} bytes in every prompt"
    if earlier and prompt_bytes(earlier) != prompt_bytes(pack):
        cost += f", from {prompt_bytes(earlier):,}"
    console.row("files", f"{plural(len(pack.files), 'file')}, {size:,} bytes")
    console.row("context", cost)
    console.row("licence", review.licence or "none stated", "dim" if review.licence else "yellow")
    if review.scripts:
        console.row("scripts", ("new or changed: " if earlier else "") + ", ".join(review.scripts), "yellow")
    if pack.instructions != (earlier.instructions if earlier else ""):
        for line in pack.instructions.splitlines():
            console.row("instructs", line)
    for command in review.commands:
        console.row("runs", command, "red")
    if review.copied_in:
        console.row("copies", inline(", ".join(review.copied_in)), remark="linked from the skill")
    if pack.seeds:
        console.row("notes", ", ".join(pack.seeds), remark="only for a project with the memory")
    for line in "\n".join(review.messages).splitlines():
        console.row("says", inline(line))
    for flaw in review.flaws:
        console.row("warning", flaw.message, "red" if flaw.kind is FlawKind.HIDDEN_TEXT else "yellow")


def preview(console: Console, reviewed: Sequence[PackReview], plan: InstallPlan, is_agreed: bool) -> None:
    """Show the reviews, and then the plan: in full, unless the user has agreed already."""
    workspace = plan.target.workspace
    for review in reviewed:
        show_review(console, review)
        console.say()
    for parts in dict.fromkeys("; ".join(review.plugin_parts) for review in reviewed if review.plugin_parts):
        console.say(
            inline(f"Not installed, since a pack runs nothing: the plugin's {parts}.") + "\n", "yellow"
        )
    heading = "Would change in" if plan.is_changed and not is_agreed else "In"
    place = "your home folder" if plan.target.is_personal else tilde(workspace, workspace.root)
    if plan.items:
        console.say(f"{heading} {place}:", "bold")
    show_plan.show(console, plan, in_full=not is_agreed, dry_run=not is_agreed)


def packs_json(planned: PackPlan, dry_run: bool) -> dict[str, object]:
    described = show_plan.plan_json(planned.plan, dry_run)
    return described | {"review": [review_json(review) for review in planned.reviews]}

"""`pack update`, for one project or for all that are indexed."""

from dataclasses import dataclass, field
from typing import NamedTuple

import click

from bmad_plus.base.errors import BmadError, explain
from bmad_plus.base.text import plural
from bmad_plus.base.workspace import Workspace
from bmad_plus.cli import options, prompts, show_packs
from bmad_plus.cli.console import Console, tilde
from bmad_plus.install import operations, pack_edits, pack_operations, pack_origins
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.pack_operations import IncomingPack, PackChange
from bmad_plus.install.plan import InstallPlan, Operation
from bmad_plus.packs import address
from bmad_plus.packs.fetch import Fetcher
from bmad_plus.packs.pack import Pack, TemplateAnswers
from bmad_plus.packs.review import PackReview


class _UpdateRequest(NamedTuple):
    name: str | None
    ref: str | None
    asked: TemplateAnswers
    everywhere: bool


@dataclass
class _ProjectUpdate:
    workspace: Workspace
    change: PackChange = field(default_factory=lambda: PackChange(Operation.UPDATE_PACK))
    plan: InstallPlan | None = None
    reviews: list[PackReview] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def is_changed(self) -> bool:
        return self.plan is not None and self.plan.is_changed

    @property
    def is_behind(self) -> bool:
        """A commit that changed nothing of a pack does not put it behind."""
        changes = self.plan.changes if self.plan else []
        return any(not change.path.startswith(".bmad/") for change in changes) or any(
            map(_is_news, self.reviews)
        )

    def as_json(self, dry_run: bool) -> dict[str, object]:
        failure = {"error": " ".join(self.errors)} if self.errors else {}
        if self.plan is None:
            return {"project": str(self.workspace.root), "changed": False, "conflicts": [], **failure}
        return {**show_packs.packs_json(self.workspace, self.reviews, self.plan, dry_run), **failure}


@options.command("bmad-plus pack update --check\nbmad-plus pack update team-rules --ref v2 -y")
@click.argument("name", required=False)
@click.option("--ref", metavar="REF", help="Move to this branch, tag or commit.")
@show_packs.data
@click.option("--check", is_flag=True, help="Change nothing, and exit 1 if a pack is behind.")
@click.option("--all", "everywhere", is_flag=True, help="Update the packs of every indexed project.")
@options.yes
@options.dry_run
def update(
    console: Console,
    name: str | None,
    ref: str | None,
    answers: dict[str, str],
    check: bool,
    everywhere: bool,
    yes: bool,
    dry_run: bool,
) -> None:
    """Fetch the added packs, or the one named, and merge your edits.

    A branch is followed. A tag or a commit stays until you give --ref.
    """
    dry_run, here = dry_run or check, show_packs.project(console)
    asked = TemplateAnswers(answers, can_ask=console.can_ask and not (yes or check))
    wish = _UpdateRequest(name, address.check_ref(ref or ""), asked, everywhere)
    with Fetcher(here.env, asked.can_ask) as fetcher:
        updates = [
            _prepare(fetcher, project, wish)
            for project in (operations.projects(here) if everywhere else [here])
        ]
    updates = [one for one in updates if one.plan or one.errors]
    for one in updates:
        _show(console, one, is_agreed=yes and not dry_run)
    pending = sum(one.is_changed for one in updates)
    if pending and not (dry_run or yes):
        question = f"Update {plural(pending, 'project')}?" if everywhere else "Update?"
        prompts.require_consent(console, question, _as_json(updates, here, everywhere, True))
    if not dry_run:
        for one in updates:
            _carry_out(console, one)
    failed = any(one.errors or (one.plan and one.plan.conflicts) for one in updates)
    if not updates:
        console.say("No added pack is there to update. `bmad-plus pack add SOURCE` adds one.")
    elif not dry_run and any(one.is_changed for one in updates):
        console.say("Updated. `bmad-plus undo` takes that back.", "bold")
    elif not failed:
        console.say(
            "An update is waiting." if any(one.is_behind for one in updates) else "Up to date.", "bold"
        )
    console.data(_as_json(updates, here, everywhere, dry_run))
    options.fail_if(failed or (check and any(one.is_behind for one in updates)))


def _prepare(fetcher: Fetcher, workspace: Workspace, wish: _UpdateRequest) -> _ProjectUpdate:
    """One origin that fails stops no other pack, and one project no other project."""
    result, versions = _ProjectUpdate(workspace), []
    try:
        installed = pack_edits.sound_manifest(workspace)
        for pack in _chosen(installed, wish):
            try:
                versions.append(
                    pack_origins.following(workspace, installed, fetcher, pack, wish.ref, wish.asked)
                )
            except (BmadError, OSError) as error:
                result.errors += {explain(error)} - set(result.errors)
        if versions:
            pack_origins.check_answers_are_used(versions, wish.asked.given)
            result.change = result.change._replace(
                arriving=tuple(
                    IncomingPack(version.loaded.pack, version.earlier.name if version.earlier else None)
                    for version in versions
                ),
                seen=installed.added,
            )
            result.plan = pack_operations.plan(workspace, result.change)
            result.reviews = pack_origins.reviews(workspace, versions)
    except (BmadError, OSError) as error:
        result.errors.append(explain(error))
    if result.errors and result.plan is None and not wish.everywhere:
        raise BmadError("\n".join(result.errors))
    return result


def _chosen(installed: Manifest, wish: _UpdateRequest) -> list[Pack]:
    if wish.name and wish.everywhere:
        return [pack for pack in installed.added_packs if pack.name == wish.name]
    if wish.name:
        return [pack_edits.added(installed, wish.name, "`bmad-plus update` updates it.")]
    if wish.ref and len({pack.origin for pack in installed.added_packs}) > 1:
        raise BmadError("The packs have several origins, so --ref needs the name of one.")
    return installed.added_packs


def _is_news(review: PackReview) -> bool:
    return review.earlier is None or not review.pack.has_content_of(review.earlier)


def _show(console: Console, one: _ProjectUpdate, is_agreed: bool) -> None:
    if one.plan and (one.plan.is_changed or one.plan.items):
        show_packs.preview(console, one.workspace, list(filter(_is_news, one.reviews)), one.plan, is_agreed)
    for error in one.errors:
        console.warn(f"{tilde(one.workspace, one.workspace.root)}: {error}")


def _carry_out(console: Console, one: _ProjectUpdate) -> None:
    try:
        one.plan = one.plan and pack_operations.carry_out(one.workspace, one.change, one.plan)
    except (BmadError, OSError) as error:
        one.plan = None
        one.errors.append(explain(error))
        console.warn(f"{tilde(one.workspace, one.workspace.root)}: {explain(error)}")


def _as_json(
    updates: list[_ProjectUpdate], here: Workspace, everywhere: bool, dry_run: bool
) -> dict[str, object]:
    if everywhere:
        return {"projects": [one.as_json(dry_run) for one in updates]}
    return (updates[0] if updates else _ProjectUpdate(here)).as_json(dry_run)

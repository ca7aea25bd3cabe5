"""Add, update and remove packs. A command gets a plan from here, shows it, and then has it carried out."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError, explain
from bmad_plus.install import (
    backups,
    ownership,
    pack_edits,
    pack_origins,
    plan,
    plan_files,
    plan_memory,
    wanted,
)
from bmad_plus.install.installation import Installation, sound_manifest
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.pack_origins import IncomingPack, OpenedOrigin
from bmad_plus.install.plan import InstallPlan, Operation
from bmad_plus.install.planner import ItemAction, ItemReason, Planner
from bmad_plus.install.target import InstallTarget, remember_project
from bmad_plus.install.tree import Tree
from bmad_plus.install.wanted import Request
from bmad_plus.packs import address, builtin, discovery
from bmad_plus.packs.address import Address
from bmad_plus.packs.discovery import Offer
from bmad_plus.packs.fetch import Fetcher
from bmad_plus.packs.pack import SKILLS, Pack, TemplateAnswers
from bmad_plus.packs.review import PackReview

_CHANGES_NOTHING = (ItemAction.KEPT, ItemAction.CONFLICT, ItemAction.SKIPPED)
_OWN_EDITS = (ItemReason.EDITED, ItemReason.EDITS_MERGED)  # not reported beside edits taken from a copy


class PackChange(NamedTuple):
    """What a pack command is to do. It is planned for the preview, and again under the lock."""

    operation: Operation
    seen: Mapping[str, Pack]  # the added packs when the command began
    incoming: Sequence[IncomingPack] = ()
    leaving: tuple[str, ...] = ()
    tools: list[str] | None = None  # assistants to add
    adopts: bool = False
    origin: Address | None = None  # as the user named it, which allows later updates from it


class PackPlan(NamedTuple):
    change: PackChange
    plan: InstallPlan
    reviews: Sequence[PackReview] = ()
    runs_before: Mapping[str, int] | None = None  # those on record when the plan was begun


class UpdateRequest(NamedTuple):
    name: str | None  # of the one pack to update
    ref: str | None
    answers: TemplateAnswers
    is_for_all_projects: bool = False


@dataclass
class PackUpdate:
    """The update of one target's packs. An origin that fails adds an error, and stops no other pack."""

    target: InstallTarget
    planned: PackPlan | None = None
    errors: list[str] = field(default_factory=list)
    new_skills: Sequence[tuple[str, str]] = ()  # the origin and the name of each

    @property
    def is_changed(self) -> bool:
        return self.planned is not None and self.planned.plan.is_changed

    @property
    def has_failed(self) -> bool:
        return bool(self.errors or (self.planned and self.planned.plan.conflicts))

    @property
    def news(self) -> list[PackReview]:
        """The reviews of the packs whose content changes."""
        reviews = self.planned.reviews if self.planned else ()
        return [r for r in reviews if r.earlier is None or not r.pack.has_content_of(r.earlier)]

    @property
    def is_behind(self) -> bool:
        """Whether more than the records would change. A commit that leaves a pack alone does not count."""
        records = (self.target.manifest, f"{self.target.records}/", f"{self.target.local}/")
        changes = self.planned.plan.changes if self.planned else []
        return bool(self.news) or any(not change.path.startswith(records) for change in changes)


def plan_add(
    target: InstallTarget,
    origin: Address,
    choose: Callable[[list[Offer]], list[str]],
    answers: TemplateAnswers,
    tools: list[str] | None = None,
    adopts: bool = False,
) -> PackPlan:
    """Fetch an origin, and plan to add the skills that `choose` names among those on offer."""
    installed = sound_manifest(target)
    with Fetcher(target.workspace.env, answers.can_ask) as fetcher:
        opened = OpenedOrigin(origin, fetcher.open(origin))
        offered = discovery.require_offers(opened.listing, origin.name, origin.location)
        taken = discovery.chosen(offered, choose(offered))
        versions = [pack_origins.version_to_add(target, installed, opened, o, answers, adopts) for o in taken]
        if adopts:
            versions = [pack_origins.with_older_copies(target, installed, fetcher, v) for v in versions]
        if names := pack_origins.names_if_all_taken(opened, taken):
            versions[0] = versions[0].noting(offered=names)
    change = PackChange(
        Operation.ADD_PACK, installed.added, versions, tools=tools, adopts=adopts, origin=origin
    )
    return _plan_and_review(target, change, answers)


def plan_updates(
    targets: list[InstallTarget], request: UpdateRequest, env: Mapping[str, str]
) -> list[PackUpdate]:
    """Fetch the packs' origins and plan each target's update. Targets with no such pack are left out."""
    with Fetcher(env, request.answers.can_ask) as fetcher:
        updates = [_plan_update(fetcher, target, request) for target in targets]
    return [update for update in updates if update.planned or update.errors]


def plan_removal(target: InstallTarget, name: str) -> PackPlan:
    installed = sound_manifest(target)
    pack = pack_edits.find_added_pack(installed, name, "`bmad-plus uninstall` removes it.")
    change = PackChange(Operation.REMOVE_PACK, installed.added, leaving=(pack.name,))
    return PackPlan(change, _plan(target, change))


def carry_out(planned: PackPlan, has_waited: bool = True) -> PackPlan:
    """Write under the lock. Plan again first if the command `has_waited` for the user, or another has run."""
    target, change = planned.plan.target, planned.change
    if planned.plan.is_changed or backups.is_pending(target):
        with target.locked():
            current = _plan(target, change) if has_waited or _is_stale(planned) else planned.plan
            planned = planned._replace(plan=plan.carry_out(current))
    if change.origin:
        pack_origins.remember(target, change.origin)
    if change.incoming:
        remember_project(target)
    return planned


def carry_out_update(update: PackUpdate) -> str | None:
    """Carry out one target's update. A failure is noted and returned, so that other targets go on."""
    try:
        update.planned = update.planned and carry_out(update.planned)
    except (BmadError, OSError) as error:
        update.planned = None
        update.errors.append(explain(error))
        return explain(error)
    return None


def _is_stale(planned: PackPlan) -> bool:
    """Whether another command has run since the plan was made, or the disk proves to take no links."""
    target = planned.plan.target
    has_run = backups.is_pending(target) or backups.runs_on_record(target) != planned.runs_before
    return has_run or not (wanted.can_link(planned.plan.tree) and wanted.can_link(Tree(target)))


def _plan_update(fetcher: Fetcher, target: InstallTarget, request: UpdateRequest) -> PackUpdate:
    update, versions = PackUpdate(target), []
    try:
        installed = sound_manifest(target)
        for pack in _packs_to_update(installed, request):
            try:
                found = pack_origins.next_version(
                    target, installed, fetcher, pack, request.ref, request.answers
                )
                versions.append(found)
            except (BmadError, OSError) as error:
                update.errors += {explain(error)} - set(update.errors)
        if versions:
            change = PackChange(Operation.UPDATE_PACK, installed.added, versions)
            update.planned = _plan_and_review(target, change, request.answers)
            update.new_skills = pack_origins.new_skills(installed, fetcher, versions)
    except (BmadError, OSError) as error:
        update.errors.append(explain(error))
    if update.errors and update.planned is None and not request.is_for_all_projects:
        raise BmadError("\n".join(update.errors))
    return update


def _packs_to_update(installed: Manifest, request: UpdateRequest) -> list[Pack]:
    if request.name and request.is_for_all_projects:
        return [pack for pack in installed.added_packs if pack.name == request.name]
    if request.name:
        return [pack_edits.find_added_pack(installed, request.name, "`bmad-plus update` updates it.")]
    if request.ref and len({pack.origin for pack in installed.added_packs}) > 1:
        raise BmadError("The packs have several origins, so --ref needs the name of one.")
    return installed.added_packs


def _plan_and_review(target: InstallTarget, change: PackChange, answers: TemplateAnswers) -> PackPlan:
    pack_origins.check_answers_are_used(change.incoming, answers.given)
    change = change._replace(incoming=pack_origins.with_private_files(target, change.incoming))
    runs, planned = backups.runs_on_record(target), _plan(target, change)
    reviews = pack_origins.reviews(target, change.incoming, planned.manifest.shared_with)
    return PackPlan(change, planned, reviews, runs)


def _plan(target: InstallTarget, change: PackChange) -> InstallPlan:
    start = Installation(target)
    start.require_sound_manifest()
    old = start.old
    _check_unchanged(change, old)
    tools = None if change.tools is None else [*old.assistants, *change.tools]
    new = wanted.chosen_manifest(target, Request(tools=tools), old, sets_up=False)
    new.render_digest = old.render_digest
    for name in (*change.leaving, *(incoming.replaces for incoming in change.incoming)):
        new.added.pop(name, None)
    for name in change.leaving:
        _hand_on_offered(old.added[name], new)
    for incoming in change.incoming:
        _check_name(start, new, incoming, change.adopts)
        new.added[incoming.pack.name] = plan_memory.with_due_seeds(
            start.tree, new, incoming.pack, old.added.get(incoming.replaces)
        )
    # The built-in packs stay as they are: `update` is the command that changes them.
    packs = [*wanted.installed_built_ins(new.packs, old), *new.added_packs]
    state = wanted.wanted_state(start.tree, new, old, packs)
    planner = Planner(start.tree, old, new)
    for incoming in change.incoming:
        if incoming.replaces in old.added:
            plan_files.plan_next_version(planner, old.added[incoming.replaces], incoming.pack, state.files)
        elif change.adopts:
            plan_files.plan_adoption(planner, incoming.pack, incoming.adopted, state.files)
    shared = {item.path for item in planner.items if item.reason is ItemReason.EDITS_FROM}
    plan.plan_wanted(planner, state)
    planner.items = [i for i in planner.items if i.path not in shared or i.reason not in _OWN_EDITS]
    _leave_out_other_packs(planner, change)
    return plan.conclude(change.operation, start, planner)


def _hand_on_offered(leaving: Pack, new: Manifest) -> None:
    """Move the list of an origin's skills to a pack that stays, so that new skills are still named."""
    heir = next((pack for pack in new.added_packs if pack.origin == leaving.origin), None)
    if heir and leaving.provenance.offered:
        offered = sorted({*leaving.provenance.offered, *(heir.provenance.offered or ())})
        new.added[heir.name] = heir._replace(provenance=heir.provenance._replace(offered=offered))


def _check_unchanged(change: PackChange, old: Manifest) -> None:
    """Refuse to undo what another command has done to a pack since this one began."""
    successors = {incoming.replaces: incoming.pack for incoming in change.incoming if incoming.replaces}
    for name in (*change.leaving, *successors):
        now, expected = old.added.get(name), (change.seen.get(name), successors.get(name))
        if now is None or not any(pack and pack_origins.is_same_version(pack, now) for pack in expected):
            verb = "changed" if now else "removed"
            raise ChangedMeanwhileError(
                f"Another command {verb} {name} meanwhile, so this one changed nothing."
            )


def _check_name(start: Installation, new: Manifest, incoming: IncomingPack, adopts: bool) -> None:
    """Refuse a pack whose name is a built-in pack's, another pack's, or that of a folder of the user's."""
    name = incoming.pack.name
    if name in builtin.reserved_names():
        raise BmadError(f"The name '{name}' is a built-in pack's. Rename the skill in a copy.")
    if name in new.added:
        origin = address.without_credentials(new.added[name].origin)
        raise BmadError(
            f"The name '{name}' is taken by the pack from {origin}. "
            + start.target.advice(f"Run `bmad-plus pack remove {name}`, ")
            + "or `pack add` with --adopt to merge this one into it."
        )
    if name == incoming.replaces:
        return
    for folder in sorted(f"{place}/{name}" for place in (SKILLS, *new.shared_with)):
        if _is_free(start, folder, incoming.pack):
            continue
        if trust.is_link(start.target.root / folder) or not os.path.isdir(start.target.root / folder):
            raise BmadError(f"The name '{name}' is taken: {folder} is a link or a file. Move it away.")
        if incoming.replaces:
            raise BmadError(
                f"{incoming.replaces} is now named '{name}', but {folder} is taken. Move it away."
            )
        if not adopts:
            raise BmadError(
                f"The name '{name}' is taken by {folder}, which the tool does not manage. Move it away, "
                "or give --adopt to take it over and keep its differences as your edits."
            )


def _is_free(start: Installation, folder: str, pack: Pack) -> bool:
    """Whether the pack can have the folder. A link to the skill's own folder is what the tool would make."""
    root = start.target.root
    if folder != pack.folder and os.path.realpath(root / folder) == os.path.realpath(root / pack.folder):
        return True
    return start.tree.is_free(folder)


def _leave_out_other_packs(planner: Planner, change: PackChange) -> None:
    """Drop the reports of edits and conflicts in packs that this command does not change."""
    incoming = (name for version in change.incoming for name in (version.pack.name, version.replaces))
    concerned = {None, *change.leaving, *incoming}  # None stands for the files outside any skill
    planner.items = [
        item
        for item in planner.items
        if item.action not in _CHANGES_NOTHING or ownership.skill_of(item.path) in concerned
    ]
    planner.conflicts = [c for c in planner.conflicts if ownership.skill_of(c.path) in concerned]

"""Add, update and remove packs. A command gets a plan from here, shows it, and then has it carried out."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError, ChangedMeanwhileError, explain
from bmad_plus.base.text import inline
from bmad_plus.install import backups, pack_edits, pack_origins, pack_secrets, plan_memory, wanted
from bmad_plus.install.installation import Installation
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.ownership import skill_of
from bmad_plus.install.pack_origins import IncomingPack, Origins
from bmad_plus.install.plan import InstallPlan, ItemAction, ItemReason, Operation
from bmad_plus.install.target import InstallTarget, remember_project
from bmad_plus.install.tree import Tree
from bmad_plus.packs import address, builtin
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
    tools: list[str] | None,
    adopts: bool,
) -> PackPlan:
    """Fetch an origin, and plan to add the skills that `choose` names among those on offer."""
    with Fetcher(target.workspace.env, answers.can_ask) as fetcher:
        origins = Origins(target, fetcher, answers)
        versions = origins.to_add(origin, choose, adopts)
    change = PackChange(Operation.ADD_PACK, origins.installed.added, versions, tools=tools, adopts=adopts)
    return _plan_and_review(origins, change)


def plan_updates(
    targets: list[InstallTarget], request: UpdateRequest, env: Mapping[str, str]
) -> list[PackUpdate]:
    """Fetch the packs' origins and plan each target's update. Targets with no such pack are left out."""
    with Fetcher(env, request.answers.can_ask) as fetcher:
        updates = [_plan_update(fetcher, target, request) for target in targets]
    return [update for update in updates if update.planned or update.errors]


def plan_removal(target: InstallTarget, name: str) -> PackPlan:
    start = Installation(target)
    installed = start.sound_manifest()
    pack = pack_edits.find_added_pack(installed, name, "`bmad-plus uninstall` removes it.")
    change = PackChange(Operation.REMOVE_PACK, installed.added, leaving=(pack.name,))
    return PackPlan(change, _plan(start, change))


def carry_out(planned: PackPlan, has_waited: bool = True) -> PackPlan:
    """Write under the lock. Plan again first if the command `has_waited` for the user, or another has run."""
    target, change = planned.plan.target, planned.change
    if planned.plan.is_changed or backups.is_pending(target):
        with target.locked():
            if has_waited or _is_stale(planned):
                planned = planned._replace(plan=_plan(Installation(target), change))
            planned.plan.carry_out()
    if change.operation is Operation.ADD_PACK:  # naming an origin allows later updates from it
        pack_origins.remember(target, change.incoming[0].source)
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
        origins = Origins(target, fetcher, request.answers)
        for pack in _packs_to_update(origins.installed, request):
            try:
                versions.append(origins.next_version(pack, request.ref))
            except (BmadError, OSError) as error:
                update.errors += {explain(error)} - set(update.errors)
        if versions:
            change = PackChange(Operation.UPDATE_PACK, origins.installed.added, versions)
            update.planned = _plan_and_review(origins, change)
            update.new_skills = origins.new_skills(versions)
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


def _plan_and_review(origins: Origins, change: PackChange) -> PackPlan:
    target, versions = origins.target, change.incoming
    _check_answers_are_used(versions, origins.asked.given)
    # An uncommitted file that the project ignores counts as secret, so that no record brings it into git.
    uncommitted = [version for version in versions if not version.loaded.listing.commit]
    private = pack_secrets.ignored(target, {version.pack.name: version.pack.files for version in uncommitted})
    for version in uncommitted:
        secret = private[version.pack.name].union(version.pack.provenance.secret_files)
        version.note(secret_files=sorted(secret))
    runs, plan = backups.runs_on_record(target), _plan(Installation(target), change)
    return PackPlan(change, plan, pack_origins.reviews(target, versions, plan.new.shared_with), runs)


def _check_answers_are_used(versions: Sequence[IncomingPack], given: Mapping[str, object]) -> None:
    """Refuse a `--data` name that none of the packs asks for, as it is probably a typo."""
    names = {name for v in versions for name in (*v.loaded.questions, *v.pack.provenance.answers)}
    known = sorted(name for name in names if not name.startswith("_"))
    for name in given:
        if name not in known:
            asked = f"It asks for: {', '.join(known)}." if known else "It has no questions."
            raise BmadError(f"The pack does not ask for '{inline(name)}'. {asked}")


def _plan(start: Installation, change: PackChange) -> InstallPlan:
    old = start.sound_manifest()
    _check_unchanged(change, old)
    tools = None if change.tools is None else [*old.assistants, *change.tools]
    new = wanted.chosen_manifest(start.target, wanted.Request(tools=tools), old, sets_up=False)
    plan = InstallPlan(change.operation, start, new)
    outgoing = (*change.leaving, *(incoming.replaces for incoming in change.incoming))
    for name in outgoing:
        new.added.pop(name, None)
    for name in change.leaving:
        _hand_on_offered(old.added[name], new)
    for incoming in change.incoming:
        _check_name(plan, incoming, change.adopts)
        earlier = old.added.get(incoming.replaces)
        new.added[incoming.pack.name] = plan_memory.with_due_seeds(plan, incoming.pack, earlier)
    # The built-in packs stay as they are: `update` is the command that changes them.
    state = wanted.Wanted(plan, old.built_ins(new.packs))
    for incoming in change.incoming:
        if incoming.replaces:
            state.file_planner.succeed(old.added[incoming.replaces], incoming.pack)
        elif change.adopts:
            state.file_planner.adopt(incoming.pack, incoming.adopted)
    shared = {item.path for item in plan.items if item.reason is ItemReason.EDITS_FROM}
    state.stage()
    plan.items = [item for item in plan.items if item.path not in shared or item.reason not in _OWN_EDITS]
    # Edits and conflicts in other packs are not reported. None stands for the files outside any skill.
    concerned = {None, *outgoing, *(incoming.pack.name for incoming in change.incoming)}
    plan.items = [i for i in plan.items if i.action not in _CHANGES_NOTHING or skill_of(i.path) in concerned]
    plan.conflicts = [conflict for conflict in plan.conflicts if skill_of(conflict.path) in concerned]
    return plan.conclude()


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


def _check_name(plan: InstallPlan, incoming: IncomingPack, adopts: bool) -> None:
    """Refuse a pack whose name is a built-in pack's, another pack's, or that of a folder of the user's."""
    name, own, new, tree = incoming.pack.name, incoming.pack.folder, plan.new, plan.tree
    if name in builtin.reserved_names():
        raise BmadError(f"The name '{name}' is a built-in pack's. Rename the skill in a copy.")
    if name in new.added:
        origin = address.without_credentials(new.added[name].origin)
        raise BmadError(
            f"The name '{name}' is taken by the pack from {origin}. "
            + plan.target.advice(f"Run `bmad-plus pack remove {name}`, ")
            + "or `pack add` with --adopt to merge this one into it."
        )
    if name == incoming.replaces:
        return
    for folder in sorted(f"{place}/{name}" for place in (SKILLS, *new.shared_with)):
        # A link to the skill's own folder is what the tool would make.
        if tree.is_free(folder) or (folder != own and tree.real(folder) == tree.real(own)):
            continue
        if trust.is_link(tree.root / folder) or not os.path.isdir(tree.root / folder):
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

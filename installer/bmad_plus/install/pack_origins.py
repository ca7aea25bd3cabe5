"""Fetch the version of a pack that a command asks for, ready to be reviewed and planned.

A pack's record may have come with a clone, so an origin on this machine is read only if this user named it.
"""

import os
import posixpath
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import atomic, files, git, paths, programs, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import digest, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import backups, ownership, pack_secrets, wanted
from bmad_plus.install.installation import Installation
from bmad_plus.install.plan import Operation
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs import address, diff, discovery, fetch, load, needs, review
from bmad_plus.packs.address import Address, check_ref, remote, without_credentials
from bmad_plus.packs.discovery import Offer
from bmad_plus.packs.fetch import Fetcher
from bmad_plus.packs.listing import OriginListing, read_files
from bmad_plus.packs.load import LoadedPack
from bmad_plus.packs.pack import ENTRY, SKILLS, Pack, TemplateAnswers
from bmad_plus.packs.review import PackReview


class IncomingPack:
    """A pack to install, what was loaded for it from which address, and the version that it replaces."""

    def __init__(self, pack: Pack, loaded: LoadedPack, source: Address, earlier: Pack | None) -> None:
        self.pack, self.loaded, self.source, self.earlier = pack, loaded, source, earlier
        self.replaces = earlier.name if earlier else ""  # it may have had another name
        self.adopted: dict[str, diff.Files] = {}  # the older version that each adopted folder has

    def note(self, **facts: Any) -> None:
        """Set these fields of the pack's `Provenance`."""
        self.pack = self.pack._replace(provenance=self.pack.provenance._replace(**facts))


class Origins:
    """Fetches versions for one target, whose manifest is `installed`."""

    def __init__(self, target: InstallTarget, fetcher: Fetcher, asked: TemplateAnswers) -> None:
        start = Installation(target)
        self.target, self.tree, self.installed = target, start.tree, start.sound_manifest()
        self.fetcher, self.asked = fetcher, asked._replace(context=context(target.workspace))

    def to_add(
        self, source: Address, choose: Callable[[list[Offer]], list[str]], adopts: bool
    ) -> list[IncomingPack]:
        """Return the versions of the skills that `choose` names among those on offer."""
        listing = self.fetcher.open(source)
        offered = discovery.require_offers(listing, source.name, source.location)
        taken = discovery.chosen(offered, choose(offered))
        origin = _recorded_name(self.target, source)
        names = (origin, source.private_url)  # a stored record may hold a whole file:// URL
        siblings = [p for p in self.installed.added_packs if any(address.is_same(p.origin, n) for n in names)]
        versions = []
        for offer in taken:
            # Adding a pack again, from the same origin or with `adopts`, merges as an update does.
            earlier = next((pack for pack in siblings if pack.provenance.path == offer.folder), None)
            if earlier is None and (namesake := self.installed.added.get(offer.name)):
                old_folder = namesake.provenance.path
                has_moved = namesake in siblings and not discovery.offer_at(listing, old_folder, offer.name)
                earlier = namesake if adopts or has_moved else None
            versions.append(self._load(source, listing, offer, origin, earlier))
            if adopts and not (earlier or offer.is_template):
                self._match_copies(versions[-1])
        if all_names := _names_if_all_taken(source, listing, taken):
            versions[0].note(offered=all_names)
        return versions

    def next_version(self, pack: Pack, ref: str | None) -> IncomingPack:
        """Return the version that `pack update` installs.

        A branch is followed. A tag or a commit stays at the recorded commit, even if the tag has moved.
        """
        kept, source = pack.provenance, _address_of(self.target, pack, ref)
        listing = self.fetcher.open(source)
        if not ref:
            listing = listing._replace(ref=kept.ref, is_pinned=kept.is_pinned)
        offer = self._successor(source, listing, pack)
        others = self.installed.added.keys() - {pack.name}
        if offer is None or (offer.folder != kept.path and offer.name in others):
            raise BmadError(
                f"{pack.name} is no longer in {inline(pack.origin)}, so it stays as it is. If it has moved, "
                "add it again. Or keep it at a version with --ref, "
                + self.target.advice(f"or run `bmad-plus pack remove {pack.name}`.")
            )
        return self._load(source, listing, offer, pack.origin, pack)

    def new_skills(self, versions: Sequence[IncomingPack]) -> list[tuple[str, str]]:
        """Return the origin and the name of each skill that has appeared where the user took them all."""
        added, found = self.installed.added, set()
        taken = {*added, *(version.pack.name for version in versions)}  # a renamed skill is not new
        for source, version in {version.source: version for version in versions}.items():
            origin, earlier = version.pack.origin, added[version.replaces]
            siblings = [pack.provenance for pack in added.values() if pack.origin == origin]
            folders = {sibling.path for sibling in siblings}
            offered = _offered(source, version.loaded.listing)
            absent = {offer.name for offer in offered if offer.folder not in folders} - taken
            known = {name for sibling in siblings for name in sibling.offered or ()}
            # An older record does not say whether all were taken, but the installed commit does.
            is_unsaid = absent and not known and earlier.provenance.offered is None
            if is_unsaid and (then := self._as_installed(source, earlier)):
                names = {offer.name for offer in discovery.offers(then, source.name)}
                known = names if names <= taken else set()
            found |= {(origin, name) for name in absent - known if known}
        return sorted(found)

    def _as_installed(self, source: Address, pack: Pack) -> OriginListing | None:
        """Return the origin at the pack's commit, if it has one and the history was not rewritten."""
        with suppress(BmadError):
            return self.fetcher.open(source._replace(ref=pack.revision)) if pack.revision else None
        return None

    def _successor(self, source: Address, now: OriginListing, pack: Pack) -> Offer | None:
        """Return the skill in the pack's folder, or the one that it became. A likeness is no proof."""
        folder = pack.provenance.path
        offer = discovery.offer_at(now, folder, pack.name)
        if offer and (offer.name == pack.name or offer.is_template):
            return offer
        then = self._as_installed(source, pack)
        if offer and offer.name:  # renamed in place, unless another skill has taken the folder
            others = discovery.offers(then, pack.name) if then else []
            return None if any(o.name == offer.name and o.folder != folder for o in others) else offer
        if change := now.last_change(discovery.marks(folder)):
            while change and (moved := diff.moved_skill(*change, folder, pack.name)):
                folder = moved.folder
                if offer := discovery.offer_at(now, folder, pack.name):
                    return offer
                change = now.last_change(discovery.marks(folder))
            return None
        if then:
            return diff.moved_skill(then, now, folder, pack.name)
        return diff.same_skill(now, _offered(source, now), pack.files)

    def _load(
        self, source: Address, listing: OriginListing, offer: Offer, origin: str, earlier: Pack | None
    ) -> IncomingPack:
        target = self.target
        asked = self.asked._replace(earlier=earlier.provenance.answers if earlier else None)
        loaded = load.load(listing, offer, origin, source.is_local, asked)
        if target.is_personal:
            loaded = loaded._replace(pack=_skill_alone(target.workspace, loaded.pack))
        pack = loaded.pack
        if earlier:
            pack = pack_secrets.carry_over(target.workspace, loaded, earlier)
            pack = _with_users_files_held(target, pack, earlier, loaded.users_files)
        is_outside = target.is_personal or origin.startswith(("..", "~"))
        if source.is_local and not listing.ref and not is_outside:
            pack = pack._replace(revision="")  # each later commit of the project would outdate this one
        elif earlier and not pack.provenance.is_pinned and is_same_version(pack, earlier):
            # A commit that leaves the pack alone must not change its record.
            is_untouched = pack.provenance.sources == earlier.provenance.sources
            pack = pack._replace(revision=earlier.revision if is_untouched else pack.revision)
        version = IncomingPack(pack, loaded, source, earlier)
        version.note(offered=earlier.provenance.offered if earlier else [])
        return version

    def _match_copies(self, version: IncomingPack) -> None:
        """Find the older version that each folder of the skill's name is closest to.

        The history is read, from the newest version on, only until each folder has its exact match.
        """
        target, installed = self.target, self.installed
        places = wanted.personal_skills_dirs(target, ASSISTANTS, installed) if target.is_personal else []
        folders = ownership.pack_folders([version.pack.skill], [*places, *installed.skills_dirs])
        copies = {folder: files for folder in folders if (files := self._files_in(folder))}
        least = {folder: diff.distance(files, version.pack.files) for folder, files in copies.items()}
        history = self._history(version.source, version.loaded.listing, version.loaded.offer.folder)
        while any(least.values()) and (older := next(history, None)) is not None:
            for folder, files in copies.items():
                if (distance := diff.distance(files, older)) < least[folder]:
                    least[folder], version.adopted[folder] = distance, older

    def _files_in(self, folder: str) -> diff.Files:
        found = {}
        for name in () if trust.is_link(self.tree.root / folder) else self.tree.names_in(folder):
            with suppress(UnreadableError):
                if file := self.tree.file(f"{folder}/{name}"):
                    found[name] = file
        return found

    def _history(self, source: Address, listing: OriginListing, folder: str) -> Iterator[diff.Files]:
        """Yield a skill's files now, then at each commit that changed it: as copied, and as added by us."""
        yield read_files(listing, folder).files
        with suppress(BmadError):  # with no history, each difference is an edit
            top = Path(source.location)
            is_folder = source.is_local and not (source.ref or fetch.is_packed_repository(top))
            if is_folder and (head := git.run(top, "rev-parse", "HEAD")):
                listing = self.fetcher.open(source._replace(ref=head.strip()))
            entry = f"/{posixpath.basename(folder)}/{ENTRY}"
            for then in listing.history(folder):
                namesakes = (posixpath.dirname(path) for path in then.items if f"/{path}".endswith(entry))
                found = folder if then.has_file(posixpath.join(folder, ENTRY)) else next(namesakes, None)
                if found is not None:
                    yield (plain := read_files(then, found)).files
                    yield needs.with_linked_files(then, found, plain).files


def remember(target: InstallTarget, address: Address) -> None:
    """Note that this user named the origin, so that a record may lead to it from now on."""
    consent = _consent_file(address)
    if consent and not consent.exists() and _needs_consent(target, address):
        try:
            atomic.write(consent, os.fsencode(f"{address.location}\n"))
        except OSError as error:
            target.workspace.warn(
                f"To update from {address.location}, you will have to add it again: {error.strerror}."
            )


def context(workspace: Workspace) -> dict[str, str]:
    """Return the variables that every template may use without asking."""
    name, time = workspace.root.name, workspace.now.isoformat(timespec="seconds")
    return {"project": name, "date": workspace.today.isoformat(), "_folder_name": name, "_time": time}


def is_same_version(first: Pack, second: Pack) -> bool:
    places = {(pack.origin, pack.provenance.path, pack.provenance.ref) for pack in (first, second)}
    return len(places) == 1 and first.has_content_of(second)


def reviews(
    target: InstallTarget, versions: Sequence[IncomingPack], homes: Collection[str]
) -> list[PackReview]:
    """Return what the user should know about each pack before agreeing to it."""
    present, found = {version.pack.skill for version in versions}, []
    with suppress(OSError):
        present.update(os.listdir(target.root / SKILLS))
    for version in versions:
        loaded = version.loaded._replace(pack=version.pack)
        names = loaded.listing.remembered(discovery.skill_names, version.source.name)
        found.append(review.review(loaded, version.earlier, names, present, homes))
    return found


def _offered(source: Address, listing: OriginListing) -> list[Offer]:
    return listing.remembered(discovery.offers, source.name, listing.within)


def _names_if_all_taken(source: Address, listing: OriginListing, taken: Sequence[Offer]) -> list[str]:
    """Return the names of all the origin's skills if the user took all on offer, and else none."""
    names, within = {offer.name for offer in taken}, listing.within
    names_one_skill = within and any(offer.folder == within for offer in taken)
    if names_one_skill or any(offer.name not in names for offer in _offered(source, listing)):
        return []
    elsewhere = discovery.offers(listing, source.name) if within else []
    return sorted(names.union(offer.name for offer in elsewhere))


def _recorded_name(target: InstallTarget, address: Address) -> str:
    """Return the origin as a record holds it. Records go into git, so a local path is made relative."""
    if not address.is_local:
        return address.location
    place, home = Path(address.location), target.workspace.home
    if home and place.is_relative_to(home) and (target.is_personal or not target.root.is_relative_to(home)):
        return f"~/{place.relative_to(home).as_posix()}"
    try:
        return Path(place if target.is_personal else os.path.relpath(place, target.root)).as_posix()
    except ValueError:  # on another drive
        return place.as_posix()


def _address_of(target: InstallTarget, pack: Pack, ref: str | None) -> Address:
    """Return the address that a pack's record leads to. Fail if it needs a consent that was not given."""
    ref = check_ref(ref or _followed_ref(pack))
    kept, origin = pack.provenance, inline(without_credentials(pack.origin))
    flags = f" --ref {programs.quoted(inline(kept.ref))}" if kept.ref else ""
    command = f"bmad-plus pack add ORIGIN --skill {pack.name}{flags} --adopt"
    again = target.advice(f"Name it with `{command}`, which keeps your edits.")
    if kept.is_local:
        place = paths.real(target.root / os.path.expanduser(pack.origin))
        if not place.exists():
            raise BmadError(f"{pack.name} came from {origin}, which is not there. {again}")
        address = Address(str(place), True, ref)
    else:
        address = remote(pack.origin)._replace(ref=ref)
    consent = _consent_file(address)
    if _needs_consent(target, address) and not (consent and consent.exists()):
        # Older releases noted only the paths outside a project. Those lead elsewhere once the project moves.
        is_outside = kept.is_local and not Path(address.location).is_relative_to(target.root)
        if is_outside or not _was_added_here(target, pack):
            raise BmadError(
                f"{pack.name} came from {origin}, which you have not chosen on this machine. {again}"
            )
        remember(target, address)
    return address


def _was_added_here(target: InstallTarget, pack: Pack) -> bool:
    """Whether this clone's backups show that its user added the pack from the origin in its record."""
    path = target.record_of(pack.name)
    records = backups.created_by(target, Operation.ADD_PACK, path)
    return any(files.parse_json(record, path).get("origin") == pack.origin for record in records)


def _consent_file(address: Address) -> Path | None:
    folder = paths.user_folder()
    return folder and folder / "pack-folders" / digest(address.location)[:16]


def _needs_consent(target: InstallTarget, address: Address) -> bool:
    """Whether a record alone may not lead to this origin.

    Remote origins and the project's own shared files are free to read. Another repository inside the project
    is not, since it may lead outside. A personal record is this user's own word.
    """
    if target.is_personal:
        return False
    place = Path(address.location)
    if not (address.is_local and place.is_relative_to(target.root)):
        return address.is_on_this_machine
    is_nested = address.ref and git.top_level(place) != git.top_level(target.root)
    if place.is_dir() and (is_nested or fetch.is_packed_repository(place)):
        return True
    return bool(git.ignored(target.root, [f"./{place.relative_to(target.root).as_posix()}"]))


def _followed_ref(pack: Pack) -> str:
    """Return the recorded ref in full. A short name that is not pinned is a branch's."""
    ref = pack.provenance.ref
    if pack.provenance.is_pinned:
        return pack.revision
    return ref if not ref or address.is_full_ref(ref) else f"refs/heads/{ref}"


def _skill_alone(workspace: Workspace, pack: Pack) -> Pack:
    """Return a pack without the parts that only a project can hold, and name those."""
    parts = {"instructions for AGENTS.md": pack.instructions, "starter notes": pack.seeds}
    unused = " and ".join(name for name, part in parts.items() if part)
    if not pack.files:
        raise BmadError(f"{pack.name} has no skill, only {unused}. Add it to a project, without -g.")
    if unused:
        workspace.warn(f"{pack.name} comes without its {unused}, which apply only in a project.")
    return pack._replace(instructions="", seeds={})


def _with_users_files_held(target: InstallTarget, pack: Pack, earlier: Pack, paths: Sequence[str]) -> Pack:
    """Return the new version without its changes to the files that became the user's when they were made."""
    present = {path for path in paths if os.path.lexists(target.root / earlier.folder / path)}
    files = {path: file for path, file in pack.files.items() if path not in present}
    files |= {path: file for path, file in earlier.files.items() if path in present}
    secret = {*pack.provenance.secret_files, *present.intersection(earlier.provenance.secret_files)}
    provenance = pack.provenance._replace(secret_files=sorted(secret & files.keys()))
    return pack._replace(files=dict(sorted(files.items())), provenance=provenance)

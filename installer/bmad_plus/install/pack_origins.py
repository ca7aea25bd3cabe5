"""Fetch the version of a pack that a command asks for, ready to be reviewed and planned.

A pack's record may have come with a clone, so an origin on this machine is read only if this user named it.
"""

import os
import posixpath
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import atomic, files, git, paths, programs, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import digest, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import backups, ownership, wanted
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan import Operation
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.packs import address, diff, discovery, fetch, load, needs, review
from bmad_plus.packs.address import Address, check_ref, remote, without_credentials
from bmad_plus.packs.discovery import Offer
from bmad_plus.packs.fetch import Fetcher
from bmad_plus.packs.listing import OriginListing, read_files
from bmad_plus.packs.load import LoadedPack
from bmad_plus.packs.pack import ENTRY, SKILLS, Pack, PackFile, TemplateAnswers, text_file
from bmad_plus.packs.review import PackReview


class OpenedOrigin(NamedTuple):
    address: Address
    listing: OriginListing

    @property
    def offered(self) -> list[Offer]:
        return self.listing.remembered(discovery.offers, self.address.name, self.listing.within)


class IncomingPack(NamedTuple):
    """A pack as just loaded, the installed version that it replaces, and the origin that it came from."""

    loaded: LoadedPack
    earlier: Pack | None  # it may have another name
    opened: OpenedOrigin
    adopted: Mapping[str, diff.Files] = {}  # for each folder to take over, the older version that it has

    @property
    def pack(self) -> Pack:
        return self.loaded.pack

    @property
    def replaces(self) -> str:
        return self.earlier.name if self.earlier else ""

    def noting(self, **facts: Any) -> "IncomingPack":
        """Return this version with these fields of its `Provenance` set."""
        pack = self.pack._replace(provenance=self.pack.provenance._replace(**facts))
        return self._replace(loaded=self.loaded._replace(pack=pack))


def ignored(target: InstallTarget, skills: Mapping[str, Collection[str]]) -> dict[str, set[str]]:
    """Return those of each named skill's paths that the project keeps out of git, and that may be private."""
    # If git ignores a whole skill, ask as though its files lay beside its record, which git tracks.
    folders = {name: (f"{SKILLS}/{name}", f"{target.records}/{name}") for name in skills}
    asked = [
        f"{place}/{path}" for name in skills for place in folders[name] for path in (ENTRY, *skills[name])
    ]
    found = git.ignored(target.root, asked) if asked else set()
    private = {}
    for name, names in skills.items():
        place = next((place for place in folders[name] if f"{place}/{ENTRY}" not in found), None)
        private[name] = {path for path in names if f"{place}/{path}" in found}
    return private


def with_private_files(target: InstallTarget, versions: Sequence[IncomingPack]) -> list[IncomingPack]:
    """Mark uncommitted files that the project ignores as secret, so that no record brings them into git."""
    private = ignored(target, {v.pack.name: v.pack.files for v in versions if not v.loaded.listing.commit})
    return [
        v.noting(secret_files=sorted({*v.pack.provenance.secret_files, *private[v.pack.name]}))
        if v.pack.name in private
        else v
        for v in versions
    ]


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


def version_to_add(
    target: InstallTarget,
    installed: Manifest,
    opened: OpenedOrigin,
    offer: Offer,
    asked: TemplateAnswers,
    adopts: bool,
) -> IncomingPack:
    """Return the version that `pack add` installs.

    Adding a pack again, from the same origin or with `adopts`, merges as an update does.
    """
    origin = _recorded_name(target, opened.address)
    namesake = installed.added.get(offer.name)
    names = (origin, opened.address.private_url)  # a stored record may hold a whole file:// URL
    same_origin = [
        pack for pack in installed.added_packs if any(address.is_same(pack.origin, n) for n in names)
    ]
    earlier = next((pack for pack in same_origin if pack.provenance.path == offer.folder), None)
    if earlier is None and namesake:
        old_folder = namesake.provenance.path
        has_moved = namesake in same_origin and not discovery.offer_at(opened.listing, old_folder, offer.name)
        earlier = namesake if adopts or has_moved else None
    return _load_version(target, opened, offer, origin, earlier, asked)


def with_older_copies(
    target: InstallTarget, installed: Manifest, fetcher: Fetcher, version: IncomingPack
) -> IncomingPack:
    """Return a version to adopt, with the older version that each folder of its name is closest to.

    The history is read, from the newest version on, only until each folder has its exact match.
    """
    if version.earlier or version.loaded.offer.is_template:
        return version
    places = wanted.personal_skills_dirs(target, ASSISTANTS, installed) if target.is_personal else []
    folders = ownership.pack_folders([version.pack.skill], [*places, *installed.skills_dirs])
    tree = backups.starting_point(target)[0]
    copies = {folder: files for folder in folders if (files := _files_in(tree, folder))}
    least = {folder: diff.distance(files, version.pack.files) for folder, files in copies.items()}
    history, closest = _versions(fetcher, version.opened, version.loaded.offer.folder), {}
    while any(least.values()) and (older := next(history, None)) is not None:
        for folder, files in copies.items():
            if (distance := diff.distance(files, older)) < least[folder]:
                least[folder], closest[folder] = distance, older
    return version._replace(adopted=closest)


def names_if_all_taken(opened: OpenedOrigin, taken: Sequence[Offer]) -> list[str]:
    """Return the names of all the origin's skills if the user took all on offer, and else none."""
    within = opened.listing.within
    if {offer.name for offer in opened.offered} - {offer.name for offer in taken}:
        return []
    if within and any(offer.folder == within for offer in taken):  # the address named that one skill
        return []
    offered = discovery.offers(opened.listing, opened.address.name) if within else []
    return sorted({offer.name for offer in (*offered, *taken)})


def next_version(
    target: InstallTarget,
    installed: Manifest,
    fetcher: Fetcher,
    pack: Pack,
    ref: str | None,
    asked: TemplateAnswers,
) -> IncomingPack:
    """Return the version that `pack update` installs.

    A branch is followed. A tag or a commit stays at the recorded commit, even if the tag has moved.
    """
    kept = pack.provenance
    address = _address_of(target, pack, ref or _followed_ref(pack))
    listed = fetcher.open(address)
    if not ref:
        listed = listed._replace(ref=kept.ref, is_pinned=kept.is_pinned)
    opened = OpenedOrigin(address, listed)
    offer = _successor(fetcher, opened, pack)
    if offer is None or (offer.folder != kept.path and offer.name in installed.added.keys() - {pack.name}):
        raise BmadError(
            f"{pack.name} is no longer in {inline(pack.origin)}, so it stays as it is. If it has moved, "
            "add it again. Or keep it at a version with --ref, "
            + target.advice(f"or run `bmad-plus pack remove {pack.name}`.")
        )
    return _load_version(target, opened, offer, pack.origin, pack, asked)


def is_same_version(first: Pack, second: Pack) -> bool:
    places = {(pack.origin, pack.provenance.path, pack.provenance.ref) for pack in (first, second)}
    return len(places) == 1 and first.has_content_of(second)


def check_answers_are_used(versions: Sequence[IncomingPack], given: Mapping[str, object]) -> None:
    """Refuse a `--data` name that none of the packs asks for, as it is probably a typo."""
    known = {name for v in versions for name in (*v.loaded.questions, *v.pack.provenance.answers)}
    known = {name for name in known if not name.startswith("_")}
    for name in given:
        if name not in known:
            asked = f"It asks for: {', '.join(sorted(known))}." if known else "It has no questions."
            raise BmadError(f"The pack does not ask for '{inline(name)}'. {asked}")


def reviews(
    target: InstallTarget, versions: Sequence[IncomingPack], homes: Collection[str]
) -> list[PackReview]:
    """Return what the user should know about each pack before agreeing to it."""
    present = {version.pack.skill for version in versions}
    with suppress(OSError):
        present.update(os.listdir(target.root / SKILLS))
    names = (v.opened.listing.remembered(discovery.skill_names, v.opened.address.name) for v in versions)
    return [
        review.review(v.loaded, v.earlier, n, present, homes) for v, n in zip(versions, names, strict=True)
    ]


def new_skills(
    installed: Manifest, fetcher: Fetcher, versions: Sequence[IncomingPack]
) -> list[tuple[str, str]]:
    """Return the origin and the name of each skill that has appeared where the user took them all."""
    taken = {*installed.added, *(version.pack.name for version in versions)}  # a renamed skill is not new
    found = set()
    for place, version in {version.opened.address: version for version in versions}.items():
        origin = version.pack.origin
        packs = [pack for pack in installed.added_packs if pack.origin == origin]
        folders = {pack.provenance.path for pack in packs}
        absent = {offer.name for offer in version.opened.offered if offer.folder not in folders} - taken
        known = {name for pack in packs for name in pack.provenance.offered or ()}
        earlier = installed.added[version.replaces]
        if absent and not known and earlier.provenance.offered is None and earlier.revision:
            with suppress(BmadError):  # the history may have been rewritten
                then = discovery.offers(fetcher.open(place._replace(ref=earlier.revision)), place.name)
                known = names if (names := {offer.name for offer in then}) <= taken else set()
        found |= {(origin, name) for name in absent - known if known}
    return sorted(found)


def _files_in(tree: Tree, folder: str) -> diff.Files:
    found = {}
    for path in () if trust.is_link(tree.root / folder) else tree.files_in(folder):
        with suppress(UnreadableError):
            if (data := tree.data(path)) is not None:
                found[path.removeprefix(f"{folder}/")] = PackFile(data)
    return found


def _versions(fetcher: Fetcher, opened: OpenedOrigin, folder: str) -> Iterator[diff.Files]:
    """Yield a skill's files now, then at each commit that changed it: as copied, and as added by us."""
    listed, address = opened.listing, opened.address
    yield read_files(listed, folder).files
    with suppress(BmadError):  # with no history, each difference is an edit
        place = Path(address.location)
        is_folder = address.is_local and not (address.ref or fetch.is_packed_repository(place))
        if is_folder and (head := git.run(place, "rev-parse", "HEAD")):
            listed = fetcher.open(address._replace(ref=head.strip()))
        entry = f"/{posixpath.basename(folder)}/{ENTRY}"
        for then in listed.history(folder):
            namesakes = (posixpath.dirname(path) for path in then.items if f"/{path}".endswith(entry))
            found = folder if then.has_file(posixpath.join(folder, ENTRY)) else next(namesakes, None)
            if found is not None:
                yield (plain := read_files(then, found)).files
                yield needs.with_linked_files(then, found, plain).files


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


def _address_of(target: InstallTarget, pack: Pack, ref: str) -> Address:
    """Return the address that a pack's record leads to. Fail if it needs a consent that was not given."""
    check_ref(ref)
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
    place, top = Path(address.location), git.top_level(target.root)
    if not (address.is_local and place.is_relative_to(target.root)):
        return address.is_on_this_machine
    if place.is_dir() and (
        fetch.is_packed_repository(place) or (address.ref and git.top_level(place) != top)
    ):
        return True
    return bool(git.ignored(target.root, [f"./{place.relative_to(target.root).as_posix()}"]))


def _followed_ref(pack: Pack) -> str:
    """Return the recorded ref in full. A short name that is not pinned is a branch's."""
    ref = pack.provenance.ref
    if pack.provenance.is_pinned:
        return pack.revision
    return ref if not ref or address.is_full_ref(ref) else f"refs/heads/{ref}"


def _successor(fetcher: Fetcher, opened: OpenedOrigin, pack: Pack) -> Offer | None:
    """Return the skill in the pack's folder, or the one that it provably became. A likeness is no proof."""
    folder, now = pack.provenance.path, opened.listing
    offer = discovery.offer_at(now, folder, pack.name)
    if offer and (offer.name == pack.name or offer.is_template):
        return offer
    installed = None
    if pack.revision:
        with suppress(BmadError):  # the history may have been rewritten
            installed = fetcher.open(opened.address._replace(ref=pack.revision))
    if offer and offer.name:  # renamed in place, unless another skill has taken the folder
        others = discovery.offers(installed, pack.name) if installed else []
        return None if any(o.name == offer.name and o.folder != folder for o in others) else offer
    if change := now.last_change(discovery.marks(folder)):
        while change and (moved := diff.moved_skill(*change, folder, pack.name)):
            folder = moved.folder
            if offer := discovery.offer_at(now, folder, pack.name):
                return offer
            change = now.last_change(discovery.marks(folder))
        return None
    if installed:
        return diff.moved_skill(installed, now, folder, pack.name)
    return diff.same_skill(now, opened.offered, pack.files)


def _load_version(
    target: InstallTarget,
    opened: OpenedOrigin,
    offer: Offer,
    origin: str,
    earlier: Pack | None,
    asked: TemplateAnswers,
) -> IncomingPack:
    with_earlier = asked._replace(
        context=context(target.workspace), earlier=earlier.provenance.answers if earlier else None
    )
    loaded = load.load(opened.listing, offer, origin, opened.address.is_local, with_earlier)
    if target.is_personal:
        loaded = loaded._replace(pack=_skill_alone(target.workspace, loaded.pack))
    pack = loaded.pack
    if earlier and pack.provenance.secrets:
        _check_all_secrets_are_given(loaded, earlier)
    elif earlier and earlier.provenance.secrets:
        pack = _with_secret_files_held(target.workspace, loaded, earlier)
    if earlier:
        pack = _with_users_files_held(target, pack, earlier, loaded.users_files)
    is_outside = target.is_personal or origin.startswith(("..", "~"))
    if opened.address.is_local and not opened.listing.ref and not is_outside:
        pack = pack._replace(revision="")  # the project's own commit would be outdated by each one after it
    elif earlier and not pack.provenance.is_pinned and is_same_version(pack, earlier):
        # A commit that leaves the pack alone must not change its record.
        is_untouched = pack.provenance.sources == earlier.provenance.sources
        pack = pack._replace(revision=earlier.revision if is_untouched else pack.revision)
    version = IncomingPack(loaded._replace(pack=pack), earlier, opened)
    return version.noting(offered=earlier.provenance.offered if earlier else [])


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


def _data_flags(names: Collection[str]) -> str:
    return " ".join(f"--data {name}=VALUE" for name in names)


def _check_all_secrets_are_given(loaded: LoadedPack, earlier: Pack) -> None:
    """Refuse to renew only some of the secret answers, since the others would return to their defaults."""
    needed = [name for name in earlier.provenance.secrets if name in loaded.questions]
    if missing := [name for name in needed if name not in loaded.pack.provenance.secrets]:
        raise BmadError(
            f"{earlier.name} would lose your secret answer to {inline(', '.join(missing))}, "
            f"so it is not updated. Also give {_data_flags(missing)}."
        )


def _with_secret_files_held(workspace: Workspace, loaded: LoadedPack, earlier: Pack) -> Pack:
    """Return the new version with the installed content of each file that holds a secret answer.

    Secret answers are not stored, and a default must never take the place of one. So the update is refused
    if any other file would now need a secret.
    """
    pack, kept = loaded.pack, earlier.provenance
    before, now = (
        {path: text_file(text or "") for path, text in p.provenance.sources.items()} for p in (earlier, pack)
    )
    moved = {path: path for path in pack.files} | diff.renamed_files(before, now)
    held = {
        moved[path]: earlier.files[path] for path in kept.secret_files if path in moved.keys() & earlier.files
    }
    old_files = {moved[path]: file for path, file in earlier.files.items() if path in moved}
    is_any_lost = any(path in before and path not in moved for path in kept.secret_files)
    needed, flags = [name for name in kept.secrets if name in loaded.questions], _data_flags(kept.secrets)
    for path in sorted(now.keys() - held.keys()) if needed else ():
        old = old_files.get(path)
        is_changed = old is None or not old.has_bytes_of(pack.files[path])
        may_replace_lost = is_any_lost and path not in map(moved.get, before)
        if may_replace_lost or (is_changed and loaded.questions_used[path].intersection(needed)):
            raise BmadError(
                f"The new {inline(path)} of {pack.name} may need a secret answer, so it is not updated. "
                f"Give {flags}."
            )
    if held:
        workspace.warn(
            f"{pack.name} keeps its {', '.join(held)}, which holds a secret answer. "
            f"To renew it, give {flags}."
        )
    provenance = pack.provenance._replace(secrets=kept.secrets if held else needed, secret_files=list(held))
    return pack._replace(files={**pack.files, **held}, provenance=provenance)

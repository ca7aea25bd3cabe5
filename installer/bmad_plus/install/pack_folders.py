"""Origins on this machine: what a record may hold of one, and when it may be read again."""

import os
from collections.abc import Collection
from pathlib import Path

from bmad_plus.base import atomic, git, paths, programs, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import user_folder
from bmad_plus.base.text import digest, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.install import added, backups, ownership, reach
from bmad_plus.install.disk import FileBytes
from bmad_plus.install.plan import Operation
from bmad_plus.packs import fetch
from bmad_plus.packs.address import Address, check_ref, remote, without_credentials
from bmad_plus.packs.pack import ENTRY, Pack


def recorded_name(workspace: Workspace, address: Address) -> str:
    """A record goes into git, so it holds neither an absolute path nor the user's name."""
    if not address.is_local:
        return address.location
    place, home = Path(address.location), workspace.home
    if home and place.is_relative_to(home) and not workspace.root.is_relative_to(home):
        return f"~/{place.relative_to(home).as_posix()}"
    try:
        return Path(os.path.relpath(place, workspace.root)).as_posix()
    except ValueError:  # on another drive
        return place.as_posix()


def ignored(workspace: Workspace, pack: Pack, paths: Collection[str]) -> set[str]:
    """Those of some paths in a skill that the project keeps out of git, and that may be private."""
    # Where the whole skill is ignored, the rules beside its record tell such files from the rest.
    for folder in (pack.folder, ownership.record_of(pack.name).removesuffix(".json")):
        found = git.ignored(workspace.root, [f"{folder}/{path}" for path in (ENTRY, *paths)])
        if f"{folder}/{ENTRY}" not in found:
            return {path.removeprefix(f"{folder}/") for path in found}
    return set()


def _consent_file(address: Address) -> Path | None:
    folder = user_folder()
    return folder and folder / "pack-folders" / digest(address.location)[:16]


def remember(workspace: Workspace, address: Address) -> None:
    """This user named the origin, so a record may lead to it from now on."""
    consent = _consent_file(address)
    if consent and not consent.exists() and _needs_consent(workspace, address):
        try:
            atomic.write(consent, os.fsencode(f"{address.location}\n"))
        except OSError as error:
            workspace.warn(
                f"To update from {address.location}, you will have to add it again: {error.strerror}."
            )


def _needs_consent(workspace: Workspace, address: Address) -> bool:
    """Only the project's own shared files are free to read. Another repository in it may lead outside."""
    place, top = Path(address.location), git.top_level(workspace.root)
    if not (address.is_local and place.is_relative_to(workspace.root)):
        return address.is_on_this_machine
    if place.is_dir() and (
        fetch.is_packed_repository(place) or (address.ref and git.top_level(place) != top)
    ):
        return True
    return bool(git.ignored(workspace.root, [f"./{place.relative_to(workspace.root).as_posix()}"]))


def _was_added_here(workspace: Workspace, pack: Pack) -> bool:
    """Earlier releases kept no consent for a `file://` URL or a place in the project, only backups."""
    reach.check(workspace.root, backups.FOLDER)
    own = (
        path for path in (workspace.root / backups.FOLDER).glob("*.json") if not trust.came_with_clone(path)
    )
    return any(
        added.parse(pack.name, change.after.data)[0].origin == pack.origin
        for backup in map(backups.read, own)
        if backup and backup.command == Operation.ADD_PACK
        for change in backup.changes
        if change.path == ownership.record_of(pack.name) and isinstance(change.after, FileBytes)
    )


def address_of(workspace: Workspace, pack: Pack, ref: str) -> Address:
    """Where a record leads. It may have come with a clone, which must not choose what is read here."""
    check_ref(ref)
    kept, origin = pack.provenance, inline(without_credentials(pack.origin))
    flags = f" --ref {programs.quoted(inline(kept.ref))}" if kept.ref else ""
    command = f"bmad-plus pack add ORIGIN --skill {pack.name}{flags} --adopt"
    again = f"Name it with `{command}`, which keeps your edits."
    if kept.is_local:
        place = paths.real(workspace.root / os.path.expanduser(pack.origin))
        if not place.exists():
            raise BmadError(f"{pack.name} came from {origin}, which is not there. {again}")
        address, is_outside = Address(str(place), True, ref), not place.is_relative_to(workspace.root)
    else:
        address, is_outside = remote(pack.origin)._replace(ref=ref), False
    consent = _consent_file(address)
    if _needs_consent(workspace, address) and not (consent and consent.exists()):
        if is_outside or not _was_added_here(workspace, pack):
            raise BmadError(
                f"{pack.name} came from {origin}, which you have not chosen on this machine. {again}"
            )
        remember(workspace, address)
    return address

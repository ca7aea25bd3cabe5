"""Origins on this machine: how a record names one, and when it may be read again."""

import os
from pathlib import Path

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import user_folder
from bmad_plus.base.text import digest, inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.packs import fetch, origins
from bmad_plus.packs.origins import Address
from bmad_plus.packs.pack import Pack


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


def _consent_file(place: Path) -> Path | None:
    folder = user_folder()
    return folder and folder / "pack-folders" / digest(str(place))[:16]


def remember(workspace: Workspace, address: Address) -> None:
    """This user named the folder, so a record may lead to it from now on."""
    place = Path(address.location)
    consent = _consent_file(place)
    if address.is_local and consent and not place.is_relative_to(workspace.root) and not consent.exists():
        try:
            files.write(consent, os.fsencode(f"{place}\n"))
        except OSError as error:
            workspace.warn(f"To update from {place}, you will have to add it again: {error.strerror}.")


def address_of(workspace: Workspace, pack: Pack, ref: str) -> Address:
    """A record may have come with a clone. It can name a git repository, but no other folder outside."""
    origins.check_ref(ref)
    if not pack.provenance.is_local:
        return origins.remote(pack.origin)._replace(ref=ref)
    place = files.real(workspace.root / os.path.expanduser(pack.origin))
    consent = _consent_file(place)
    again = "Name the folder with `bmad-plus pack add FOLDER --adopt`, which keeps your edits."
    if not place.exists():
        raise BmadError(f"{pack.name} came from {inline(pack.origin)}, which is not there. {again}")
    if (
        place.is_relative_to(workspace.root)
        or (consent and consent.exists())
        or fetch.is_packed_repository(place)
    ):
        return Address(str(place), is_local=True, ref=ref)
    if pack.revision and git.top_level(place):
        # Only what is committed is read, as a clone would get it.
        return Address(str(place), is_local=True, ref=ref or "HEAD")
    raise BmadError(
        f"{pack.name} came from {inline(pack.origin)}, which you have not chosen on this machine. {again}"
    )

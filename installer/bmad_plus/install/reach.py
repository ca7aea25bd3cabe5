"""Which places an installation may touch, where links or namesakes are on the way."""

import os
from collections.abc import Collection
from pathlib import Path, PurePosixPath

from bmad_plus.base import paths, trust
from bmad_plus.base.errors import UnreadableError, UntrustedLinkError
from bmad_plus.install.ownership import is_skill_folder, skill_folder_of


class OutOfReachError(UnreadableError):
    """A link stands in the way. All the places behind it get the same message."""


def check(root: Path, path: str, cleared: Collection[str] = ()) -> None:
    """A skill folder's own link is never followed, so only the way to it counts.

    The `cleared` folders have passed already.
    """
    name = PurePosixPath(path).parent if is_skill_folder(path) else PurePosixPath(path)
    try:
        if str(name.parent) not in cleared or trust.is_link(root / name):
            trust.check_links(root / name)
    except UntrustedLinkError as error:
        raise OutOfReachError(str(error)) from None
    for part in (*reversed(name.parents[:-1]), name):
        if str(part) in cleared:
            continue
        place = root / part
        if trust.is_link(place) and not os.path.exists(place) and trust.leaves(place, root):
            raise OutOfReachError(
                f"{part} is a link to {trust.target_of(place)}, which is not there. "
                "Bring that back, or remove the link."
            )
        is_the_packs_to_spell = skill_folder_of(str(part.parent)) is not None  # a version may change the case
        if not (is_the_packs_to_spell or os.path.lexists(place)) and (other := paths.namesake(place)):
            raise OutOfReachError(
                f"{part.with_name(other.name)} differs from {part} only in case, and the two would collide "
                f"on Windows and macOS. Rename it to {part}, then run the command again."
            )
        if trust.is_pointer_file(place):
            raise OutOfReachError(
                f"{part} is a link that git checked out as a text file, and an edit would break it for "
                "everyone. Run `git config core.symlinks true`, delete the file, "
                f"then run `git checkout -- {part}`."
            )


def check_file_link(root: Path, path: str) -> None:
    """A file link is followed inside the project, or where the user allowed it."""
    place = root / path
    if trust.leaves(place, root, place.parent) and not trust.is_allowed(place):
        raise OutOfReachError(f"{path} is a link that leaves the project. Replace it with a file.")


def trouble(root: Path, path: str) -> str | None:
    try:
        check(root, path)
    except OutOfReachError as error:
        return str(error)
    return None


def refuse_dangling(root: Path, path: str) -> None:
    """An installation cannot do without this folder, and must not make a missing disk's folders."""
    if trust.is_trusted(root / path) and not os.path.exists(root / path):
        check(root, path)


def untrusted_links(root: Path, folders: list[str]) -> list[UntrustedLinkError]:
    """Each link that is not followed, on the way to the folders or in them."""
    found: dict[str, UntrustedLinkError] = {}

    def is_followed(place: str) -> bool:
        try:
            trust.check_links(place)
        except UntrustedLinkError as error:
            found[error.cause] = error
            return False
        return True

    for top in filter(is_followed, (str(root / folder) for folder in folders)):
        for folder, subfolders, names in os.walk(top):
            for place in (os.path.join(folder, name) for name in sorted([*subfolders, *names])):
                if trust.is_link(place):
                    is_followed(place)
            subfolders[:] = [name for name in subfolders if not trust.is_link(os.path.join(folder, name))]
    return list(found.values())

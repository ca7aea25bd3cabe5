"""Open sources, each only once, for as long as a command needs them."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.packs import listing
from bmad_plus.packs.listing import SourceListing
from bmad_plus.packs.origins import Address

_BUNDLE_HEADS = (b"# v2 git bundle", b"# v3 git bundle")


class Fetcher(ExitStack):
    def __init__(self, env: Mapping[str, str], can_ask: bool) -> None:
        super().__init__()
        self._env, self.can_ask = env, can_ask
        self._opened: dict[Address, SourceListing | BmadError] = {}

    def open(self, address: Address) -> SourceListing:
        if address not in self._opened:
            try:
                self._opened[address] = self._open(address)
            except BmadError as error:  # a host that is down is not tried again for each of its packs
                self._opened[address] = error
        opened = self._opened[address]
        if isinstance(opened, BmadError):
            raise opened
        return opened

    def _open(self, address: Address) -> SourceListing:
        place = Path(address.location)
        if not address.is_local or is_packed_repository(place):
            return self._from_git(address)
        if not place.is_dir():
            raise BmadError(f"{place} is not a folder or a git bundle. Name the folder that holds the pack.")
        top = git.top_level(place)
        prefix = "/".join(place.relative_to(top).parts) if top else ""
        if not address.ref:
            commit = _commit_of(place) if top else ""
            return listing.of_folder(place)._replace(commit=commit, prefix=prefix)
        if top is None:
            raise BmadError(
                f"{place} is not in a git repository, so it has no '{address.ref}'. Leave the ref out."
            )
        return self._from_git(address._replace(location=str(top)), prefix)

    def _from_git(self, address: Address, prefix: str = "") -> SourceListing:
        import tempfile

        from bmad_plus.packs import commits, transport

        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bmad-plus-")))
        repository = transport.ScratchRepository(folder, self._env, self.can_ask, address.has_password)
        return commits.of_repository(repository, address, prefix)


def is_packed_repository(place: Path) -> bool:
    """A bundle or a bare repository."""
    if place.is_file():
        with open(place, "rb") as stream:
            return stream.read(len(_BUNDLE_HEADS[0])) in _BUNDLE_HEADS
    return (place / "HEAD").is_file() and (place / "objects").is_dir() and (place / "refs").is_dir()


def _commit_of(folder: Path) -> str:
    """Empty unless the folder is exactly as it was committed."""
    if git.uncommitted(folder) != [] or not git.run(folder, "ls-tree", "HEAD"):
        return ""
    return (git.run(folder, "rev-parse", "HEAD") or "").strip()

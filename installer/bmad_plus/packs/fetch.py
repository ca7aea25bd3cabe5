"""Open a pack's origin: a folder, or one commit of a git repository.

A commit is fetched into a scratch repository and read from there. Nothing is checked out, so no hook, filter
or submodule runs.
"""

import os
import posixpath
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import shorten
from bmad_plus.packs import listing
from bmad_plus.packs.address import Address, check_ref, is_full_ref, without_credentials
from bmad_plus.packs.listing import ItemKind, ListedItem, OriginListing

_BUNDLE_HEADS = (b"# v2 git bundle", b"# v3 git bundle")

_SETTINGS = {
    "fetch.recurseSubmodules": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "30",
}
# Set inside a git hook, these would point at the project's own repository.
_REPOSITORY_VARIABLES = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_QUARANTINE_PATH",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # when empty, git tries neither core.askPass nor SSH_ASKPASS
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "SSH_ASKPASS": "",  # OpenSSH before 8.4 knows only this one
}
_UNATTENDED_SECONDS = {"ls-remote": 60, "fetch": 600}
_LONGEST_COMPLAINT = 240

_COMMIT = regex("[0-9a-fA-F]{4,64}")
_HASH_BY_LENGTH = {40: "sha1", 64: "sha256"}
_KINDS = {"120000": ItemKind.LINK, "160000": ItemKind.SUBMODULE}
_FETCHED = "refs/fetched"
_MOST_REFS_SUGGESTED = 8
_MOST_VERSIONS = 200  # of one skill, in the search for the version that a copy has
_WHOLE_HISTORY = "--depth=2147483647"  # unlike --unshallow, it may be asked for twice


class Fetcher(ExitStack):
    """Opens each origin once, and keeps the downloads until the command ends."""

    def __init__(self, env: Mapping[str, str], can_ask: bool) -> None:
        super().__init__()
        self._env, self._can_ask = env, can_ask
        self._opened: dict[Address, OriginListing | BmadError] = {}

    def open(self, address: Address) -> OriginListing:
        if address not in self._opened:
            try:
                self._opened[address] = self._open(address)
            except BmadError as error:  # a host that is down is not tried again for each of its packs
                self._opened[address] = error
        opened = self._opened[address]
        if isinstance(opened, BmadError):
            raise opened
        return opened

    def _open(self, address: Address) -> OriginListing:
        place = Path(address.location)
        if not address.is_local or is_packed_repository(place):
            return self._from_git(address)
        if not place.is_dir():
            raise BmadError(f"{place} is not a folder or a git bundle. Name the folder that holds the pack.")
        top = git.top_level(place)
        prefix = "/".join(place.relative_to(top).parts) if top else ""
        if not address.ref:
            commit = _commit_of(place) if top else ""
            listed = listing.list_folder(place)._replace(commit=commit, prefix=prefix)
            # Beyond the folder that the user named, only what is committed and not hidden may be read.
            committed = address._replace(location=str(top), ref=commit)
            return listed._replace(whole=lambda: self.open(committed)._replace(commit="") if commit else None)
        if top is None:
            raise BmadError(
                f"{place} is not in a git repository, so it has no '{address.ref}'. Leave the ref out."
            )
        return self._from_git(address._replace(location=str(top)), prefix)

    def _from_git(self, address: Address, prefix: str = "") -> OriginListing:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bmad-plus-")))
        return _list_origin(_ScratchRepository(folder, address, self._env, self._can_ask), address, prefix)


def is_packed_repository(place: Path) -> bool:
    """Tell whether this is a git bundle or a bare repository."""
    if place.is_file():
        with open(place, "rb") as stream:
            return stream.read(len(_BUNDLE_HEADS[0])) in _BUNDLE_HEADS
    return (place / "HEAD").is_file() and (place / "objects").is_dir() and (place / "refs").is_dir()


class _GitFailedError(BmadError):
    """Git failed. The message is its own complaint, without credentials."""


class _ScratchRepository:
    """An empty bare repository, in which the user's own git downloads with their credentials."""

    def __init__(self, folder: Path, address: Address, env: Mapping[str, str], can_ask: bool) -> None:
        self._folder, self._can_ask = folder, can_ask
        self._location, self._url = address.location, address.private_url or address.location
        # Git would hand a password in the URL to every helper to store. An empty value leaves no helper.
        self._settings = _SETTINGS | ({"credential.helper": ""} if address.has_password else {})
        self._env = {name: value for name, value in env.items() if name not in _REPOSITORY_VARIABLES}
        self._env |= {"GIT_DIR": str(folder), "GIT_NO_LAZY_FETCH": "1", **({} if can_ask else _NO_PROMPTS)}

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        seconds = None if self._can_ask else _UNATTENDED_SECONDS.get(arguments[0])
        try:
            done = git.execute(
                arguments,
                self._env,
                self._settings,
                folder=self._folder,
                seconds=seconds,
                given=given,
                can_ask=self._can_ask,
            )
        except FileNotFoundError:
            raise BmadError(
                "This source needs git, which is not on PATH. Install it, or name a folder."
            ) from None
        except subprocess.TimeoutExpired:
            raise _GitFailedError(f"no answer in {seconds} seconds") from None
        if done.returncode != 0:
            raise _GitFailedError(_first_cause(done.stderr) or f"git ended with code {done.returncode}")
        return done.stdout

    def remote_refs(self) -> dict[str, str]:
        lines = os.fsdecode(self.run("ls-remote", "--", self._url)).splitlines()
        return {name: hash for hash, _, name in (line.partition("\t") for line in lines)}

    def fetch(self, *refspecs: str, depth: str | None = None) -> None:
        flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        self.run("fetch", *flags, *filter(None, [depth]), "--", self._url, *refspecs)

    def fetch_ref(self, name: str) -> str | None:
        try:
            self.fetch(f"{name}:{_FETCHED}", depth="--depth=1")
        except _GitFailedError as error:
            if "shallow" not in str(error):  # a plain web server cannot cut the history short
                raise
            self.fetch(f"{name}:{_FETCHED}")
        return self.resolve(_FETCHED)

    def fetch_commit(self, commit: str) -> str | None:
        if len(commit) in _HASH_BY_LENGTH:
            with suppress(_GitFailedError):  # not every server hands out a commit by its hash
                self.fetch(commit, depth="--depth=1")
                return self.resolve(commit)
        self.fetch("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        return self.resolve(commit)

    def resolve(self, name: str) -> str | None:
        try:
            return self.run("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").decode().strip()
        except _GitFailedError:
            return None

    def list_commit(self, commit: str, prefix: str) -> OriginListing:
        items, hashes = {}, {}
        start = f"{prefix}/" if prefix else ""
        for line in os.fsdecode(self.run("ls-tree", "-r", "-l", "-z", commit)).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            mode, _, hash, size = facts.split()
            if path.startswith(start):
                path = path.removeprefix(start)
                kind = _KINDS.get(mode, ItemKind.FILE)
                items[path] = ListedItem(kind, int(size) if size.isdigit() else 0, mode == "100755")
                hashes[path] = hash
        listing.check_count(self._location, len(items))
        return OriginListing(
            listing.ListedItems(items), lambda paths: self._blobs([hashes[path] for path in paths])
        )

    def _blobs(self, hashes: list[str]) -> list[bytes]:
        wanted = "".join(f"{hash}\n" for hash in hashes).encode()
        blobs = git.parse_batch(self.run("cat-file", "--batch", given=wanted)) if hashes else []
        if None in blobs:
            raise BmadError("The repository lacks some of the pack's files. Check that git can clone it.")
        return [blob or b"" for blob in blobs]


def _commit_of(folder: Path) -> str:
    """Return the commit that the folder matches exactly, or nothing if there is none."""
    if git.uncommitted(folder) != [] or not git.run(folder, "ls-tree", "HEAD"):
        return ""
    return (git.run(folder, "rev-parse", "HEAD") or "").strip()


def _first_cause(complaint: bytes) -> str:
    """Return the first line of git's complaint that is no warning or hint."""
    lines = without_credentials(complaint.decode("utf-8", "replace")).strip().splitlines()
    causes = [line for line in lines if not line.lower().startswith(("warning:", "hint:"))]
    return shorten(causes[0].removeprefix("fatal: ").rstrip(". "), _LONGEST_COMPLAINT) if causes else ""


def _list_origin(repository: _ScratchRepository, address: Address, prefix: str) -> OriginListing:
    """Fetch and list the commit that the address names. With a prefix, list only that folder."""
    try:
        refs = repository.remote_refs()
        if not refs:
            raise _GitFailedError("it has no commit")
        ref, within = _split_page_url(address, refs) if address.ref_and_path else (address.ref, address.path)
        name = _full_name(ref, refs)
        if name is None and not _COMMIT.fullmatch(ref):
            raise _no_such_ref(address, ref, refs)
        algorithm = _HASH_BY_LENGTH.get(len(next(iter(refs.values()))), "sha1")
        repository.run("init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
        commit = repository.fetch_ref(name) if name else repository.fetch_commit(ref)
    except _GitFailedError as error:
        raise BmadError(
            f"{address.location} cannot be fetched: {error}. Check the address, and that git can clone it."
        ) from None
    if commit is None:
        raise _no_such_ref(address, ref, refs)

    @cache
    def fetch_history() -> None:
        with suppress(_GitFailedError):  # a plain web server has sent the whole history already
            repository.fetch(name or commit, depth=_WHOLE_HISTORY)

    def history(folder: str) -> Iterator[OriginListing]:
        fetch_history()
        place = posixpath.join(prefix, folder).strip("/")
        # Also under the same name elsewhere, since repositories rearrange their skills.
        paths = [f":(literal){place}", f":(glob)**/{posixpath.basename(place)}/**"] if place else []
        for found in repository.run("rev-list", f"-{_MOST_VERSIONS}", commit, "--", *paths).decode().split():
            yield repository.list_commit(found, prefix)

    def last_change(paths: Sequence[str]) -> tuple[OriginListing, OriginListing] | None:
        fetch_history()
        literal = (f":(literal){posixpath.join(prefix, path)}" for path in paths)
        last = repository.run("rev-list", "-1", "--first-parent", commit, "--", *literal).decode().strip()
        if parent := last and repository.resolve(f"{last}^"):
            return repository.list_commit(parent, prefix), repository.list_commit(last, prefix)
        return None

    is_pinned = name is None or name.startswith("refs/tags/")
    return repository.list_commit(commit, prefix)._replace(
        commit=commit,
        ref=ref,
        is_pinned=is_pinned,
        within=within,
        prefix=prefix,
        last_change=last_change,
        whole=cache(lambda: repository.list_commit(commit, "")),
        history=history,
    )


def _full_name(ref: str, refs: dict[str, str]) -> str | None:
    """Return the full ref that a name stands for. A branch or tag named like a hash does not count."""
    if len(ref) in _HASH_BY_LENGTH and _COMMIT.fullmatch(ref):
        return None
    if ref:
        names = [ref] if is_full_ref(ref) else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
        found = [name for name in names if name in refs]
        if len(found) > 1:
            raise BmadError(f"'{ref}' is both a branch and a tag. Name one in full: {' or '.join(found)}.")
        return next(iter(found), None)
    # A server's HEAD may name a branch that nobody pushed.
    branches = [name for name in refs if name.startswith("refs/heads/")]
    usual = ("HEAD", "refs/heads/main", "refs/heads/master", *(branches if len(branches) == 1 else ()))
    return next((name for name in usual if name in refs), None)


def _split_page_url(address: Address, refs: dict[str, str]) -> tuple[str, str]:
    """Return the ref and the path of a GitHub page. A branch's name may itself hold slashes."""
    parts = address.ref_and_path.split("/")
    lengths = (n for n in range(len(parts), 1, -1) if _full_name("/".join(parts[:n]), refs))
    length = next(lengths, 1)
    return check_ref(address.ref or "/".join(parts[:length])), "/".join(parts[length:])


def _no_such_ref(address: Address, ref: str, refs: dict[str, str]) -> BmadError:
    named = [n.split("/", 2)[2] for n in refs if n.startswith(("refs/heads/", "refs/tags/")) and "^" not in n]
    missing = f"no branch, tag or commit '{ref}'" if ref else "no default branch"
    return BmadError(
        f"{address.location} has {missing}. Give --ref, as in: {', '.join(named[-_MOST_REFS_SUGGESTED:])}."
    )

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
from functools import cache, partial
from pathlib import Path

from bmad_plus.base import files, git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import shorten
from bmad_plus.packs import listing
from bmad_plus.packs.address import Address, check_ref, is_full_ref, without_credentials
from bmad_plus.packs.listing import ItemKind, ListedItem, OriginListing

_SETTINGS = {
    "fetch.recurseSubmodules": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "30",
}
# Set inside a git hook, these would point at the project's own repository.
_REPOSITORY_VARIABLES = """
    GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_COMMON_DIR GIT_NAMESPACE GIT_OBJECT_DIRECTORY
    GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_SHALLOW_FILE GIT_QUARANTINE_PATH
""".split()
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
_WHOLE_HISTORY = 2147483647  # unlike --unshallow, this depth may be asked of a whole repository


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
        if address.ref and top:
            return self._from_git(address._replace(location=str(top)), prefix)
        if address.ref:
            raise BmadError(
                f"{place} is not in a git repository, so it has no '{address.ref}'. Leave the ref out."
            )
        is_committed = git.uncommitted(place) == [] and git.run(place, "ls-tree", "HEAD")
        commit = (git.run(place, "rev-parse", "HEAD") or "").strip() if is_committed else ""

        def whole() -> OriginListing | None:
            """Beyond the folder that the user named, only what is committed and not hidden may be read."""
            return self.open(Address(str(top), True, commit))._replace(commit="") if commit else None

        return listing.list_folder(place)._replace(commit=commit, prefix=prefix, whole=whole)

    def _from_git(self, address: Address, prefix: str = "") -> OriginListing:
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="bmad-plus-")))
        try:
            return _Download(folder, address, prefix, self._env, self._can_ask).listing()
        except _GitFailedError as error:
            remedy = "Check the address, and that git can clone it."
            raise BmadError(f"{address.location} cannot be fetched: {error}. {remedy}") from None


def is_packed_repository(place: Path) -> bool:
    """Tell whether this is a git bundle or a bare repository."""
    is_bare = (place / "HEAD").is_file() and (place / "objects").is_dir() and (place / "refs").is_dir()
    return is_bare or files.read_start(place, files.KIB).startswith((b"# v2 git bundle", b"# v3 git bundle"))


class _GitFailedError(BmadError):
    """Git failed. The message is its own complaint, without credentials."""


class _Download:
    """An empty bare repository, into which the user's own git fetches one origin with their credentials."""

    def __init__(
        self, folder: Path, address: Address, prefix: str, env: Mapping[str, str], can_ask: bool
    ) -> None:
        self._address, self._prefix, self._can_ask = address, prefix, can_ask
        self._url = address.private_url or address.location
        # Git would hand a password in the URL to every helper to store. An empty value leaves no helper.
        settings = _SETTINGS | ({"credential.helper": ""} if address.has_password else {})
        env = {name: value for name, value in env.items() if name not in _REPOSITORY_VARIABLES}
        env |= {"GIT_DIR": str(folder), "GIT_NO_LAZY_FETCH": "1", **({} if can_ask else _NO_PROMPTS)}
        self._execute = partial(git.execute, env=env, settings=settings, folder=folder, can_ask=can_ask)

    def listing(self) -> OriginListing:
        """Fetch and list the commit that the address names. With a prefix, list only that folder."""
        lines = (line.partition("\t") for line in self._text("ls-remote", "--", self._url).splitlines())
        refs = {name: hash for hash, _, name in lines}
        if not refs:
            raise _GitFailedError("it has no commit")
        ref, within = _ref_and_path(self._address, refs)
        name = _full_name(ref, refs)
        algorithm = _HASH_BY_LENGTH.get(len(next(iter(refs.values()))), "sha1")
        self._run("init", "--quiet", "--bare", "--template=", f"--object-format={algorithm}")
        commit = self._fetch_ref(name) if name else self._fetch_commit(ref)
        if not commit:
            raise _no_such_ref(self._address, ref, refs)
        self._commit, self._shallow = commit, name or commit  # what to fetch the history of
        return self._list(commit, self._prefix)._replace(
            commit=commit,
            ref=ref,
            is_pinned=name is None or name.startswith("refs/tags/"),
            within=within,
            prefix=self._prefix,
            last_change=self._last_change,
            whole=cache(lambda: self._list(commit, "")),
            history=self._history,
        )

    def _history(self, folder: str) -> Iterator[OriginListing]:
        place = posixpath.join(self._prefix, folder).strip("/")
        # Also under the same name elsewhere, since repositories rearrange their skills.
        paths = [f":(literal){place}", f":(glob)**/{posixpath.basename(place)}/**"] if place else []
        for commit in self._commits(f"-{_MOST_VERSIONS}", "--", *paths):
            yield self._list(commit, self._prefix)

    def _last_change(self, paths: Sequence[str]) -> tuple[OriginListing, OriginListing] | None:
        literal = (f":(literal){posixpath.join(self._prefix, path)}" for path in paths)
        for last in self._commits("-1", "--first-parent", "--", *literal):
            if parent := self._resolve(f"{last}^"):
                return self._list(parent, self._prefix), self._list(last, self._prefix)
        return None

    def _commits(self, *filters: str) -> list[str]:
        """Return commits of the history, which is fetched when it is first needed."""
        if self._shallow:
            with suppress(_GitFailedError):  # a plain web server has sent the whole history already
                self._fetch(self._shallow, depth=_WHOLE_HISTORY)
            self._shallow = ""
        return self._text("rev-list", self._commit, *filters).split()

    def _run(self, *arguments: str, given: bytes = b"") -> bytes:
        seconds = None if self._can_ask else _UNATTENDED_SECONDS.get(arguments[0])
        try:
            done = self._execute(arguments, seconds=seconds, given=given)
        except FileNotFoundError:
            raise BmadError(
                "This source needs git, which is not on PATH. Install it, or name a folder."
            ) from None
        except subprocess.TimeoutExpired:
            raise _GitFailedError(f"no answer in {seconds} seconds") from None
        if done.returncode != 0:
            raise _GitFailedError(_first_cause(done.stderr) or f"git ended with code {done.returncode}")
        return done.stdout

    def _text(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments))

    def _fetch(self, *refspecs: str, depth: int | None = None) -> None:
        flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules"]
        self._run("fetch", *flags, *([f"--depth={depth}"] if depth else []), "--", self._url, *refspecs)

    def _fetch_ref(self, name: str) -> str | None:
        try:
            self._fetch(f"{name}:{_FETCHED}", depth=1)
        except _GitFailedError as error:
            if "shallow" not in str(error):  # a plain web server cannot cut the history short
                raise
            self._fetch(f"{name}:{_FETCHED}")
        return self._resolve(_FETCHED)

    def _fetch_commit(self, commit: str) -> str | None:
        if not _COMMIT.fullmatch(commit):
            return None
        if len(commit) in _HASH_BY_LENGTH:
            with suppress(_GitFailedError):  # not every server hands out a commit by its hash
                self._fetch(commit, depth=1)
                return self._resolve(commit)
        self._fetch("refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*")
        return self._resolve(commit)

    def _resolve(self, name: str) -> str | None:
        with suppress(_GitFailedError):
            return self._text("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}").strip()
        return None

    def _list(self, commit: str, prefix: str) -> OriginListing:
        items, hashes = listing.ListedItems(), {}
        start = f"{prefix}/" if prefix else ""
        for line in self._text("ls-tree", "-r", "-l", "-z", commit).split("\0")[:-1]:
            facts, _, path = line.partition("\t")
            if path.startswith(start):
                path = path.removeprefix(start)
                mode, _, hashes[path], size = facts.split()
                kind = _KINDS.get(mode, ItemKind.FILE)
                items[path] = ListedItem(kind, int(size) if size.isdigit() else 0, mode == "100755")
        listing.check_count(self._address.location, len(items))
        return OriginListing(items, lambda paths: self._blobs([hashes[path] for path in paths]))

    def _blobs(self, hashes: list[str]) -> list[bytes]:
        wanted = "".join(f"{hash}\n" for hash in hashes).encode()
        blobs = git.parse_batch(self._run("cat-file", "--batch", given=wanted)) if hashes else []
        if None in blobs:
            raise BmadError("The repository lacks some of the pack's files. Check that git can clone it.")
        return [blob or b"" for blob in blobs]


def _first_cause(complaint: bytes) -> str:
    """Return the first line of git's complaint that is no warning or hint."""
    lines = without_credentials(complaint.decode("utf-8", "replace")).strip().splitlines()
    cause = next((line for line in lines if not line.lower().startswith(("warning:", "hint:"))), "")
    return shorten(cause.removeprefix("fatal: ").rstrip(". "), _LONGEST_COMPLAINT)


def _full_name(ref: str, refs: dict[str, str]) -> str | None:
    """Return the full ref that a name stands for. A branch or tag named like a hash does not count."""
    if len(ref) in _HASH_BY_LENGTH and _COMMIT.fullmatch(ref):
        return None
    names = [ref] if is_full_ref(ref) else [f"refs/heads/{ref}", f"refs/tags/{ref}"]
    if not ref:  # a server's HEAD may name a branch that nobody pushed
        branches = [name for name in refs if name.startswith("refs/heads/")]
        names = ["HEAD", "refs/heads/main", "refs/heads/master", *(branches if len(branches) == 1 else ())]
    found = [name for name in names if name in refs]
    if ref and len(found) > 1:
        raise BmadError(f"'{ref}' is both a branch and a tag. Name one in full: {' or '.join(found)}.")
    return next(iter(found), None)


def _ref_and_path(address: Address, refs: dict[str, str]) -> tuple[str, str]:
    """Return an address's ref and path. A GitHub page joins them, and a branch's name may hold slashes."""
    if not address.ref_and_path:
        return address.ref, address.path
    parts = address.ref_and_path.split("/")
    length = next((n for n in range(len(parts), 1, -1) if _full_name("/".join(parts[:n]), refs)), 1)
    return check_ref(address.ref or "/".join(parts[:length])), "/".join(parts[length:])


def _no_such_ref(address: Address, ref: str, refs: dict[str, str]) -> BmadError:
    named = [n.split("/", 2)[2] for n in refs if n.startswith(("refs/heads/", "refs/tags/")) and "^" not in n]
    missing = f"no branch, tag or commit '{ref}'" if ref else "no default branch"
    return BmadError(
        f"{address.location} has {missing}. Give --ref, as in: {', '.join(named[-_MOST_REFS_SUGGESTED:])}."
    )

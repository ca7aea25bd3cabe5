"""Compare two versions of a pack: write a file's change as a git patch, and find what was renamed."""

import base64
import difflib
import posixpath
import re
import string
import zlib
from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.packs import discovery, listing, pack
from bmad_plus.packs.discovery import Offer
from bmad_plus.packs.listing import OriginListing
from bmad_plus.packs.pack import PackFile

_NO_BLOB = "0" * 40
_LINE = regex(r"[^\n]*\n|[^\n]+")  # for git, only LF ends one
_BINARY_LINE = 52  # bytes
_LENGTH_LETTERS = string.ascii_uppercase + string.ascii_lowercase  # each line starts with its length

_ALIKE = 0.5  # the share of lines that a renamed file keeps, as for git
_MOST_MATCHES = 50  # a line or a content that more files share identifies none of them
Files = Mapping[str, PackFile]


def patch(path: str, old: PackFile | None, new: PackFile | None) -> str:
    """Return the patch that turns one version of a file into another. None is a file that is absent."""
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    lines = [f"diff --git {old_name} {new_name}\n"]
    old_mode, new_mode = (file and ("100755" if file.is_executable else "100644") for file in (old, new))
    if not (old and new):
        lines.append(f"deleted file mode {old_mode}\n" if old else f"new file mode {new_mode}\n")
    elif old_mode != new_mode:
        lines.append(f"old mode {old_mode}\nnew mode {new_mode}\n")
    if old and new and old.has_bytes_of(new):
        return "".join(lines)
    before, after = (file.verbatim if file else "" for file in (old, new))
    if before is None or after is None:
        lines.append(f"index {old.digest if old else _NO_BLOB}..{new.digest if new else _NO_BLOB}\n")
        return "".join([*lines, *_binary((new and new.data) or b"")])
    end = "\t" if " " in path else ""  # so that git sees where the name ends
    names = (old_name + end if old else "/dev/null", new_name + end if new else "/dev/null")
    for line in difflib.unified_diff(_LINE.findall(before), _LINE.findall(after), *names):
        lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def renamed_files(old: Files, new: Files) -> dict[str, str]:
    """Return the renamed files' new paths by their old ones.

    Files are paired by the same bytes first, then by much the same lines, then by the same name in another
    folder.
    """
    gone = {path: file for path, file in old.items() if path not in new}
    added = {path: file for path, file in new.items() if path not in old}
    renames: dict[str, str] = {}
    for pairs in (_identical, _alike, _namesakes):
        for old_path, new_path in pairs(gone, added) if gone and added else ():
            if old_path in gone and new_path in added:
                renames[old_path] = new_path
                del gone[old_path], added[new_path]
    return renames


def moved_skill(before: OriginListing, after: OriginListing, folder: str, name: str) -> Offer | None:
    """Return the new skill that the one in `folder` became, or None if that is in doubt.

    A new skill does not count if it is as close to another skill that has gone.
    """
    own = discovery.offer_at(before, folder, name)
    if own is None:
        return None
    own_files, found = _files(before, own), []
    others = [offer for offer in discovery.every_offer(before, name) if offer.folder != folder]
    gone = (_files(before, other) for other in others if not discovery.offer_at(after, other.folder, name))
    rivals = [_own_lines(files) for files in gone if files != own_files]
    taken = {other.name for other in others} - {own.name}
    for offer in discovery.offers(after, name):
        if offer.name not in taken and not discovery.offer_at(before, offer.folder, name):
            lines = _own_lines(_files(after, offer))
            share = _share(_own_lines(own_files), lines)
            is_closest = all(share > _share(rival, lines) for rival in rivals)
            if is_closest and (offer.name == own.name or share >= _ALIKE):
                found.append(offer)
    found = [offer for offer in found if offer.name == own.name] or found
    return found[0] if len(found) == 1 else None


def same_skill(origin: OriginListing, offers: list[Offer], files: Files) -> Offer | None:
    """Return the one skill that has exactly these files under any name. It is for origins with no history."""
    wanted = _content_without_name(files)
    same = [offer for offer in offers if _content_without_name(_files(origin, offer)) == wanted]
    return same[0] if len(same) == 1 else None


def distance(first: Files, second: Files) -> int:
    """Count the lines in which two versions differ. A binary or empty file has one line, its digest."""
    mine, theirs = (
        Counter(
            (path, line) for path, file in side.items() for line in (file.text or file.digest).splitlines()
        )
        for side in (first, second)
    )
    return (mine - theirs).total() + (theirs - mine).total()


def _binary(data: bytes) -> list[str]:
    packed = zlib.compress(data)
    lines = ["GIT binary patch\n", f"literal {len(data)}\n"]
    for start in range(0, len(packed), _BINARY_LINE):
        piece = packed[start : start + _BINARY_LINE]
        lines.append(f"{_LENGTH_LETTERS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n")
    return [*lines, "\n"]


def _quoted(name: str) -> str:
    if name.isprintable() and not re.search(r'["\\]', name):
        return name
    data = name.encode("utf-8", "surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % odd[0][0], data).decode() + '"'


def _path_distance(pair: tuple[str, str]) -> tuple[bool, int, tuple[str, str]]:
    """Sort the pairs with the most similar paths first."""
    old_path, new_path = pair
    differing = set(old_path.split("/")) ^ set(new_path.split("/"))
    return posixpath.basename(old_path) != posixpath.basename(new_path), len(differing), pair


def _identical(gone: Files, added: Files) -> list[tuple[str, str]]:
    by_digest = defaultdict(list)
    for path, file in added.items():
        if file.data != b"":  # empty files are all alike
            by_digest[file.digest].append(path)
    pairs = [(path, twin) for path, file in gone.items() for twin in by_digest[file.digest][:_MOST_MATCHES]]
    return sorted(pairs, key=_path_distance)


def _lines(file: PackFile) -> set[str]:
    return {line.strip() for line in (file.text or "").split("\n")} - {""}


def _alike(gone: Files, added: Files) -> list[tuple[str, str]]:
    their_lines = {path: _lines(file) for path, file in added.items()}
    holders = defaultdict(list)
    for path, lines in their_lines.items():
        for line in lines:
            holders[line].append(path)
    shares = {}
    for old_path, file in gone.items():
        lines = _lines(file)
        telling = (holders[line] for line in lines if len(holders[line]) <= _MOST_MATCHES)
        for new_path in {path for paths in telling for path in paths}:
            if (share := _share(lines, their_lines[new_path])) >= _ALIKE:
                shares[old_path, new_path] = share
    return sorted(shares, key=lambda pair: (-shares[pair], _path_distance(pair)))


def _namesakes(gone: Files, added: Files) -> list[tuple[str, str]]:
    """Pair the files whose name occurs once on each side."""
    counts = Counter(map(posixpath.basename, [*gone, *added]))
    by_name = {posixpath.basename(path): path for path in added}
    names = ((path, posixpath.basename(path)) for path in gone)
    return [(path, by_name[name]) for path, name in names if counts[name] == 2 and name in by_name]


def _content_without_name(files: Files) -> dict[str, str]:
    """Return each file's digest, and for SKILL.md its text without the name."""
    digests = {path: file.digest for path, file in files.items()}
    return digests | {pack.ENTRY: re.sub(r"(?m)^name:.*", "", pack.entry_text(files), count=1)}


def _files(origin: OriginListing, offer: Offer) -> Files:
    with suppress(BmadError):  # another skill may be too large to install
        return listing.read_files(origin, offer.folder).files
    return {}


def _own_lines(files: Files) -> set[str]:
    """Return the lines of a folder's files, apart from its licence."""
    own = (file for path, file in files.items() if not path.lower().startswith("licen"))
    return set().union(*map(_lines, own))


def _share(first: set[str], second: set[str]) -> float:
    return len(first & second) / max(len(first), len(second), 1)

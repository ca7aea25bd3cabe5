"""Write changes in git's patch format.

Tell which files and skills of a new version are old ones under another name.
"""

import base64
import difflib
import posixpath
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress

from bmad_plus.base.errors import BmadError
from bmad_plus.packs import discovery, listing, pack
from bmad_plus.packs.discovery import Offer
from bmad_plus.packs.listing import SourceListing
from bmad_plus.packs.pack import PackFile, encoding_of

_NO_BLOB = "0" * 40
_BINARY_LINE = 52
_LENGTH_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def for_file(path: str, old: PackFile | None, new: PackFile | None) -> str:
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    lines = [f"diff --git {old_name} {new_name}\n", *_mode_lines(old, new)]
    if old and new and old.has_bytes_of(new):
        return "".join(lines)
    before, after = _text_lines(old), _text_lines(new)
    if before is None or after is None:
        lines.append(f"index {old.digest if old else _NO_BLOB}..{new.digest if new else _NO_BLOB}\n")
        return "".join([*lines, *_binary((new.data or b"") if new else b"")])
    names = (_header_name(old_name) if old else "/dev/null", _header_name(new_name) if new else "/dev/null")
    for line in difflib.unified_diff(before, after, *names):
        lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _mode(file: PackFile) -> str:
    return "100755" if file.is_executable else "100644"


def _mode_lines(old: PackFile | None, new: PackFile | None) -> list[str]:
    if old and new:
        return [] if _mode(old) == _mode(new) else [f"old mode {_mode(old)}\n", f"new mode {_mode(new)}\n"]
    if old:
        return [f"deleted file mode {_mode(old)}\n"]
    return [f"new file mode {_mode(new)}\n"] if new else []


def _text_lines(file: PackFile | None) -> list[str] | None:
    """Git ends a line only at LF. None for what a patch in UTF-8 cannot hold."""
    if file is None:
        return []
    if file.data is None or encoding_of(file.data) != "utf-8":
        return None
    return re.findall(r"[^\n]*\n|[^\n]+", file.data.decode())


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


def _header_name(name: str) -> str:
    return f"{name}\t" if " " in name else name


_ALIKE = 0.5  # as for git
_MOST_HOLDERS = 50  # a line that more files have says nothing about any of them
Files = Mapping[str, PackFile]


def find(old: Files, new: Files) -> dict[str, str]:
    """New paths by old path: same bytes first, then much the same lines, then the same name elsewhere."""
    gone = {path: file for path, file in old.items() if path not in new}
    come = {path: file for path, file in new.items() if path not in old}
    renames: dict[str, str] = {}
    rules: tuple[Callable[[Files, Files], list[tuple[str, str]]], ...] = (_identical, _alike, _namesakes)
    for pairs in rules:
        for source, target in pairs(gone, come) if gone and come else ():
            if source in gone and target in come:
                renames[source] = target
                del gone[source], come[target]
    return renames


def _path_distance(pair: tuple[str, str]) -> tuple[bool, int, tuple[str, str]]:
    source, target = pair
    differing = set(source.split("/")) ^ set(target.split("/"))
    return posixpath.basename(source) != posixpath.basename(target), len(differing), pair


def _identical(gone: Files, come: Files) -> list[tuple[str, str]]:
    by_digest = defaultdict(list)
    for path, file in come.items():
        if file.data != b"":  # empty files are all alike
            by_digest[file.digest].append(path)
    pairs = [(path, twin) for path, file in gone.items() for twin in by_digest[file.digest][:_MOST_HOLDERS]]
    return sorted(pairs, key=_path_distance)


def _lines(file: PackFile) -> set[str]:
    return {line.strip() for line in (file.text or "").split("\n")} - {""}


def _alike(gone: Files, come: Files) -> list[tuple[str, str]]:
    their_lines = {path: _lines(file) for path, file in come.items()}
    holders = defaultdict(list)
    for path, lines in their_lines.items():
        for line in lines:
            holders[line].append(path)
    shares = {}
    for source, file in gone.items():
        lines = _lines(file)
        telling = (holders[line] for line in lines if len(holders[line]) <= _MOST_HOLDERS)
        for target in Counter(path for paths in telling for path in paths):
            share = len(lines & their_lines[target]) / max(len(lines), len(their_lines[target]))
            if share >= _ALIKE:
                shares[source, target] = share
    return sorted(shares, key=lambda pair: (-shares[pair], _path_distance(pair)))


def _namesakes(gone: Files, come: Files) -> list[tuple[str, str]]:
    sources, targets = (Counter(map(posixpath.basename, side)) for side in (gone, come))
    only = {posixpath.basename(path): path for path in come if targets[posixpath.basename(path)] == 1}
    names = ((path, posixpath.basename(path)) for path in gone)
    return [(path, only[name]) for path, name in names if sources[name] == 1 and name in only]


def moved_skill(before: SourceListing, after: SourceListing, folder: str, name: str) -> Offer | None:
    """What the skill in a folder became: the one newcomer that is more like it than like any other."""
    own = discovery.offer_at(before, folder, name)
    if own is None:
        return None
    own_files, found = _files(before, own), []
    others = [offer for offer in discovery.every_offer(before, name) if offer.folder != folder]
    gone = (_files(before, other) for other in others if not discovery.offer_at(after, other.folder, name))
    rivals = [files for files in gone if files != own_files]
    taken = {other.name for other in others} - {own.name}
    for offer in discovery.offers(after, name):
        if offer.name not in taken and not discovery.offer_at(before, offer.folder, name):
            files = _files(after, offer)
            share = _likeness(own_files, files)
            if (offer.name == own.name or share >= _ALIKE) and all(
                share > _likeness(r, files) for r in rivals
            ):
                found.append(offer)
    found = [offer for offer in found if offer.name == own.name] or found
    return found[0] if len(found) == 1 else None


def same_skill(source: SourceListing, offers: list[Offer], files: Files) -> Offer | None:
    """The one skill that has these very files, but for its name. With no history, nothing less will do."""
    wanted = _nameless(files)
    same = [offer for offer in offers if _nameless(_files(source, offer)) == wanted]
    return same[0] if len(same) == 1 else None


def _nameless(files: Files) -> dict[str, str]:
    entry = files[pack.ENTRY].text if pack.ENTRY in files else None
    digests = {path: file.digest for path, file in files.items()}
    return digests | {pack.ENTRY: re.sub(r"(?m)^name:.*", "", entry or "", count=1)}


def _files(source: SourceListing, offer: Offer) -> Files:
    with suppress(BmadError):  # another skill may be too large to install
        return listing.take(source, offer.folder).files
    return {}


def _likeness(old: Files, new: Files) -> float:
    """The share of two folders' lines that they have in common. Licences are the same everywhere."""
    first, second = (
        {line for path, file in side.items() if not path.lower().startswith("licen") for line in _lines(file)}
        for side in (old, new)
    )
    return len(first & second) / max(len(first), len(second), 1)

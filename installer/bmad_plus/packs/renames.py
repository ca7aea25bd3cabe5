"""Tell which files of a new version are old ones under another name."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping

from bmad_plus.packs.pack import PackFile

ALIKE = 0.5  # as for git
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
            if share >= ALIKE:
                shares[source, target] = share
    return sorted(shares, key=lambda pair: (-shares[pair], _path_distance(pair)))


def _namesakes(gone: Files, come: Files) -> list[tuple[str, str]]:
    sources, targets = (Counter(map(posixpath.basename, side)) for side in (gone, come))
    only = {posixpath.basename(path): path for path in come if targets[posixpath.basename(path)] == 1}
    names = ((path, posixpath.basename(path)) for path in gone)
    return [(path, only[name]) for path, name in names if sources[name] == 1 and name in only]


def likeness(old: Files, new: Files) -> float:
    """The share of two folders' lines that they have in common. Licences are the same everywhere."""
    first, second = (
        {line for path, file in side.items() if not path.lower().startswith("licen") for line in _lines(file)}
        for side in (old, new)
    )
    return len(first & second) / max(len(first), len(second), 1)

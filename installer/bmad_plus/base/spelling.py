"""File names as Windows and macOS see them: case does not count, and some names are devices."""

import os
import re
import unicodedata
from pathlib import Path

from bmad_plus.base.patterns import regex

_DEVICE = regex(r"(?:con|prn|aux|nul|com\d|lpt\d) *(?:\..*)?", re.IGNORECASE)


def is_device(name: str) -> bool:
    return _DEVICE.fullmatch(name) is not None


def fits_windows(name: str) -> bool:
    return not is_device(name) and re.search(r'[<>:"|?*]|[. ]$', name) is None


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()


def namesake(path: Path) -> Path | None:
    """What its folder holds under another spelling of the name, unless it holds this very spelling."""
    try:
        names = os.listdir(path.parent)
    except OSError:
        return None
    if path.name in names:
        return None
    wanted = _folded(path.name)
    return next((path.with_name(name) for name in sorted(names) if _folded(name) == wanted), None)


def existing(path: Path) -> Path:
    """The file to write to, so that no second one appears whose name differs only in case."""
    return namesake(path) or path


def found_under(root: Path, typed: str) -> str:
    """A relative path as the disk has it, where someone typed it in another case or Unicode form."""
    path = os.fsdecode(typed.encode("utf-8", "surrogateescape"))  # a locale may know no accents
    if os.path.lexists(root / path):
        return path
    place = root
    for name in path.split("/"):
        place = existing(place / name)
    return place.relative_to(root).as_posix() if os.path.lexists(place) else path


def on_disk(path: Path) -> Path:
    """The real path, spelled as the disk has it. On macOS `realpath` keeps the case that was typed."""
    real = Path(os.path.realpath(path))
    if not any(_ignores_case(place) for place in (real, *real.parents)):
        return real
    place = Path(real.anchor)
    for name in real.parts[1:]:
        place /= name
        if os.path.lexists(place):
            place = namesake(place) or place
    return place


def _ignores_case(path: Path) -> bool:
    other = path.name.swapcase()
    return other != path.name and os.path.lexists(path.parent / other)

"""Where the tool's files lie, and how to spell a path on systems where case does not count."""

import os
import re
import sys
import unicodedata
from functools import lru_cache
from pathlib import Path

from bmad_plus.base.patterns import regex

MEMORY = ".agents/memory"
CONFIG = f"{MEMORY}/config.yaml"
CONTEXT = f"{MEMORY}/context.md"
MANIFEST = ".bmad/manifest.json"
PACK_RECORDS = ".bmad/packs"
NODE_MANIFEST = "_bmad/.bmad-plus-install.json"
RECORDS = ".bmad/memory"
JOURNAL = f"{RECORDS}/journal.ndjson"
LOCAL = ".bmad/local"

_DEVICE = regex(r"(?:con|prn|aux|nul|com\d|lpt\d) *(?:\..*)?", re.IGNORECASE)


def is_project(folder: Path) -> bool:
    markers = (MANIFEST, NODE_MANIFEST)
    return os.path.isdir(folder / MEMORY) or any(os.path.isfile(folder / name) for name in markers)


def home_folder() -> Path | None:
    home = os.environ.get("USERPROFILE" if sys.platform == "win32" else "HOME", "")
    return on_disk(Path(home)) if os.path.isabs(home) else None


def user_folder() -> Path | None:
    """Return the folder for what this user chose on this machine, out of any repository's reach."""
    home = home_folder()
    return home and home / ".bmad-plus"


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))


@lru_cache(maxsize=4096)  # a plan asks this of each path many times
def parent_folders(path: str) -> tuple[str, ...]:
    """Return the folders above a path that is written with `/`, from the top down."""
    parts = path.split("/")
    return tuple("/".join(parts[:length]) for length in range(1, len(parts)))


def is_own_file(source_file: str) -> bool:
    """Whether a file of the project is among the notes that the tool may write."""
    return f"{source_file}/".startswith((f"{MEMORY}/", f"{RECORDS}/"))


def is_device(name: str) -> bool:
    """Whether Windows takes a file of this name for a device."""
    return _DEVICE.fullmatch(name) is not None


def fits_windows(name: str) -> bool:
    """Whether Windows allows a file of this name."""
    return not is_device(name) and re.search(r'[<>:"|?*]|[. ]$', name) is None


def namesake(path: Path) -> Path | None:
    """Return the file whose name differs only in case or Unicode form. None if the exact name exists."""
    try:
        names = os.listdir(path.parent)
    except OSError:
        return None
    if path.name in names:
        return None
    wanted = _folded(path.name)
    return next((path.with_name(name) for name in sorted(names) if _folded(name) == wanted), None)


def match_case(path: Path) -> Path:
    """Return the file to write to, so that no second one appears whose name differs only in case."""
    return namesake(path) or path


def found_under(root: Path, typed: str) -> str:
    """Return a path under the root as the disk spells it, which may differ in case or Unicode form."""
    path = os.fsdecode(typed.encode("utf-8", "surrogateescape"))  # a locale may know no accents
    if os.path.lexists(root / path):
        return path
    place = root
    for name in path.split("/"):
        place = match_case(place / name)
    return place.relative_to(root).as_posix() if os.path.lexists(place) else path


def on_disk(path: Path) -> Path:
    """Return the real path, spelled as the disk has it. On macOS `realpath` keeps the case that was typed."""
    path = real(path)
    if not any(_ignores_case(place) for place in (path, *path.parents)):
        return path
    place = Path(path.anchor)
    for name in path.parts[1:]:
        place /= name
        if os.path.lexists(place):
            place = namesake(place) or place
    return place


def _ignores_case(path: Path) -> bool:
    other = path.name.swapcase()
    return other != path.name and os.path.lexists(path.parent / other)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).lower()

"""The paths that entries name."""

from collections import defaultdict
from collections.abc import Iterable

from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.overviews import IS_CURRENT
from bmad_plus.catalogue.schema import ANCHORS
from bmad_plus.notes.entry import Entry, NoteType
from bmad_plus.notes.references import NamedPath

_IS_ABOUT_CODE = f"{IS_CURRENT} AND e.type NOT IN ('{NoteType.SESSION}', '{NoteType.EVENT}')"


def named_by(catalogue: Catalogue, numbers: Iterable[int]) -> dict[int, list[NamedPath]]:
    found = defaultdict(list)
    wanted = ", ".join(map(str, numbers))
    sql = f"SELECT entry, target, is_listed FROM paths WHERE entry IN ({wanted}) ORDER BY rowid"
    for number, target, is_listed in catalogue.database.rows(sql):
        found[number].append(NamedPath(target, bool(is_listed)))
    return found


def naming_any(catalogue: Catalogue) -> list[Entry]:
    """The current notes that name a path. A handoff only lists what it touched, and is left out."""
    return catalogue.where(f"{_IS_ABOUT_CODE} AND e.number IN (SELECT entry FROM paths)")


def perhaps_naming(catalogue: Catalogue, path: str) -> list[Entry]:
    """Those that name the file, a folder above it or a glob, and those that were last seen to lead to it."""
    leaves = ["*", *path.lower().split("/")]
    by_leaf = f"SELECT entry FROM paths WHERE leaf IN ({', '.join('?' for _ in leaves)})"
    by_rename = (
        "SELECT e.number FROM remembered r CROSS JOIN entries e ON e.id = r.name "
        "WHERE r.purpose = ? AND instr(r.value, ?)"
    )
    condition = f"{_IS_ABOUT_CODE} AND e.number IN ({by_leaf} UNION {by_rename})"
    return catalogue.where(condition, [*leaves, ANCHORS, f'"{path}"'])

"""Find the catalogue's entries that say the same thing. Each is compared once, and the result is kept."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from bmad_plus.base.text import digest, key
from bmad_plus.catalogue import fulltext, memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Entry

if TYPE_CHECKING:
    from bmad_plus.language.terms import Analyzer

# With more waiting, comparing all the entries in one pass is faster than searching for each one's neighbours.
_MOST_COMPARED_ONE_BY_ONE = 40
_SIMILAR_SHOWN = 5


class Repeats(NamedTuple):
    alike: list[tuple[Entry, Entry]]
    groups: list[list[Entry]]  # of duplicates, each with the one to keep first


def of_new_entry(catalogue: Catalogue, entry: Entry) -> list[Entry]:
    """Its namesakes and near duplicates, among the entries that were there before it."""
    from bmad_plus.language.terms import Analyzer
    from bmad_plus.workflows.repeats.similar import DUPLICATE

    if not entry.is_current:
        return []
    found = _compared_with_neighbours(catalogue, entry, Analyzer())
    alike = [other for other, value in found if value >= DUPLICATE or key(other.title) == key(entry.title)]
    return [other for other in alike if other.id != entry.id][:_SIMILAR_SHOWN]


def find(catalogue: Catalogue) -> Repeats:
    return catalogue.steadily(lambda: _find(catalogue))


def _find(catalogue: Catalogue) -> Repeats:
    waiting = fulltext.waiting(catalogue)
    new = _compare(catalogue, waiting) if waiting else []
    fulltext.save(catalogue, waiting, new)
    found = sorted({*fulltext.stored(catalogue), *new})
    if not found:
        return Repeats([], [])
    entries = {e.number: e for e in catalogue.numbered({number for pair in found for number in pair[:2]})}
    alike = [(entries[first], entries[second], value) for first, second, value in found]

    def grouped() -> list[list[int]]:
        from bmad_plus.workflows.repeats import similar

        profiles = {profile.entry.number: profile for profile in similar.profiles(list(entries.values()))}
        groups = similar.duplicate_groups([(profiles[a], profiles[b], value) for a, b, value in found])
        return [[entry.number for entry in group] for group in groups]

    inputs = digest(str(found), *(entry.reading for entry in entries.values()))
    groups = memo.one(catalogue, f"duplicates in {catalogue.in_scope}", inputs, grouped)
    return Repeats([pair[:2] for pair in alike], [[entries[number] for number in group] for group in groups])


def _compare(catalogue: Catalogue, waiting: list[int]) -> list[fulltext.Pair]:
    from bmad_plus.language.terms import Analyzer
    from bmad_plus.workflows.repeats import similar

    if len(waiting) > _MOST_COMPARED_ONE_BY_ONE:
        profiles = similar.profiles(fulltext.comparable(catalogue))
        alike = similar.pairs(profiles, lambda first, second: first.entry.level == second.entry.level)
        found = [(first.entry, second.entry, value) for first, second, value in alike]
    else:
        analyzer = Analyzer()
        found = [
            (other, entry, value)
            for entry in catalogue.numbered(waiting)
            for other, value in _compared_with_neighbours(catalogue, entry, analyzer)
            if value
        ]
    by_numbers = {(min(a.number, b.number), max(a.number, b.number)): value for a, b, value in found}
    return [(*numbers, value) for numbers, value in by_numbers.items()]


def _compared_with_neighbours(
    catalogue: Catalogue, entry: Entry, analyzer: "Analyzer"
) -> Iterator[tuple[Entry, float]]:
    from bmad_plus.workflows.repeats.similar import Profile, likeness

    own = Profile(entry, analyzer)
    for other in fulltext.neighbours(catalogue, entry, own.terms, key(entry.title)):
        # The likeness is not quite symmetric, and the result must not depend on which one is new.
        first, second = sorted(
            [own, Profile(other, analyzer)], key=lambda p: (p.entry.source_file, p.entry.line)
        )
        yield other, likeness(first, second)

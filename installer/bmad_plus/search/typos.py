"""Find the word of the notes that a mistyped word was meant to be."""

from bmad_plus.catalogue.fulltext import Finder
from bmad_plus.language import terms

_SHORTEST_WORD = 4
_LENGTH_FOR_TWO_EDITS = 9
_MOST_CANDIDATES = 4


def meant_by(finder: Finder, word: str) -> list[str]:
    """The closest words, for one that no note has."""
    if len(word) < _SHORTEST_WORD or not word.isalpha() or terms.is_unspaced(word):
        return []
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    edits = 1 if len(word) < _LENGTH_FOR_TWO_EDITS else 2
    known = finder.words_of_length(len(word) - edits, len(word) + edits)
    matches = process.extract(word, known, scorer=OSA.distance, score_cutoff=edits, limit=_MOST_CANDIDATES)
    distances = {near: distance for near, distance, _ in matches if _could_be_a_slip(word, near)}
    closest = [near for near, distance in distances.items() if distance == min(distances.values())]
    return [near for near in closest if not _is_another_word(word, near)]


def _could_be_a_slip(word: str, near: str) -> bool:
    """In a short word, one other letter usually makes another word."""
    return len(word) > _SHORTEST_WORD or (set(word) <= set(near) and not near.startswith(word))


def _is_another_word(word: str, near: str) -> bool:
    """A prize is no price. But colour is color, and the French projet is the English project."""
    from bmad_plus.language import terms

    if terms.are_spellings_of_one_word(word, near):
        return False
    languages = terms.languages_of(word)
    if not languages:
        return False
    others = terms.languages_of(near)
    return not others or not others.isdisjoint(languages)

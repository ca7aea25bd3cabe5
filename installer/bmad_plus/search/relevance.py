"""Find the notes that bear on a task, and usually none. It is for what is shown unasked, so it mends no typo.

A note's score is set against how much the task says. So a long request needs more in common with a note than
a short one does, and each word that no note has is a sign that the notes are about something else.
"""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.fulltext import Finder, Group
from bmad_plus.language import terms
from bmad_plus.language.words import FOLLOW_UPS, REQUEST_WORDS
from bmad_plus.notes.entry import KNOWLEDGE
from bmad_plus.search.scorer import Scorer, Word, rarity, relatives

# The least strengths at which a note is shown. docs/performance.md says how they were chosen.
FOR_A_GIST, FOR_A_TITLE = 1.24, 0.7
_UNKNOWN_WORD_COST = 1.5
_SHORTEST_TASK, _WORDS_OF_A_SUBJECT = 5, 3
_LONGEST_TEXT, _MOST_WORDS, _MOST_SEARCHED = 4000, 120, 24
_CANDIDATES = 24


class Relevance(NamedTuple):
    """How the notes bear on one task. Notes go by their numbers."""

    strengths: Mapping[int, float] = {}
    passages: Mapping[int, list[int]] = {}  # those that matched
    worth: Callable[[str], float] = lambda text: 0  # how much of the task a text has


def bearing_on(catalogue: Catalogue, task: str) -> Relevance:
    """Rate the current decisions, lessons, patterns and other notes that share words with the task."""
    if len(task) > _LONGEST_TEXT:
        task = f"{task[: _LONGEST_TEXT // 2]} {task[-_LONGEST_TEXT // 2 :]}"
    spelled = [word for word in terms.spellings(task, terms.language_of(task)) if word not in REQUEST_WORDS]
    if all(word in FOLLOW_UPS or len(word) == 1 for word in spelled):
        return Relevance()
    distinct = list(dict.fromkeys(spelled))[:_MOST_WORDS]
    return catalogue.read_snapshot(lambda: _rated(Finder(catalogue, Filters()), distinct))


def _rated(finder: Finder, spelled: list[str]) -> Relevance:
    totals, analyzer = finder.totals(), terms.Analyzer()
    known, unknown = {}, 0
    for word in spelled:
        if stems := list(finder.passages_by_term(analyzer.stems(word))):
            # On a scale where a word that only one entry has is 1, however often that entry repeats it.
            weight = rarity(finder.entries_with(stems), totals.entries) / rarity(1, totals.entries)
            known[tuple(stems)] = Word(tuple(stems), weight, relatives(finder, stems))
        else:
            unknown += 1
    words = list(known.values())
    if not words:
        return Relevance()
    said = sum(word.weight for word in words) + _UNKNOWN_WORD_COST * unknown
    # Any note may share a word or two with a short task. Three words that the notes all know are a subject.
    is_a_subject = len(words) >= _WORDS_OF_A_SUBJECT and not unknown
    size = math.sqrt(max(said, _WORDS_OF_A_SUBJECT if is_a_subject else _SHORTEST_TASK))
    rarest = sorted(words, key=lambda word: -word.weight)[:_MOST_SEARCHED]
    searched = [term for word in rarest for term in word.variants]
    group = Group(types=frozenset(KNOWLEDGE), is_current=True)
    hits = finder.hits(searched, group, _CANDIDATES)
    if len(hits) == _CANDIDATES:  # a crowd of remarks must not hide a rule
        hits += finder.hits(searched, group._replace(is_rule=True), _CANDIDATES // 4)
    scorer, passages = Scorer(finder, words), fulltext.passages_by_entry(hits)
    matches = filter(None, map(scorer.match, passages, passages.values()))
    return Relevance(
        {match.facts.number: match.score / size for match in matches if not match.is_in_passing},
        passages,
        lambda text: scorer.worth(analyzer.terms(text, terms.language_of(text))),
    )

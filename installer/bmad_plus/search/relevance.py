"""Find the notes that bear on a task, and usually none. It is for what is shown unasked, so it mends no typo.

A note's score is set against how much the task says. So a long request needs more in common with a note than
a short one does, and each word that no note has is a sign that the notes are about something else.
"""

import math
from typing import NamedTuple

from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.fulltext import Finder, Group
from bmad_plus.language import terms
from bmad_plus.language.words import REQUEST_WORDS
from bmad_plus.notes.entry import KNOWLEDGE
from bmad_plus.search.scorer import Scorer, Word, rarity

# The least strength at which a note is shown. docs/performance.md has the results.
FOR_A_PROMPT, FOR_THE_BRIEF = 1.45, 0.9
_EXTRA_TITLE_WEIGHT = 0.5
_UNKNOWN_WORD_COST = 1.5
_SHORTEST_TASK = 2
_LONGEST_TEXT, _MOST_WORDS, _MOST_SEARCHED = 4000, 120, 24
_CANDIDATES = 24


class Relevant(NamedTuple):
    strength: float
    number: int


def bearing_on(catalogue: Catalogue, task: str) -> list[Relevant]:
    """Return the current decisions, lessons, patterns and other notes, the strongest first."""
    if len(task) > _LONGEST_TEXT:
        task = f"{task[: _LONGEST_TEXT // 2]} {task[-_LONGEST_TEXT // 2 :]}"
    spelled = [word for word in terms.spellings(task, terms.language_of(task)) if word not in REQUEST_WORDS]
    distinct = list(dict.fromkeys(spelled))[:_MOST_WORDS]
    if not distinct:
        return []
    found = catalogue.read_snapshot(lambda: _scored(Finder(catalogue, Filters()), distinct))
    return sorted(found, key=lambda one: -one.strength)  # a tie keeps the order of the search


def _scored(finder: Finder, spelled: list[str]) -> list[Relevant]:
    totals, analyzer = finder.totals(), terms.Analyzer()
    known, unknown = {}, 0
    for word in spelled:
        if counts := finder.passages_by_term(analyzer.stems(word)):
            # On a scale where a word that only one passage has is 1.
            weight = rarity(sum(counts.values()), totals.passages) / rarity(1, totals.passages)
            known[tuple(counts)] = Word(tuple(counts), weight)
        else:
            unknown += 1
    words = list(known.values())
    if not words:
        return []
    size = math.sqrt(max(sum(word.weight for word in words) + _UNKNOWN_WORD_COST * unknown, _SHORTEST_TASK))
    rarest = sorted(words, key=lambda word: -word.weight)[:_MOST_SEARCHED]
    group = Group(types=frozenset(KNOWLEDGE), is_current=True)
    hits = finder.hits([term for word in rarest for term in word.variants], group, _CANDIDATES)
    scorer = Scorer(words, totals.mean_length)
    return [
        Relevant(_score(finder, scorer, number, passages) / size, number)
        for number, passages in fulltext.passages_by_entry(hits).items()
    ]


def _score(finder: Finder, scorer: Scorer, number: int, passages: list[int]) -> float:
    facts = finder.indexed(number)
    if facts is None:
        return 0
    found = finder.terms(number, passages)
    body = [term for passage in found.by_passage.values() for term in passage]
    in_title = scorer.worth(found.title)
    if len(scorer.words_among(body)) < 2 and not in_title:  # one word in passing is no reason to speak
        return 0
    return scorer.match(found.title, body, facts.length).score + _EXTRA_TITLE_WEIGHT * in_title

"""Score an entry by the words that it shares with a question, and pick the sentences that answer best.

docs/performance.md has the results.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line
from bmad_plus.catalogue import fulltext
from bmad_plus.formats import frontmatter
from bmad_plus.notes.entry import Entry, Shape

# Lengths, in terms, of the stretches in which the question's words are looked for together.
_WINDOWS = ((12, 0.35), (45, 0.4))
_WHOLE_WEIGHT = 0.4
_TITLE_WEIGHT = 0.35
_PHRASE_WEIGHT = 0.25
_RELATIVE_WEIGHT = 0.4
# A note tends to open with its subject.
_OPENING_TERMS, _OPENING_WEIGHT = 15, 0.25
_SATURATION, _LENGTH_EFFECT = 1.2, 0.6
_SHORTEST_ROOT, _LONGEST_ENDING, _MOST_RELATIVES = 4, 2, 12
_EXCERPT_LENGTH = 320
_NEXT_SENTENCES_SHARE = 0.25
_SENTENCE = regex(
    r"""
    [^\n]{1,240}? (?: [.!?;](?=\ ) | [。！？；] | $ )
    | [^\n]{1,240} (?=\ )       # a very long one is cut between words
    | [^\n]{1,240}
    """,
    re.MULTILINE | re.VERBOSE,
)
_NO_CONTINUATION = ("#", "- **Files**:", "- **Keywords**:")
_FILING_LINE = regex(r"^- \*\*(?:Status|Supersedes|Date|Namesake|Pinned|Reviewed)\*\*:.*", re.MULTILINE)


class Word(NamedTuple):
    """One word of the question: the terms that it may be indexed as, and how much finding it says."""

    variants: tuple[str, ...]
    weight: float
    relatives: tuple[str, ...] = ()  # terms that begin the same way, which count for less


def rarity(count: int, total: int) -> float:
    """Return how much finding a word says, if `count` of all the passages hold it."""
    count = min(count, total)
    return math.log(1 + (total - count + 0.5) / (count + 0.5))


def relatives(finder: fulltext.Finder, stems: Collection[str]) -> tuple[str, ...]:
    """Return related terms that stemming leaves apart, such as "config" and "configuration"."""
    stem = min(stems, key=len)
    if len(stem) < _SHORTEST_ROOT or not stem.isalpha():
        return ()
    root = stem[: max(_SHORTEST_ROOT, len(stem) - _LONGEST_ENDING)]
    longer = finder.terms_starting(root, _MOST_RELATIVES)
    shorter = [stem[:length] for length in range(max(_SHORTEST_ROOT, len(stem) - 5), len(root))]
    return tuple(term for term in (*shorter, *longer) if term not in stems)


class Match(NamedTuple):
    facts: fulltext.EntryFacts
    score: float
    passage: int  # that of the best stretch
    is_in_passing: bool  # one of the words at most is in its text, and none in its title


class Scorer:
    def __init__(self, finder: fulltext.Finder, words: list[Word]) -> None:
        self._finder, self._mean_length = finder, finder.totals().mean_length or 1
        self._weights = [word.weight for word in words]
        self._word_of = {term: n for n, word in reversed(list(enumerate(words))) for term in word.variants}
        self._relative_of = {term: n for n, word in enumerate(words) for term in word.relatives}

    def worth(self, found: list[str]) -> float:
        """Return how much of the question some terms have."""
        return sum(self._weights[word] for word in {self._word_of[t] for t in found if t in self._word_of})

    def match(self, number: int, passages: list[int]) -> Match | None:
        """Score an entry in which a search found these passages. None if the filters leave it out."""
        if (facts := self._finder.facts(number)) is None:
            return None
        title, by_passage = self._finder.terms(number, passages)
        body = list(chain.from_iterable(by_passage.values()))
        hits = [(place, self._word_of[term]) for place, term in enumerate(body) if term in self._word_of]
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * facts.length / self._mean_length)
        counts = Counter(word for _, word in hits)
        whole = sum(self._weights[word] * n * (_SATURATION + 1) / (n + damping) for word, n in counts.items())
        kin = {self._relative_of[term] for term in self._relative_of.keys() & body} - counts.keys()
        score = (
            _WHOLE_WEIGHT * whole
            + _TITLE_WEIGHT * self.worth(title)
            + _OPENING_WEIGHT * self.worth(body[:_OPENING_TERMS])
            + _PHRASE_WEIGHT * self._phrases(hits)
            + _RELATIVE_WEIGHT * sum(self._weights[word] for word in kin)
        )
        for size, weight in _WINDOWS:
            best, position = self._best_window(hits, size)
            score += weight * best
        starts = accumulate(map(len, by_passage.values()), initial=0)
        passage = max(one for one, start in zip(by_passage, starts, strict=False) if start <= position)
        return Match(facts, score, passage, len(counts) < 2 and not self.worth(title))

    def _phrases(self, hits: list[tuple[int, int]]) -> float:
        """Score the words that follow each other in the note as they do in the question."""
        pairs = {a for (here, a), (there, b) in pairwise(hits) if b == a + 1 and there == here + 1}
        return sum(min(self._weights[word], self._weights[word + 1]) for word in pairs)

    def _best_window(self, hits: list[tuple[int, int]], size: int) -> tuple[float, int]:
        inside = [0] * len(self._weights)
        total = best = 0.0
        first = position = 0
        for place, word in hits:
            if not inside[word]:
                total += self._weights[word]
            inside[word] += 1
            while hits[first][0] <= place - size:
                left = hits[first][1]
                inside[left] -= 1
                if not inside[left]:
                    total -= self._weights[left]
                first += 1
            if total > best + 1e-9:
                best, position = total, (hits[first][0] + place) // 2
        return best, position


def matching_part(entry: Entry, worth: Callable[[str], float], passages: Collection[int]) -> str:
    """Return the best sentences of these passages. The title and the keywords do not count."""
    texts = fulltext.split_passages(entry.text)

    def own_worth(text: str) -> float:
        lines = text.replace(entry.ref, "", entry.shape == Shape.SECTION).split("\n")
        return worth(" ".join(line for line in lines if not line.startswith(_NO_CONTINUATION)))

    best = max(passages, key=lambda passage: own_worth(texts[passage]))
    part = excerpt(entry, fulltext.around_passage(entry.text, best), own_worth)
    return part if own_worth(part) else ""


def excerpt(entry: Entry, text: str, worth: Callable[[str], float]) -> str:
    """Return the best sentence in a part of an entry, with those that follow it while there is room."""
    sentences = _sentences(entry, text)
    if not sentences:
        return entry.ref
    values = [*map(worth, sentences), 0]

    def promise(number: int) -> float:
        """A sentence that is followed by more of the answer makes the better start."""
        return values[number] and values[number] + _NEXT_SENTENCES_SHARE * values[number + 1]

    best = max(range(len(sentences)), key=promise)
    result = sentences[best]
    for sentence in sentences[best + 1 :]:
        if len(result) + len(sentence) > _EXCERPT_LENGTH or sentence.startswith(_NO_CONTINUATION):
            break
        result += f" {sentence}"
    is_cut = best + 1 < len(sentences) and not _ends_a_sentence(result, entry.text)
    return f"{result}…" if is_cut else result


def _ends_a_sentence(part: str, text: str) -> bool:
    if not part[-1].isalnum() and part[-1] != ",":
        return True
    # A line that the next one continues in lower case is a wrapped sentence.
    ending = re.escape(part.rpartition(" ")[2])
    return re.search(rf"{ending}\s*(?:\n\s*[^\sa-z]|\n\n|\Z)", text) is not None


def _sentences(entry: Entry, text: str) -> list[str]:
    """Cut the text into sentences, without the heading, status and front matter, which are shown already."""
    front, rest = frontmatter.split(text)
    body = _FILING_LINE.sub("", text if front is None else rest.lstrip())
    heading, _, rest = body.partition("\n")
    if heading.startswith("#") and entry.ref in heading:
        body = rest
    return [sentence for sentence in map(one_line, _SENTENCE.findall(body)) if sentence.strip("-*#| ")]

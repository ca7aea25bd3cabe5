"""Understand a question as words to find and a period to prefer, and mend its typos.

No character in a question is an operator.
"""

import re
from datetime import date

from bmad_plus.base.text import fold
from bmad_plus.catalogue.fulltext import Finder
from bmad_plus.language import dates, terms
from bmad_plus.language.words import FRAMES
from bmad_plus.search.scorer import Word, rarity, relatives

_SHORTEST_WORD = 4
_LENGTH_FOR_TWO_EDITS = 9
_MOST_CANDIDATES = 4
_MOST_WORDS = 48
_MOST_UNKNOWN_WORDS = 12  # each is compared with the whole vocabulary
_TYPO_WEIGHT = 0.7


class Question:
    def __init__(self, finder: Finder, text: str, today: date, analyzer: terms.Analyzer) -> None:
        language = terms.language_of(text)
        self.period, undated = dates.take_out_period(text, today)
        self.types, subject = _take_out_types(undated)
        has_subject = bool(terms.spellings(subject, language))
        self.is_browsing = bool(self.period or self.types) and not has_subject
        topic = subject = subject if has_subject or self.is_browsing else undated
        if self.period and (self.period.first == self.period.last or not self.is_browsing):
            subject += f" {self.period.words}"
        spelled = terms.spellings(subject, language)
        words, self.corrections = _look_up(finder, analyzer, spelled)
        distinct = list({word.variants: word for word in words.values()}.values())
        rarest = sorted(distinct, key=lambda word: -word.weight)[:_MOST_WORDS]
        self.words = [word for word in distinct if word in rarest]
        self.unmatched = _unmatched(topic, language, words.keys() - self.corrections.keys())[:_MOST_WORDS]
        # Each word as it was written, stop words included, with its weight.
        written = terms.tokens(fold(subject))[: 4 * _MOST_WORDS]
        self.wording = [(word, words[word].weight if word in words else 0) for word in written]
        self.symbols = _symbols(text)
        # What the index cannot hold: symbols alone, or a question of stop words only.
        self.literals = [symbol for symbol in self.symbols if not terms.tokens(symbol)]
        if not (self.literals or spelled or self.is_browsing) and text.strip():
            self.literals = [text.strip().lower()]


def _look_up(
    finder: Finder, analyzer: terms.Analyzer, spelled: list[str]
) -> tuple[dict[str, Word], dict[str, str]]:
    """Return the words that some note holds, and the typos that were mended to get them."""
    total = finder.totals().passages
    words, corrections = {}, dict[str, str]()
    for word in dict.fromkeys(spelled):
        counts, weight = finder.passages_by_term(analyzer.stems(word)), 1.0
        if not counts and len(corrections) < _MOST_UNKNOWN_WORDS:
            near = _corrections_for(finder, word)
            counts, weight = finder.passages_by_term(analyzer.stems(*near)), _TYPO_WEIGHT
            corrections[word] = " or ".join(near)
        if counts:
            weight *= rarity(sum(counts.values()), total)
            words[word] = Word(tuple(counts), weight, relatives(finder, counts))
    return words, {word: near for word, near in corrections.items() if word in words}


def _take_out_types(text: str) -> tuple[set[str], str]:
    """Return the types of note that phrases such as "did we decide" ask for, and the text without them."""
    lowered, types = text.lower(), set()
    for phrase, kind in FRAMES.items():
        if phrase in lowered:
            text, count = re.subn(rf"(?i)\b{phrase}\b", " ", text)
            if count and kind:
                types.add(kind)
    return types, text


def _symbols(text: str) -> list[str]:
    """Return terms such as `?.`, `--force` or `node.js`, which are best matched as they are written."""
    pieces = (piece.strip("\"'`,;«»“”") for piece in text.split())
    trimmed = (piece.rstrip("?!.:") if any(c.isalnum() for c in piece) else piece for piece in pieces)
    return [
        piece.lower()
        for piece in trimmed
        if len(piece) > 1 and re.search(r"[.+#@$/\\_=<>&|?!*%^~:]|^-", piece)
    ][:8]


def _unmatched(subject: str, language: str, found: set[str]) -> list[str]:
    """Return the words that no note has, as typed. An identifier matches if one of its parts does."""
    written = dict.fromkeys(re.findall(r"\d{4}-\d\d-\d\d|[\w\u0300-\u036f]+[+#]*", subject))
    spelled = {word: terms.spellings(word, language) for word in written}
    return [word for word, parts in spelled.items() if parts and found.isdisjoint(parts)]


def _corrections_for(finder: Finder, word: str) -> list[str]:
    """Return the notes' words that are closest to a word that no note has."""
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
    """Tell whether `word` is a real word of its own, as "prize" is beside "price".

    Two spellings ("colour", "color") or two languages ("projet", "project") count as one word.
    """
    if terms.are_spellings_of_one_word(word, near):
        return False
    languages = terms.languages_of(word)
    if not languages:
        return False
    others = terms.languages_of(near)
    return not others or not others.isdisjoint(languages)

"""Understand a question as words to find and a period to prefer. No character in it is an operator."""

import math
import re
import sqlite3
from collections.abc import Collection
from datetime import date, timedelta
from typing import NamedTuple

from bmad_plus.notes import dates
from bmad_plus.recall import terms
from bmad_plus.recall.language import FRAMES
from bmad_plus.text import fold, unaccent

_MOST_WORDS = 48
_TYPO_WEIGHT = 0.7
_SHORTEST_ROOT, _LONGEST_ENDING, _MOST_RELATIVES = 4, 2, 12
_DAYS_AGO = {
    r"today|aujourd'hui": (0, 0),
    r"yesterday|hier": (1, 1),
    r"this week|cette semaine": (7, 0),
    r"last week|semaine (?:derniere|passee)": (14, 3),
    r"last month|mois (?:dernier|passe)": (60, 15),
}
_TIME_WORDS = ("day", "jour", "hier", "week", "semaine", "month", "mois")
_MONTH = re.compile(
    r"\b(?:([a-z]{3,10})\.?,? (\d{4})|(?:in|of|during|since|en|debut|fin) ([a-z]{3,10})(?:,? \d{4})?|(\d{4})-(\d\d))\b"
)


class Word(NamedTuple):
    """One word of the question: the terms that it may be indexed as, and how much finding it says."""

    variants: tuple[str, ...]
    weight: float
    relatives: tuple[str, ...] = ()  # terms that begin the same way, which count for less


class Period(NamedTuple):
    first: date
    last: date


class Question(NamedTuple):
    words: list[Word]
    period: Period | None
    symbols: list[str]
    literals: list[str]  # what the index cannot hold: symbols alone, or a question of stop words only
    is_browsing: bool  # it names no subject, only a period or a type of note
    kinds: set[str]  # the types of note that it asks for, as "what did we decide" does
    corrections: dict[str, str]
    wording: list[tuple[str, float]]  # each word as it was written, stop words included, with its weight


def understand(database: sqlite3.Connection, text: str, today: date, analyzer: terms.Analyzer) -> Question:
    period, rest = _period(text, today)
    kinds, rest = _frames(rest)
    is_browsing = bool(period or kinds) and not _spellings(rest, terms.language_of(text))
    if not is_browsing and not _spellings(rest, terms.language_of(text)):
        rest = text
    elif not is_browsing and period and period.first != period.last:
        rest += " " + " ".join(
            name for name in terms.tokens(fold(text)) if name in dates.MONTHS or dates.YEAR.match(name)
        )
    (total,) = database.execute("SELECT passages FROM totals").fetchone() or (0,)
    language = terms.language_of(text)
    found: dict[tuple[str, ...], Word] = {}
    weights: dict[str, float] = {}
    corrections: dict[str, str] = {}
    spelled = _spellings(rest, language)
    for word in dict.fromkeys(spelled + _dates_in(text)):
        counts, weight = _counts(database, analyzer, [word]), 1.0
        if not counts and len(found) < _MOST_WORDS:
            near = _near_words(database, word)
            counts, weight = _counts(database, analyzer, near), _TYPO_WEIGHT
            corrections |= {word: " or ".join(near)} if counts else {}
        if counts:
            count = min(sum(counts.values()), total)
            rarity = math.log(1 + (total - count + 0.5) / (count + 0.5))
            weights[word] = weight * rarity
            found.setdefault(
                tuple(counts), Word(tuple(counts), weight * rarity, _relatives(database, counts))
            )
    rarest = sorted(found.values(), key=lambda word: -word.weight)[:_MOST_WORDS]
    symbols = _symbols(text)
    bare = [symbol for symbol in symbols if not terms.tokens(symbol)]
    return Question(
        [word for word in found.values() if word in rarest],
        period,
        symbols,
        bare or ([] if spelled or is_browsing or not text.strip() else [text.strip().lower()]),
        is_browsing,
        kinds,
        corrections,
        [(word, weights.get(word, 0)) for word in terms.tokens(fold(rest))[: 4 * _MOST_WORDS]],
    )


def _frames(text: str) -> tuple[set[str], str]:
    """The types of note that the question's turns of phrase ask for, and its subject without them."""
    plain = unaccent(text).replace("’", "'")
    lowered, kinds, rest = plain.lower(), set(), plain
    for phrase, kind in FRAMES.items():
        if phrase in lowered:
            rest, count = re.subn(rf"(?i)\b{phrase}\b", " ", rest)
            kinds |= {kind} if count else set()
    return kinds - {""}, rest


def _spellings(text: str, language: str) -> list[str]:
    return [
        word
        for token in terms.tokens(text)
        for word in (terms.pairs(token) if terms.is_unspaced(token) else terms.split(token, language))
    ]


def _dates_in(text: str) -> list[str]:
    """A day named in the question may also be written inside a note."""
    return [day.replace("-", "")] if (day := dates.iso(text)) else []


def _symbols(text: str) -> list[str]:
    """Terms such as `?.`, `--force` or `node.js`, which are best matched as they are written."""
    pieces = (piece.strip("\"'`,;«»“”") for piece in text.split())
    trimmed = (piece.rstrip("?!.:") if any(c.isalnum() for c in piece) else piece for piece in pieces)
    return [
        piece.lower()
        for piece in trimmed
        if len(piece) > 1 and re.search(r"[.+#@$/\\_=<>&|?!*%^~:]|^-", piece)
    ][:8]


def _counts(database: sqlite3.Connection, analyzer: terms.Analyzer, words: list[str]) -> dict[str, int]:
    """In how many passages each of the words' stems occurs. A note may be in either language."""
    stems = sorted({analyzer.stem(word, language) for word in words for language in ("en", "fr")})
    rows = (
        database.execute("SELECT term, doc FROM frequencies WHERE term = ?", (stem,)).fetchone()
        for stem in stems
    )
    return dict(row for row in rows if row)


def _relatives(database: sqlite3.Connection, stems: Collection[str]) -> tuple[str, ...]:
    """Kin that stemming leaves apart, such as config and configuration."""
    stem = min(stems, key=len)
    if len(stem) < _SHORTEST_ROOT or not stem.isalpha():
        return ()
    root = stem[: max(_SHORTEST_ROOT, len(stem) - _LONGEST_ENDING)]
    sql = "SELECT term FROM frequencies WHERE term >= ? AND term < ? LIMIT ?"
    rows = database.execute(sql, (root, f"{root}~", _MOST_RELATIVES))
    shorter = [stem[:length] for length in range(max(_SHORTEST_ROOT, len(stem) - 5), len(root))]
    return tuple(term for term in (*shorter, *(row[0] for row in rows)) if term not in stems)


def _near_words(database: sqlite3.Connection, word: str) -> list[str]:
    """The indexed words closest to one that matches nothing."""
    if len(word) < 4 or not word.isalpha() or terms.is_unspaced(word):
        return []
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

    edits = 1 if len(word) < 9 else 2
    rows = database.execute(
        "SELECT word FROM words WHERE length(word) BETWEEN ? AND ?", (len(word) - edits, len(word) + edits)
    )
    near = process.extract(word, [row[0] for row in rows], scorer=OSA.distance, score_cutoff=edits, limit=4)
    # In a short word, one other letter usually makes another word rather than a typo.
    near = [match for match in near if len(word) > 4 or (set(word) <= set(match[0]) and match[0][:4] != word)]
    return [match[0] for match in near if match[1] == near[0][1]]


def _period(text: str, today: date) -> tuple[Period | None, str]:
    """The period that the question names, and the question without it."""
    if (found := dates.find(text)) and found.iso:
        day = date.fromisoformat(found.iso)
        return Period(day, day), f"{text[: found.start]} {text[found.end :]}"
    folded = fold(text)
    for named in _MONTH.finditer(folded):
        month = int(named[5] or dates.MONTHS.get(named[1] or named[3], 0))
        written = named[2] or named[4] or (dates.YEAR.search(folded) or [None])[0]
        year = int(written or today.year - (month > today.month))
        if 1 <= month <= 12 and 1900 <= year < 2200:
            following = date(year + month // 12, month % 12 + 1, 1)
            return Period(date(year, month, 1), following - timedelta(1)), re.sub(
                f"(?i){re.escape(named[0])}", " ", unaccent(text)
            )
    if (
        whole_year := re.search(r"(?i)\b(?:in|during|en) ((?:19|20)\d\d)\b", text)
        if dates.YEAR.search(text)
        else None
    ):
        year = int(whole_year[1])
        return Period(date(year, 1, 1), date(year, 12, 31)), text.replace(whole_year[0], " ")
    for phrase, (earliest, latest) in _DAYS_AGO.items():
        if any(hint in folded for hint in _TIME_WORDS) and re.search(rf"\b(?:{phrase})\b", folded):
            rest = re.sub(rf"(?i)\b(?:{phrase})\b", " ", unaccent(text).replace("’", "'"))
            return Period(today - timedelta(earliest), today - timedelta(latest)), rest
    return None, text

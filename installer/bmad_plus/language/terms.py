"""Cut text into search terms, the same way for notes and for questions, and tell words from typos."""

import re
from functools import cache, lru_cache

import Stemmer

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import fold, unaccent
from bmad_plus.language.words import IRREGULAR, STOP_WORDS

LANGUAGES = ("en", "fr")
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uac00-\ud7af\u0e00-\u0e7f"
_FIRST_UNSPACED = "\u0e00"
_TOKEN = regex(r"\d{4}-\d\d-\d\d|[^\W_]{1,64}(?:\+\+|#(?!\w))?")
_IDENTIFIER_PART = regex(r"[A-Z]+(?![a-z]{2})s?|[A-Z]?[a-z]+|\d+")
# Snowball's French rules rely on accents, which people leave out and which are folded away first.
_FRENCH_ENDINGS = regex(r"(?:(?<=it)e(?=s?$)|e(?=es?$)|(?<=i)e(?=res?(?:ment)?$)|e(?=rent$))")
_LANGUAGE_SAMPLE, _SHORT_TEXT = 500, 300
_MOST_REMEMBERED = 200_000

_WITH_ACCENTS = {"a": "[aàâ]", "c": "[cç]", "e": "[eéèêë]", "i": "[iîï]", "o": "[oô]", "u": "[uùûü]"}
_BRITISH = regex(r"(?<=o)u(?=r)|(?<=l)l|(?<=og)ue$")


def tokens(text: str) -> list[str]:
    """Return the words, numbers and dates of a text, without accents."""
    text = unaccent(text)
    found = _TOKEN.findall(text)
    if text.isascii() or max("".join(found), default="") < _FIRST_UNSPACED:
        return found
    # Compiled only here, since these ranges take longer to compile than a search takes to run.
    parts = re.split(f"([{_UNSPACED}]+)", text)
    return [token for n, part in enumerate(parts) for token in ([part] if n % 2 else _TOKEN.findall(part))]


def language_of(text: str) -> str:
    """Guess from its stop words whether a text is in English or in French."""
    sample = text[:_LANGUAGE_SAMPLE].lower()
    found = sample.split() if len(sample) > _SHORT_TEXT else tokens(sample)
    english, french = len(STOP_WORDS["en"].intersection(found)), len(STOP_WORDS["fr"].intersection(found))
    has_accents = not sample.isascii() and any(letter in sample for letter in "éèàç\u0301")
    return "fr" if french + has_accents > english else "en"


def is_unspaced(word: str) -> bool:
    """Whether the word is in a script that puts no space between words, such as Chinese or Thai."""
    return word >= _FIRST_UNSPACED and re.match(f"[{_UNSPACED}]", word) is not None


class Analyzer:
    """Turns text into stemmed terms, and collects in `words` the vocabulary from which typos are mended."""

    def __init__(self) -> None:
        self._stemmers = {"en": Stemmer.Stemmer("english", 0), "fr": Stemmer.Stemmer("french", 0)}
        self._terms_of_chunk = lru_cache(_MOST_REMEMBERED)(self._cut_chunk)
        self.words: set[str] = set()

    def terms(self, text: str, language: str) -> list[str]:
        return [term for chunk in text.split() for term in self._terms_of_chunk(language, chunk)]

    def _cut_chunk(self, language: str, chunk: str) -> list[str]:
        return [term for token in tokens(chunk) for term in self._cut(token, language)]

    def _cut(self, token: str, language: str) -> list[str]:
        if is_unspaced(token):  # single characters too, for a question of one
            return [
                *_character_pairs(token),
                *(letter for letter in token if letter >= "\u3400" and len(token) > 1),
            ]
        found = _split_token(token, language)
        self.words.update(word for word in found if len(word) > 3 and word.isalpha())
        return [self.stem(word, language) for word in found]

    def stems(self, *words: str) -> list[str]:
        """Return every term that the words may be indexed as, since a note may be in either language."""
        return sorted({self.stem(word, language) for word in words for language in LANGUAGES})

    def stem(self, word: str, language: str) -> str:
        if not word.isalpha():
            return word
        if language == "en":
            return str(self._stemmers["en"].stemWord(IRREGULAR.get(word, word)))
        accented = _FRENCH_ENDINGS.sub(lambda e: "è" if word.startswith("r", e.end()) else "é", word, count=1)
        stem = fold(self._stemmers["fr"].stemWord(accented))
        stem = stem.removesuffix("ent") if len(stem) > 6 else stem  # Snowball leaves it on plural verbs
        return (stem.rstrip("e") if len(stem) > 3 else stem).replace("y", "i") or word


def spellings(text: str, language: str) -> list[str]:
    """Return a question's words, before stemming."""
    return [
        word
        for token in tokens(text)
        for word in (_character_pairs(token) if is_unspaced(token) else _split_token(token, language))
    ]


def languages_of(word: str) -> set[str]:
    """Return the languages whose dictionary has the word, which is given in lower case without accents."""
    accented = "".join(_WITH_ACCENTS.get(letter) or re.escape(letter) for letter in word)
    return {
        language
        for language in LANGUAGES
        if re.search(f"\n{re.escape(word) if language == 'en' else accented}\n", _dictionary(language))
    }


def are_spellings_of_one_word(one: str, other: str) -> bool:
    """Whether two words differ only as colour and color do, or optimise and optimize."""

    def plain(word: str) -> str:
        shortened = _BRITISH.sub("", word).replace("iz", "is").replace("yz", "ys")
        return re.sub(r"(?<=[tb])re(?=s?$)", "er", shortened).replace("ence", "ense")

    return min(len(one), len(other)) > 4 and plain(one) == plain(other)


def _character_pairs(run: str) -> list[str]:
    """Return each two neighbouring characters, by which scripts without spaces are matched."""
    return [run[n : n + 2] for n in range(len(run) - 1)] or [run]


def _split_token(token: str, language: str) -> list[str]:
    """Return the word, and the parts of an identifier such as getUserID. A stop word gives nothing."""
    word = fold(token)
    if word in STOP_WORDS[language] and not (token.isupper() and 1 < len(token) < 4):
        return []
    if word[0].isdigit() or not token.isascii() or token[1:] == word[1:] or token.isupper():
        has_digits = token.isascii() and token.isalnum() and not token.isalpha() and len(token) < 12
        return [word, *re.findall("[a-z]{4,}", word)] if has_digits else [word.replace("-", "")]
    parts = [part.lower() for part in _IDENTIFIER_PART.findall(token)]
    return [word, *(part for part in parts if len(parts) > 1 and part not in STOP_WORDS["en"])]


@cache
def _dictionary(language: str) -> str:
    """Return the language's words as one text, so that the much larger checker can be freed."""
    from spellchecker import SpellChecker

    return "\n".join(["", *SpellChecker(language=language), ""])

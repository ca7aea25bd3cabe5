"""Whether a word is a real one, going by pyspellchecker's lists.

The lists are searched as text. Loading one through the library would take longer than five searches.
"""

import os
import re
import zlib
from functools import cache
from importlib.util import find_spec

from bmad_plus.base.patterns import regex
from bmad_plus.language.terms import LANGUAGES

_GZIP = 31
_WITH_ACCENTS = {"a": "[aàâ]", "c": "[cç]", "e": "[eéèêë]", "i": "[iîï]", "o": "[oô]", "u": "[uùûü]"}
_BRITISH = regex(r"(?<=o)u(?=r)|(?<=l)l|(?<=og)ue$")


def languages_of(word: str) -> set[str]:
    """`word` is in lower case, and without its accents."""
    accented = "".join(_WITH_ACCENTS.get(letter) or re.escape(letter) for letter in word)
    return {
        language
        for language in LANGUAGES
        if re.search(f'"{re.escape(word) if language == "en" else accented}"', _words(language))
    }


def are_spellings_of_one_word(one: str, other: str) -> bool:
    """As colour and color are, or optimise and optimize."""

    def plain(word: str) -> str:
        shortened = _BRITISH.sub("", word).replace("iz", "is").replace("yz", "ys")
        return re.sub(r"(?<=[tb])re(?=s?$)", "er", shortened).replace("ence", "ense")

    return min(len(one), len(other)) > 4 and plain(one) == plain(other)


@cache
def _words(language: str) -> str:
    package = find_spec("spellchecker")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("pyspellchecker is not installed. Install bmad-plus again.")
    with open(
        os.path.join(os.path.dirname(package.origin), "resources", f"{language}.json.gz"), "rb"
    ) as file:
        return zlib.decompress(file.read(), _GZIP).decode()

"""Find where an entry says that it replaces another, as in "Supersedes ADR-7"."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from typing import NamedTuple

from bmad_plus.language.lists import Openings, as_written
from bmad_plus.language.words import READ

_SUPERSEDES = as_written(lists.supersedes for lists in READ)
_REPLACES = as_written(lists.replaces for lists in READ)
_VERBS = Openings([*_SUPERSEDES, *_REPLACES])
_LONGEST_CLAIM, _MOST_LISTED, _WORDS_BEFORE_WITHIN = 300, 12, 30


class _ClaimPatterns(NamedTuple):
    verb: re.Pattern[str]
    partly_before: re.Pattern[str]
    partly_after: re.Pattern[str]


def _any_of(phrases: list[str]) -> str:
    return "|".join(phrase.replace(" ", r"\s+") for phrase in phrases)


@cache
def _patterns() -> _ClaimPatterns:
    """Compiled on first use, since most notes replace nothing."""
    this = _any_of(as_written(lists.this for lists in READ))
    denial = _any_of(as_written(lists.not_a_claim for lists in READ))
    partly = _any_of(as_written(lists.partly for lists in READ))
    piece = _any_of(as_written(lists.pieces for lists in READ))
    flags = re.IGNORECASE | re.VERBOSE
    verb = rf"""
        (?: (?<![a-z]) (?:{_any_of(_SUPERSEDES)})
          # "Replaces" is an everyday word, so it must open a sentence or follow "this decision".
          | (?: ^ | [.;(][ ]? | \*\* | [-*>][ ] | \b(?:{this})\s(?:\w{{1,12}}\s)? ) (?:{_any_of(_REPLACES)})
        ) (?![\w\u0301]) [*_ \xa0\u202f:：]*+
        (?! (?:{denial}) (?: [ ] | \W*$ ) )"""
    after = rf"""
        ^ (?:{partly}) \b                                             # supersedes in part X
      | ^ (?:the[ ]|l[ae][ ])? (?:{piece}) [ ] (?: \d | of\b | de\b )  # supersedes section 3 of X
      | [\d)\]] [ ,(—–-]++ (?: {partly} | partial\) ) (?!\w)             # supersedes ADR-7 (in part)
      | \( (?:{partly}) \)"""
    return _ClaimPatterns(
        re.compile(verb, flags | re.MULTILINE),
        re.compile(rf"\b(?:{partly}) [\s*_]+ \w+ \W*$", flags),
        re.compile(after, flags),
    )


def replacement_claims(text: str) -> tuple[str, ...]:
    """What follows each "Supersedes" in the text. To replace a part of something does not retire it."""
    if not _VERBS.occur_in(text):
        return ()
    patterns = _patterns()
    claims: list[str] = []
    for verb in patterns.verb.finditer(text):
        if patterns.partly_before.search(text[max(verb.start() - _WORDS_BEFORE_WITHIN, 0) : verb.end()]):
            continue
        following = text[verb.end() : verb.end() + _LONGEST_CLAIM * _MOST_LISTED].split("\n")
        for readings in _named(following):
            if not patterns.partly_after.search(_first_sentence(readings[-1])):
                claims += readings
    return tuple(dict.fromkeys(claim[:_LONGEST_CLAIM] for claim in claims))


def _first_sentence(text: str) -> str:
    return re.split(r"(?<!\d)\. |; ", text, maxsplit=1)[0]


def _named(lines: list[str]) -> Iterator[list[str]]:
    """Each name in the lines after the verb. One that may be wrapped is read both ways."""
    own, *below = (line.lstrip("> \t").rstrip() for line in lines[: _MOST_LISTED + 2])
    if not own:
        if below[:1] == [""]:
            del below[0]
        listed = list(takewhile(_is_a_listed_name, below))
        yield from ([line[2:].strip()] for line in listed)
        if listed or not below or not _continues(below[0]):
            return
        own, *below = below
    is_open = not own.endswith((".", "!", "?", "|"))
    yield [own, f"{own} {below[0]}"] if is_open and below and _continues(below[0]) else [own]


def _is_a_field(line: str) -> bool:
    return re.match(r"[-*+ _]*+[^\W\d][^\d:：\[]{0,40}+[:：]", line) is not None


def _is_a_listed_name(line: str) -> bool:
    return line.startswith(("- ", "* ", "+ ")) and not _is_a_field(line)


def _continues(line: str) -> bool:
    return bool(line) and not line.startswith(("#", "|", "- ", "* ", "+ ", "---")) and not _is_a_field(line)

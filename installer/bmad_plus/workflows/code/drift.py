"""Tell whether a file has changed in a way that may make a note about it wrong."""

import re
from collections import Counter
from typing import NamedTuple

from bmad_plus.base.patterns import verbose

_FEWEST_LINES = 5  # in a shorter file, one ordinary edit is most of it
_SHORTEST_IDENTIFIER = 4
_MOST_IDENTIFIERS = 40
_LOOKS_LIKE_CODE = verbose(r"""
    (?<![\w/.-]) \.? (?:
        [A-Za-z_]\w* (?=\()                     # retry()
        | _* [A-Za-z][A-Za-z0-9]* _ \w*[^\W_]   # retry_charge, MAX_TRIES
        | [A-Za-z][a-z0-9]+ [A-Z] \w*           # retryCharge
    ) (?![\w/-])
""")
_DEFINES = r"\b(?:def|class|function|func|fn|const|let|var|interface|type|struct|enum|trait)\s+"


class Version(NamedTuple):
    day: str  # on which the file came to hold this text; empty if that was before all the notes
    text: str


class Knowledge(NamedTuple):
    """When a note last described the code."""

    written: str
    reviewed: str | None

    def predates(self, day: str) -> bool:
        """A review settles its own day's changes. A note may have been written before those of its day."""
        return day > self.reviewed if self.reviewed else day >= self.written


def identifiers(text: str) -> dict[str, bool]:
    """The names that a note may be taking from the code, each with whether it can be nothing else."""
    spans = re.findall(r"`([^`\n]{1,200})`", text)
    named = dict.fromkeys((span for span in spans if span.isidentifier()), False)
    dotted = " ".join(span.replace(".", " ") for span in spans if "/" not in span and "(" in span)
    named |= dict.fromkeys((name.lstrip(".") for name in _LOOKS_LIKE_CODE.findall(f"{text} {dotted}")), True)
    long_enough = [(name, is_code) for name, is_code in named.items() if len(name) >= _SHORTEST_IDENTIFIER]
    return dict(long_enough[:_MOST_IDENTIFIERS])


def departed(names: dict[str, bool], versions: list[Version], known: Knowledge) -> list[str]:
    """The identifiers that the file had when the note was written, and lacks now."""
    now = versions[-1].text
    earlier = [version for version in versions if not known.predates(version.day)][-1:] or versions[:1]
    same_day = [] if known.reviewed else [version for version in versions if version.day == known.written]
    if same_day and any(
        _holds(same_day[-1].text, name) and not _holds(earlier[0].text, name) for name in names
    ):
        earlier, same_day = same_day[-1:], []  # the note tells of that day's change, as in "a is now b"
    return [
        name
        for name, is_code in names.items()
        if not _holds(now, name)
        and any(_holds(version.text, name, is_code) for version in (*earlier, *same_day))
    ]


def _holds(text: str, name: str, is_code: bool = True) -> bool:
    """A plain word counts only where the file defines it."""
    before = r"(?<!\w)" if is_code else _DEFINES
    return name in text and re.search(rf"{before}{re.escape(name)}(?!\w)", text) is not None


def is_rewritten(versions: list[Version], known: Knowledge) -> bool:
    """Whether fewer than half of the lines that it had on the note's day are left. Layout does not count."""
    last_day = known.reviewed or known.written
    then = ([version for version in versions if version.day <= last_day] or versions[:1])[-1]
    if then.text == versions[-1].text:
        return False
    old, new = _lines(then.text), _lines(versions[-1].text)
    if old.total() < _FEWEST_LINES:
        return False
    rewrapped = "".join(new)
    left = sum(count if line in new or line in rewrapped else 0 for line, count in old.items())
    return 2 * left < old.total()


def _lines(text: str) -> Counter[str]:
    return Counter(filter(None, re.sub(r"[^\w\n]+", "", text).split("\n")))

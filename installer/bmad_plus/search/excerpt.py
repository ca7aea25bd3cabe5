"""Pick the lines of an entry that answer a question."""

import re
from collections.abc import Callable

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import one_line
from bmad_plus.catalogue import indexing
from bmad_plus.notes.entry import Entry

_LENGTH = 320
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
_FRONT_MATTER = regex(r"\A---\n.*?\n---\n\s*", re.DOTALL)
_FILING_LINE = regex(r"^- \*\*(?:Status|Supersedes|Date|Namesake|Pinned|Reviewed)\*\*:.*", re.MULTILINE)


def of(entry: Entry, passage: int, worth: Callable[[str], float]) -> str:
    """The best sentence near the passage, with those that follow it while there is room."""
    return _best(entry, indexing.around(entry.text, passage), worth)


def opening(entry: Entry, passage: int) -> str:
    """The start of the passage itself, for when no word points to a sentence."""
    return _best(entry, indexing.split(entry.text)[passage], lambda _: 0)


def _best(entry: Entry, text: str, worth: Callable[[str], float]) -> str:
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
        if len(result) + len(sentence) > _LENGTH or sentence.startswith(_NO_CONTINUATION):
            break
        result += f" {sentence}"
    is_cut = best + 1 < len(sentences) and not _ends_a_sentence(result, entry.text)
    return f"{result}…" if is_cut else result


def _ends_a_sentence(excerpt: str, text: str) -> bool:
    if not excerpt[-1].isalnum() and excerpt[-1] != ",":
        return True
    # A line that the next one continues in lower case is a wrapped sentence.
    ending = re.escape(excerpt.rpartition(" ")[2])
    return re.search(rf"{ending}\s*(?:\n\s*[^\sa-z]|\n\n|\Z)", text) is not None


def _sentences(entry: Entry, text: str) -> list[str]:
    """Without the heading, the status and the front matter, which are shown already."""
    body = _FILING_LINE.sub("", _FRONT_MATTER.sub("", text))
    heading, _, rest = body.partition("\n")
    if heading.startswith("#") and entry.ref in heading:
        body = rest
    return [sentence for sentence in map(one_line, _SENTENCE.findall(body)) if sentence.strip("-*#| ")]

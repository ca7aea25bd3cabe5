"""Cut a long entry into passages, and pick the lines that answer a question."""

import re
from collections.abc import Callable

from bmad_plus.base.text import one_line

_PASSAGE_CHARACTERS = 800
_EXCERPT_CHARACTERS = 320
_SENTENCE = re.compile(
    r"[^\n]{1,240}?(?:[.!?;](?= )|[。！？；]|$)|[^\n]{1,240}(?= )|[^\n]{1,240}", re.MULTILINE
)


def split(text: str) -> list[str]:
    found, start = [], 0
    while len(text) - start > _PASSAGE_CHARACTERS * 1.25:
        earliest, latest = start + _PASSAGE_CHARACTERS // 2, start + _PASSAGE_CHARACTERS
        breaks = (text.rfind(mark, earliest, latest) for mark in ("\n", ". ", "。", " "))
        end = next((place for place in breaks if place >= 0), latest) + 1
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def around(text: str, passage: int) -> str:
    """A passage with its neighbours."""
    return "".join(split(text[: (passage + 4) * _PASSAGE_CHARACTERS])[max(passage - 1, 0) : passage + 2])


def excerpt(text: str, worth: Callable[[str], float]) -> str:
    """The best sentence, with those that follow it while there is room."""
    sentences = [s for s in map(one_line, _SENTENCE.findall(text)) if s.strip("-*#| ")]
    if not sentences:
        return ""
    values = [worth(sentence) for sentence in sentences]
    # A sentence that is followed by more of the answer makes the better start.
    best = max(range(len(sentences)), key=lambda n: values[n] and values[n] + sum(values[n + 1 : n + 2]) / 4)
    result = sentences[best]
    for sentence in sentences[best + 1 :]:
        if len(result) + len(sentence) > _EXCERPT_CHARACTERS or sentence.startswith("#"):
            break
        result += f" {sentence}"
    return result

"""Name an entry that has no heading after its first line."""

import re
from typing import NamedTuple

from bmad_plus.base.text import shorten
from bmad_plus.language import dates
from bmad_plus.notes import fields, items

LENGTH = 90
_MOST_READ = 600
_CUT = "…"
_LEAD = re.compile(r"\*\*([^*\n]{3,120})\*\*|\[([^\[\]\n]{3,120})\]\([^()\n]*+\)?")
_SENTENCE_END = re.compile(r"(?<=\w{3})[.!?](?:\s|$)|[。；]")
_OPENING_MARKS = ".-:#"


class Title(NamedTuple):
    bare: str  # goes into the id
    shown: str  # the same words, with their opening punctuation and a mark where they are cut


def of_line(line: str, prose: str) -> Title:
    """The line's bold or linked opening, or its first sentence. `prose` is the entry that holds the line."""
    text = items.unticked(items.unmarked(line[:_MOST_READ])).lstrip("# ").replace("~~", "")
    text = dates.without_date(text, dates.leading(text))
    if (lead := _LEAD.match(text)) and not fields.is_field(text):
        opening = lead[1] or lead[2]
        bare = opening.strip(" :：.")
        is_cut = opening[-1] not in ":：.!?" and _goes_on(text[lead.end() :])
    else:
        sentence, *rest = _SENTENCE_END.split(text.replace("**", ""), maxsplit=1)
        bare = shorten(sentence, LENGTH)
        is_cut = _goes_on(rest[0]) if rest else _is_wrapped(line, prose)
    if not bare:
        return Title("", "")
    shown = _opening_marks(bare, prose) + bare
    return Title(bare, shown + _CUT if is_cut and not shown.endswith(_CUT) else shown)


def _goes_on(rest: str) -> bool:
    """Whether the sentence continues, as after "approx." or a bold "Never"."""
    return rest.lstrip(" `")[:1].islower()


def _is_wrapped(line: str, prose: str) -> bool:
    if not line or line.rstrip().endswith((".", "!", "?")):
        return False
    below = prose.partition(line)[2].partition("\n")[2].partition("\n")[0].strip()
    if not below or below[0] in "#|" or items.BULLET.match(below):
        return False
    return not fields.opens_field(below)


def _opening_marks(title: str, prose: str) -> str:
    """The punctuation that belongs to the first word, as in ".env" and "--force"."""
    before, found, _ = prose[:_MOST_READ].partition(title.split()[0] if title.strip() else title)
    ahead = before.rstrip(_OPENING_MARKS)
    starts_a_word = not ahead.rstrip("*[")[-1:].strip()
    return before[len(ahead) :] if found and starts_a_word else ""

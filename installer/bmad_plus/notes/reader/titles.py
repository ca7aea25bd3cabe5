"""Give an entry its title, from its heading or else from its first line."""

from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import shorten
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items
from bmad_plus.notes.entry import Shape

LENGTH = 90
_MOST_READ = 600
_LONGEST_GENERIC = 15
_CUT = "…"
_LEAD = verbose(r"""\*\* ([^*\n]{3,120}) \*\*                  # **bold**
      | \[ ([^\[\]\n]{3,120}) \] \( [^()\n]*+ \)?  # [a link](target)""")
_SENTENCE_END = verbose(r"(?<=\w{3}) [.!?] (?:\s|$) | [。；]")
_OPENING_MARKS = ".-:#"


class Title(NamedTuple):
    bare: str  # goes into the id
    shown: str  # the same words, with their opening punctuation and a mark where they are cut


def of_span(span: items.Span, name: str, date: dates.Found | None, body: str, prose: str) -> Title:
    if not span.heading and span.shape != Shape.FILE:
        return of_line(name, prose)
    bare = dates.without_date(name, date)
    if span.shape == Shape.SECTION and _says_too_little(bare):
        below = of_line(body.strip().partition("\n")[0], body)
        if below.bare:
            return below
    return Title(bare, dates.title_as_written(name, date) if date else bare)


def _says_too_little(heading: str) -> bool:
    """Under a bare date or "### Decision", the real title is on the next line."""
    return not heading or (len(heading) <= _LONGEST_GENERIC and headings.is_generic(heading))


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

"""Find dates in notes, and the period that a question names.

A date that reads two ways, such as 02/01/2031, is not guessed. Its file's other dates may settle it.
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import fold, unaccent, words
from bmad_plus.language.lists import any_of, as_written

_MONTH_NAMES = """january jan, february feb, march mar, april apr, may, june jun, july jul, august aug,
    september sep sept, october oct, november nov, december dec;
    fr: janvier janv, février févr fév, mars, avril avr, mai, juin, juillet juil, août, septembre, octobre,
    novembre, décembre;
    de: januar, februar, märz, april, mai, juni, juli, august, september, oktober okt, november, dezember dez;
    es: enero, febrero, marzo, abril, mayo, junio, julio, agosto, septiembre, octubre, noviembre, diciembre;
    pt: janeiro, fevereiro, março, abril, maio, junho, julho, agosto, setembro, outubro, novembro, dezembro;
    it: gennaio, febbraio, marzo, aprile, maggio, giugno, luglio, agosto, settembre, ottobre, novembre,
    dicembre;
    ru: января январь, февраля февраль, марта март, апреля апрель, мая май, июня июнь, июля июль,
    августа август, сентября сентябрь, октября октябрь, ноября ноябрь, декабря декабрь"""
MONTHS = {
    name: place % 12 + 1  # each language has twelve groups of names
    for place, names in enumerate(as_written(fold(_MONTH_NAMES)))
    for name in names.split()
}
YEAR = regex(r"(?<!\d)(?:19|20|21)\d\d(?!\d)")
MOST_READ = 300  # characters of a heading or a line
_LEADING_WITHIN = 60
_DEADLINE_WORDS = as_written("before, by, until, till, after; fr: avant, après, jusqu'au, d'ici; de: bis")
_LONGEST_PREFIX = 24
_SEPARATORS = " \t\xa0\u202f-–—:：,|·"
# One separator sets a date off. Any further punctuation is the title's own, as in ".NET" or "--force".
_AFTER_DATE = verbose(r"""[*_\])）】]*+ (?:
      [-–—:：,|·.]++ \s*+ (?: [-–—|·] \s++ )?            # right after the date
    | \s*+ (?: [-–—:|·.,]++ \s++ | [–—：] \s*+ )?  # or after a space
)""")

_YEAR_FIRST = verbose(r"""(\d{4}) (?:
        ([-/.‐‑–]) (\d\d?) \2 (\d\d?) (?!\d)                       # 2031-01-02
      | [ ]?[年년][ ]? (\d\d?) [ ]?[月월][ ]? (\d\d?) [ ]?[日일号]?  # 2031年1月2日
    )""")
_MONTH, _DAY = r"([^\W\d][\w\u0300-\u036f]{2,10})\.?", r"(\d\d?)(?:st|nd|rd|th|er|\.)?"
_BEFORE_A_YEAR = regex(
    rf"""(?<![\w./]) (?:
        (\d\d?) ([-/.]) [ ]? (\d\d?) \2 [ ]?                          # 13/02/
      | {_DAY} [\s-]+ (?:de[ ]|of[ ])? {_MONTH} ,? [\s-]+ (?:de[ ])?  # 13 February
      | {_MONTH} \s+ {_DAY} ,? \s+                                    # February 13,
    )$""",
    re.IGNORECASE | re.VERBOSE,
)
_YEAR_LAST = regex(r"(?<![\w./])(\d\d?)([-/])(\d\d?)\2(?=(?:19|20|21)\d\d(?!\d))")
_TIME = verbose(r"""[T _,]+ \d\d? [:h-] \d\d
        (?: [:-] \d\d (?:\.\d+)? )?          # seconds
        (?: Z | [+-]\d\d:?\d\d | [ ]?UTC )?  # zone""")

# A note often reports what happened in the days before it.
DAYS_TO_REPORT = 7
# The words for a recent stretch, with how many days ago it began and ended.
_DAYS_AGO = {
    "today; fr: aujourd'hui": (0, 0),
    "yesterday; fr: hier": (1, 1),
    "this week; fr: cette semaine": (7, 0),
    "last week; fr: semaine derniere, semaine passee": (14, 3),
    "last month; fr: mois dernier, mois passe": (60, 15),
}
_NAMED_MONTH = regex(
    r"""\b(?:
        (?:in|of|during|since|en|debut|fin) [ ] (?P<alone>[a-z]{3,10}) (?:,?[ ]\d{4}(?!-\d\d\b))?  # in March
      | (?P<with_year>[a-z]{3,10}) \.? ,? [ ] \d{4} (?!-\d\d\b)  # March 2031
      | \d{4} - (?P<number>\d\d)  # 2031-03
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
_NAMED_YEAR = regex(rf"(?i)\b(?:in|during|en) ({YEAR.pattern})\b")


class FoundDate(NamedTuple):
    """A date, with its offsets in the text."""

    iso: str | None  # None: it is a date, but an ambiguous one
    start: int
    end: int


class Period(NamedTuple):
    first: date
    last: date
    words: str = ""  # the question's words for the period, if a note may hold them too


def find_date(text: str) -> FoundDate | None:
    """Return the first date in the text. Its offsets include a time of day that follows it."""
    for year in YEAR.finditer(text):
        if found := _date_around(text, year):
            time = _TIME.match(text, found.end)
            return found._replace(end=time.end()) if time else found
    return None


def iso(text: str) -> str | None:
    """Return the first date in the text as YYYY-MM-DD, unless there is none or it is ambiguous."""
    found = find_date(text)
    return found.iso if found else None


def reads_two_ways(text: str) -> bool:
    """Whether the text has a date such as 02/01/2031."""
    return any(left != right and max(left, right) <= 12 for left, right in _days_and_months(text))


def is_day_first(text: str) -> bool | None:
    """Whether the text's dates put the day first, as 25/12/2031 does. None if none tells, or they differ."""
    pairs = _days_and_months(text)
    orders = {left > 12 for left, right in pairs if 0 < min(left, right) <= 12 < max(left, right) <= 31}
    return orders.pop() if len(orders) == 1 else None


def _days_and_months(text: str) -> Iterator[tuple[int, int]]:
    """Yield the two numbers of each date that ends in its year. A fixed character is found quickest."""
    for separator in "-/":
        for year in re.finditer(rf"{separator}(?:19|20|21)\d\d(?!\d)", text):
            if found := _YEAR_LAST.search(text, max(year.start() - len("25/12"), 0), year.end()):
                yield int(found[1]), int(found[3])


def with_dots(text: str, is_day_first: bool) -> str:
    """Rewrite each date such as 02/01/2031 with dots, which read one way only. The length stays the same."""
    return _YEAR_LAST.sub(r"\1.\3." if is_day_first else r"\3.\1.", text)


def in_name(name: str) -> str | None:
    """Return the date in a file's name or an entry's code, also if written 20310102 or 2031_01_02."""
    packed = re.search(
        r"""(?<!\d) (20\d\d) ([_/]?) (\d\d) \2 (\d\d)
            (?: \d{4} | \d{6} )? (?!\d)  # perhaps with the time""",
        name,
        re.VERBOSE,
    )
    written = iso(name) or iso(name.replace("_", "-"))
    return written or (iso("-".join(packed.group(1, 3, 4))) if packed else None)


def leading(line: str) -> FoundDate | None:
    """Return the date that opens the line, perhaps in brackets or bold."""
    found = find_date(line[:_LEADING_WITHIN])
    return found if found and not any(c.isalnum() for c in line[: found.start]) else None


def of_heading(heading: str) -> FoundDate | None:
    """Return a heading's date, unless it is a deadline, as in "Drop Python 3.9 before 2031-01-31"."""
    found = find_date(heading[:MOST_READ])
    before = heading[: found.start].lower() if found else ""
    last_word = before.replace("’", "'").removesuffix(" le ").split()[-1:]
    return found if set(last_word).isdisjoint(_DEADLINE_WORDS) else None


def in_brackets(line: str) -> str | None:
    """Return a date that stands alone in brackets, as in "Pin Node (2031-02-01): ..."."""
    found = find_date(line[:MOST_READ])
    if found and line[: found.start].endswith(("(", "[")) and line[found.end :].startswith((")", "]")):
        return found.iso
    return None


def without_date(text: str, found: FoundDate | None) -> str:
    """Return the text without its date, and without the punctuation that set the date off."""
    if found is None:
        return text.strip()
    before, after = text[: found.start].rstrip(" \xa0*_[(（【"), text[found.end :].lstrip("*_])）】")
    before = "" if before.lower() == "le" else before
    before, after = before.rstrip(_SEPARATORS), after.lstrip(_SEPARATORS + ".")
    return unicodedata.normalize("NFC", f"{before} {after}".strip())


def title_as_written(text: str, found: FoundDate | None) -> str:
    """Like `without_date`, but a title that follows its date keeps the punctuation that it opens with."""
    title = without_date(text, found)
    if found is None or not title or any(map(str.isalnum, text[: found.start])):
        return title
    separator = _AFTER_DATE.match(text, found.end)
    written = unicodedata.normalize("NFC", text[separator.end() if separator else found.end :].strip())
    return written if written.endswith(title) else title


def take_out_period(text: str, today: date) -> tuple[Period | None, str]:
    """Return the day, month, year or recent stretch that a question names, and the rest of it."""
    text = unaccent(text).replace("’", "'")
    if (found := find_date(text)) and found.iso:
        day = date.fromisoformat(found.iso)
        return Period(day, day, found.iso), f"{text[: found.start]} {text[found.end :]}"
    if period := _named_month(text, today) or _named_year(text):
        return period, text.replace(period.words, " ")
    for names, (earliest, latest) in _DAYS_AGO.items():
        rest = re.sub(rf"(?i)\b(?:{any_of(names)})\b", " ", text)
        if rest != text:
            return Period(today - timedelta(earliest), today - timedelta(latest)), rest
    return None, text


def _date_around(text: str, year: re.Match[str]) -> FoundDate | None:
    if first := _YEAR_FIRST.match(text, year.start()):
        return _real_date(first[1], first[3] or first[5], first[4] or first[6], year.start(), first.end())
    last = _BEFORE_A_YEAR.search(text, max(0, year.start() - _LONGEST_PREFIX), year.start())
    if last is None:
        return None
    if last[1] is None:
        month = MONTHS.get(fold(last[5] or last[6]), 0)
        return _real_date(year[0], month, last[4] or last[7], last.start(), year.end())
    left, right = int(last[1]), int(last[3])
    if last[2] != "." and left != right and max(left, right) <= 12:  # dots are always day first
        return FoundDate(None, last.start(), year.end())
    day, month = (right, left) if right > 12 else (left, right)
    return _real_date(year[0], month, day, last.start(), year.end())


def _named_month(text: str, today: date) -> Period | None:
    if not YEAR.search(text) and MONTHS.keys().isdisjoint(words(text)):
        return None
    for named in _NAMED_MONTH.finditer(text):
        month = int(named["number"] or MONTHS.get((named["alone"] or named["with_year"]).lower(), 0))
        if 1 <= month <= 12:
            written = YEAR.search(named[0]) or YEAR.search(text)
            latest_year = today.year - 1 if month > today.month else today.year
            year = int(written[0]) if written else latest_year
            last = date(year + month // 12, month % 12 + 1, 1) - timedelta(1)
            return Period(last.replace(day=1), last, named[0])
    return None


def _named_year(text: str) -> Period | None:
    named = _NAMED_YEAR.search(text)
    return named and Period(date(int(named[1]), 1, 1), date(int(named[1]), 12, 31), named[0])


def _real_date(year: str, month: str | int, day: str | int, start: int, end: int) -> FoundDate | None:
    """Return the date with its offsets, or None if the calendar has no such day."""
    try:
        return FoundDate(date(int(year), int(month), int(day)).isoformat(), start, end)
    except ValueError:
        return None

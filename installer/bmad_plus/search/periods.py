"""The day, month, year or recent stretch that a question names."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import unaccent, words
from bmad_plus.language import dates, searching

# A note often reports what happened in the days before it.
DAYS_TO_REPORT = 7
_DAYS_AGO = {
    "today": (0, 0),
    "yesterday": (1, 1),
    "this week": (7, 0),
    "last week": (14, 3),
    "last month": (60, 15),
}
_MONTH = regex(
    rf"""\b(?:
        (?:{"|".join(searching.BEFORE_A_MONTH)}) [ ] (?P<alone>[a-z]{{3,10}}) (?:,?[ ]\d{{4}})?  # in March
      | (?P<with_year>[a-z]{{3,10}}) \.? ,? [ ] \d{{4}}  # March 2031
      | \d{{4}} - (?P<number>\d\d)  # 2031-03
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)


class Period(NamedTuple):
    first: date
    last: date
    words: str = ""  # those that name it and that a note may hold too


def take_out(text: str, today: date) -> tuple[Period | None, str]:
    """The period, and the question without it."""
    text = unaccent(text).replace("’", "'")
    if (found := dates.find(text)) and found.iso:
        day = date.fromisoformat(found.iso)
        return Period(day, day, found.iso), f"{text[: found.start]} {text[found.end :]}"
    for find in (_month, _year, _recent_stretch):
        if named := find(text, today):
            return named
    return None, text


def _month(text: str, today: date) -> tuple[Period, str] | None:
    written_year = dates.YEAR.search(text)
    if not written_year and dates.MONTHS.keys().isdisjoint(words(text)):
        return None  # the usual case, which compiles no pattern
    for named in _MONTH.finditer(text):
        month = int(named["number"] or dates.MONTHS.get((named["alone"] or named["with_year"]).lower(), 0))
        if not 1 <= month <= 12:
            continue
        latest_year = today.year - 1 if month > today.month else today.year
        year = int(written_year[0]) if written_year else latest_year
        last = date(year + month // 12, month % 12 + 1, 1) - timedelta(1)
        return Period(last.replace(day=1), last, named[0]), text.replace(named[0], " ")
    return None


def _year(text: str, today: date) -> tuple[Period, str] | None:
    written = dates.YEAR.search(text)
    named = written and re.search(rf"(?i)\b(?:{'|'.join(searching.BEFORE_A_YEAR)}) {written[0]}\b", text)
    if not (written and named):
        return None
    year = int(written[0])
    return Period(date(year, 1, 1), date(year, 12, 31), named[0]), text.replace(named[0], " ")


def _recent_stretch(text: str, today: date) -> tuple[Period, str] | None:
    lowered = text.lower()
    for period, (earliest, latest) in _DAYS_AGO.items():
        phrases = [phrase for phrase in searching.RECENT_PERIODS[period] if phrase in lowered]
        if not phrases:  # the usual case, which compiles no pattern
            continue
        rest, count = re.subn(rf"(?i)\b(?:{'|'.join(phrases)})\b", " ", text)
        if count:
            return Period(today - timedelta(earliest), today - timedelta(latest)), rest
    return None

"""The day, month, year or recent stretch that a question names."""

import re
from datetime import date, timedelta
from typing import NamedTuple

from bmad_plus.base.text import unaccent
from bmad_plus.language import dates

# A note often reports what happened in the days before it.
DAYS_TO_REPORT = 7
_DAYS_AGO = {
    r"today|aujourd'hui": (0, 0),
    r"yesterday|hier": (1, 1),
    r"this week|cette semaine": (7, 0),
    r"last week|semaine (?:derniere|passee)": (14, 3),
    r"last month|mois (?:dernier|passe)": (60, 15),
}
_TIME_WORDS = ("day", "jour", "hier", "week", "semaine", "month", "mois")
_MONTH = re.compile(
    r"\b(?:(?:in|of|during|since|en|debut|fin) ([a-z]{3,10})(?:,? \d{4})?"
    r"|([a-z]{3,10})\.?,? \d{4}|\d{4}-(\d\d))\b",
    re.IGNORECASE,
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
    written_year = dates.YEAR.search(text)
    for named in _MONTH.finditer(text):
        month = int(named[3] or dates.MONTHS.get((named[1] or named[2]).lower(), 0))
        if 1 <= month <= 12:
            year = int(written_year[0]) if written_year else today.year - (month > today.month)
            last = date(year + month // 12, month % 12 + 1, 1) - timedelta(1)
            return Period(last.replace(day=1), last, named[0]), text.replace(named[0], " ")
    if written_year and (whole := re.search(rf"(?i)\b(?:in|during|en) {written_year[0]}\b", text)):
        year = int(written_year[0])
        return Period(date(year, 1, 1), date(year, 12, 31), whole[0]), text.replace(whole[0], " ")
    for phrase, (earliest, latest) in (
        _DAYS_AGO.items() if any(w in text.lower() for w in _TIME_WORDS) else ()
    ):
        rest, count = re.subn(rf"(?i)\b(?:{phrase})\b", " ", text)
        if count:
            return Period(today - timedelta(earliest), today - timedelta(latest)), rest
    return None, text

"""The status and the date that an entry states, wherever people put them."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import accumulate, pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import words
from bmad_plus.formats import markdown
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import Openings, as_written, phrases
from bmad_plus.language.words import READ
from bmad_plus.notes import statuses
from bmad_plus.notes.entry import RETIRED, Status

_WEAK_DATE_LABELS = phrases(lists.weak_date_labels for lists in READ)
_BESIDE_A_DATE_LABEL = headings.DATE_LABELS | phrases(lists.prepositions for lists in READ) | {"le", "at"}
_SUPERSEDED = as_written(lists.statuses.get(Status.SUPERSEDED, "") for lists in READ)
_SIGNS_OF_A_BANNER = Openings(_SUPERSEDED)
_LABELS = headings.STATUS_LABELS | headings.DATE_LABELS | headings.SUCCESSOR_LABELS
_DATE_WITHIN, _MOST_LINES, _MOST_CHARACTERS = 80, 12, 2000
_LONGEST_LABEL = 45
_LABELLED = regex(
    r"""^ (?P<marks> [ \t]*+ (?: [^\w\n|`"'({\[] | _ ){0,12}+ )  # a bullet, a heading's marks, bold, an emoji
        (?P<name> [^\W\d_] [^:：*\n|]{0,40}+ )
        (?P<end> \*{0,2}+ [ \t\xa0\u202f]*+ [:：] (?: \*\*? | __? )? | \*\* | $ )
        [ \t\xa0]*+ (?P<value> [^\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
_LEAD_IN = verbose(r"""\s*+ (?: \*\* | __ ) ([^*_\n]{3,80}+) (?: \*\* | __ )
        (?! [ ] (?! (?:by|par|on|le) [ ] ) [a-z] )  # not the first words of a sentence""")


class StatedFacts(NamedTuple):
    status: str | None
    date: str | None


class Statement(NamedTuple):
    label: str
    value: str
    start: int  # of the value
    is_plain: bool = True  # a field beyond doubt, so that a word of the user's own is a status too


def facts(body: str) -> StatedFacts:
    if not body:
        return StatedFacts(None, None)
    found = _statements(body)
    status = next((statuses.of_field(field.value) for field in _status_fields(found)), None)
    if _names_a_successor(body, found):
        status = Status.SUPERSEDED
    days = (dates.iso(field.value[:_DATE_WITHIN]) for field in found if field.label in headings.DATE_LABELS)
    date = next(filter(None, days), None)
    if (lead := _LEAD_IN.match(body)) and ":" not in lead[1] and not statuses.is_partial(lead[1]):
        day = dates.find_date(lead[1])  # "**Accepted 2031-01-02.**"
        if word := statuses.of_tag(lead[1][: day.start] if day else lead[1]):
            status, date = status or word, date or (day.iso if day else None)
    start = body.lstrip()[:_DATE_WITHIN]
    if date is None and not start.startswith(("- ", "* ")) and (opening := dates.leading(start)):
        rest = start[opening.end :].partition("\n")[0]  # "2031-01-02, accepted"
        status, date = status or (statuses.of_tag(rest) if statuses.is_bare(rest) else None), opening.iso
    return StatedFacts(status, date)


def status_field(body: str) -> Statement | None:
    """The field that gives the entry its status."""
    return next(_status_fields(_statements(body)), None)


def _status_fields(found: list[Statement]) -> Iterator[Statement]:
    """Known statuses come before words of the user's own."""
    fields = [field for field in found if field.label in headings.STATUS_LABELS]
    yield from (field for field in fields if statuses.known_in_field(field.value))
    yield from (field for field in fields if field.is_plain and statuses.of_field(field.value))


def weak_date(body: str) -> str | None:
    """A date for an entry that has no other: "Learned: ...", "Accepted (...)" or "Last updated: ..."."""
    if "20" not in body and "19" not in body:
        return None
    own = body.partition("\n---")[0]  # below a rule is the file's footer
    field = status_field(own)
    if (
        field
        and statuses.of_field(field.value) not in RETIRED
        and (day := dates.iso(field.value[:_DATE_WITHIN]))
    ):
        return day
    for found in _LABELLED.finditer(_side_by_side(own)):
        if found["end"] and is_weak_date_label(found["name"]) and (opening := dates.leading(found["value"])):
            return opening.iso
    return None


def is_weak_date_label(name: str) -> bool:
    """Such as "Added", "Added on" and "Date added". Not "Due date", nor "Reviewed"."""
    parts = words(name)
    telling = " ".join(word for word in parts if word not in _BESIDE_A_DATE_LABEL)
    return telling in _WEAK_DATE_LABELS or " ".join(parts) in _WEAK_DATE_LABELS


def _statements(body: str) -> list[Statement]:
    found = list(_in_lines(_side_by_side(body)))
    if "|" in body:
        found = sorted([*found, *_in_tables(body)], key=lambda field: field.start)
    return found


def _side_by_side(body: str) -> str:
    """Fields that share a line, each on its own. Every character keeps its place."""
    if "|" not in body and "·" not in body and "•" not in body:
        return body
    return re.sub(r" [|·•] (?=[*_]{0,2}\w{1,20}[*_ ]{0,3}:)", "  \n", body)


def _in_lines(body: str) -> Iterator[Statement]:
    for found in _LABELLED.finditer(body):
        is_marked = found["end"] or "#" in found["marks"] or body.startswith(("\n--", "\n=="), found.end())
        if not is_marked or (label := headings.bare_label(found["name"])) not in _LABELS:
            continue
        if found["value"].strip():
            if label not in headings.STATUS_LABELS or not _continues_a_sentence(found):
                yield Statement(label, found["value"], found.start("value"), found["end"] != "**")
        elif below := _value_below(label, found):
            yield below


def _continues_a_sentence(field: re.Match[str]) -> bool:
    """A wrapped line may happen to start with "status: ..."."""
    if not field[0][0].islower():
        return False
    above = (
        field.string[max(field.start() - _MOST_CHARACTERS, 0) : field.start()]
        .removesuffix("\n")
        .rpartition("\n")[2]
    )
    return above[-1:].isalpha() and not above.startswith("#") and ":" not in above[:_LONGEST_LABEL]


def _value_below(label: str, found: re.Match[str]) -> Statement | None:
    """The value of a label that stands alone on its line, as the heading "## Status" does."""
    is_heading = "#" in found["marks"] or not found["end"]
    lines: list[str] = []
    starts: list[int] = []
    position = found.end()
    for line in found.string[position : position + _MOST_CHARACTERS].split("\n")[:_MOST_LINES]:
        is_a_field = ":" in line[:_LONGEST_LABEL] and not statuses.known(statuses.unlisted(line))
        if line.startswith("#") or (not is_heading and (is_a_field or (lines and not line.strip()))):
            break
        if line.strip("-=|: \t"):
            lines.append(line)
            starts.append(position)
        elif lines and line.startswith(("---", "===")):
            break
        position += len(line) + 1
    if not lines:
        return None
    number = 0
    if label in headings.STATUS_LABELS:
        filled = [line if _is_filled(line, below) else "" for line, below in pairwise([*lines, ""])]
        # Alone, "Rejected: not applicable" is the status.
        if any(statuses.known_in_field(statuses.unlisted(line)) for line in filled) or _is_only_a_slot(lines):
            lines = filled
        number = statuses.current_line(lines)
    value = statuses.unlisted(lines[number])
    return Statement(label, value, starts[number] + len(lines[number]) - len(value), is_heading)


def _is_filled(line: str, below: str) -> bool:
    """The successor's number or link may stand on the next line."""
    goes_on = re.match(r"[\s>*+-]*(?:\[[^\]]{2}|[A-Z]{1,6}[- ]?\d)", below)
    return not statuses.is_unfilled(statuses.unlisted(line) + (f" {below}" if goes_on else ""))


def _is_only_a_slot(lines: list[str]) -> bool:
    return len(lines) == 1 and headings.bare_label(lines[0].partition(":")[0]) in headings.SUCCESSOR_LABELS


def _in_tables(body: str) -> Iterator[Statement]:
    """A label in the first of two columns, or above the only row."""
    lines = [*body.split("\n"), "", "", ""]
    for number, start in enumerate(accumulate((len(line) + 1 for line in lines[:-4]), initial=0)):
        line = lines[number]
        if "|" not in line:
            continue
        cells = markdown.table_cells(line)
        labels = [headings.bare_label(cell) for cell in cells]
        is_header = markdown.is_table_rule(lines[number + 1])
        if len(cells) == 2 and labels[0] in _LABELS and line.startswith("|"):
            yield Statement(labels[0], cells[1], start + markdown.cell_starts(line)[1], not is_header)
        if is_header and "|" in lines[number + 2] and "|" not in lines[number + 3]:
            row, row_start = lines[number + 2], start + len(line) + len(lines[number + 1]) + 2
            for label, value, place in zip(
                labels, markdown.table_cells(row), markdown.cell_starts(row), strict=False
            ):
                if label in _LABELS:
                    yield Statement(label, value, row_start + place, is_plain=False)


def _names_a_successor(body: str, found: list[Statement]) -> bool:
    """A "Superseded by" field that is filled in, or a line such as "> Replaced by [ADR-7](...)"."""
    for field in found:
        if field.label in headings.SUCCESSOR_LABELS and field.is_plain and _is_successor(field.value):
            return True
    if not _SIGNS_OF_A_BANNER.occur_in(body):
        return False
    banners = (banner[0] for banner in _banner().finditer(body))
    return any(not statuses.is_partial(banner) and not statuses.is_unfilled(banner) for banner in banners)


def _is_successor(value: str) -> bool:
    """A status below an empty "Superseded by:" is none."""
    return statuses.names_something(value) and not statuses.is_partial(value) and not statuses.is_bare(value)


@cache
def _banner() -> re.Pattern[str]:
    this = "|".join(as_written(lists.this for lists in READ))
    by = "|".join(as_written(lists.after_a_status for lists in READ))
    return re.compile(
        rf"""^ [^\w\n]{{0,12}}+ (?= [^\Wa-zé] )  # a capital: no wrapped sentence
            (?i: (?: (?:{this}) [ ] (?:adr|rfc|d[ée]cision|record|entry) [ ] (?:\w+[ ]){{1,3}}? )?
                 (?<!not[ ]) (?:{"|".join(map(re.escape, _SUPERSEDED))}) [*_]* [ ] (?:{by}) )
            [*_:： ]++ (?: \[[^\]\n]++\][(\[] | \[? [A-Z]{{1,6}} [- ]? \d ) [^\n]*""",
        re.MULTILINE | re.VERBOSE,
    )

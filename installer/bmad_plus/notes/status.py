"""Read the status and the date that an entry states, wherever people put them and however they spell them."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, filterfalse, pairwise
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, words
from bmad_plus.formats.markdown import cell_starts, is_table_rule, table_cells
from bmad_plus.language import dates, headings
from bmad_plus.language.labels import (
    DATE_LABELS,
    NOTHING,
    OTHER_DATES,
    STATUS_LABELS,
    SUCCESSOR_LABELS,
    bare_label,
)
from bmad_plus.language.lists import any_of, grouped, phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes.entry import RETIRED, Status

_STATUSES = grouped(WORDS.statuses)
_AFTER_A_TAGS_STATUS = phrases(WORDS.after_a_status)
_BEFORE_A_DATE = phrases(WORDS.before_a_date)
_LATER = phrases(WORDS.later)
_PARTLY = phrases(WORDS.partly)
_IDEAS = phrases(WORDS.ideas)
_BESIDE_A_GROUPS_STATUS = _IDEAS | headings.COLLECTIONS.keys()
_ENDINGS = (Status.SUPERSEDED, Status.DEPRECATED, Status.ROLLED_BACK)
_MOST_READ, _LONGEST_VALUE = 80, 400
_LONGEST_GROUP_NAME = 40
_CHOICES_OF_A_TEMPLATE = 3
FORMERLY = "; was: "  # the tool keeps a user's own wording behind this
_TAG_AT_AN_END = verbose(r"(?: ^[(\[] | [(\[] (?= [^()\[\]]{4,60} .$ ) ) ([^()\[\]]{4,60}) [)\]]")
_STRUCK = regex(r"~~[^~]*+~~|<(del|s|strike)>[^<]*+</\1>")
_ARROW = regex(r"→|⇒|➜|-+>|=>")
_PLACEHOLDER = regex(
    r"\b(?:[xX]{3,}|N{3,}|YYYY)\b|-[_?]{2}|^[\s*_`]*+(?:<[^<>:/\d]*+>|\{[^\d]*\})[\s*_`.]*+$"
)
_COMMENT = regex(r"<!--.*?-->")
_CLAUSE_END = regex(r"[;,.(:–—|]| - ")

_WEAK_DATE_LABELS = phrases(WORDS.weak_date_labels)
_BESIDE_A_DATE_LABEL = DATE_LABELS | phrases(WORDS.prepositions) | {"le", "la", "at"}
_LABELS = STATUS_LABELS | DATE_LABELS | SUCCESSOR_LABELS
_DATE_WITHIN, _MOST_LINES, _MOST_CHARACTERS = 80, 12, 2000
_LONGEST_LABEL = 45
_LABELLED = verbose(r"""(?m)
    ^ (?P<marks> [ \t]*+ (?: [^\w\n|`"'({\[] | _ ){0,12}+ )  # a bullet, a heading's marks, bold, an emoji
    (?P<name> [^\W\d_] [^:：*\n|]{0,40}+ )
    (?P<end> \*{0,2}+ [ \t\xa0\u202f]*+ [:：] (?: \*\*? | __? )? | \*\* | $ )
    [ \t\xa0]*+ (?P<value> [^\n]* )""")
_ONE_LINE_SECTION = regex(r"(?m)^(?:#{2,6} |\*\*)([^\n]{1,60})\n\s*+([^\n]{6,40})\s*+(?=^#|^\*\*|\Z)")
_LEAD_IN = verbose(r"""\s*+ (?: \*\* | __ ) ([^*_\n]{3,80}+) (?: \*\* | __ )
        (?! [ ] (?! (?:by|par|on|le) [ ] ) [a-z] )  # not the first words of a sentence""")

_BANNER = verbose(rf"""(?m)
    ^ [^\w\n]{{0,12}}+ (?= [^\Wa-zé] )  # a capital: no wrapped sentence
    (?i: (?: (?:{any_of(WORDS.this)}) [ ] (?:adr|rfc|d[ée]cision|record|entry) [ ] (?:\w+[ ]){{1,3}}? )?
         (?<!not[ ]) (?:{any_of(WORDS.statuses[Status.SUPERSEDED])})
         [*_]* [ ] (?:{any_of(WORDS.after_a_status)}) )
    [*_:： ]++ (?: \[[^\]\n]++\][(\[] | \[? [A-Z]{{1,6}} [- ]? \d ) [^\n]*""")


class StatedFacts(NamedTuple):
    status: str | None
    date: str | None


class Statement(NamedTuple):
    """A field that states a status, a date or a successor."""

    label: str
    value: str
    start: int  # of the value
    is_plain: bool = True  # a field beyond doubt, so that a word of the user's own is a status too


def is_bare(value: str) -> bool:
    """Whether the value is a known status and nothing more."""
    return " ".join(words(value[:_MOST_READ])) in _STATUSES


def of_field(value: str) -> str | None:
    """Return a field's known status, or a word of the user's own: "done" in "done; rollout pending"."""
    value = value[:_LONGEST_VALUE].partition(FORMERLY)[0]
    if status := _latest_status(value):
        return status
    clause = words(_CLAUSE_END.split(_cleaned(value)[:_MOST_READ], maxsplit=1)[0])
    return clause[0] if len(clause) == 1 else None


def of_title(title: str) -> str | None:
    """Return the status of a title that is struck through, or has a tag such as "(superseded)" at an end."""
    title = title.strip(" *_.")
    if title.startswith("~~") and "~~" in title[2:]:
        return Status.DEPRECATED
    tags = (tag for tag in _TAG_AT_AN_END.findall(title) if not _is_partial(tag))
    return next(filter(None, map(_unlabelled_status, tags)), None)


def named_by(heading: str) -> str | None:
    """Return the status in a heading that only sorts entries, such as "Accepted" or "Rejected ideas"."""
    if len(heading) > _LONGEST_GROUP_NAME or dates.YEAR.match(heading):
        return None
    name = " ".join(word for word in words(heading) if word not in _BESIDE_A_GROUPS_STATUS)
    forms = map(name.removesuffix, ("", "s", "e", "en"))  # "rejetées", "verworfene"
    return next(filter(None, map(_STATUSES.get, forms)), None)


def of_group(heading: str) -> str | None:
    """Return the status that a heading such as "Superseded decisions" gives to the entries under it."""
    status = named_by(heading)
    return status if status in RETIRED and status != Status.ARCHIVED else None


def lists_dropped_ideas(heading: str) -> bool:
    return of_group(heading) is not None and not _IDEAS.isdisjoint(words(heading))


def facts(body: str) -> StatedFacts:
    """Return the status and the date that an entry's body states, in fields or in its first words."""
    found = _statements(body)
    status = next((of_field(field.value) for field in _status_fields(found)), None)
    if _names_a_successor(body, found):
        status = Status.SUPERSEDED
    days = (dates.iso(field.value[:_DATE_WITHIN]) for field in found if field.label in DATE_LABELS)
    date = next(filter(None, days), None)
    if (lead := _LEAD_IN.match(body)) and ":" not in lead[1] and not _is_partial(lead[1]):
        day = dates.find_date(lead[1])  # "**Accepted 2031-01-02.**"
        if word := _unlabelled_status(lead[1][: day.start] if day else lead[1]):
            status, date = status or word, date or (day.iso if day else None)
    start = body.lstrip()[:_DATE_WITHIN]
    if date is None and not start.startswith(("- ", "* ")) and (opening := dates.leading(start)):
        rest = start[opening.end :].partition("\n")[0]  # "2031-01-02, accepted"
        status, date = status or (_unlabelled_status(rest) if is_bare(rest) else None), opening.iso
    return StatedFacts(status, date)


def status_field(body: str) -> Statement | None:
    """Return the field that gives the entry its status."""
    return next(_status_fields(_statements(body)), None)


def weak_date(body: str) -> str | None:
    """Return a date for an entry that has no other: "Learned: ...", "Accepted (...)" or a lone date."""
    own = body.partition("\n---")[0]  # below a rule is the file's footer
    field = status_field(own)
    if field and of_field(field.value) not in RETIRED and (day := dates.iso(field.value[:_DATE_WITHIN])):
        return day
    for found in _LABELLED.finditer(_one_field_per_line(own)):
        if found["end"] and is_weak_date_label(found["name"]) and (opening := dates.leading(found["value"])):
            return opening.iso
    for heading, line in _ONE_LINE_SECTION.findall(own):
        alone = dates.leading(line)
        is_own = OTHER_DATES.isdisjoint(words(heading))
        if alone and is_own and not words(line[alone.end :].partition("(")[0]):
            return alone.iso
    return None


def is_weak_date_label(name: str) -> bool:
    """Whether a label is like "Added on" or "Date added", and unlike "Due date" or "Reviewed"."""
    parts = words(name)
    rest = " ".join(word for word in parts if word not in _BESIDE_A_DATE_LABEL)
    return rest in _WEAK_DATE_LABELS or " ".join(parts) in _WEAK_DATE_LABELS


def _opening_status(value: str) -> str | None:
    parts = words(value[:_MOST_READ])
    return _STATUSES.get(" ".join(parts[:2])) or _STATUSES.get("".join(parts[:1]))


def _is_partial(text: str) -> bool:
    padded = f" {key(text[:_LONGEST_VALUE])} "
    return any(f" {phrase} " in padded for phrase in _PARTLY)


def _names_something(value: str) -> bool:
    """Whether a field is filled in. "None (still current)", a dash and "ADR-NNNN" are not."""
    value = _COMMENT.sub("", value[:_LONGEST_VALUE])
    first = next((clause for clause in _CLAUSE_END.split(value) if words(clause)), "")
    said = _timeless(first) or key(first)
    is_nothing = not {key(value), said}.isdisjoint({"", "null", "false", *NOTHING})
    return not is_nothing and not _PLACEHOLDER.search(first)


def _is_unfilled(text: str) -> bool:
    """Whether a template's line retires nothing, as with "Superseded by: none" or "Deprecated: no"."""
    parts = list(re.finditer(r"[^\W_]+", text[:_LONGEST_VALUE]))
    for count in range(min(len(parts), 3), 0, -1):
        *before, last = (key(part[0]) for part in parts[:count])
        rest = re.sub(r"^ \([^()\d]*\)(?=[*_ ]*:)", "", text[parts[count - 1].end() :])  # "(if any):"
        has_by = last in _AFTER_A_TAGS_STATUS or last in _BEFORE_A_DATE
        if _STATUSES.get(" ".join(before if has_by else [*before, last])) in RETIRED:
            is_label = bool(has_by or re.match(r"[*_\s]*[:：?]", rest))
            return is_label and not _names_something(rest.lstrip("*_:： "))
    return False


def _cleaned(value: str) -> str:
    """Return the value without comments, struck-out text and an opening date."""
    value = _COMMENT.sub("", _STRUCK.sub("", value))
    day = dates.leading(value)
    return value[day.end if day else 0 :].lstrip(" \t:,.-–—|)]*_")


@lru_cache(maxsize=64)  # most entries have one of a few values, and each is asked for twice
def _latest_status(value: str) -> str | None:
    """Return the status after "~~Accepted~~ Rejected", "Draft → Accepted" or "Accepted, now superseded"."""
    value = value[:_LONGEST_VALUE].partition(FORMERLY)[0]
    standing = _cleaned(value)
    if not words(standing):
        return Status.DEPRECATED if _opening_status(re.sub("<[a-z]+>", "", value)) else None
    first, *later = _ARROW.split(standing)
    stage = next((stage for stage in reversed(later) if _unlabelled_status(_undated(stage))), first)
    sentence = re.split(r";|\.\s+(?=[^\W\d])", stage, maxsplit=1)[0]
    if _is_partial(sentence) and Status.SUPERSEDED in map(_STATUSES.get, words(sentence)[:3]):
        return Status.ACTIVE  # the rest of it still holds
    status = _opening_status(stage)
    return status if status in RETIRED else _retirement_in(stage) or status


def _undated(text: str) -> str:
    day = dates.find_date(text)
    return f"{text[: day.start]} {text[day.end :]}" if day else text


def _timeless(text: str) -> str:
    """Return the text's words without a date, and without "now" or "later"."""
    return " ".join(word for word in words(_undated(text)) if word not in _LATER)


def _retirement_in(value: str) -> str | None:
    """Return the status of a clause that retires the whole entry: "Accepted. Superseded by ADR-7"."""
    starts = [0, *(end.end() for end in _CLAUSE_END.finditer(value))]
    clauses = zip(starts, _CLAUSE_END.split(value), strict=True)
    tags = [_unlabelled_status(_timeless(text)) for start, text in clauses if not _is_unfilled(value[start:])]
    if len(set(filter(None, tags))) >= _CHOICES_OF_A_TEMPLATE or _is_partial(value):
        return None
    return next((tag for tag in tags if tag in _ENDINGS), None)


def _current_line(lines: list[str]) -> int:
    """Return which line under "Status" holds today: the ticked, the latest or the furthest along."""
    days = {}
    progress: dict[int, tuple[bool, ...]] = {}
    for number, line in enumerate(lines):
        text = _without_list_mark(line)
        status, standing = _latest_status(text), _cleaned(text)
        # Further down, "Rejected ideas follow" is prose.
        is_prose = bool(progress) and not _unlabelled_status(_CLAUSE_END.split(_undated(standing))[0])
        if status and "[ ]" not in line and not is_prose:
            days[number] = dates.iso(text)
            progress[number] = (bool(words(standing)), status in RETIRED, status != Status.PROPOSED)
    return max(progress, key=lambda n: (all(days.values()) and days[n], progress[n]), default=0)


def _without_list_mark(line: str) -> str:
    """Return the line without its bullet, its tick or its table's border."""
    return re.sub(r"^[\s>|]*(?:[-*+]\s+)?(?:\[[xX]\]\s*)?", "", line)


def _unlabelled_status(text: str) -> str | None:
    """Return a status that has no label. "Dropped packets" and "replaced the old cache" are none."""
    parts = words(text)
    is_status = (
        is_bare(text) or "".join(parts[1:2]) in _AFTER_A_TAGS_STATUS or " ".join(parts[1:]) in _BEFORE_A_DATE
    )
    # Only the mark that archiving writes may hide an entry, and new text has that escaped.
    return status if is_status and (status := _opening_status(text)) != Status.ARCHIVED else None


def _status_fields(found: list[Statement]) -> Iterator[Statement]:
    """Yield the fields with a known status, then those with a word of the user's own."""
    fields = [field for field in found if field.label in STATUS_LABELS]
    yield from (field for field in fields if _latest_status(field.value))
    yield from (field for field in fields if field.is_plain and of_field(field.value))


def _statements(body: str) -> list[Statement]:
    return sorted([*_in_lines(_one_field_per_line(body)), *_in_tables(body)], key=lambda field: field.start)


def _one_field_per_line(body: str) -> str:
    """Put fields that share a line on lines of their own. Every character keeps its offset."""
    return re.sub(r" [|·•] (?=[*_]{0,2}\w{1,20}[*_ ]{0,3}:)", "  \n", body)


def _in_lines(body: str) -> Iterator[Statement]:
    for found in _LABELLED.finditer(body):
        is_marked = found["end"] or "#" in found["marks"] or body.startswith(("\n--", "\n=="), found.end())
        if not is_marked or (label := bare_label(found["name"])) not in _LABELS:
            continue
        if found["value"].strip():
            if label not in STATUS_LABELS or not _continues_a_sentence(found):
                yield Statement(label, found["value"], found.start("value"), found["end"] != "**")
        elif below := _value_below(label, found):
            yield below


def _continues_a_sentence(field: re.Match[str]) -> bool:
    """Whether the match is only a wrapped line that happens to start with "status: ..."."""
    if not field[0][0].islower():
        return False
    before = field.string[max(field.start() - _MOST_CHARACTERS, 0) : field.start()]
    above = before.removesuffix("\n").rpartition("\n")[2]
    return above[-1:].isalpha() and not above.startswith("#") and ":" not in above[:_LONGEST_LABEL]


def _value_below(label: str, found: re.Match[str]) -> Statement | None:
    """Return the value of a label that stands alone on its line, as the heading "## Status" does."""
    is_heading = "#" in found["marks"] or not found["end"]
    lines: list[str] = []
    starts: list[int] = []
    position = found.end()
    for line in found.string[position : position + _MOST_CHARACTERS].split("\n")[:_MOST_LINES]:
        is_a_field = ":" in line[:_LONGEST_LABEL] and not _opening_status(_without_list_mark(line))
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
    if label in STATUS_LABELS:
        filled = [line if _is_filled(line, below) else "" for line, below in pairwise([*lines, ""])]
        # Alone, "Rejected: not applicable" is the status.
        is_a_slot = bare_label(lines[0].partition(":")[0]) in SUCCESSOR_LABELS
        if (is_a_slot and len(lines) == 1) or any(map(_latest_status, map(_without_list_mark, filled))):
            lines = filled
        number = _current_line(lines)
    value = _without_list_mark(lines[number])
    return Statement(label, value, starts[number] + len(lines[number]) - len(value), is_heading)


def _is_filled(line: str, below: str) -> bool:
    """Whether a line under "Status" is filled in. A successor's number or link may be on the next line."""
    goes_on = re.match(r"[\s>*+-]*(?:\[[^\]]{2}|[A-Z]{1,6}[- ]?\d)", below)
    return not _is_unfilled(_without_list_mark(line) + (f" {below}" if goes_on else ""))


def _in_tables(body: str) -> Iterator[Statement]:
    """Yield the fields whose label is in the first of two columns, or above a table's only row."""
    lines = [*body.split("\n"), "", "", ""]
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    for number, line in enumerate(lines):
        if "|" not in line:
            continue
        rule, row, below = lines[number + 1 : number + 4]
        cells, is_header = table_cells(line), is_table_rule(rule)
        labels = list(map(bare_label, cells))
        if len(cells) == 2 and line.startswith("|"):
            yield Statement(labels[0], cells[1], starts[number] + cell_starts(line)[1], not is_header)
        if is_header and "|" in row and "|" not in below:
            for label, value, place in zip(labels, table_cells(row), cell_starts(row), strict=False):
                yield Statement(label, value, starts[number + 2] + place, is_plain=False)


def _names_a_successor(body: str, found: list[Statement]) -> bool:
    """Whether "Superseded by" is filled in, or a line says "> Replaced by [ADR-7](...)"."""
    values = (field.value for field in found if field.label in SUCCESSOR_LABELS and field.is_plain)
    # A status below an empty "Superseded by:" is no successor.
    named = [value for value in values if _names_something(value) and not is_bare(value)]
    named += filterfalse(_is_unfilled, _BANNER.findall(body))
    return not all(map(_is_partial, named))

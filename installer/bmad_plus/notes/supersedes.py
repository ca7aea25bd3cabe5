"""Find where an entry says that it replaces another, as in "Supersedes ADR-7".

Work out which entry a "Supersedes X" names. It retires X, never the entry that says it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import cache
from itertools import islice, takewhile
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, words
from bmad_plus.formats import markdown
from bmad_plus.language import dates
from bmad_plus.language.lists import Openings, as_written, phrases
from bmad_plus.language.words import READ
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, Entry, NoteType, Shape, Status

_SUPERSEDES = as_written(lists.supersedes for lists in READ)
_REPLACES = as_written(lists.replaces for lists in READ)
_VERBS = Openings([*_SUPERSEDES, *_REPLACES])
_LONGEST_CLAIM, _MOST_LISTED, _WORDS_BEFORE_WITHIN = 300, 12, 30


class _ClaimPatterns(NamedTuple):
    verb: re.Pattern[str]
    partly_before: re.Pattern[str]
    partly_after: re.Pattern[str]


def _any_of(phrases: list[str]) -> str:
    return "|".join(phrase.replace(" ", r"\s+") for phrase in phrases)


@cache
def _patterns() -> _ClaimPatterns:
    """Compiled on first use, since most notes replace nothing."""
    this = _any_of(as_written(lists.this for lists in READ))
    denial = _any_of(as_written(lists.not_a_claim for lists in READ))
    partly = _any_of(as_written(lists.partly for lists in READ))
    piece = _any_of(as_written(lists.pieces for lists in READ))
    flags = re.IGNORECASE | re.VERBOSE
    verb = rf"""
        (?: (?<![a-z]) (?:{_any_of(_SUPERSEDES)})
          # "Replaces" is an everyday word, so it must open a sentence or follow "this decision".
          | (?: ^ | [.;(][ ]? | \*\* | [-*>][ ] | \b(?:{this})\s(?:\w{{1,12}}\s)? ) (?:{_any_of(_REPLACES)})
        ) (?![\w\u0301]) [*_ \xa0\u202f:：]*+
        (?! (?:{denial}) (?: [ ] | \W*$ ) )"""
    after = rf"""
        ^ (?:{partly}) \b                                             # supersedes in part X
      | ^ (?:the[ ]|l[ae][ ])? (?:{piece}) [ ] (?: \d | of\b | de\b )  # supersedes section 3 of X
      | [\d)\]] [ ,(—–-]++ (?: {partly} | partial\) ) (?!\w)             # supersedes ADR-7 (in part)
      | \( (?:{partly}) \)"""
    return _ClaimPatterns(
        re.compile(verb, flags | re.MULTILINE),
        re.compile(rf"\b(?:{partly}) [\s*_]+ \w+ \W*$", flags),
        re.compile(after, flags),
    )


def replacement_claims(text: str) -> tuple[str, ...]:
    """What follows each "Supersedes" in the text. To replace a part of something does not retire it."""
    if not _VERBS.occur_in(text):
        return ()
    patterns = _patterns()
    claims: list[str] = []
    for verb in patterns.verb.finditer(text):
        if patterns.partly_before.search(text[max(verb.start() - _WORDS_BEFORE_WITHIN, 0) : verb.end()]):
            continue
        following = text[verb.end() : verb.end() + _LONGEST_CLAIM * _MOST_LISTED].split("\n")
        for readings in _named(following):
            if not patterns.partly_after.search(_first_sentence(readings[-1])):
                claims += readings
    return tuple(dict.fromkeys(claim[:_LONGEST_CLAIM] for claim in claims))


def _first_sentence(text: str) -> str:
    return re.split(r"(?<!\d)\. |; ", text, maxsplit=1)[0]


def _named(lines: list[str]) -> Iterator[list[str]]:
    """Each name in the lines after the verb. One that may be wrapped is read both ways."""
    own, *below = (line.lstrip("> \t").rstrip() for line in lines[: _MOST_LISTED + 2])
    if not own:
        if below[:1] == [""]:
            del below[0]
        listed = list(takewhile(_is_a_listed_name, below))
        yield from ([line[2:].strip()] for line in listed)
        if listed or not below or not _continues(below[0]):
            return
        own, *below = below
    is_open = not own.endswith((".", "!", "?", "|"))
    yield [own, f"{own} {below[0]}"] if is_open and below and _continues(below[0]) else [own]


def _is_a_field(line: str) -> bool:
    return re.match(r"[-*+ _]*+[^\W\d][^\d:：\[]{0,40}+[:：]", line) is not None


def _is_a_listed_name(line: str) -> bool:
    return line.startswith(("- ", "* ", "+ ")) and not _is_a_field(line)


def _continues(line: str) -> bool:
    return bool(line) and not line.startswith(("#", "|", "- ", "* ", "+ ", "---")) and not _is_a_field(line)


_FILLERS = phrases(lists.name_fillers for lists in READ)
_REMARK_OPENERS = "|".join(as_written(lists.remark_openers for lists in READ))
_CONJUNCTIONS = "|".join(as_written(lists.conjunctions for lists in READ))
_NAME_ENDERS = "|".join(as_written(lists.name_enders for lists in READ))
_NAMED = verbose(r"""" ([^"]{3,200}) " | “ ([^”]{3,200}) ” | « ([^»]{3,200}) »  # a quotation
      | \[ ([^\[\]]{3,200}) \]                                    # a link's text
      | ([\w.-]{1,120}) \.md \b                                   # a file""")
_CLAUSE_END = rf"[.,;:()–—|]| - |\b(?:{_REMARK_OPENERS}|{_CONJUNCTIONS}|{_NAME_ENDERS})\b"
_REMARK = regex(rf"[,;.](?:\s|$)|\s(?:{_REMARK_OPENERS})\b")
_QUANTITY = regex(rf"\d+ (?!{_CLAUSE_END})[^\W\d]")  # "3 retries at most" is not entry number 3
_NEVER_REPLACED = (NoteType.SESSION, NoteType.CONTEXT, NoteType.EVENT)
_MOST_NAMING_CELLS = 3
_DATE_WITHIN = 60  # characters from the start of a claim
_MOST_CLAUSES, _MOST_NAMESAKES, _MOST_TITLE_WORDS = 12, 100, 12


class Target(NamedTuple):
    """An entry, as far as references to it go. The search index knows entries and files by number."""

    id: str | int
    type: str
    level: str
    source_file: str | int
    date: str | None


def _number(text: str) -> str | None:
    found = NUMBERED.match(text)
    return f"#{found[2]}" if found and not dates.leading(text) else None


def names(entry: Entry) -> set[str]:
    """The ways in which another entry may refer to this one."""
    if entry.shape == Shape.LOOSE or entry.type in _NEVER_REPLACED:
        return set()
    title = key(entry.title)
    found = {entry.id, entry.shared_id, title, _number(entry.title), entry.date}
    if entry.date:
        found.update(f"{entry.date} {word}" for word in _telling(title.split()))
    if numbered := NUMBERED.match(entry.title):
        found.add(key(entry.title[numbered.end() :]))
    if entry.shape == Shape.ROW:  # by its code, or by a cell that was its title in an earlier release
        cells = markdown.table_cells(ARCHIVED.sub("", entry.text))
        found |= {_number(cells[0]), *map(key, cells[:_MOST_NAMING_CELLS])}
    if entry.shape == Shape.FILE:
        stem = entry.source_file.rpartition("/")[2].rpartition(".")[0]
        found |= {key(stem), _number(re.sub(r"(?<=\d)[-_].*", "", stem))}
    return {name for name in found if name}


def _telling(parts: list[str]) -> list[str]:
    return [word for word in parts if word not in _FILLERS][:_MOST_TITLE_WORDS]


def _opening_date(claim: str) -> dates.Found | None:
    found = dates.find_date(claim[:_DATE_WITHIN])
    return found if found and found.iso and not _telling(words(claim[: found.start])) else None


def _readings(claim: str) -> Iterator[str]:
    """The names that a claim may be using, most exact first."""
    quoted = [next(filter(None, groups)) for groups in _NAMED.findall(claim)]
    for text in (claim, *quoted):
        text = ARCHIVED.sub("", text)
        found = dates.find_date(text[:_DATE_WITHIN])
        for start in (text, text[found.end :]) if found else (text,):
            # A name ends with its clause: "the format used on one page" does not name "Format".
            ends = [found.start() for found in re.finditer(_CLAUSE_END, start)][:_MOST_CLAUSES]
            for end in reversed([*ends, len(start)]):
                parts = words(start[:end])
                while parts:
                    yield " ".join(parts)
                    if parts[-1] in _FILLERS:
                        yield " ".join(parts[:-1])
                    parts = parts[1:] if parts[0] in _FILLERS else []
        if not _QUANTITY.match(text):
            yield from filter(
                None, [_number(re.sub(r"(?i)^\W*(?:(?:the|la|el|al?|o|die|den|il)\s+)*(?:l['’])?", "", text))]
            )


def _of_that_day(claim: str, lookup: Callable[[str], Iterable[Target]]) -> list[Target]:
    """The entries of the claim's date. If it goes on to name one, their titles must have those words."""
    day = _opening_date(claim)
    if day is None or day.iso is None:
        return []
    rest = claim[day.end :]
    named = rest if rest.startswith(" — ") else _REMARK.split(rest, maxsplit=1)[0]
    first, *others = [f"{day.iso} {word}" for word in _telling(words(named))] or [day.iso]
    targets = list(islice(lookup(first), _MOST_NAMESAKES + 1))
    for name in others:
        having = set(islice(lookup(name), _MOST_NAMESAKES + 1))
        targets = [target for target in targets if target in having]
    return targets


def replaced(
    claimant: Target, claims: Iterable[str], lookup: Callable[[str], Iterable[Target]]
) -> Iterator[str | int]:
    """The ids that an entry retires. A name that fits several entries retires none."""
    for claim in claims:
        several = re.split(rf",\s*|\s+(?:{_CONJUNCTIONS})\s+", claim)
        for part in (claim, *(more for more in several[1:] if _number(several[0]) and _number(more))):
            by_name = (_fitting(claimant, lookup(name), part) for name in _readings(part))
            fitting = next(filter(None, by_name), None) or _fitting(
                claimant, _of_that_day(part, lookup), part
            )
            if len(fitting) == 1:
                yield fitting[0].id


def _days_later(target: Target, claimant: Target) -> int:
    if not (target.date and claimant.date):
        return 0
    return (date.fromisoformat(target.date) - date.fromisoformat(claimant.date)).days


def _fitting(claimant: Target, targets: Iterable[Target], claim: str) -> list[Target]:
    targets = list(islice(targets, _MOST_NAMESAKES + 1))
    if not targets or len(targets) > _MOST_NAMESAKES:  # too vague to mean one, and slow to sift
        return targets
    named_date = dates.iso(claim[:_DATE_WITHIN])
    fitting = [
        target
        for target in targets
        if target.id != claimant.id
        and target.level == claimant.level
        and (target.type == claimant.type or NoteType.OTHER in (target.type, claimant.type))
        and _days_later(target, claimant) <= 1  # further east, it was already tomorrow
    ]
    if _opening_date(claim):  # a namesake from another day is another entry
        fitting = [target for target in fitting if target.date in (named_date, None)]
    fitting = [target for target in fitting if target.date == named_date] or fitting
    fitting = [target for target in fitting if _days_later(target, claimant) <= 0] or fitting
    return [target for target in fitting if target.source_file == claimant.source_file] or fitting


def mark_replaced(entries: list[Entry]) -> list[Entry]:
    claimants = [entry for entry in entries if entry.claims]
    if not claimants:
        return entries
    by_name = defaultdict(list)
    for entry in entries:
        for name in names(entry):
            by_name[name].append(_target(entry))
    successors = {
        old: new.id
        for new in claimants
        for old in replaced(_target(new), new.claims, lambda name: by_name.get(name, ()))
    }
    return [_retired(entry, successors[entry.id]) if entry.id in successors else entry for entry in entries]


def _target(entry: Entry) -> Target:
    return Target(entry.id, entry.type, entry.level, entry.source_file, entry.date)


def _retired(entry: Entry, successor: str) -> Entry:
    return entry._replace(
        status=Status.SUPERSEDED if entry.is_current else entry.status, replaced_by=successor
    )

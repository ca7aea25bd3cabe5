"""Find claims such as "Supersedes ADR-7", and work out which entry each one retires."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from itertools import chain, islice, takewhile
from typing import NamedTuple
from urllib.parse import unquote

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, words
from bmad_plus.formats import markdown
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import any_of, phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, Entry, NoteType, Shape, Status

_LONGEST_CLAIM, _MOST_LISTED, _WORDS_BEFORE_WITHIN = 300, 12, 30

_FILLERS = phrases(WORDS.name_fillers)
_REMARK_OPENERS = any_of(WORDS.remark_openers)
_CONJUNCTIONS = any_of(WORDS.conjunctions)
_NAME_ENDERS = any_of(WORDS.name_enders)
_NAMED = verbose(r"""" ([^"]{3,200}) " | “ ([^”]{3,200}) ” | « ([^»]{3,200}) »  # a quotation
      | \[ ([^\[\]]{3,200}) \]                                    # a link's text
      | ([\w.-]{1,120}) \.md \b                                   # a file""")
_OPENING_LINK = regex(r"^[\w'’ *`]{0,20}?(?:\[[^\]]*\]\()?(?:[\w.-]+/)*(?<![\w%-])([\w%-][\w.%-]*)\.md\b")
_CLAUSE_END = rf"[.,;:()–—|]| - |\b(?:{_REMARK_OPENERS}|{_CONJUNCTIONS}|{_NAME_ENDERS})\b"
_REMARK = regex(rf"[,;.](?:\s|$)|\s(?:{_REMARK_OPENERS})\b")
_QUANTITY = regex(rf"\d+ (?!{_CLAUSE_END})[^\W\d]")  # "3 retries at most" is not entry number 3
_FIELD = r"[-*+ _]*+[^\W\d][^\d:：\[]{0,40}+[:：]"
_LISTED_NAME = verbose(rf"(?!{_FIELD}) [-*+][ ]")
_WRAPPED_LINE = verbose(rf"(?! {_FIELD} | [#|] | [-*+][ ] | --- ) .")
_NEVER_REPLACED = (NoteType.SESSION, NoteType.CONTEXT, NoteType.EVENT)
_MOST_NAMING_CELLS = 3
_DATE_WITHIN = 60  # characters from the start of a claim
_MOST_CLAUSES, _MOST_NAMESAKES, _MOST_TITLE_WORDS = 12, 100, 12

_REPLACES = any_of(WORDS.replaces)
_THIS = any_of(WORDS.this)
_PARTLY = any_of(WORDS.partly)
_PIECE = any_of(WORDS.pieces)
_ONLY = any_of(WORDS.only)
_WORD = rf"(?! (?:{_REMARK_OPENERS}) \b ) [^\W\d]++ [ '’`*-]++"
_RECORD = r"(?: \[[^\]]*\] \( [^)]* \) | \b (?-i:[A-Z]{1,6}|adr) [-‑ ]? \#? \d+ \b )"  # a link, or ADR-7
_VERB = verbose(rf"""(?im)
    (?: (?<![a-z]) (?:{any_of(WORDS.supersedes)})
      # "Replaces" is an everyday word, so it must open a sentence or follow "this decision".
      | (?: ^ | [.;(][ ]? | \*\* | [-*>][ ] | \b(?:{_THIS})\s(?:\w{{1,12}}\s)? ) (?:{_REPLACES})
    ) (?![\w\u0301]) [*_ \xa0\u202f:：]*+
    (?! (?:{any_of(WORDS.not_a_claim)}) (?: [ ] | \W*$ ) )""")
_SUCCEEDED = verbose(rf"""(?i)
    \b (?:{any_of(WORDS.statuses[Status.SUPERSEDED])}) [-*_ ]* (?:{any_of(WORDS.after_a_status)})
    (?![^\W_]) [*_ \xa0:：]*+""")
_PARTLY_BEFORE = verbose(rf"(?i) \b(?:{_PARTLY}) [\s*_]+ \w+ \W*$")
_PARTLY_AFTER = verbose(rf"""(?i)
    ^ (?:{_PARTLY}) \b                                              # supersedes in part X
  | ^ (?:the[ ]|l[ae][ ])? (?:{_PIECE}) [ ] (?: \d | of\b | de\b )  # supersedes section 3 of X
  | [\d)\]] [ ,(—–-]++ (?: {_PARTLY} | partial\) ) (?!\w)           # supersedes ADR-7 (in part)
  | \( (?:{_PARTLY}) \)
  | ^ (?:{_WORD}){{0,6}} (?:{_PIECE}) [ ] (?:{_WORD}){{1,5}}? {_RECORD}  # the retry part of ADR-7
  | ^ [\w'’ ]{{0,8}}? {_RECORD} (?:
        ,? [ ]? \(? (?: § | (?:{_PIECE}) [ ] \d ) | ['’]s [ ] \w  # ADR-7 section 2, ADR-7's retry rule
      | ,? [ ] \(? (?: (?:{_ONLY}) [ ] | (?:{_WORD}){{0,6}} (?:{_ONLY}) \W*$ )  # ADR-7 for retries only
      | .* \b (?:{_PIECE}) [ ] (?:{_ONLY}) \b )""")

_OPENING_ARTICLES = regex(r"(?i)^\W*(?:(?:the|la|el|al?|o|die|den|il)\s+)*(?:l['’])?")


class Target(NamedTuple):
    """What a claim needs to know of an entry. The catalogue gives entries and files by number."""

    id: str | int
    type: str
    level: str
    source_file: str | int
    date: str | None


def replacement_claims(text: str) -> tuple[str, ...]:
    """Return what follows each "Supersedes". A claim on only a part of an entry is left out."""
    claims: list[str] = []
    for verb in _VERB.finditer(text):
        if _PARTLY_BEFORE.search(text[max(verb.start() - _WORDS_BEFORE_WITHIN, 0) : verb.end()]):
            continue
        following = text[verb.end() : verb.end() + _LONGEST_CLAIM * _MOST_LISTED]
        for readings in _names_after_verb(following):
            sentence = re.split(r"(?<!\d)\. |; ", readings[-1])[0]
            if not _PARTLY_AFTER.search(sentence):
                claims += readings
    return tuple(dict.fromkeys(claim[:_LONGEST_CLAIM] for claim in claims))


def successor_claims(text: str) -> list[str]:
    """Return what follows the first "Superseded by" in the text of a retired entry."""
    verb = _SUCCEEDED.search(text)
    following = text[verb.end() :][:_LONGEST_CLAIM] if verb else ""
    return list(chain.from_iterable(_names_after_verb(following)))


def names(entry: Entry) -> set[str]:
    """Return the names by which another entry may refer to this one."""
    if entry.shape == Shape.LOOSE or entry.type in _NEVER_REPLACED:
        return set()
    title = key(entry.title)
    found = {entry.id, entry.shared_id, title, _number(entry.title), entry.date}
    if entry.date:
        found.update(f"{entry.date} {word}" for word in _without_fillers(title.split()))
    if numbered := NUMBERED.match(entry.title):
        found.add(key(entry.title[numbered.end() :]))
    if entry.shape == Shape.ROW:  # by its code, or by one of its first cells
        cells = markdown.table_cells(ARCHIVED.sub("", entry.text))
        found |= {_number(cells[0]), *map(key, cells[:_MOST_NAMING_CELLS])}
    if entry.shape == Shape.FILE:
        stem = entry.source_file.rpartition("/")[2].rpartition(".")[0]
        found |= {key(stem), _number(re.sub(r"(?<=\d)[-_].*", "", stem))}
    return {name for name in found if name}


def replaced(
    claimant: Target, claims: Iterable[str], lookup: Callable[[str], Iterable[Target]]
) -> Iterator[str | int]:
    """Yield the ids that an entry's claims retire. A name that fits several entries retires none."""
    return (fitting[0].id for _, fitting in resolve(claimant, claims, lookup) if len(fitting) == 1)


def resolve(
    claimant: Target, claims: Iterable[str], lookup: Callable[[str], Iterable[Target]]
) -> Iterator[tuple[str, list[Target]]]:
    """Yield each claim with the entries that it fits. Prose that names no entry is left out."""
    for claim in claims:
        several = re.split(rf"[,;]\s*|\s+(?:{_CONJUNCTIONS})\s+", claim)
        for part in (claim, *(more for more in several[1:] if _number(several[0]) and _number(more))):
            # A link names its file more surely than its text does.
            linked = [key(unquote(stem)) for stem in _OPENING_LINK.findall(part)]
            by_name = (
                _narrow_down(claimant, lookup(name), part, is_exact=name in linked or name.startswith("#"))
                for name in (*linked, *_possible_names(part))
            )
            fitting = next(filter(None, by_name), [])
            fitting = fitting or _narrow_down(claimant, _targets_of_that_day(part, lookup), part)
            if fitting or linked or _opening_date(part) or headings.has_code(part):
                yield part, fitting


def mark_replaced(entries: list[Entry]) -> list[Entry]:
    """Return the entries, with those that another of them supersedes retired and linked to it."""
    if not any(entry.claims for entry in entries):
        return entries
    by_name = defaultdict(list)
    for entry in entries:
        for name in names(entry):
            by_name[name].append(_target(entry))
    lookup = by_name.__getitem__
    successors = {old: new.id for new in entries for old in replaced(_target(new), new.claims, lookup)}
    return [_retired(entry, successors[entry.id]) if entry.id in successors else entry for entry in entries]


def _target(entry: Entry) -> Target:
    return Target(entry.id, entry.type, entry.level, entry.source_file, entry.date)


def _retired(entry: Entry, successor: str) -> Entry:
    status = Status.SUPERSEDED if entry.is_current else entry.status
    return entry._replace(status=status, replaced_by=successor)


def _names_after_verb(text: str) -> Iterator[list[str]]:
    """Yield each name in the lines after the verb. A name that may be wrapped is read both ways."""
    own, *below = (line.lstrip("> \t").rstrip() for line in text.split("\n")[: _MOST_LISTED + 2])
    if not own:
        if below[:1] == [""]:
            del below[0]
        listed = list(takewhile(_LISTED_NAME.match, below))
        yield from ([line[2:].strip()] for line in listed)
        if listed or not below or not _WRAPPED_LINE.match(below[0]):
            return
        own, *below = below
    is_open = not own.endswith((".", "!", "?", "|"))
    yield [own, f"{own} {below[0]}"] if is_open and below and _WRAPPED_LINE.match(below[0]) else [own]


def _number(text: str) -> str | None:
    found = NUMBERED.match(text)
    return f"#{found[2]}" if found and not dates.leading(text) else None


def _without_fillers(parts: list[str]) -> list[str]:
    return [word for word in parts if word not in _FILLERS][:_MOST_TITLE_WORDS]


def _opening_date(claim: str) -> dates.FoundDate | None:
    found = dates.find_date(claim[:_DATE_WITHIN])
    return found if found and found.iso and not _without_fillers(words(claim[: found.start])) else None


def _possible_names(claim: str) -> Iterator[str]:
    """Yield the names that a claim may be using, most exact first."""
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
        if not _QUANTITY.match(text) and (number := _number(_OPENING_ARTICLES.sub("", text))):
            yield number


def _targets_of_that_day(claim: str, lookup: Callable[[str], Iterable[Target]]) -> list[Target]:
    """Return the entries of the claim's date whose titles have the words that follow the date."""
    day = _opening_date(claim)
    if day is None or day.iso is None:
        return []
    rest = claim[day.end :]
    named = rest if rest.startswith(" — ") else _REMARK.split(rest, maxsplit=1)[0]
    first, *others = [f"{day.iso} {word}" for word in _without_fillers(words(named))] or [day.iso]
    targets = list(islice(lookup(first), _MOST_NAMESAKES + 1))
    for name in others:
        having = set(islice(lookup(name), _MOST_NAMESAKES + 1))
        targets = [target for target in targets if target in having]
    return targets


def _days_later(target: Target, claimant: Target) -> int:
    if not (target.date and claimant.date):
        return 0
    return (date.fromisoformat(target.date) - date.fromisoformat(claimant.date)).days


def _narrow_down(
    claimant: Target, targets: Iterable[Target], claim: str, is_exact: bool = False
) -> list[Target]:
    """Narrow the entries that have a name down to those that the claimant most likely means.

    A link or a number `is_exact`: it may name a later entry, since a record's date is often its last edit's.
    """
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
        and (is_exact or _days_later(target, claimant) <= 1)  # further east, it was already tomorrow
    ]
    if _opening_date(claim):  # a namesake from another day is another entry
        fitting = [target for target in fitting if target.date in (named_date, None)]
    fitting = [target for target in fitting if target.date == named_date] or fitting
    fitting = [target for target in fitting if _days_later(target, claimant) <= 0] or fitting
    return [target for target in fitting if target.source_file == claimant.source_file] or fitting

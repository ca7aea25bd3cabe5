"""The labelled parts of an entry: its fields, status, date and what it says it replaces."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from bmad_plus.formats.markdown import BLANK, CODE, COMMENT, HEADING, RULE, scan
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import statuses
from bmad_plus.notes.entry import Status

FIELD = re.compile(
    r"""^ [ \t>]*+ (?: [-*+] [ \t]++ )?
        (?P<bold> \*\* | __ )? (?P<name> [^\W\d_] [^:：*\r\n|]{0,40}? ) (?: \*\* | __ )?
        [ \t\xa0\u202f]*+ [:：] (?: \*\* | __ )?  # the colon may be inside the bold
        [ \t\xa0]*+ (?P<value> [^\r\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
_FIELD_HEADING = re.compile(
    r"""^ \#{2,6} [ \t]*+ (?P<name> [^\r\n]{1,30} ) [\r\n]
        \s*+ (?P<value> [^#\r\n] [^\r\n]* )""",
    re.MULTILINE | re.VERBOSE,
)
_LEAD_IN = re.compile(
    r"""\s*+ (?: \*\* | __ ) ([^*_\n]{3,80}+) (?: \*\* | __ )
        (?! [ ] (?! (?:by|par|on|le) [ ] ) [a-z] )  # not the first words of a sentence""",
    re.VERBOSE,
)
_PLACEHOLDER = re.compile(
    r"""\[ [^\[\]\n]*+ \] (?![(\[])               # [title], but no link
      | \{\{ [^{}\n]*+ \}\}                       # {{title}}
      | < [^<>\n:]*+ >                            # <title>, but no address
      | ^ \W{0,6} [*_] \( [^()\n]*+ \) [*_]  # _(none yet)_""",
    re.MULTILINE | re.VERBOSE,
)
_LONGEST_STUB = 2000
_LIST_MARK = re.compile(r"[ \t]*+(?:[-*+•]|\d{1,4}[.)])\s")
_LETTER = re.compile(r"[^\W_]")
_CLAIM = re.compile(
    r"(?:(?<![a-z])super[sc]edes|(?:^|[.;(] ?|\*\*|- |\b(?:this|cette|ceci|elle) (?:\w{1,12} )?|annule et )"
    r"(?:replaces|remplace|ersetzt|reemplaza|sustituye))"
    r"(?![\w\u0301])[*_ \xa0\u202f:：]*+(?!pas |par |durch )([^\n]{1,300})",
    re.IGNORECASE | re.MULTILINE,
)
_CLAIM_HINTS = ("ersedes", "ercedes", "replaces", "remplace", "ersetzt", "reemplaza", "sustituye")


class StatedFacts(NamedTuple):
    status: str | None
    date: str | None


def labelled(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    """Each field with its plain label, whether it is written as a line or as a heading."""
    for pattern in (FIELD, _FIELD_HEADING) if "##" in text else (FIELD,):
        for found in pattern.finditer(text):
            yield vocabulary.label(found["name"]), found


def whole_value(found: re.Match[str]) -> str:
    """The value of a field that `labelled` found, with its wrapped lines, nested list and code."""
    is_heading = found.re is _FIELD_HEADING
    start = found.start("value") if is_heading else found.start()
    own_line = found[0].partition("\n")[0]
    markdown = scan(f"Field\n{found.string[start:]}")
    first_below = 1 if is_heading else 2
    parts = [] if is_heading else [found["value"]]
    follows_a_gap = False
    for line, kind in zip(markdown.lines[first_below:], markdown.kinds[first_below:], strict=True):
        if kind in (BLANK, COMMENT):
            follows_a_gap = True
            continue
        if kind in (HEADING, RULE):
            break
        if kind == CODE:
            has_ended = False
        elif is_heading:
            has_ended = bool(parts) and is_field(line) and _indent(line) == 0
        else:
            is_announced = not any(parts) or parts[-1].endswith((":", "："))
            has_ended = _ends_value(own_line, line, follows_a_gap and not is_announced)
        if has_ended:
            break
        parts.append(line.strip())
        follows_a_gap = False
    return "\n".join(parts).strip()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _ends_value(field_line: str, line: str, is_new_paragraph: bool) -> bool:
    has_bullet = _LIST_MARK.match(field_line) is not None
    if _indent(line) > _indent(field_line):
        return is_field(line) and not _LIST_MARK.match(line)
    if _LIST_MARK.match(line):
        return has_bullet or is_new_paragraph or is_field(line)
    return is_new_paragraph or opens_field(line)


def opens_field(line: str) -> bool:
    """Whether it starts with a known label, or with any label in bold."""
    found = FIELD.match(line)
    return found is not None and bool(found["bold"] or is_field(line))


def _one_field_per_line(body: str) -> str:
    """Fields also come side by side, or as the rows of a two-column table."""
    if "|" in body or "·" in body:
        body = re.sub(r"(?m)^\|([^|\n]{1,30})\|([^|\n]{1,200})\|[ \t]*+$(?!\n\|?[ :]*-)", r"\1:\2", body)
        body = re.sub(r" [|·] (?=[*_]{0,2}\w{1,20}[*_ ]{0,3}:)", "\n", body)
    return body


def _continues_a_sentence(field: re.Match[str]) -> bool:
    above = field.string[max(field.start() - 200, 0) : field.start()].removesuffix("\n").rpartition("\n")[2]
    return (
        field[0][0].islower()
        and above[-1:].isalpha()
        and not above.startswith("#")
        and not FIELD.match(above)
    )


def facts(body: str) -> StatedFacts:
    stated, date = [], None
    for name, found in labelled(_one_field_per_line(body)):
        if name in vocabulary.STATUS_LABELS and not _continues_a_sentence(found):
            stated.append(found["value"])
        elif date is None and name in vocabulary.DATE_LABELS:
            date = dates.iso(found["value"][:80])
        elif name in vocabulary.SUCCESSOR_LABELS and found["value"].strip(" -–—*_").lower() not in (
            "",
            "none",
            "n/a",
        ):
            stated.insert(0, Status.SUPERSEDED)
    status = next(filter(None, chain(map(statuses.known, stated), map(statuses.of_field, stated))), None)
    if (lead := _LEAD_IN.match(body)) and ":" not in lead[1]:
        day = dates.find(lead[1])
        if word := statuses.of_tag(lead[1][: day.start] if day else lead[1]):
            status, date = status or word, date or (day.iso if day else None)
    start = body.lstrip()[:60]
    if date is None and not start.startswith(("- ", "* ")) and (opening := dates.leading(start)):
        rest = start[opening.end :].partition("\n")[0]
        status, date = status or (statuses.of_tag(rest) if statuses.is_bare(rest) else None), opening.iso
    return StatedFacts(status, date)


def known_count(body: str) -> int:
    """An indented field belongs to the bullet above it, and is not counted."""
    own = (found for found in FIELD.finditer(body) if not found[0].startswith(("  ", "\t")))
    return sum(vocabulary.label(found["name"]) in vocabulary.FIELD_LABELS for found in own)


def is_field(line: str) -> bool:
    found = FIELD.match(line)
    return found is not None and vocabulary.label(found["name"]) in vocabulary.FIELD_LABELS


def content(body: str) -> str:
    """What the body says, without field names and without the tool's filing fields."""

    def value(found: re.Match[str]) -> str:
        name = vocabulary.label(found["name"])
        if name in vocabulary.FILING_LABELS:
            return ""
        return found["value"] if name in vocabulary.FIELD_LABELS else found[0]

    return FIELD.sub(value, body)


def says_nothing(body: str) -> bool:
    """True of an empty section, lone bullets, and a template's unfilled slots."""
    if len(body) > _LONGEST_STUB or not any(mark in body for mark in "[{<(:："):
        return _LETTER.search(body) is None
    for line in body.split("\n"):
        found = FIELD.match(line)
        is_labelled = found is not None and (found["bold"] or is_field(line))
        if _LETTER.search(_PLACEHOLDER.sub("", found["value"] if found and is_labelled else line)):
            return False
    return True


def replacement_claims(text: str) -> tuple[str, ...]:
    """What follows each "Supersedes" in the text."""
    lowered = text.lower()
    if not any(hint in lowered for hint in _CLAIM_HINTS):
        return ()
    return tuple(found[1].strip() for found in _CLAIM.finditer(text))

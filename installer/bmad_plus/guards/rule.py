"""What a guard is: the fields that make a note one, and the reasons why a pattern cannot work."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import key, shorten
from bmad_plus.notes.entry import Entry, NoteType, Shape, Status

RUN, EDIT, CREATE, ADD = "Never run", "Never edit", "Never create", "Never add"
ONLY_IN, WITHOUT = "Only in", "Without"
BANS = (RUN, EDIT, CREATE, ADD)
FIELDS = {
    RUN: "Refuse a command with these words, as in `git push -f|--force`.",
    EDIT: "Refuse to change, move or delete these files, named as in .gitignore.",
    CREATE: "Refuse a new file, named likewise.",
    ADD: "Refuse an added line with this text, or this /regular expression/.",
    ONLY_IN: "Refuse added lines only in these files.",
    WITHOUT: "Excuse a command with these words, or a commit that also changes this file.",
}

_MAY_BAN = regex(r"(?i)never[\s_-](?:run|edit|create|add)")
# The list ends where prose begins, so that "`npm`, use `pnpm`" does not ban pnpm.
_LISTED = verbose(r"""(?: [\s,;/*+-] | and\b | or\b | \( [^()]*+ \) )*+
        (?P<fence> `++ ) (?P<value> [^\n]+? ) (?<!`) (?P=fence) (?!`)""")
_FIELD_LINES = regex(rf"(?im)^[ \t>*_+-]*(?:{'|'.join(FIELDS)})[ *_]*:[ *_]*(?:`.*|(?:\r?\n[ \t*+-]*`.*)+)")
_EXPRESSION = regex(r"(?!/(?:Users|home|root|tmp|usr|etc|opt|mnt)/$)/(.+)/(i?)")  # those are paths
_LONGEST_PATTERN = 500
_MOST_REPEATS = 1_000_000  # the engine unrolls counted repeats as it compiles, which no time limit covers
_EMPTY_CELLS = ("", "n a", "none")
_UNLIKE_LINES = ("a", "Z = 0;")
_TOO_WIDE = "matches everything. Narrow it."

Rule = dict[str, list[str]]  # the patterns of each field that has any


class Guard(NamedTuple):
    """A note whose rule is in force."""

    id: str
    title: str
    reason: str
    place: str
    rule: Rule
    branch: str | None = None  # the user's other branch that has the note


class ParsedRule(NamedTuple):
    rule: Rule  # only what works
    flaws: list[str]


def is_guard(entry: Entry) -> bool:
    """Whether the note refuses anything now."""
    return bool(of_entry(entry).rule)


def of_entry(entry: Entry) -> ParsedRule:
    """Read an entry's rule. A note that is retired or only proposed has none, and nor has a handoff."""
    is_note = entry.type not in (NoteType.SESSION, NoteType.EVENT)
    return read(text_of(entry) if is_note and entry.is_current and entry.status != Status.PROPOSED else "")


def text_of(entry: Entry) -> str:
    """Return the text in which an entry's rule stands. A table's row needs its header for that."""
    return f"|{'|'.join(entry.columns)}|\n|---|\n{entry.text}" if entry.shape == Shape.ROW else entry.text


def read(text: str) -> ParsedRule:
    """Read the rule in a note's text, whatever the note's status."""
    written = list(_fields(text)) if _MAY_BAN.search(text) else []
    names = {name for name, _ in written}
    if names.isdisjoint(BANS):
        return ParsedRule({}, [])
    rule: Rule = {}
    flaws: list[tuple[str, str]] = []
    for name, patterns in written:
        if not patterns:
            flaws.append((name, f"{name} has no pattern. Put each in backticks, straight after the colon."))
        for pattern in patterns if name == ADD else map(str.strip, patterns):  # `var ` is not `var`
            if flaw := _flaw(name, pattern):
                flaws.append((name, f"{name} `{shorten(pattern, 80)}` {flaw}"))
            else:
                rule.setdefault(name, []).append(pattern)
    # With its exception lost, a guard would refuse what its author allows.
    if any(name not in BANS for name, _ in flaws) or rule.keys().isdisjoint(BANS):
        rule = {}
    if ONLY_IN in names and ADD not in names:
        flaws.append((ONLY_IN, f"{ONLY_IN} narrows {ADD}, which this note lacks. Remove it."))
    return ParsedRule({name: rule[name] for name in FIELDS if name in rule}, [flaw for _, flaw in flaws])


def check(text: str, earlier_text: str = "") -> None:
    """Refuse a note's new text if it brings a pattern that cannot work."""
    known = read(earlier_text).flaws
    for flaw in read(text).flaws:
        if flaw not in known:
            raise BmadError(f"Nothing was saved: {flaw}")


def as_fields(given: Mapping[str, Iterable[str] | None]) -> tuple[tuple[str, str], ...]:
    """Return the note's fields for patterns that a user gave. Those given as None are left out."""
    written = []
    for name, values in given.items():
        if values is None:
            continue
        patterns = list(filter(str.strip, values))
        if any(len(pattern.splitlines()) > 1 for pattern in patterns):
            raise BmadError(f"A pattern of {name} is one line. Give each by itself.")
        spans = (one if not _LISTED.sub("", one) else _code_span(one) for one in patterns)
        written.append((name, ", ".join(spans)))
    return tuple(written)


def describe(rule: Rule) -> str:
    """Return the rule as a phrase, such as "Never run `uv run` without `--frozen`"."""
    listed = {name: f"{name.lower()} {' or '.join(map(_code_span, rule[name]))}" for name in rule}
    if ONLY_IN in listed and ADD in listed:
        listed[ADD] += listed[ONLY_IN].removeprefix("only")
    phrase = "; ".join(listed[name] for name in BANS if name in listed)
    return f"N{phrase[1:]} {listed.get(WITHOUT, '')}".strip()


def without_fields(text: str) -> str:
    """Return a guard's text with the lines of its patterns blanked, so that what is left is prose."""
    return _FIELD_LINES.sub(lambda found: re.sub(".", " ", found[0]), text) if _MAY_BAN.search(text) else text


def expression(pattern: str) -> str | None:
    """Return the regular expression in a pattern such as `/todo/i`, or None if the pattern is plain text."""
    found = _EXPRESSION.fullmatch(pattern.strip())
    return found and f"{'(?i)' if found[2] else ''}{found[1]}"


def command_words(pattern: str) -> list[str]:
    """Split a command's pattern at its spaces, except for those in quotes."""
    words = re.findall(r"""(?:"[^"]*"|'[^']*'|\S)+""", pattern.replace("\\|", "|"))  # as in a table
    return [re.sub(r"""(["'])(.*?)\1""", r"\2", word) for word in words]


def _fields(text: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each guard field with its patterns. An example in a code block or a comment is no field."""
    from bmad_plus.formats.markdown import CODE, COMMENT, scan  # hooks get their rules from a memo
    from bmad_plus.notes import fields

    markdown = scan(text)
    lines = zip(markdown.lines, markdown.kinds, strict=True)
    prose = "".join(line for line, kind in lines if kind not in (CODE, COMMENT))
    for label, found in fields.labelled(prose):
        if label.capitalize() in FIELDS and not found[0].startswith("#"):
            yield label.capitalize(), list(_patterns(fields.whole_value(found)))
    for label, cell in _cells(fields.without_row_notes(prose)):
        if (name := key(label).capitalize()) in FIELDS and ("`" in cell or key(cell) not in _EMPTY_CELLS):
            yield name, list(_patterns(cell.replace("\\|", "|")))


def _cells(text: str) -> Iterator[tuple[str, str]]:
    """Yield each cell of a table with its label: the one above, or the first of two columns."""
    from bmad_plus.formats.markdown import is_table_rule, table_cells

    header: list[str] = []
    for line, below in pairwise([*text.splitlines(), ""]):
        cells = table_cells(line)
        if "|" not in line:
            header = []
        elif "|" in below and is_table_rule(below):
            header = cells
        elif header:
            yield from zip(header, cells, strict=False)
            if len(cells) == 2:
                yield cells[0], cells[1]


def _patterns(value: str) -> Iterator[str]:
    position = 0
    while found := _LISTED.match(value, position):
        position = found.end()
        text = found["value"].replace("<\\!--", "<!--")  # as the tool escapes it in any note
        yield text if found["fence"] == "`" else text.removeprefix(" ").removesuffix(" ")


def _code_span(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" else f"{fence} {text} {fence}"


def _flaw(name: str, pattern: str) -> str | None:
    """Return the rest of a sentence that says why the pattern cannot work, or None if it can."""
    if len(pattern) > _LONGEST_PATTERN:
        return f"is over {_LONGEST_PATTERN} characters long. Split it."
    if "[masked " in pattern:
        return "holds a likely secret. Describe its shape with a /regular expression/."
    if name == ADD and pattern.strip():
        source = expression(pattern)
        return source and _flaw_of_expression(source)
    if not (pattern if name == ONLY_IN else pattern.strip("*?/ ")):
        return _TOO_WIDE
    if name in (RUN, WITHOUT):
        words = command_words(pattern)
        if any(word in ("&&", ";", "&", ">", ">>", "<") or "" in word.split("|") for word in words):
            return "is not the words of one command. For either of two words, write a|b with no spaces."
        if all("*" in word.split("|") for word in words):
            return _TOO_WIDE
        if name == RUN and words[0].startswith("-"):
            return "names no program. Put one in front, or * for any."
    elif re.search(r"\{.*\{.*,|\||, ", pattern):
        return "lists several paths. Give each by itself."
    elif re.search(r"\\\w|^~/|^\w:/|(?:^|/)\.\.(?:/|$)|^\./?$", pattern):
        return "is no path in the project. Write it as in .gitignore, with forward slashes."
    return None


def _flaw_of_expression(source: str) -> str | None:
    if math.prod(int(count) or 1 for count in re.findall(r"\{(\d+)", source)) > _MOST_REPEATS:
        return "repeats too often. Use + or * in place of a count."
    import regex as engine

    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(source)  # the engine's own extensions, such as recursion, are not offered
        compiled = engine.compile(source)
        if all(compiled.search(line, timeout=0.1) for line in _UNLIKE_LINES):
            return _TOO_WIDE
    except (re.error, engine.error, OverflowError, RecursionError, TimeoutError) as error:
        return f"is no valid regular expression: {error}."
    return None

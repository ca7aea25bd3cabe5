"""What is wrong in the text of one file."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.formats.markdown import CODE, CONFLICT_MARKER, Markdown, scan
from bmad_plus.secrets import secrets
from bmad_plus.workflows.health.findings import Check, Severity

_UNCLOSED_SHOWN = 3
# Keys whose values are plain words or quoted plainly: certain to be YAML, which spares loading the library.
_PLAIN_LINE = verbose(r"""[A-Za-z_]+:\ (?: [^\W_][\w ,./+-]* | "[\w ,.:/+-]*" | [\d-]{10}T[\d:]{8}Z )""")
_DAY = regex(r": (\d{4}-\d\d-\d\d)")


class FileFlaw(NamedTuple):
    line: int
    severity: Severity
    check: Check
    message: str
    remedy: str


def find(text: str) -> list[FileFlaw]:
    markdown = scan(text)
    checks: tuple[Callable[[str, Markdown], Iterator[FileFlaw]], ...] = (
        _conflicts,
        _secrets,
        _unclosed,
        _front_matter,
    )
    return [flaw for check in checks for flaw in check(text, markdown)]


def yaml_problem(text: str, name: str) -> str | None:
    from bmad_plus.formats import yaml

    try:
        yaml.load(text, name)
    except UnreadableError as error:
        return secrets.mask(str(error))
    return None


def _conflicts(text: str, markdown: Markdown) -> Iterator[FileFlaw]:
    if "<<<<<<<" not in text and ">>>>>>>" not in text:
        return
    marked = [
        n
        for n, line in enumerate(markdown.lines)
        if CONFLICT_MARKER.match(line) and markdown.kinds[n] != CODE
    ]
    openings = [number for number in marked if markdown.lines[number].startswith("<")]
    for number in openings or marked[:1]:
        remedy = "Keep what both sides say, and remove the markers."
        yield FileFlaw(number + 1, Severity.ERROR, Check.CONFLICT, "Git conflict markers.", remedy)


def _secrets(text: str, _: Markdown) -> Iterator[FileFlaw]:
    found = secrets.find(text)
    breaks = [newline.start() for newline in re.finditer(r"\r\n?|\n", text)] if found else []
    for secret in found:
        line, remedy = (
            bisect_right(breaks, secret.start) + 1,
            "Erase it with `bmad-plus memory redact`, and revoke it if it was ever committed.",
        )
        yield FileFlaw(line, Severity.ERROR, Check.SECRET, f"A likely secret ({secret.kind}).", remedy)


def _unclosed(_: str, markdown: Markdown) -> Iterator[FileFlaw]:
    for number in markdown.unclosed[:_UNCLOSED_SHOWN]:
        message = "A code fence or comment is never closed."
        yield FileFlaw(number + 1, Severity.ERROR, Check.MALFORMED, message, "Close it.")


def _front_matter(text: str, markdown: Markdown) -> Iterator[FileFlaw]:
    if markdown.body_start and markdown.lines[0].startswith("---"):
        lines = markdown.lines[1 : markdown.body_start - 1]
        if not all(map(_is_plain, lines)) and (problem := yaml_problem("".join(lines), "The front matter")):
            yield FileFlaw(
                1, Severity.ADVICE, Check.MALFORMED, problem, "Mend it; values that hold ': ' need quotes."
            )
    elif re.match(r"---\s+[\w-]+:", text):
        message = f"The front matter is not closed within {files.describe_size(files.YAML_LIMIT)}."
        yield FileFlaw(1, Severity.ERROR, Check.MALFORMED, message, "End it with a line of ---.")


def _is_plain(line: str) -> bool:
    from bmad_plus.language import dates

    day = _DAY.search(line)
    return _PLAIN_LINE.fullmatch(line.rstrip("\r\n")) is not None and (day is None or bool(dates.iso(day[1])))

"""The work of reading a note grows in step with its size. Work is counted, since time is not repeatable."""

import re
import sys

import pytest

from bmad_plus.base.errors import UnreadableError
from bmad_plus.notes.reader.parse import LINE_LIMIT, parse
from bmad_plus.notes.supersedes import mark_replaced
from bmad_plus.secrets import secrets

SIZE, GROWTH, SLACK = 150, 4, 1.25


class CountedPattern:
    """Adds up the text that a pattern is given to search, or that it matches in place."""

    def __init__(self, pattern, work):
        self._pattern, self._work = pattern, work

    def __getattr__(self, name):
        method = getattr(self._pattern, name)

        def counted(*arguments, **options):
            result = method(*arguments, **options)
            if name in ("match", "search") and result:
                start = result.start() if name == "match" else [*arguments, 0][1]
                self._work["characters"] += result.end() - start
            elif name != "match":
                self._work["characters"] += len(arguments[1 if name == "sub" else 0])
            return result

        return counted if callable(method) else method


def work_of_reading(text):
    work = {"lines": 0, "characters": 0}

    def trace(frame, event, argument):
        work["lines"] += 1
        return trace

    def read():
        mark_replaced(parse(text, "lessons.md", with_loose=True))
        secrets.find(text)

    read()  # what is compiled or cached on first use is not counted
    with pytest.MonkeyPatch.context() as patch:
        for module in [module for name, module in sys.modules.items() if name.startswith("bmad_plus.")]:
            for name, value in list(vars(module).items()):
                if isinstance(value, re.Pattern):
                    patch.setattr(module, name, CountedPattern(value, work))
        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            read()
        finally:
            sys.settrace(previous)
    return work


@pytest.mark.parametrize(
    "piece",
    [
        "word ",
        "[",
        "token=",
        "```x\n",
        "<!-- x\n",
        "## Title\nText.\n",
        "## Title\nSupersedes Title\n",
        "## 2031-02-13 Title\nSupersedes 2031-02-13 other title\n",
        "### Status\nactive\n",
        "- 2031-02-13 A bullet\n  that wraps\n",
        "- [ARCHIVED] A bullet\n",
        "| a | b |\n|---|---|\n| one | two |\n",
        "- **Why**: a field\n",
    ],
)
@pytest.mark.parametrize("top", ["# Lessons\n", "## First\nText.\n"])
def test_work_grows_in_step_with_the_text(top, piece):
    small, large = (work_of_reading(top + piece * count) for count in (SIZE, SIZE * GROWTH))
    assert large["lines"] <= small["lines"] * GROWTH * SLACK
    assert large["characters"] <= small["characters"] * GROWTH * SLACK


@pytest.mark.parametrize("line", ["\n", "\r", "\r\n", "- a\n"])
def test_a_file_of_too_many_lines_is_refused_by_name(line):
    with pytest.raises(UnreadableError, match=r"big\.md is over the limit of 1,000,000 lines"):
        parse(line * (LINE_LIMIT + 1), "big.md")


@pytest.mark.parametrize("text", ["\r\n" * 100, "A line that holds text.\n" * 1000])
def test_lines_within_the_limit_or_that_hold_text_are_read(text, monkeypatch):
    monkeypatch.setattr("bmad_plus.notes.reader.parse.LINE_LIMIT", 102)
    assert [entry.title for entry in parse(f"## Kiln\nHot.\n{text}", "lessons.md")] == ["Kiln"]

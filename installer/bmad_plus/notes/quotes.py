"""Find the commands and error messages that an entry quotes, and match them with shell calls."""

import os
import re

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import COLOUR

_QUOTED = verbose(r"""(?m)
    ^[ \t]* (?P<fence>```++|~~~++) .*\n (?P<block>(?s:.*?)) ^[ \t]* (?P=fence)
    | ``(.+?)`` | `([^`\n]+)` | "([^"\n]+)" | [“«] ([^”»\n]{1,300}) [”»] | (?<!\w) '([^'\n]+)' (?!\w)
    | ^> (.+)
    | ^[-* ]{0,8} (?i: error | erreur | symptom | symptôme ) [* ]{0,4} : [* ]{0,4} ([^`"\n]+) $
""")
_LEFT_OPEN = regex(r"…|\.\.\.|<[\w -]+>|\{\w*\}|%[sd]")  # stands for a part that varies
_ERROR_NAME = regex(r"E[A-Z]{5,}|\w*ERR_\w+|[A-Z]{1,4}-?\d{4,5}|(?:[A-Z][a-z]+){2,}(?:Error|Exception)")
_MOST_QUOTES, _LONGEST_QUOTE, _SHORTEST_MESSAGE = 200, 300, 14
_WORDS_THAT_OUTWEIGH_A_NUMBER = 6


def find_quotes(text: str) -> list[str]:
    """Return what stands in code spans, quotation marks and blocks, a line at a time."""
    lines = (line for found in _QUOTED.finditer(text) for line in found[found.lastindex or 0].splitlines())
    quotes = (line.strip().removeprefix("$ ") for line in lines)
    usable = (quote for quote in quotes if len(quote) <= _LONGEST_QUOTE and _fixed_words(quote))
    return list(dict.fromkeys(usable))[:_MOST_QUOTES]


def lookup_word(quote: str) -> str:
    """Return the word under which a quote is stored. Whatever matches the quote has this word."""
    return max(_fixed_words(quote), key=len)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(COLOUR, "", text).lower())


def is_error_in(quote: str, output_words: str) -> bool:
    """Whether the output, as its words between spaces, has the message. A word or two is only a topic."""
    parts = [words for part in _LEFT_OPEN.split(quote) if (words := words_of(part))]
    fixed = _fixed_words(quote)
    is_message = " " in quote and len(fixed) > 1 and len("".join(map("".join, parts))) >= _SHORTEST_MESSAGE
    if not (is_message or _ERROR_NAME.match(quote)):
        return False
    first, *others = map(" ".join, parts)
    pattern = first + "".join(f"(?>.{{0,200}}? {part}(?= ))" for part in others)
    if len(fixed) >= _WORDS_THAT_OUTWEIGH_A_NUMBER:  # such as a duration or a line number
        pattern = re.sub(r"(?<!\S)\d+", r"\\d+", pattern)
    return re.search(f" {pattern} ", output_words) is not None


def names_command(quote: str, command: list[str]) -> bool:
    """Whether the command runs the quote's program with all of the quote's arguments, in any order."""
    program, *arguments = _LEFT_OPEN.sub(" ", quote).split()
    is_same_program = os.path.basename(program).lower() == command[0]
    return is_same_program and {argument.strip("\"'") for argument in arguments} <= set(command[1:])


def _fixed_words(quote: str) -> list[str]:
    return [word for word in words_of(_LEFT_OPEN.sub(" ", quote)) if not word.isdigit()]

"""The links and file names in an entry's text."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose

_MARKS = ("](", "[[", "`")
_REFERENCE = verbose(r"""
    `(?P<code>[^`\n]{1,300})`
    | \[\[ (?P<wiki>[^\[\]|\#\n]{1,200}) [^\[\]\n]{0,200} \]\]
    | \]\( <? (?P<link>[^()\s<>]{1,500}) [^()\n]{0,200} \)
""")
_FILE_NAME = verbose(r"""
    (
        (?!/) \.{0,2} [\w-]* /      # a dot further on makes it a host or a product: example.com/a.js
        (?: [\w.-]+ / )*
        [\w.-]* \w \. [A-Za-z] \w{0,7}
    )
    (?: :\d+ (?:-\d+)? | \#.* | ::.* )?     # a line, an anchor or a test's name
""")
_NOT_A_FILE = regex(r"[A-Za-z][\w+.-]*:|#|//")


class MentionKind(StrEnum):
    WIKI = "wiki"  # [[another note]]
    LINK = "link"  # [text](path)
    FILE = "file"  # `src/app.py`


class Mention(NamedTuple):
    kind: MentionKind
    target: str
    written: str
    offset: int  # in lines, from the entry's first


def find(text: str) -> list[Mention]:
    if not any(mark in text for mark in _MARKS):
        return []
    from bmad_plus.formats.markdown import TEXT, scan

    markdown = scan(text)
    prose = (pair for pair in enumerate(markdown.lines) if markdown.kinds[pair[0]] == TEXT)
    return [mention for number, line in prose for mention in _in_line(line, number)]


def _in_line(line: str, offset: int) -> Iterator[Mention]:
    for found in _REFERENCE.finditer(line):
        if name := found["wiki"]:
            yield Mention(MentionKind.WIKI, name.rpartition("/")[2].removesuffix(".md"), name, offset)
        elif link := found["link"]:
            from urllib.parse import unquote

            path = unquote(re.split("[#?]", link)[0])
            is_path = "." in path or "/" in path  # unlike the argument in items[0](x)
            if is_path and not _NOT_A_FILE.match(link):
                yield Mention(MentionKind.LINK, path, link, offset)
        elif file := _FILE_NAME.fullmatch(found["code"]):
            yield Mention(MentionKind.FILE, file[1], found["code"], offset)

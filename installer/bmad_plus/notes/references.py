"""The links and file names in an entry's text.

The paths that an entry may be about. Whether one from its text is a file is for the repository to say.

Match a path against a file, a folder or a glob.
"""

import re
from collections.abc import Iterator
from enum import StrEnum
from fnmatch import fnmatchcase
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


def find_mentions(text: str) -> list[Mention]:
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


_MOST_FROM_TEXT = 200
_CODE_OR_WORD = regex(r"`([^`\n]{1,300})`|([^\s`]{3,300})")
_LINK_TARGET = regex(r"\]\(<?([^()\s<>#]+)")
_AROUND_A_WORD = "*_\"'“”‘’«»<>,;:!?|"
_COULD_BE_A_PATH = verbose(r"""
    (?! [/~] | .*:// | .*[*<>{}$=|] ) (?:
        .* \w .* / .*                           # src/cache
        | .* \. [A-Za-z] [\w-]{0,15}            # app.py, .gitignore
        | (?: .*/ )? [A-Z][a-z]+ file           # Dockerfile
    )
""")
_NAME_WITHOUT_AN_ENDING = regex(r"[A-Z][\w-]{2,30}")  # LICENSE, but only in a code span


class NamedPath(NamedTuple):
    target: str
    is_listed: bool  # in its Files field, and so no guess

    @property
    def leaf(self) -> str:
        """The name by which it is looked up: its last, or `*` for a glob."""
        return "*" if is_glob(self.target) else self.target.rpartition("/")[2].lower()


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "{" in path


def find_paths(text: str, listed: tuple[str, ...]) -> list[NamedPath]:
    guessed = [path for path in dict.fromkeys(_in_text(text)) if path not in listed][:_MOST_FROM_TEXT]
    return [*(NamedPath(path, True) for path in listed), *(NamedPath(path, False) for path in guessed)]


def _in_text(text: str) -> Iterator[str]:
    if not re.search(r"[/`]|\.[A-Za-z]|[a-z]file", text):
        return
    from bmad_plus.notes.fields import plain_path

    for written in _candidates(text):
        if (path := plain_path(written)).strip("."):
            yield path


def _candidates(text: str) -> Iterator[str]:
    for target in _LINK_TARGET.findall(text):
        if ":" not in target:
            yield target.replace("%20", " ").lstrip("/")
    for code, word in _CODE_OR_WORD.findall(text):
        if _NAME_WITHOUT_AN_ENDING.fullmatch(code):
            yield code
        # A span may be one path with a space in it, or a command with a path among its words.
        for written in dict.fromkeys([code, *code.split()] if code else [word]):
            if not written.isalnum() or written.endswith("file"):
                bare = _bare(written)
                if _COULD_BE_A_PATH.fullmatch(bare):
                    yield bare


def _bare(word: str) -> str:
    """Without the punctuation of its sentence, or a line number. Underscores and brackets can be its own."""
    word = word.partition("](")[0].replace("\\", "/")
    marks = _AROUND_A_WORD.replace("_", "") if "__" in word else _AROUND_A_WORD
    word = word.rstrip(f"{marks}.)]").lstrip(marks.replace("_", ""))
    if word[:1] in ("(", "[") and not re.match(r"[(\[][^()\[\]]*[)\]]", word):
        word = word[1:].lstrip("\"'")
    return re.sub(r"(?:['’]s|:\d+(?:[-:]\d+)?|#L?\w*|::.*)$", "", word)


_MOST_CHOICES = 64


def covers(pattern: str, path: str) -> bool:
    """A folder covers all that it holds. As in `.gitignore`, a glob with no slash applies at any depth."""
    if pattern == path or path.startswith(f"{pattern}/"):
        return True
    if not is_glob(pattern):
        return False
    return any(
        _matches(one.split("/") if "/" in one else ["**", one], path.split("/")) for one in _choices(pattern)
    )


def fixed_start(pattern: str) -> str:
    """The folders before its first wildcard."""
    return re.sub(r"/?[^/]*[*?{].*", "", pattern)


def _choices(pattern: str) -> list[str]:
    """`*.{js,ts}` is two globs."""
    done: list[str] = []
    pending = [pattern]
    while pending and len(done) + len(pending) <= _MOST_CHOICES:
        one = pending.pop()
        if braces := re.search(r"\{([^{}]*)\}", one):
            pending += [
                one[: braces.start()] + choice + one[braces.end() :] for choice in braces[1].split(",")
            ]
        else:
            done.append(one)
    return done


def _matches(pattern: list[str], path: list[str]) -> bool:
    reached = {0}  # how many of the path's names the pattern so far can have used
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            literal_brackets = part.replace("[", "[[]")  # as in pages/[id].tsx
            reached = {n + 1 for n in reached if n < len(path) and fnmatchcase(path[n], literal_brackets)}
        if not reached:
            return False
    return True

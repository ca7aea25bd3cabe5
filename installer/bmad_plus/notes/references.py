"""Find the links and paths that an entry refers to, and match them with files.

A mention is plainly written as a reference, so `status` reports it when it leads nowhere. A path may be only
a guess, which counts if the repository has such a file.
"""

import posixpath
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from functools import lru_cache
from itertools import accumulate, islice
from typing import NamedTuple
from urllib.parse import unquote

from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import composed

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

MOST_GUESSED = 200
TOO_MANY_PATHS = f"only the first {MOST_GUESSED} paths in a note's text are read"
_CODE_OR_WORD = regex(r"`([^`\n]{1,300})`|([^\s`]{3,300})")
_AROUND_A_WORD = "*_\"'“”‘’«»<>,;:!?|"
_SIGN_OF_A_PATH = regex(r"[/\\]|\.[A-Za-z]|file")  # a quick first test, which most words fail
_COULD_BE_A_PATH = verbose(r"""
    (?! [/~] | .*:// | .*[*<>{}$=|] ) (?:
        .* \w .* / .*                           # src/cache
        | .* \. [A-Za-z] [\w-]{0,15}            # app.py, .gitignore
        | (?: .*/ )? [A-Z][a-z]+ file           # Dockerfile
    )
""")
_NAME_WITHOUT_AN_ENDING = regex(r"[A-Z][\w-]{2,30}")  # LICENSE, but only in a code span

_LISTED_PATH = verbose(r"""
    `(?P<code>[^`\n]+)`
    | \[[^\[\]\n]*\] \( (?P<link>[^()\s]+) \)
    | \( [^()\n]* \) (?![/\w])                  # a remark
    | (?P<plain> (?: \{[^{}\s]*\} | [^,;`\s] )+ )
""")
_PLACE_IN_A_FILE = r":\d+(?:[-:]\d+)?|#L?\w*|::.*"  # a line, an anchor or a test's name

_MOST_BRACE_CHOICES = 64
_PLAIN_PIECE = verbose(r"""
    ( \{ [\w.-]* (?: , [\w.-]* )+ \} | [^{}*?/]+ )    # {ts,tsx}, or text between wildcards
    | \{ .* \}                                        # other braces tell nothing
""")


class MentionKind(StrEnum):
    WIKI = "wiki"  # [[another note]]
    LINK = "link"  # [text](path)
    FILE = "file"  # `src/app.py`


class Mention(NamedTuple):
    kind: MentionKind
    target: str
    written: str
    offset: int  # in lines, from the entry's first


class NamedPath(NamedTuple):
    target: str
    is_listed: bool  # in the entry's Files field, and so no guess

    @property
    def leaf(self) -> str:
        """The key under which the path is looked up: its last name, or `*` for a glob."""
        return "*" if is_glob(self.target) else composed(self.target).rpartition("/")[2].lower()


def find_mentions(text: str) -> list[Mention]:
    """Return the wiki links, Markdown links and file names in code spans, outside blocks of code."""
    from bmad_plus.formats.markdown import TEXT, scan  # which the hooks do not need

    if not _REFERENCE.search(text):
        return []
    markdown = scan(text)
    prose = (number for number, kind in enumerate(markdown.kinds) if kind == TEXT)
    return [mention for number in prose for mention in _mentions_in_line(markdown.lines[number], number)]


def is_glob(path: str) -> bool:
    return "*" in path or "?" in path or "{" in path


def find_paths(text: str, listed: tuple[str, ...], most: int = MOST_GUESSED) -> list[NamedPath]:
    """Return the paths `listed` in the Files field, then the words of the text that could be paths."""
    written = dict.fromkeys(map(plain_path, _possible_paths(text)))
    guessed = [path for path in written if path.strip(".") and path not in listed][:most]
    return [*(NamedPath(path, True) for path in listed), *(NamedPath(path, False) for path in guessed)]


def listed_paths(value: str) -> list[str]:
    """Return the files, folders and globs of a Files field, however they are set apart."""
    paths = []
    for part in re.split(r"[,;\n](?![^{}`]*\})", value) if "`" not in value else [value]:
        items = list(_LISTED_PATH.finditer(re.sub(r"(?m)^\s*[-*] ", "", part)))
        for item in items:
            written = item["code"] or item["link"] or (item["plain"] or "").strip("\"'").rstrip(".:")
            # Among other words, only what looks like a path is one.
            if written and (len(items) == 1 or not item["plain"] or re.search(r"[/\\*]|\.\w|file$", written)):
                paths.append(plain_path(written))
    return [path for path in paths if re.search(r"[\w*]", path) and path.lower() not in ("none", "n/a")]


def plain_path(written: str) -> str:
    """Return the path with `/`, and without a line number, an anchor, or a slash at either end."""
    path = re.sub(f"(?:{_PLACE_IN_A_FILE})$", "", written.strip().replace("\\", "/"))
    return posixpath.normpath(path).strip("/")


def covers_any(pattern: str, paths: list[str], translate: Callable[[str], list[str]] | None = None) -> bool:
    return first_covered(pattern, paths, translate) is not None


def first_covered(
    pattern: str, paths: list[str], translate: Callable[[str], list[str]] | None = None
) -> str | None:
    """Return the first of some sorted, composed paths that lies in the folder `pattern`, or fits that glob.

    As in `.gitignore`, a glob with no slash applies at any depth, and a matching folder covers its files.
    `translate` stands in for `glob_patterns`, whose library is slow to load.
    """
    pattern = composed(pattern)
    start = fixed_start(pattern)
    # "0" is the character that follows "/".
    inside = paths[bisect_left(paths, f"{start}/") : bisect_left(paths, f"{start}0")] if start else paths
    if not (inside and is_glob(pattern)):
        return next(iter(inside), None)
    for path in _holding(inside, _PLAIN_PIECE.findall(pattern.removeprefix(start))):
        places = accumulate(f"{name}/" for name in path.split("/"))
        if any(re.match(one, place) for place in places for one in (translate or glob_patterns)(pattern)):
            return path
    return None


def _holding(paths: list[str], pieces: list[str]) -> Iterable[str]:
    """Return the paths that hold each of a glob's plain pieces. This is much quicker than matching."""
    together, first = "\0".join(paths), 0
    searches = []
    for piece in filter(None, pieces):
        choices = piece[1:-1].split(",") if piece.startswith("{") else [piece]
        searches.append(re.compile("|".join(map(re.escape, choices))).search)
        if not (found := searches[-1](together)):
            return ()
        first = max(first, found.start())
    likely: Iterable[str] = islice(paths, together.count("\0", 0, first), None)
    for search in searches:
        likely = filter(search, likely)
    return likely


@lru_cache(maxsize=256)
def glob_patterns(path: str) -> list[str]:
    """Return a glob's regular expressions. Square brackets stand for themselves, as in `pages/[id].tsx`."""
    if not is_glob(path):
        return []
    from wcmatch import glob  # the file hook seldom needs it

    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB | glob.MATCHBASE | glob.FORCEUNIX
    try:
        return glob.translate(path.replace("[", r"\["), flags=flags, limit=_MOST_BRACE_CHOICES)[0]
    except Exception:  # too many choices, for which wcmatch has no public exception
        return []


def depth_of(path: str) -> int:
    """Return how deep a path leads. A glob narrows its folder down, so it counts as one level deeper."""
    return len([part for part in path.split("/") if part.strip("*")])


def fixed_start(pattern: str) -> str:
    """Return the folders before a glob's first wildcard."""
    return re.sub(r"/?[^/]*[*?{].*", "", pattern)


def _mentions_in_line(line: str, offset: int) -> Iterator[Mention]:
    for found in _REFERENCE.finditer(line):
        if name := found["wiki"]:
            yield Mention(MentionKind.WIKI, name.rpartition("/")[2].removesuffix(".md"), name, offset)
        elif link := found["link"]:
            path = _linked_path(link)
            if "." in path or "/" in path:  # unlike the argument in items[0](x)
                yield Mention(MentionKind.LINK, path, link, offset)
        elif file := _FILE_NAME.fullmatch(found["code"]):
            yield Mention(MentionKind.FILE, file[1], found["code"], offset)


def _possible_paths(text: str) -> Iterator[str]:
    yield from (_linked_path(found["link"]) for found in _REFERENCE.finditer(text) if found["link"])
    for code, word in _CODE_OR_WORD.findall(text):
        if code and _NAME_WITHOUT_AN_ENDING.fullmatch(code):
            yield code
        # A span may be one path with a space in it, or a command with a path among its words.
        for written in [code, *code.split()] if code else [word]:
            if _SIGN_OF_A_PATH.search(written):
                bare = _strip_punctuation(written)
                if _COULD_BE_A_PATH.fullmatch(bare):
                    yield bare


def _strip_punctuation(word: str) -> str:
    """Drop the sentence's punctuation and any line number. Underscores and brackets may be the name's."""
    word = word.partition("](")[0].replace("\\", "/")
    marks = _AROUND_A_WORD.replace("_", "") if "__" in word else _AROUND_A_WORD
    word = word.rstrip(f"{marks}.)]").lstrip(marks.replace("_", ""))
    if word[:1] in ("(", "[") and not re.match(r"[(\[][^()\[\]]*[)\]]", word):
        word = word[1:].lstrip("\"'")
    return re.sub(f"(?:['’]s|{_PLACE_IN_A_FILE})$", "", word)


def _linked_path(link: str) -> str:
    """Return the path that a link leads to, or nothing for an address or an anchor."""
    return "" if _NOT_A_FILE.match(link) else unquote(re.split("[#?]", link)[0])

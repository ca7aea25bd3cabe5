"""The paths that an entry may be about. Whether one from its text is a file is for the repository to say."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from bmad_plus.base.patterns import regex, verbose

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


def find(text: str, listed: tuple[str, ...]) -> list[NamedPath]:
    guessed = [path for path in dict.fromkeys(_in_text(text)) if path not in listed][:_MOST_FROM_TEXT]
    return [*(NamedPath(path, True) for path in listed), *(NamedPath(path, False) for path in guessed)]


def _in_text(text: str) -> Iterator[str]:
    if not re.search(r"[/`]|\.[A-Za-z]|[a-z]file", text):
        return
    from bmad_plus.notes.marks import plain_path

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

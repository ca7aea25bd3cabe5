"""Take a secret out of a file's bytes. The file keeps its encoding, its format and all its other bytes."""

import base64
import binascii
import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import json_text, split_lines
from bmad_plus.evidence import scores
from bmad_plus.evidence.runs import TAIL_CHARACTERS
from bmad_plus.workflows import export
from bmad_plus.workflows.redact.forms import MARK, Secret, Span

_WIDE = ("utf-16-le", "utf-16-be")
_JSON_STRING = verbose(r"""(?P<base64> "base64" \s*:\s* )?
        (?P<string> " (?: [^"\\]++ | \\. )*+ " )
        (?= (?P<key> \s*: \s* \{? )? )""")
Replacement = tuple[Span, str]


class Cleaned(NamedTuple):
    data: bytes
    lines: list[int]  # where it was, as far as the file has lines
    is_text: bool = True
    doubtful_lines: tuple[int, ...] = ()  # where something that resembles it stays


class Cleaner:
    def __init__(self, secret: Secret, new_names: Mapping[Path, str]) -> None:
        """`new_names` holds the files that are renamed, so that links to them follow."""
        self._secret = secret
        # By the folder that a link names, if it names one: another folder may have a file of the same name.
        self._new_names = {
            (folder, path.name): new for path, new in new_names.items() for folder in (path.parent.name, None)
        }
        names = "|".join(re.escape(path.name) for path in new_names)
        self._old_names = re.compile(rf"(?<![\w-])(?:([\w-]++)[/\\])?({names})(?![\w-]|\.\w)")

    def clean(self, data: bytes, name: str = "") -> Cleaned:
        try:
            document = files.decode(data, name)
        except UnreadableError:
            return Cleaned(self._in_bytes(data, *_WIDE, "utf-8", "cp1252"), [], is_text=False)
        text = document.text
        if name.endswith(".ndjson"):
            replacements = self._in_records(text)
        else:
            replacements = self._in_anything(text, are_keys_titles=name == scores.SCORES_FILE)
        source = _replaced(document.source, replacements)
        if replacements and export.is_unedited(text):
            source = export.sealed_again(source)
        # Windows' shell appends UTF-16 to a file of any encoding.
        cleaned = self._in_bytes(
            document._replace(source=source).encode(source), *_WIDE if document.encoding not in _WIDE else ()
        )
        lines = _line_numbers(text, [start for (start, _), _ in replacements])
        rest = _replaced(text, replacements)
        doubtful = _line_numbers(rest, [start for start, _ in self._secret.lookalikes(rest)])
        return Cleaned(cleaned, lines, doubtful_lines=tuple(doubtful))

    def without(self, text: str) -> str:
        return _replaced(text, self._in_anything(text))

    def _in_bytes(self, data: bytes, *encodings: str) -> bytes:
        for secret, mark in self._secret.encodings(*encodings):
            data = data.replace(secret, mark)
        return data

    def _in_anything(self, text: str, are_keys_titles: bool = False) -> list[Replacement]:
        return self._in_json(text, are_keys_titles) if _is_json_object(text) else self._in_text(text)

    def _in_text(self, text: str) -> list[Replacement]:
        links = self._old_names.finditer(text) if self._new_names else ()
        renamed = [(link.span(2), new) for link in links if (new := self._new_names.get((link[1], link[2])))]
        others = [
            ((start, end), MARK)
            for start, end in self._secret.spans(text)
            if not any(start < link_end and link_start < end for (link_start, link_end), _ in renamed)
        ]
        return sorted([*renamed, *others])

    def _in_records(self, text: str) -> list[Replacement]:
        replacements, offset = [], 0
        for line in split_lines(text):
            replacements += [((offset + a, offset + b), new) for (a, b), new in self._in_anything(line)]
            offset += len(line)
        return replacements

    def _in_json(self, text: str, are_keys_titles: bool) -> list[Replacement]:
        """Only strings change, and none of the format's own keys, so that the file can still be read."""
        replacements = []
        for found in _JSON_STRING.finditer(text):
            value = json.loads(found["string"])
            if found["key"] and value.isidentifier() and not (are_keys_titles and "{" in found["key"]):
                continue
            cleaned = self._in_base64(value) if found["base64"] else self._in_string(value)
            if cleaned != value:
                encoded = json.dumps(cleaned) if found["string"].isascii() else json_text(cleaned)
                replacements.append((found.span("string"), encoded))
        return replacements

    def _in_string(self, value: str) -> str:
        """A backup holds whole files as strings, and one of those may be JSON in its turn."""
        cleaned = self.without(value)
        # Only the output of a check loses its start, and only when it fills the room that it has.
        rest = self._secret.left_of_start(cleaned) if len(value) == TAIL_CHARACTERS else 0
        return MARK + cleaned[rest:] if rest else cleaned

    def _in_base64(self, value: str) -> str:
        try:
            data = base64.b64decode(value, validate=True)
        except (binascii.Error, ValueError):
            return self._in_string(value)
        cleaned = self.clean(data).data
        return value if cleaned == data else base64.b64encode(cleaned).decode()


def _is_json_object(text: str) -> bool:
    if not re.match(r"\s*\{", text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _replaced(text: str, replacements: list[Replacement]) -> str:
    pieces, position = [], 0
    for (start, end), new in replacements:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


def _line_numbers(text: str, offsets: list[int]) -> list[int]:
    newline = "\n" if "\n" in text else "\r"
    numbers, line, position = [], 1, 0
    for offset in offsets:
        line += text.count(newline, position, offset)
        position = offset
        numbers.append(line)
    return sorted(set(numbers))

"""Find a secret in text, and take it out of a file's bytes.

The secret may be escaped, wrapped, cut short or made into a file's name. The file keeps its encoding, its
format and all its other bytes.
"""

import base64
import json
import re
import unicodedata
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.patterns import regex, verbose
from bmad_plus.base.text import json_text, spellings, split_lines
from bmad_plus.evidence import scores
from bmad_plus.evidence.runs import TAIL_CHARACTERS
from bmad_plus.memory import export
from bmad_plus.notes import compose
from bmad_plus.secrets import secrets, values

# A bare word reads the same in Markdown, YAML, JSON and a file's name. Brackets would not.
MARK = "REDACTED"
SHORTEST, LONGEST = 4, 10_000
# Wrapping and escaping change how many spaces or backslashes stand together.
_RUNS = {" ": r"(?:\s|\\+[nrt ]|\\(?=[\r\n])|%20)++(?:>[ \t]++)?", "\\": r"(?:\\{1,64}|(?:%5[Cc])+)"}
# As HTML writes them, and a quote as YAML does between single ones.
_OTHER_FORMS = {"&": ["&amp;"], "<": ["&lt;"], ">": ["&gt;"], '"': ["&quot;"], "'": ["&#39;", "''"]}
_HEADING = regex(r"(?m)(?:^|\r)#+ [^\r\n]*")
_GENERATED_NAME = regex(r"^\d{4}-\d\d-\d\d-|-[0-9a-f]{6}$")
# The tool cuts text between words, unless the word is about this long. No shorter name is cut either.
_SHORTEST_CUT = 40
# A shorter piece of the secret may well be an ordinary word in the name of an unrelated file.
_SHORTEST_DISTINCT = 8
# Two texts do not share this many letters in a row by chance.
_PROVING_LETTERS = 30
_UTF_16 = ("utf-16-le", "utf-16-be")
_JSON_STRING = verbose(r"""(?P<base64> "base64" \s*:\s* )?
        (?P<string> " (?: [^"\\]++ | \\. )*+ " )
        (?= (?P<key> \s*: \s* \{? )? )""")

Span = tuple[int, int]
Replacement = tuple[Span, str]


class Secret:
    """The text to redact, with the forms in which it may appear."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        if not SHORTEST <= len(self.text) <= LONGEST:
            raise BmadError(f"The text to redact must have {SHORTEST} to {LONGEST:,} characters.")
        if self.text.upper() in MARK:
            raise BmadError(f"That is part of the word {MARK}, which takes a secret's place.")
        longest_first = sorted(spellings(self.text), key=len, reverse=True)  # or an accent could stay behind
        self._pattern = re.compile("|".join(map(_escaped_pattern, longest_first)))
        self._one_line = " ".join(self.text.split())
        self._slug = compose.hyphenated(self.text)
        letters = map(_name_letter_pattern, self._slug.replace("-", ""))
        self._name_pattern = re.compile("[-_+ ]*".join(letters), re.IGNORECASE)
        # Nobody would give a file such a name by chance, as they might `summer-rollout`.
        self._is_unique = values.is_random(self._slug) and (
            values.is_random(self.text) or bool(secrets.find(self.text))
        )
        self._lead_ins: set[str] = set()

    def __repr__(self) -> str:
        return "Secret()"

    def learn_lead_ins(self, note: str) -> None:
        """Remember the words before the secret in a note. They prove a shortened copy to be one.

        The mark counts too, since a run that was cut short may have replaced the secret already.
        """
        for found in (*self._pattern.finditer(note), *re.finditer(MARK, note)):
            self._lead_ins.add(_letters_before(note, found.start()))

    def spans(self, text: str) -> list[Span]:
        """Return where the secret or a proven copy stands in the text. The spans may overlap."""
        found = [match.span() for match in self._pattern.finditer(text)]
        found += [span for span in self._shortened(text) if self._is_shortened_copy(text, *span)]
        return [*found, *self._in_links(text)] if self._is_unique else found

    def lookalikes(self, text: str) -> list[Span]:
        """Return the spans that may be a copy of the secret, and may as well be other words."""
        return [*self._shortened(text), *self._in_links(text)]

    def _is_shortened_copy(self, text: str, start: int, end: int) -> bool:
        before_cut = _letters_before(text, end)
        kept = "".join(filter(str.isalnum, text[start:end]))
        return len(kept) >= _PROVING_LETTERS or any(
            (lead_in + kept)[-_PROVING_LETTERS:] == before_cut != kept for lead_in in self._lead_ins
        )

    def _shortened(self, text: str) -> Iterator[Span]:
        """Yield each start of the secret that ends in an ellipsis, as in a title that the tool shortened."""
        for mark in re.finditer("…", text):
            end = mark.start()
            window = max(end - 2 * len(self._one_line), 0)
            last_word = re.split(r"\s", text[max(end - _SHORTEST_CUT, 0) : end])[-1]
            for opening in re.compile(re.escape(self._one_line[0])).finditer(text, window, end):
                kept = text[opening.start() : end]
                if not self._one_line.startswith(kept):
                    kept = re.sub(r"\\(?=\W)", "", kept)
                is_start = len(kept) >= SHORTEST and self._one_line.startswith(kept)
                if is_start and (self._one_line.startswith(f"{kept} ") or len(last_word) == _SHORTEST_CUT):
                    yield opening.start(), end
                    break

    def _in_links(self, text: str) -> Iterator[Span]:
        """Yield each place where the secret is in the name of a note, even one that is long gone."""
        if len(self._slug) >= _SHORTEST_DISTINCT and ".md" in text:
            for found in re.finditer(rf"{re.escape(self._slug)}(?=[\w+-]{{0,200}}\.md\b)", text):
                yield found.span()

    def tail_length(self, text: str) -> int:
        """Return how many of the secret's last characters open the text, as in the tail of an output."""
        opening = text[:_SHORTEST_DISTINCT]
        position = self.text.find(opening, 1) if len(opening) == _SHORTEST_DISTINCT else -1
        is_its_end = position > 0 and text.startswith(self.text[position:])
        return len(self.text) - position if is_its_end else 0

    def cleaned_name(self, stem: str, note: str) -> str:
        """Return a note file's name without the secret, as far as the name provably came from it."""
        stem = stem.replace(self.text, MARK.lower())
        if self._is_unique:
            stem = self._name_pattern.sub(MARK.lower(), stem)
        if not _GENERATED_NAME.search(stem) or not (MARK in note or self._pattern.search(note)):
            return stem
        cleaned = self._without_slug(stem)
        lost = Counter(stem.split("-")) - Counter(cleaned.split("-"))
        headings = self._pattern.sub(" ", " ".join(_HEADING.findall(note)))
        # The title "Summer rollout" explains the name, though the password Summer_Rollout! is below it.
        is_explained = "-".join(lost) in compose.hyphenated(headings)
        return stem if is_explained else cleaned

    def resembles_name(self, stem: str) -> bool:
        return len(self._slug) >= _SHORTEST_DISTINCT and self._name_pattern.search(stem) is not None

    def _without_slug(self, stem: str) -> str:
        """Return a name without the secret's slug. Names are titles in lower case, cut to a length."""
        mark = MARK.lower()
        if len(self._slug) >= SHORTEST:
            stem = self._name_pattern.sub(mark, stem)
        if len(stem.encode("utf-8", "replace")) >= _SHORTEST_CUT:
            for length in range(min(len(self._slug), len(stem)), SHORTEST - 1, -1):
                # A number or a short tag may follow, which tells two files apart.
                start = re.escape(self._slug[:length])
                if cut := re.search(rf"{start}(?=(?:-[0-9a-f]{{1,10}})?$)", stem):
                    return stem[: cut.start()] + mark + stem[cut.end() :]
        return stem


class Cleaned(NamedTuple):
    data: bytes
    lines: tuple[int, ...] = ()  # where it was, as far as the file has lines
    doubtful_lines: tuple[int, ...] = ()  # where something that resembles it stays
    is_text: bool = True


class Cleaner:
    """Replaces a secret by the mark, in text, JSON and bytes."""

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
        """Return a file's bytes with the secret replaced. Its `name` tells its format."""
        try:
            document = files.decode(data, name)
        except UnreadableError:
            return Cleaned(self._in_bytes(data, *_UTF_16, "utf-8", "cp1252"), is_text=False)
        text = document.text
        if name.endswith(".ndjson"):
            replacements = self._in_records(text)
        else:
            replacements = self._in_anything(text, are_keys_titles=name == scores.SCORES_FILE)
        rest = _replaced(text, replacements)
        new_text = export.sealed_again(rest) if replacements and export.is_unedited(text) else rest
        cleaned = document.bom + new_text.encode(document.encoding, "surrogateescape")
        if document.encoding not in _UTF_16:  # Windows' shell appends UTF-16 to a file of any encoding
            cleaned = self._in_bytes(cleaned, *_UTF_16)
        if document.is_encoding_guessed:  # most of the file may be UTF-8 all the same
            cleaned = self._in_bytes(cleaned, "utf-8")
        lines = _line_numbers(text, [span for span, _ in replacements])
        return Cleaned(cleaned, lines, _line_numbers(rest, self._secret.lookalikes(rest)))

    def without(self, text: str) -> str:
        """Return a text with the secret replaced."""
        return _replaced(text, self._in_anything(text))

    def _in_bytes(self, data: bytes, *encodings: str) -> bytes:
        for encoding in encodings:
            with suppress(UnicodeEncodeError):  # then the secret cannot be there in that encoding
                data = data.replace(self._secret.text.encode(encoding), MARK.encode(encoding))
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
        """Clean the strings of a JSON text, but not the format's own keys, so that it can still be read."""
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
        """Clean one JSON string. In a backup it holds a whole file, which may be JSON in its turn."""
        cleaned = self.without(value)
        # Only the output of a check loses its start, and only when it fills the room that it has.
        rest = self._secret.tail_length(cleaned) if len(value) == TAIL_CHARACTERS else 0
        return MARK + cleaned[rest:] if rest else cleaned

    def _in_base64(self, value: str) -> str:
        try:
            data = base64.b64decode(value, validate=True)
        except ValueError:
            return self._in_string(value)
        cleaned = self.clean(data).data
        return value if cleaned == data else base64.b64encode(cleaned).decode()


def _letters_before(text: str, end: int) -> str:
    """Return the last letters and digits before `end`, which are the same however the text was escaped."""
    return "".join(filter(str.isalnum, text[max(end - 4 * _PROVING_LETTERS, 0) : end]))[-_PROVING_LETTERS:]


def _escaped_pattern(text: str) -> str:
    """Return a pattern for the text as Markdown, JSON, YAML, HTML or an address may write it."""
    one_of_each_run = re.sub(r"\\+", r"\\", re.sub(r"\s+", " ", text))
    return "".join(_RUNS.get(letter) or _letter_pattern(letter) for letter in one_of_each_run)


def _letter_pattern(letter: str) -> str:
    if letter.isascii() and letter.isalnum():
        return letter
    units = letter.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    codes = [
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        rf"\\{{1,4}}(?:x{ord(letter):02x}|U{ord(letter):08x})",
        "".join(f"%{byte:02x}" for byte in letter.encode("utf-8", "surrogatepass")),
    ]
    forms = [*_OTHER_FORMS.get(letter, ()), rf"\\{{0,7}}{re.escape(letter)}", f"(?i:{'|'.join(codes)})"]
    return f"(?:{'|'.join(forms)})"


def _name_letter_pattern(letter: str) -> str:
    """Return a pattern for a letter in a file's name, where some file systems split off its accent."""
    return f"(?:{re.escape(letter)}|{re.escape(unicodedata.normalize('NFD', letter))})"


def _is_json_object(text: str) -> bool:
    if not re.match(r"\s*\{", text):
        return False
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True


def _replaced(text: str, replacements: list[Replacement]) -> str:
    """Make the replacements, which are in order. Those that overlap become one."""
    pieces, position = [], 0
    for (start, end), new in replacements:
        if start >= position:
            pieces += [text[position:start], new]
        position = max(position, end)
    return "".join([*pieces, text[position:]])


def _line_numbers(text: str, spans: list[Span]) -> tuple[int, ...]:
    ends = [end.start() for end in re.finditer("\n" if "\n" in text else "\r", text)] if spans else []
    return tuple(sorted({bisect_left(ends, start) + 1 for start, _ in spans}))

"""The forms that one secret takes in text: escaped, wrapped, cut short, or made into a file's name."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import groupby

from bmad_plus.base.errors import BmadError
from bmad_plus.base.patterns import regex
from bmad_plus.notes import compose
from bmad_plus.secrets import secrets, values

# A bare word reads the same in Markdown, YAML, JSON and a file's name. Brackets would not.
MARK = "REDACTED"
SHORTEST, LONGEST = 4, 10_000
Span = tuple[int, int]

_GAP = r"(?:\s|\\+[nrt ]|\\(?=[\r\n])|%20)++(?:>[ \t]++)?"
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&#39;"}
_CUT = regex("…")
_HEADING = regex(r"(?m)(?:^|\r)#+ [^\r\n]*")
_MADE_NAME = regex(r"^\d{4}-\d\d-\d\d-|-[0-9a-f]{6}$")
# The tool cuts text between words, unless the word is about this long. No shorter name is cut either.
_SHORTEST_CUT = 40
# A shorter one may well be an ordinary word in the name of an unrelated file.
_TELLING_SLUG = 8
# Two texts do not share this many letters in a row by chance.
_PROVING_LETTERS = 30


class Secret:
    def __init__(self, text: str) -> None:
        self.text = text.strip()
        if not SHORTEST <= len(self.text) <= LONGEST:
            raise BmadError(f"The text to redact must have {SHORTEST} to {LONGEST:,} characters.")
        if self.text.upper() in MARK:
            raise BmadError(f"That is part of the word {MARK}, which takes a secret's place.")
        spellings = dict.fromkeys([self.text, *(unicodedata.normalize(f, self.text) for f in ("NFC", "NFD"))])
        self._whole = re.compile("|".join(map(_however_escaped, spellings)))
        self._line = " ".join(self.text.split())
        self._slug = compose.hyphenated(self.text)
        self._in_name = re.compile("[-_+ ]*".join(map(_in_a_name, self._slug.replace("-", ""))), re.I)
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
        for found in (*self._whole.finditer(note), *re.finditer(MARK, note)):
            self._lead_ins.add(_letters_before(note, found.start()))

    def spans(self, text: str) -> list[Span]:
        """Where the secret or a proven copy stands in the text, in order and without overlaps."""
        found = [match.span() for match in self._whole.finditer(text)]
        found += [span for span in self._cut(text) if self._is_shortened_copy(text, *span)]
        found += self._in_links(text) if self._is_unique else ()
        spans: list[Span] = []
        for start, end in sorted(found):
            if spans and start < spans[-1][1]:
                spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
            else:
                spans.append((start, end))
        return spans

    def lookalikes(self, text: str) -> list[Span]:
        """Where the text has what may be a copy, and may as well be other words."""
        return sorted([*self._cut(text), *self._in_links(text)])

    def _is_shortened_copy(self, text: str, start: int, end: int) -> bool:
        before_cut = _letters_before(text, end)
        kept = "".join(filter(str.isalnum, text[start:end]))
        return len(kept) >= _PROVING_LETTERS or any(
            (lead_in + kept)[-_PROVING_LETTERS:] == before_cut != kept for lead_in in self._lead_ins
        )

    def _cut(self, text: str) -> Iterator[Span]:
        """The secret's start before an ellipsis, as where the tool shortened a title or a summary."""
        for mark in _CUT.finditer(text):
            end = mark.start()
            window = max(end - 2 * len(self._line), 0)
            last_word = re.split(r"\s", text[max(end - _SHORTEST_CUT, 0) : end])[-1]
            for opening in re.compile(re.escape(self._line[0])).finditer(text, window, end):
                kept = text[opening.start() : end]
                if not self._line.startswith(kept):
                    kept = re.sub(r"\\(?=\W)", "", kept)
                is_start = len(kept) >= SHORTEST and self._line.startswith(kept)
                if is_start and (self._line.startswith(f"{kept} ") or len(last_word) == _SHORTEST_CUT):
                    yield opening.start(), end
                    break

    def _in_links(self, text: str) -> Iterator[Span]:
        """In the name of a note, which may be long gone."""
        if len(self._slug) >= _TELLING_SLUG and ".md" in text:
            for found in re.finditer(rf"{re.escape(self._slug)}(?=[\w+-]{{0,200}}\.md\b)", text):
                yield found.span()

    def left_of_start(self, text: str) -> int:
        """How much of its end opens the text, as when only the tail of a program's output was kept."""
        opening = text[:_TELLING_SLUG]
        position = self.text.find(opening, 1) if len(opening) == _TELLING_SLUG else -1
        is_its_end = position > 0 and text.startswith(self.text[position:])
        return len(self.text) - position if is_its_end else 0

    def out_of_name(self, stem: str, note: str) -> str:
        """The name of a note's file without the secret, as far as the name provably came from it."""
        stem = stem.replace(self.text, MARK.lower())
        if self._is_unique:
            stem = self._in_name.sub(MARK.lower(), stem)
        if not _MADE_NAME.search(stem) or not (MARK in note or self._whole.search(note)):
            return stem
        cleaned = self._out_of_slug(stem)
        lost = Counter(stem.split("-")) - Counter(cleaned.split("-"))
        headings = self._whole.sub(" ", " ".join(_HEADING.findall(note)))
        # The title "Summer rollout" explains the name, though the password Summer_Rollout! is below it.
        is_explained = "-".join(lost) in compose.hyphenated(headings)
        return stem if is_explained else cleaned

    def resembles_name(self, stem: str) -> bool:
        return len(self._slug) >= _TELLING_SLUG and self._in_name.search(stem) is not None

    def _out_of_slug(self, stem: str) -> str:
        """Names are made from titles, in lower case and cut to a length."""
        mark = MARK.lower()
        if len(self._slug) >= SHORTEST:
            stem = self._in_name.sub(mark, stem)
        if len(stem.encode("utf-8", "replace")) >= _SHORTEST_CUT:
            for length in range(min(len(self._slug), len(stem)), SHORTEST - 1, -1):
                # A number or a short tag may follow, which tells two files apart.
                start = re.escape(self._slug[:length])
                if cut := re.search(rf"{start}(?=(?:-[0-9a-f]{{1,10}})?$)", stem):
                    return stem[: cut.start()] + mark + stem[cut.end() :]
        return stem

    def encodings(self, *names: str) -> Iterator[tuple[bytes, bytes]]:
        """Its bytes and the mark's, in each of the encodings that can hold it."""
        for name in names:
            try:
                yield self.text.encode(name), MARK.encode(name)
            except UnicodeEncodeError:
                continue


def _letters_before(text: str, end: int) -> str:
    """The last letters and digits before a place. They are the same however the text was escaped."""
    return "".join(filter(str.isalnum, text[max(end - 4 * _PROVING_LETTERS, 0) : end]))[-_PROVING_LETTERS:]


def _however_escaped(text: str) -> str:
    """A pattern for the text as Markdown, JSON, YAML, HTML or an address may write it."""
    parts = []
    for letter, run in groupby(re.sub(r"\s+", " ", text)):
        if letter == " ":
            parts.append(_GAP)
        elif letter == "\\":
            parts.append(r"(?:\\{1,64}|(?:%5[Cc])+)")
        else:
            parts += [_letter(letter)] * len(list(run))
    return "".join(parts)


def _letter(letter: str) -> str:
    if letter.isascii() and letter.isalnum():
        return letter
    units = letter.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    codes = [
        "".join(rf"\\{{1,4}}u{unit}" for unit in units),
        rf"\\{{1,4}}(?:x{ord(letter):02x}|U{ord(letter):08x})",
        "".join(f"%{byte:02x}" for byte in letter.encode("utf-8", "surrogatepass")),
    ]
    forms = [rf"\\{{0,7}}{re.escape(letter)}", f"(?i:{'|'.join(codes)})"]
    if letter in _ENTITIES:
        forms.insert(0, _ENTITIES[letter])
    if letter == "'":
        forms.insert(0, "''")  # in YAML's single quotes
    return f"(?:{'|'.join(forms)})"


def _in_a_name(letter: str) -> str:
    """Some file systems take a name's letters apart."""
    return f"(?:{re.escape(letter)}|{re.escape(unicodedata.normalize('NFD', letter))})"

"""Turn a file's bytes into text, in a way that can be reversed."""

import codecs
from typing import NamedTuple

from bmad_plus.base.errors import EncodingError, UnreadableError
from bmad_plus.base.patterns import regex

_BOMS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
# Python's "surrogateescape" keeps each byte that does not decode as this number plus the byte.
_ESCAPE_BASE = 0xDC00
_STRAY_BYTE = regex("[\udc80-\udcff]")
_WINDOWS_1252 = {
    _ESCAPE_BASE + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(0x80, 0x100)
}
_MOST_NULS_IN_TEXT = 0.1
# In encodings such as Shift-JIS, any ASCII character from "@" on can be the second half of another.
_WORD = regex("[^\0-?]+")


class Document(NamedTuple):
    """Decoded text that encodes back to the same bytes."""

    source: str
    encoding: str = "utf-8"
    bom: bytes = b""
    has_stray_bytes: bool = False

    @property
    def text(self) -> str:
        """The source for reading: same length, with stray bytes shown as Windows-1252."""
        return self.source.translate(_WINDOWS_1252) if self.has_stray_bytes else self.source

    @property
    def newline(self) -> str:
        if "\r" not in self.source:
            return "\n"
        if "\n" not in self.source:
            return "\r"
        return "\r\n" if self.source.count("\r\n") * 2 > self.source.count("\n") else "\n"

    def encode(self, source: str) -> bytes:
        """The bytes of a new version. Where the encoding is a guess, only ASCII may be new in it."""
        try:
            if self.has_stray_bytes:
                for word in sorted(set(_WORD.findall(source)) - set(_WORD.findall(self.source))):
                    word.encode("ascii")
            return self.bom + source.encode(self.encoding, "surrogateescape")
        except UnicodeEncodeError as error:
            raise EncodingError(
                f"The file is not valid UTF-8, so {error.object[error.start]!r} cannot be written into it "
                "safely. Save the file as UTF-8, then try again."
            ) from None


def marked_encoding(data: bytes) -> tuple[bytes, str]:
    """The byte order mark that the data starts with, if any, and the encoding that follows from it."""
    for bom, encoding in _BOMS.items():
        if data.startswith(bom):
            return bom, encoding
    return b"", "utf-8"


def decode(data: bytes, name: object) -> Document:
    bom, encoding = marked_encoding(data)
    body = data[len(bom) :]
    try:
        document = Document(body.decode(encoding), encoding, bom)
    except UnicodeDecodeError:
        if encoding != "utf-8":
            raise UnreadableError(f"{name} is damaged UTF-16. Save it as UTF-8.") from None
        document = _with_stray_bytes(body, bom)
    if document.source.count("\0") > len(document.source) * _MOST_NULS_IN_TEXT:
        raise UnreadableError(f"{name} is not text. Save it as UTF-8.")
    return document


def _with_stray_bytes(body: bytes, bom: bytes) -> Document:
    source = body.decode("utf-8", "surrogateescape")
    # UTF-8 with a few bytes appended by an older editor must not turn to mojibake.
    if bom or not _STRAY_BYTE.sub("", source).isascii():
        return Document(source, "utf-8", bom, has_stray_bytes=True)
    return Document(body.decode("cp1252", "surrogateescape"), "cp1252", has_stray_bytes=True)

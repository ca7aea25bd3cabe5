"""Spot likely credentials, by their shape or their label. A finding names the kind, never the value."""

from collections.abc import Iterator
from typing import NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import shorten
from bmad_plus.notes import secret_labels, secret_shapes
from bmad_plus.notes.entry import Entry

_TITLE_LENGTH = 180


class LikelySecret(NamedTuple):
    start: int
    end: int
    kind: str


def _matches(text: str) -> Iterator[LikelySecret]:
    # Offsets must hold in both texts, and this is the one letter whose lower case is longer.
    lowered = text.replace("İ", "I").lower()
    for start, end, kind in secret_shapes.find(text, lowered):
        yield LikelySecret(start, end, kind)
    for start, end in secret_labels.find(text, lowered):
        yield LikelySecret(start, end, "password or key")


def find(text: str) -> list[LikelySecret]:
    """In the order of the text. Findings that overlap are one."""
    found: list[LikelySecret] = []
    for secret in sorted(_matches(text), key=lambda secret: secret.start):
        if found and secret.start < found[-1].end:
            found[-1] = found[-1]._replace(end=max(secret.end, found[-1].end))
        else:
            found.append(secret)
    return found


def mask(text: str) -> str:
    pieces, place = [], 0
    for secret in find(text):
        pieces += [text[place : secret.start], f"[masked {secret.kind}]"]
        place = secret.end
    return "".join([*pieces, text[place:]])


def masked(entry: Entry) -> Entry:
    if (text := mask(entry.text)) == entry.text:
        return entry
    if entry.ref in text and entry.title in text:
        return entry._replace(text=text)
    # A title may be cut short, and a cut secret has lost its shape.
    title = shorten(text.lstrip("#-*+| ").partition("\n")[0], _TITLE_LENGTH)
    return entry._replace(text=text, ref=title, title=title)


def refuse(text: str, allowed: bool) -> None:
    if not allowed and (found := find(text)):
        raise refusal(found[0].kind)


def refusal(kind: str) -> BmadError:
    return BmadError(
        f"The text holds a likely secret ({kind}), so nothing was written. "
        "Say where the secret is kept instead, or pass --allow-secret if it is not one."
    )

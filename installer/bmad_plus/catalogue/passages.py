"""Cut a long entry into passages, which are searched one by one."""

_PASSAGE_CHARACTERS = 800


def split(text: str) -> list[str]:
    found, start = [], 0
    while len(text) - start > _PASSAGE_CHARACTERS * 1.25:
        earliest, latest = start + _PASSAGE_CHARACTERS // 2, start + _PASSAGE_CHARACTERS
        breaks = (text.rfind(mark, earliest, latest) for mark in ("\n", ". ", "。", " "))
        end = next((place for place in breaks if place >= 0), latest) + 1
        found.append(text[start:end])
        start = end
    return [*found, text[start:]]


def around(text: str, passage: int) -> str:
    """A passage with its neighbours."""
    return "".join(split(text[: (passage + 4) * _PASSAGE_CHARACTERS])[max(passage - 1, 0) : passage + 2])

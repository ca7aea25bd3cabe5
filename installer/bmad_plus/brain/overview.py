"""`projects-index.md`: the cards as one readable table, in a block that leaves the user's text alone."""

from pathlib import Path
from typing import Any

from bmad_plus import files
from bmad_plus.notes import blocks
from bmad_plus.text import table_cell

FILE_NAME = "projects-index.md"
_COLUMNS = ("Project", "Stack", "Status", "BMAD+", "Last change", "Path")
_NOTICE = "<!-- Made from the cards in projects/. Edit those, or write outside this block. -->"


def stack_text(stack: object) -> str:
    """A card's stack in words; hand-written cards may hold a mapping or a list."""
    if isinstance(stack, dict | list):
        return ", ".join(filter(None, map(stack_text, stack.values() if isinstance(stack, dict) else stack)))
    return "" if stack is None else str(stack)


def cells(card: dict[str, Any]) -> dict[str, str]:
    installed = card.get("bmad_version") or ("yes" if card.get("bmad_installed") else "no")
    status = "missing" if card.get("missing_since") else card.get("status")
    changed = str(card.get("last_modified") or "")[:10]
    values = (card.get("name"), stack_text(card.get("stack")), status, installed, changed, card.get("path"))
    return {column: str(value or "") for column, value in zip(_COLUMNS, values, strict=True)}


def changed(brain: Path, cards: list[dict[str, Any]]) -> dict[Path, bytes]:
    """The file's new content, if it differs from what is there."""
    rows = sorted(
        ([table_cell(cell) for cell in cells(card).values()] for card in cards), key=lambda r: r[0].lower()
    )
    table = "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    after = blocks.put(document.text, f"{_NOTICE}\n\n{table}", blocks.MARKDOWN, document.newline)
    return {} if after == document.text else {path: after.encode()}

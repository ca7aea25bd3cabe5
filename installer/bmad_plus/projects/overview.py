"""`projects-index.md`: the cards as one readable table, in a block that leaves the user's text alone."""

from pathlib import Path
from typing import Any

from bmad_plus.base import files
from bmad_plus.base.text import digest, split_lines, table_cell
from bmad_plus.formats import blocks
from bmad_plus.notes import splice

FILE_NAME = "projects-index.md"
_COLUMNS = ("Project", "Stack", "Status", "BMAD+", "Last change", "Path")
_NOTICE = "<!-- Made from the cards in projects/. Edit those, or write outside this block. {} -->\n\n"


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


def _sealed(table: str) -> str:
    return _NOTICE.format(digest(table)[:8]) + table


def _edited_lines(block: str, new_table: str) -> str:
    if block == _sealed(block.partition("\n\n")[2]):
        return ""
    made = set(split_lines(new_table))
    return "".join(
        line
        for line in split_lines(block)
        if line.strip() and line not in made and not line.startswith(_NOTICE[:20])
    )


def changed(brain: Path, cards: list[dict[str, Any]]) -> dict[Path, bytes]:
    """The file's new content, if it differs from what is there."""
    rows = sorted(
        ([table_cell(cell) for cell in cells(card).values()] for card in cards), key=lambda r: r[0].lower()
    )
    table = "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, ["---"] * len(_COLUMNS), *rows))
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    after = blocks.put(document.text, _sealed(table), blocks.MARKDOWN, document.newline)
    if edits := _edited_lines(blocks.get(document.text, blocks.MARKDOWN) or "", table):
        after = splice.append(
            after, f"Edited in the table, and moved here to be kept:\n\n{edits}", document.newline
        )
    return {} if after == document.text else {path: after.encode()}

"""`projects-index.md`: the cards as one readable table, in a block that leaves the user's text alone."""

from pathlib import Path
from typing import Any

from bmad_plus.base import atomic, files
from bmad_plus.base.text import digest, split_lines, table_cell
from bmad_plus.formats import managed_block
from bmad_plus.notes import splice
from bmad_plus.projects import twins
from bmad_plus.projects.project import CardStatus

FILE_NAME = "projects-index.md"
_PARTS_OF_A_STACK = ("language", "framework", "runtime")  # any other key may matter, as "avoid" does
_COLUMNS = ("Project", "Stack", "Status", "BMAD+", "Last change", "Path")
_NOTICE = "<!-- Made from the cards in projects/. Edit those, or write outside this block. {} -->\n\n"
_NOTICE_START = "<!-- Made from the cards"
_SEAL_LENGTH = 8


def stack_text(stack: object) -> str:
    """A card's stack in words; hand-written cards may hold a mapping or a list."""
    if isinstance(stack, dict):
        stack = [
            item if name in _PARTS_OF_A_STACK else f"{name}: {stack_text(item)}"
            for name, item in stack.items()
        ]
    if isinstance(stack, list):
        return ", ".join(filter(None, map(stack_text, stack)))
    return "" if stack is None else str(stack)


def cells(card: dict[str, Any]) -> dict[str, str]:
    installed = card.get("bmad_version") or ("yes" if card.get("bmad_installed") else "no")
    status = CardStatus.MISSING if card.get("missing_since") else card.get("status")
    day = str(card.get("last_modified") or "")[: len("YYYY-MM-DD")]
    values = (card.get("name"), stack_text(card.get("stack")), status, installed, day, card.get("path"))
    return {column: str(value or "") for column, value in zip(_COLUMNS, values, strict=True)}


def rewrite(brain: Path, cards: list[dict[str, Any]]) -> atomic.Rewrite | None:
    """The file's new content, if it differs from what is there."""
    path = brain / FILE_NAME
    before = files.read_bytes(path)
    document = files.decode(before, path) if before else files.Document("# Projects\n\n")
    table = _table([_joined(group) for group in twins.groups(cards)])
    if document.has_stray_bytes:  # Markdown's numeric entities are right in any encoding
        table = table.encode("ascii", "xmlcharrefreplace").decode()
    after = managed_block.put(document.source, _sealed(table), managed_block.MARKDOWN, document.newline)
    edits = _edited_lines(managed_block.get(document.source, managed_block.MARKDOWN) or "", table)
    if edits:
        kept = f"Edited in the table, and moved here to be kept:\n\n{edits}"
        after = splice.append(after, kept, document.newline)
    if after == document.source:
        return None
    return atomic.Rewrite(path, before, document.encode(after))


def _joined(group: list[dict[str, Any]]) -> dict[str, Any]:
    """One row for a project, with its path on each machine."""
    present = [card for card in group if not card.get("missing_since")] or group
    paths = dict.fromkeys(str(card.get("path") or "") for card in present)
    return twins.freshest(group) | {"path": ", ".join(paths)}


def _table(cards: list[dict[str, Any]]) -> str:
    rows = [[table_cell(cell) for cell in cells(card).values()] for card in cards]
    rows.sort(key=lambda row: row[0].lower())
    rule = ["---"] * len(_COLUMNS)
    return "".join(f"| {' | '.join(row)} |\n" for row in (_COLUMNS, rule, *rows))


def _sealed(table: str) -> str:
    """The table under a notice with its hash, by which an edit shows."""
    return _NOTICE.format(digest(table)[:_SEAL_LENGTH]) + table


def _edited_lines(block: str, new_table: str) -> str:
    _, _, old_table = block.partition("\n\n")
    if block == _sealed(old_table):
        return ""
    made = set(split_lines(new_table))
    return "".join(
        line
        for line in split_lines(block)
        if line.strip() and line not in made and not line.startswith(_NOTICE_START)
    )

"""Read a table's row as an entry."""

from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import items
from bmad_plus.notes.entry import ARCHIVED

_SHORTEST_NAME = 8  # a shorter cell is more often a number or a tag


def name_and_fields(columns: tuple[str, ...], line: str) -> tuple[str, str]:
    """The cell that names the row, and its date and status written as fields."""
    values = dict(zip(columns, items.cells(line), strict=False))
    filing = {name: value for name, value in values.items() if name in vocabulary.FILING_LABELS}
    others = [value for name, value in values.items() if name not in filing and not dates.leading(value)]
    long_enough = (value for value in others if len(ARCHIVED.sub("", value)) >= _SHORTEST_NAME)
    date = next((value for value in values.values() if dates.leading(value)), "")
    written = "".join(f"{name}: {value}\n" for name, value in ({"date": date} | filing).items())
    return next(long_enough, "".join(others[:1])), written

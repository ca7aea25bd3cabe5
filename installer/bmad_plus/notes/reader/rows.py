"""Read a table's row as an entry."""

from typing import NamedTuple

from bmad_plus.formats import markdown
from bmad_plus.language import dates, headings, released
from bmad_plus.language.lists import phrases
from bmad_plus.language.words import READ
from bmad_plus.notes import fields
from bmad_plus.notes.entry import ARCHIVED

_TITLE_COLUMNS = phrases(lists.title_columns for lists in READ)
_SIDE_COLUMNS = phrases(lists.side_columns for lists in READ) | {""}  # "#" has no letters
_SHORTEST_NAME = 8
_MOST_WORDS_IN_A_HEADER = 3


class RowReading(NamedTuple):
    name: str
    name_in_id: str
    fields: str  # its date and status, written as fields


def _names_entries(column: str) -> bool:
    """Such as "Decision" and "Lesson learned", but not "Decision date"."""
    parts = column.split()
    if column in _SIDE_COLUMNS or len(parts) > _MOST_WORDS_IN_A_HEADER:
        return False
    is_about_one = any(word in _SIDE_COLUMNS or word in headings.FILING_LABELS for word in parts)
    return not is_about_one and (
        column == "rule" or headings.type_named(column) in ("decision", "lesson", "pattern")
    )


def hold_entries(columns: tuple[str, ...], lines: list[str]) -> bool:
    """Whether each row is an entry. In `| Why | Cheaper |`, it is a field of one."""
    first_cells = [headings.bare_label(markdown.table_cells(line)[0]) for line in lines]
    if any(cell in headings.FIELD_LABELS for cell in first_cells):
        return False
    is_problem_and_cure = len(headings.CORE_PARTS.intersection(columns) - headings.FILING_LABELS) > 1
    is_coded = all(headings.has_code(markdown.table_cells(line)[0]) for line in lines)
    is_an_option = columns[0] in ("option", "options", "alternative", "alternatives")
    return not is_an_option and (is_problem_and_cure or is_coded or any(map(_names_entries, columns)))


def read(columns: tuple[str, ...], line: str) -> RowReading:
    values = dict(zip(columns, markdown.table_cells(fields.without_row_notes(line)), strict=False))
    filing = {name: value for name, value in values.items() if name in headings.FILING_LABELS}
    texts = {name: value for name, value in values.items() if not dates.leading(value)}
    days = (
        value for name, value in values.items() if name not in texts and name not in headings.ADDED_LABELS
    )
    written = "".join(f"{name}: {value}\n" for name, value in ({"date": next(days, "")} | filing).items())
    title = _title_column([name for name, value in texts.items() if value and name not in filing])
    in_id = _first_long_column(
        {name: value for name, value in texts.items() if name not in released.FILING_LABELS}
    )
    if title is None:
        title = in_id
    elif in_id is None or in_id in _SIDE_COLUMNS:
        in_id = title
    if title is None or in_id is None:
        return RowReading("", "", written)
    return RowReading(values[title], ARCHIVED.sub("", values[in_id]), written)


def _title_column(columns: list[str]) -> str | None:
    """The title, or what was decided or learned, or else the first that says anything."""
    telling = [
        column for column in columns if column not in _SIDE_COLUMNS and column not in headings.ADDED_LABELS
    ]
    named = (column for column in telling if column in _TITLE_COLUMNS or _names_entries(column))
    return next(named, next(iter(telling), None))


def _first_long_column(values: dict[str, str]) -> str | None:
    """The first release named a row after this one, so its id goes on being made from it."""
    long_enough = (name for name, value in values.items() if len(ARCHIVED.sub("", value)) >= _SHORTEST_NAME)
    return next(long_enough, next(iter(values), None))

"""Sum up what an entry says in one line."""

from bmad_plus.base.text import key, shorten, uncoloured
from bmad_plus.formats.markdown import scan, table_cells
from bmad_plus.language import dates, headings
from bmad_plus.language.labels import ADDED_LABELS, FILING_LABELS
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.sections import paragraphs, without_conflict_markers
from bmad_plus.notes.supersedes import replacement_claims

_MAIN_POINT_LABELS = frozenset(
    {"lesson", "lecon", "rule", "regle", "prevention", "how to apply", "solution", "decision", "choix"}
)
_LABELS_LEFT_OUT = FILING_LABELS | ADDED_LABELS
_LONGEST_BODY_READ = 20_000
_ITEM_LENGTH, _TITLE_LENGTH, _GIST_LENGTH, _TOPIC_LENGTH = 240, 160, 200, 80


def make_gist(entry: Entry) -> str:
    """Return the entry's title, followed by its rule or its decision, or else by how its text begins."""
    if entry.shape == Shape.ITEM:
        text = uncoloured(without_conflict_markers(entry.text))
        return shorten(items.unmarked(text).replace("**", ""), _ITEM_LENGTH)
    if entry.shape == Shape.ROW:
        return shorten(_row_gist(entry), _ITEM_LENGTH)
    title, point = shorten(entry.title, _TITLE_LENGTH), main_point(entry)
    if not point or key(point) == key(entry.title):
        return title
    return f"{title}: {shorten(point, _GIST_LENGTH)}"


def conclusion(entry: Entry) -> str:
    """Return the value of a field such as Lesson or Decision, if the entry has one."""
    labelled = fields.labelled(_readable_body(entry))
    return next((fields.whole_value(found) for name, found in labelled if name in _MAIN_POINT_LABELS), "")


def main_point(entry: Entry) -> str:
    """Return the entry's conclusion, or else the body's paragraphs."""
    if concluded := conclusion(entry):
        return concluded
    markdown = scan(_readable_body(entry), entry.shape == Shape.FILE)
    points = paragraphs(markdown, 0, len(markdown.lines))
    said = (fields.content(point, _LABELS_LEFT_OUT) for point in points if not replacement_claims(point))
    return " / ".join(filter(str.strip, said))


def title_of(entry: Entry, longest: int) -> str:
    return shorten(make_gist(entry) if entry.shape in (Shape.ITEM, Shape.ROW) else entry.title, longest)


def _row_gist(entry: Entry) -> str:
    """Return a row's title after the cells that lead up to it, such as its topic, or else before the next."""
    cells = table_cells(fields.without_row_notes(entry.text))
    told = [cell for cell in cells if cell == entry.ref or _is_telling(cell)]
    if entry.ref not in told:
        return entry.ref
    place = told.index(entry.ref)
    topic = shorten(", ".join(told[:place]), _TOPIC_LENGTH)
    return ": ".join([topic, entry.ref] if topic else told[:2])


def _is_telling(cell: str) -> bool:
    is_filing = dates.leading(cell) or status.is_bare(cell) or headings.has_code(cell)
    return any(map(str.isalpha, cell)) and not is_filing


def _readable_body(entry: Entry) -> str:
    body = entry.body if len(entry.body) <= _LONGEST_BODY_READ else f"{entry.body[:_LONGEST_BODY_READ]}…"
    return uncoloured(without_conflict_markers(body))

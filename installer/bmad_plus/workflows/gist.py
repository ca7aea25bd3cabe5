"""What an entry says, in one line."""

from bmad_plus.base.text import key, shorten
from bmad_plus.formats.markdown import scan
from bmad_plus.language import headings
from bmad_plus.notes import fields, items, outdated
from bmad_plus.notes.claims import replacement_claims
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.workflows import sections

_TELLING_FIELDS = frozenset(
    {"lesson", "lecon", "rule", "regle", "prevention", "how to apply", "solution", "decision", "choix"}
)
_UNTELLING_FIELDS = headings.FILING_LABELS | headings.ADDED_LABELS
_LONGEST_BODY_READ = 20_000
_ITEM_LENGTH, _TITLE_LENGTH, _GIST_LENGTH = 240, 160, 200


def of(entry: Entry) -> str:
    """Its title, followed by its rule or its decision, or else by how its text begins."""
    if entry.shape == Shape.ITEM:
        return shorten(
            items.unmarked(outdated.without_conflict_markers(entry.text)).replace("**", ""), _ITEM_LENGTH
        )
    if entry.shape == Shape.ROW:
        return shorten(entry.ref, _ITEM_LENGTH)
    title, point = shorten(entry.title, _TITLE_LENGTH), _main_point(entry)
    if not point or key(point) == key(entry.title):
        return title
    return f"{title}: {shorten(point, _GIST_LENGTH)}"


def title_of(entry: Entry, longest: int) -> str:
    return shorten(of(entry) if entry.shape in (Shape.ITEM, Shape.ROW) else entry.title, longest)


def _main_point(entry: Entry) -> str:
    body = entry.body if len(entry.body) <= _LONGEST_BODY_READ else f"{entry.body[:_LONGEST_BODY_READ]}…"
    body = outdated.without_conflict_markers(body)
    for name, found in fields.labelled(body):
        if name in _TELLING_FIELDS:
            return fields.whole_value(found)
    markdown = scan(body if entry.shape == Shape.FILE else f"\n{body}")  # only a file has front matter
    points = sections.paragraphs(markdown, 0, len(markdown.lines))
    said = (fields.content(point, _UNTELLING_FIELDS) for point in points if not replacement_claims(point))
    return " / ".join(filter(str.strip, said))

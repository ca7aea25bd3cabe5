"""A file that was one record stays that record when entries are added after it."""

from bmad_plus.language import dates, headings
from bmad_plus.notes.entry import ARCHIVED, NoteType
from bmad_plus.notes.reader import records
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.sheet import Sheet

_WRITTEN_BY_A_HANDOFF = ("current focus", "recent changes", "open questions")
_USUAL_LEVEL = 3  # of the first heading that `add` writes in a file


def record_before(sheet: Sheet) -> Sheet | None:
    """The file as it was before the additions, if it was one record then."""
    if sheet.type == NoteType.CONTEXT:
        return _context_before(sheet)
    position = next((n for n, branch in enumerate(sheet.sections) if _may_be_added(branch)), None)
    if position is None:
        return None
    earlier, first = sheet.above(position), sheet.sections[position]
    if not earlier.has_content or not records.is_one_record(earlier):
        return None
    if any(branch.is_field and not branch.stands_alone for branch in sheet.sections[position:]):
        return None  # the record goes on below
    return earlier if records.has_a_records_parts(earlier) or _is_no_introduction(earlier, first) else None


def _may_be_added(branch: Branch) -> bool:
    """A heading that opens with its date, or a pattern as `add` writes it."""
    if branch.date is None:
        return branch.is_written_by_add
    return dates.leading(ARCHIVED.sub("", branch.text)) is not None and not branch.is_an_amendment


def _is_no_introduction(earlier: Sheet, first: Branch) -> bool:
    """Prose above dated entries usually presents them. It takes more to be an entry itself."""
    front = earlier.markdown.front
    if earlier.top.is_archived:
        return True
    if "name" in front or records.is_serial(earlier) or earlier.top.has_code:
        is_a_list = headings.is_only_a_collection(front.get("name", earlier.name))
        return not is_a_list and (first.is_written_by_add or not headings.names_knowledge(earlier.name))
    has_usual_level = first.heading is not None and first.heading.level == _USUAL_LEVEL
    return first.is_written_by_add and (has_usual_level or bool(earlier.sections))


def _context_before(sheet: Sheet) -> Sheet | None:
    """A `context.md` that had no sections until a handoff added its own."""
    if not sheet.sections or not sheet.top.has_body:
        return None
    if sheet.title:
        is_added = all(branch.label in _WRITTEN_BY_A_HANDOFF for branch in sheet.sections)
    else:
        is_added = sheet.sections[0].label in _WRITTEN_BY_A_HANDOFF
    is_a_template = headings.TEMPLATE_STAMP in sheet.top.body.lower()
    return sheet.above(0) if is_added and not is_a_template else None

"""Make an entry of a span of lines: its title, id, date and status."""

from itertools import accumulate

from bmad_plus.base.text import shorten, to_lf
from bmad_plus.formats import markdown
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, TEXT, Markdown
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, ids, items, stated, statuses
from bmad_plus.notes.claims import replacement_claims
from bmad_plus.notes.entry import ARCHIVED, RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import rows, titles

_NOT_IN_EFFECT = (Status.ROLLED_BACK, Status.REJECTED, Status.PROPOSED)
_WITHOUT_STATUS = (NoteType.SESSION, NoteType.CONTEXT)
_ARCHIVE_MARK_WITHIN = 60  # characters from the start of the heading
_LONGEST_REF = 2 * titles.LENGTH


class EntryMaker:
    def __init__(self, markdown: Markdown, source_file: str, level: str, note_type: NoteType) -> None:
        self._markdown, self._source_file, self._level, self._type = markdown, source_file, level, note_type
        self._offsets = [0, *accumulate(map(len, markdown.lines))]
        self._stem = source_file.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]
        self._file_date = dates.in_name(self._stem) or _date_of_folders(source_file)
        self._group_statuses = _group_statuses(markdown)

    def entry(self, span: Span) -> Entry:
        text = to_lf("".join(self._markdown.lines[span.start : span.end])).rstrip()
        prose = self._prose(span, text)
        ref, body = self._ref_and_body(span, prose)
        is_archived = bool(ARCHIVED.search(prose if span.shape == Shape.ROW else ref[:_ARCHIVE_MARK_WITHIN]))
        name = ARCHIVED.sub("", ref, count=1) if is_archived else ref
        written = dates.of_heading(name) if span.heading else dates.leading(items.unticked(name))
        own_date = written.iso if written else None
        title = titles.of_span(span, name, written, body, prose)
        status, stated_date = self._facts(span, name, body)
        # An archived entry has left its group, and one with an unclear date of its own takes no other.
        group_date = None if is_archived or written else span.group_date
        if span.shape == Shape.FILE:
            entry_id = ids.of_file(self._level, self._source_file)
        else:
            entry_id = ids.of_entry(
                self._level, self._source_file, own_date, _title_in_id(span, title, prose), prose
            )
        date = own_date or stated_date or group_date or self._file_date
        can_replace = self._type not in _WITHOUT_STATUS and status not in _NOT_IN_EFFECT
        return Entry(
            id=entry_id,
            type=self._type_of(span, body),
            level=self._level,
            source_file=self._source_file,
            line=span.start + 1,
            ref=ref if span.heading or span.shape == Shape.FILE else shorten(ref, _LONGEST_REF),
            title=title.shown or name,
            text=text,
            date=date or self._weak_date(span, name, body),
            status=Status.ARCHIVED if is_archived else status,
            shape=span.shape,
            heading_level=span.heading.level if span.heading else 0,
            start=self._offsets[span.start],
            end=self._offsets[span.end],
            claims=self._claims(span, prose) if can_replace else (),
        )

    def _prose(self, span: Span, text: str) -> str:
        """The text without code, comments and front matter, where no field counts."""
        kinds = self._markdown.kinds[span.start : span.end]
        if span.shape != Shape.FILE and CODE not in kinds and COMMENT not in kinds:
            return text
        pairs = zip(self._markdown.lines[span.start : span.end], kinds, strict=True)
        return to_lf("".join([line for line, kind in pairs if kind in (TEXT, HEADING)]))

    def _weak_date(self, span: Span, name: str, body: str) -> str | None:
        if span.shape == Shape.LOOSE or self._type == NoteType.CONTEXT:
            return None
        in_code = dates.in_name(name.partition(" ")[0]) if headings.has_code(name) else None
        if span.shape != Shape.FILE:
            return in_code or stated.weak_date(body)
        front = (value for label, value in self._front().items() if stated.is_weak_date_label(label))
        return in_code or next(filter(None, map(dates.iso, front)), None) or stated.weak_date(body)

    def _front(self) -> dict[str, str]:
        return {headings.bare_label(name): value for name, value in self._markdown.front.items()}

    def _claims(self, span: Span, prose: str) -> tuple[str, ...]:
        claims = replacement_claims(prose)
        if span.shape == Shape.FILE:
            named = self._markdown.front.get("supersedes", "").strip("[]")
        elif span.shape == Shape.ROW and "supersedes" in span.columns:
            named = dict(zip(span.columns, markdown.table_cells(prose), strict=False)).get("supersedes", "")
        else:
            return claims
        return claims + replacement_claims(f"Supersedes {named}") if named else claims

    def _type_of(self, span: Span, body: str) -> NoteType:
        """A record of no known type that has a "Decision" field is a decision."""
        if self._type != NoteType.OTHER or span.shape != Shape.FILE:
            return self._type
        decides = any(name.startswith("decision") for name, _ in fields.labelled(body))
        return NoteType.DECISION if decides else self._type

    def _ref_and_body(self, span: Span, prose: str) -> tuple[str, str]:
        if span.heading:
            return span.heading.text, prose.partition("\n")[2] if prose.lstrip().startswith("#") else prose
        if span.shape == Shape.FILE:
            front = self._markdown.front
            return front.get("title") or front.get("name") or front.get("topic") or self._stem, prose
        if span.shape == Shape.ROW:
            row = rows.read(span.columns, prose)
            return row.name, row.fields
        return _first_line_and_rest(prose)

    def _facts(self, span: Span, name: str, body: str) -> stated.StatedFacts:
        has_status = self._type not in _WITHOUT_STATUS and span.shape != Shape.LOOSE
        status, date = stated.facts(body) if has_status else (None, None)
        if span.shape == Shape.FILE:
            front = stated.facts("".join(f"{label}: {value}\n\n" for label, value in self._front().items()))
            # Front matter is written first, and often not looked at again when the text retires the record.
            if status not in RETIRED or front.status in RETIRED:
                status = front.status or status
            date = dates.iso(self._markdown.front.get("date", "")) or date or self._file_date or front.date
        elif span.shape == Shape.ITEM:
            date = date or dates.in_brackets(name)
        if not has_status:
            return stated.StatedFacts(None, date)
        # Someone who retires an entry by its title or its place may not update its field.
        marked = statuses.of_title(name) or self._group_statuses.get(span.start)
        if not status or (marked in RETIRED and status not in RETIRED):
            status = marked
        return stated.StatedFacts(status, date)


def _date_of_folders(source_file: str) -> str | None:
    """As in `2031/01/02-tabs.md` and `2031-01-02/tabs.md`."""
    *folders, name = source_file.split("/")
    if folders and (day := dates.leading(folders[-1])):
        return day.iso
    return dates.iso("/".join([*folders[-2:], name[:3]])) if folders[-1:] and folders[-1].isdigit() else None


def _title_in_id(span: Span, title: titles.Title, prose: str) -> str:
    if span.shape != Shape.ROW:
        return title.bare
    return titles.of_line(rows.read(span.columns, prose).name_in_id, prose).bare


def _first_line_and_rest(prose: str) -> tuple[str, str]:
    first, _, rest = prose.strip().partition("\n")
    opening = items.unmarked(first)
    if fields.is_field(opening):  # a block of fields is named by the first that has content
        block = f"{opening}\n{rest}"
        name = fields.content(block).strip().partition("\n")[0]
        return f"[ARCHIVED] {name}" if items.is_archived(first) else name, block
    bullet = items.BULLET.match(first)
    return first[bullet.end() if bullet else 0 :].lstrip("# "), rest


def _group_statuses(markdown: Markdown) -> dict[int, str]:
    """The lines under a heading such as "Superseded", each with that status."""
    found: dict[int, str] = {}
    status, level = None, 0
    ends = [*(heading.line for heading in markdown.headings[1:]), len(markdown.lines)]
    for heading, end in zip(markdown.headings, ends, strict=False):
        if status and heading.level > level:
            found[heading.line] = status
        else:
            status, level = statuses.of_group(heading.text), heading.level
        if status:
            found.update(dict.fromkeys(range(heading.line + 1, end), status))
    return found

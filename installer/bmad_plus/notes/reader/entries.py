"""Make an entry of a span of lines: its title, id, date and status."""

from itertools import accumulate

from bmad_plus.base.text import shorten, to_lf
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, TEXT, Markdown
from bmad_plus.language import dates
from bmad_plus.notes import fields, ids, items, statuses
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
        self.stem = source_file.rpartition("/")[2].rpartition(".")[0]
        self._file_date = dates.iso(self.stem)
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
            entry_id = ids.of_entry(self._level, self._source_file, own_date, title.bare, prose)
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
            date=own_date or stated_date or group_date or self._file_date,
            status=Status.ARCHIVED if is_archived else status,
            shape=span.shape,
            heading_level=span.heading.level if span.heading else 0,
            start=self._offsets[span.start],
            end=self._offsets[span.end],
            claims=fields.replacement_claims(prose) if can_replace else (),
        )

    def _prose(self, span: Span, text: str) -> str:
        """The text without code, comments and front matter, where no field counts."""
        kinds = self._markdown.kinds[span.start : span.end]
        if span.shape != Shape.FILE and CODE not in kinds and COMMENT not in kinds:
            return text
        pairs = zip(self._markdown.lines[span.start : span.end], kinds, strict=True)
        return to_lf("".join([line for line, kind in pairs if kind in (TEXT, HEADING)]))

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
            return front.get("title") or front.get("name") or front.get("topic") or self.stem, prose
        if span.shape == Shape.ROW:
            return rows.name_and_fields(span.columns, prose)
        return _first_line_and_rest(prose)

    def _facts(self, span: Span, name: str, body: str) -> fields.StatedFacts:
        has_status = self._type not in _WITHOUT_STATUS and span.shape != Shape.LOOSE
        status, date = fields.facts(body) if has_status else (None, None)
        if span.shape == Shape.FILE:
            front = self._markdown.front
            status = statuses.of_field(front.get("status", "")) or status
            date = dates.iso(front.get("date", "")) or date
        elif span.shape == Shape.ITEM:
            date = date or dates.in_brackets(name)
        if not has_status:
            return fields.StatedFacts(None, date)
        # Someone who retires an entry by its title or its place may not update its field.
        marked = statuses.of_title(name) or self._group_statuses.get(span.start)
        if not status or (marked in RETIRED and status not in RETIRED):
            status = marked
        return fields.StatedFacts(status, date)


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

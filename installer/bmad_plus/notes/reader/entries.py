"""Make an entry of a span of lines: work out its title, id, date, status and claims."""

from itertools import accumulate
from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import shorten, to_lf, uncoloured
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, TEXT, Markdown, table_cells
from bmad_plus.language import dates, headings
from bmad_plus.language.labels import ADDED_LABELS, FIELD_LABELS, FILING_LABELS, bare_label
from bmad_plus.language.lists import phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes import fields, ids, items
from bmad_plus.notes.entry import ARCHIVED, RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.notes.items import Span
from bmad_plus.notes.status import facts, is_weak_date_label, of_group, of_title, weak_date
from bmad_plus.notes.supersedes import replacement_claims

_TITLE_COLUMNS = phrases(WORDS.title_columns)
_SIDE_COLUMNS = phrases(WORDS.side_columns) | {""}  # "#" has no letters
_UNTELLING_COLUMNS = _SIDE_COLUMNS | FILING_LABELS | ADDED_LABELS
_SHORTEST_NAME = 8

_TITLE_LENGTH = 90
_MOST_READ = 600
_LONGEST_GENERIC = 15
_LEAD = verbose(r"""\*\* ([^*\n]{3,120}) \*\*                  # **bold**
      | \[ ([^\[\]\n]{3,120}) \] \( [^()\n]*+ \)?  # [a link](target)""")
_SENTENCE_END = verbose(r"(?<=\w{3}) [.!?] (?:\s|$) | [。；]")

_NOT_IN_EFFECT = (Status.ROLLED_BACK, Status.REJECTED, Status.PROPOSED)
_WITHOUT_STATUS = (NoteType.SESSION, NoteType.CONTEXT)
_ARCHIVE_MARK_WITHIN = 60  # characters from the start of the heading
_LONGEST_REF = 2 * _TITLE_LENGTH


class _Row(NamedTuple):
    name: str
    name_in_id: str  # the cell that its id is made from, which may be another
    fields: str  # its date and status, written as fields


class _Title(NamedTuple):
    bare: str  # goes into the id
    shown: str  # the same words, with their opening punctuation and a mark where they are cut


def rows_are_entries(rows: list[Span]) -> bool:
    """Whether each row of a table is an entry. In `| Why | Cheaper |`, the row is only a field."""
    columns, first_cells = rows[0].columns, [table_cells(row.first_line)[0] for row in rows]
    is_an_option = columns[0] in ("option", "options", "alternative", "alternatives")
    if is_an_option or not FIELD_LABELS.isdisjoint(map(bare_label, first_cells)):
        return False
    is_problem_and_cure = len(headings.CORE_PARTS.intersection(columns) - FILING_LABELS) > 1
    is_coded = all(map(headings.has_code, first_cells))
    return is_problem_and_cure or is_coded or any(map(_names_entries, columns))


class EntryMaker:
    """Makes the entries of one file, whose name and headings may date them and give them a status."""

    def __init__(self, markdown: Markdown, source_file: str, level: str, note_type: NoteType) -> None:
        self._markdown, self._source_file, self._level, self._type = markdown, source_file, level, note_type
        self._offsets = [0, *accumulate(map(len, markdown.lines))]
        self._stem = source_file.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]
        self._file_date = dates.in_name(self._stem) or _date_of_folders(source_file)
        self._front = markdown.front
        self._front_fields = {bare_label(name): value for name, value in self._front.items()}
        self._group_statuses: dict[int, str | None] = {}  # by line, under a heading such as "Superseded"
        for heading, end in items.marked_sections(markdown, self._status_of_group):
            status = self._status_of_group(heading.text)
            self._group_statuses |= dict.fromkeys(range(heading.line + 1, end), status)

    def entry(self, span: Span) -> Entry:
        text = to_lf("".join(self._markdown.lines[span.start : span.end])).rstrip()
        prose = uncoloured(self._prose(span, text))
        ref, body = self._ref_and_body(span, prose)
        is_archived = bool(ARCHIVED.search(prose if span.shape == Shape.ROW else ref[:_ARCHIVE_MARK_WITHIN]))
        name = ARCHIVED.sub("", ref, count=1) if is_archived else ref
        written = dates.of_heading(name) if span.heading else dates.leading(items.unticked(name))
        own_date = written.iso if written else None
        title = _find_title(span, name, written, body, prose)
        status, stated_date = self._facts(span, name, body)
        # An archived entry has left its group, and one with an unclear date of its own takes no other.
        group_date = None if is_archived or written else span.group_date
        date = own_date or stated_date or group_date or self._file_date
        can_replace = self._type not in _WITHOUT_STATUS and status not in _NOT_IN_EFFECT
        return Entry(
            id=self._id(span, own_date, title, prose),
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
            columns=span.columns,
            claims=self._claims(span, prose) if can_replace else (),
        )

    def _id(self, span: Span, date: str | None, title: _Title, prose: str) -> str:
        if span.shape == Shape.FILE:
            return ids.file_id(self._level, self._source_file)
        if span.shape == Shape.ROW:
            title = _title_of_line(_read_row(span.columns, prose).name_in_id, prose)
        return ids.entry_id(self._level, self._source_file, date, title.bare, prose)

    def _prose(self, span: Span, text: str) -> str:
        """Return the text without code, comments and front matter, in which no field counts."""
        kinds = self._markdown.kinds[span.start : span.end]
        if span.shape != Shape.FILE and CODE not in kinds and COMMENT not in kinds:
            return text
        return to_lf("".join(items.lines_of(self._markdown, span.start, span.end, (TEXT, HEADING)).values()))

    def _status_of_group(self, heading: str) -> str | None:
        is_pending = self._type == NoteType.DECISION and headings.is_undecided(heading)
        return Status.PROPOSED if is_pending else of_group(heading)

    def _type_of(self, span: Span, body: str) -> NoteType:
        """Return the file's type. A record of no known type that has a "Decision" field is a decision."""
        is_untyped = self._type == NoteType.OTHER and span.shape == Shape.FILE
        decides = is_untyped and any(name.startswith("decision") for name, _ in fields.labelled(body))
        return NoteType.DECISION if decides else self._type

    def _weak_date(self, span: Span, name: str, body: str) -> str | None:
        if span.shape == Shape.LOOSE or self._type == NoteType.CONTEXT:
            return None
        in_code = dates.in_name(name.partition(" ")[0]) if headings.has_code(name) else None
        front = self._front_fields.items() if span.shape == Shape.FILE else ()
        days = (dates.iso(value) for label, value in front if is_weak_date_label(label))
        return in_code or next(filter(None, days), None) or weak_date(body)

    def _claims(self, span: Span, prose: str) -> tuple[str, ...]:
        """Return the claims in the text, and those in a record's front matter or a row's column."""
        if span.shape == Shape.FILE:
            named = self._front.get("supersedes", "").strip("[]")
        else:
            named = _cells(span.columns, prose).get("supersedes", "") if span.columns else ""
        return replacement_claims(prose) + (replacement_claims(f"Supersedes {named}") if named else ())

    def _ref_and_body(self, span: Span, prose: str) -> tuple[str, str]:
        if span.heading:
            return span.heading.text, prose.partition("\n")[2] if prose.lstrip().startswith("#") else prose
        if span.shape == Shape.FILE:
            return next(filter(None, map(self._front.get, ("title", "name", "topic"))), self._stem), prose
        if span.shape == Shape.ROW:
            row = _read_row(span.columns, prose)
            return row.name, row.fields
        return _first_line_and_rest(prose)

    def _facts(self, span: Span, name: str, body: str) -> tuple[str | None, str | None]:
        """Return the status and the date that the entry states."""
        has_status = self._type not in _WITHOUT_STATUS and span.shape != Shape.LOOSE
        status, date = facts(body) if has_status else (None, None)
        if span.shape == Shape.FILE:
            front = facts("".join(f"{label}: {value}\n\n" for label, value in self._front_fields.items()))
            # Front matter is written first, and often not looked at again when the text retires the record.
            if status not in RETIRED or front.status in RETIRED:
                status = front.status or status
            date = dates.iso(self._front.get("date", "")) or date or self._file_date or front.date
        elif span.shape == Shape.ITEM:
            date = date or dates.in_brackets(name)
        if not has_status:
            return None, date
        # Someone who retires an entry by its title or its place may not update its field.
        marked = of_title(name) or self._group_statuses.get(span.start)
        if not status or (marked in RETIRED and status not in RETIRED):
            status = marked
        return status, date


def _names_entries(column: str) -> bool:
    """Whether a column's header is like "Decision" or "Lesson learned", and unlike "Decision date"."""
    parts = column.split()
    if column in _SIDE_COLUMNS or len(parts) > 3:
        return False
    is_about_one = any(word in _SIDE_COLUMNS or word in FILING_LABELS for word in parts)
    return not is_about_one and (column == "rule" or headings.names_a_type(column))


def _cells(columns: tuple[str, ...], row: str) -> dict[str, str]:
    return dict(zip(columns, table_cells(row), strict=False))


def _read_row(columns: tuple[str, ...], line: str) -> _Row:
    cells = _cells(columns, fields.without_row_notes(line))
    texts = [name for name in cells if not dates.leading(cells[name])]
    days = (cells[name] for name in cells if name not in texts and name not in ADDED_LABELS)
    filing = {"date": next(days, "")} | cells
    written = "".join(f"{name}: {filing[name]}\n" for name in filing if name in FILING_LABELS)
    # Stored ids depend on this choice of a column.
    for_id = [name for name in texts if name not in ids.FILING_LABELS]
    for_id.sort(key=lambda name: len(ARCHIVED.sub("", cells[name])) < _SHORTEST_NAME)
    # The title is in the column for it, or for what was decided or learned, or else in the first with text.
    telling = [name for name in texts if cells[name] and name not in _UNTELLING_COLUMNS]
    telling.sort(key=lambda name: name not in _TITLE_COLUMNS and not _names_entries(name))
    if not telling and not for_id:
        return _Row("", "", written)
    title = (telling or for_id)[0]
    in_id = for_id[0] if for_id and for_id[0] not in _SIDE_COLUMNS else title
    return _Row(cells[title], ARCHIVED.sub("", cells[in_id]), written)


def _find_title(span: Span, name: str, date: dates.FoundDate | None, body: str, prose: str) -> _Title:
    if not span.heading and span.shape != Shape.FILE:
        title = _title_of_line(name, prose)
        if items.states_a_date(prose) and fields.opens_field(name):  # a label such as "Mistake" names nothing
            return title._replace(shown=_title_of_line(_main_value(prose), prose).shown)
        return title
    bare = dates.without_date(name, date)
    # Under a bare date or "### Decision", the title is on the next line.
    says_too_little = not bare or (len(bare) <= _LONGEST_GENERIC and headings.is_generic(bare))
    if span.shape == Shape.SECTION and says_too_little:
        below = _title_of_line(body.strip().partition("\n")[0], body)
        if below.bare:
            return below
    return _Title(bare, dates.title_as_written(name, date))


def _main_value(block: str) -> str:
    """Return the value of the first field whose label names a part of an entry, or else the longest."""
    said = [pair for pair in fields.labelled(block) if pair[0] not in FILING_LABELS]
    named = (found for label, found in said if not headings.CORE_PARTS.isdisjoint(label.split()))
    return next((found["value"] for found in named), max((f["value"] for _, f in said), key=len, default=""))


def _title_of_line(line: str, prose: str) -> _Title:
    """Return the line's bold or linked opening, or its first sentence. `prose` is the whole entry."""
    text = items.unticked(items.unmarked(line[:_MOST_READ])).lstrip("# ").replace("~~", "")
    text = dates.without_date(text, dates.leading(text))
    if (lead := _LEAD.match(text)) and not fields.is_field(text):
        opening = lead[1] or lead[2]
        bare = opening.strip(" :：.")
        is_cut = opening[-1] not in ":：.!?" and _goes_on(text[lead.end() :])
    else:
        sentence, *rest = _SENTENCE_END.split(text.replace("**", ""), maxsplit=1)
        bare = shorten(sentence, _TITLE_LENGTH)
        is_cut = _goes_on(rest[0]) if rest else _is_wrapped(line, prose)
    if not bare:
        return _Title("", "")
    shown = _opening_marks(bare, prose) + bare
    return _Title(bare, shown + "…" if is_cut and not shown.endswith("…") else shown)


def _goes_on(rest: str) -> bool:
    """Whether the sentence continues, as after "approx." or a bold "Never"."""
    return rest.lstrip(" `")[:1].islower()


def _is_wrapped(line: str, prose: str) -> bool:
    if not line or line.rstrip().endswith((".", "!", "?")):
        return False
    below = prose.partition(line)[2].partition("\n")[2].partition("\n")[0].strip()
    return bool(below) and not (below[0] in "#|" or items.BULLET.match(below) or fields.opens_field(below))


def _opening_marks(title: str, prose: str) -> str:
    """Return the punctuation that belongs to the title's first word, as in ".env" and "--force"."""
    before, found, _ = prose[:_MOST_READ].partition(title.split()[0] if title.strip() else title)
    ahead = before.rstrip(".-:#")
    starts_a_word = not ahead.rstrip("*[")[-1:].strip()
    return before[len(ahead) :] if found and starts_a_word else ""


def _date_of_folders(source_file: str) -> str | None:
    """Return the date in a path such as `2031/01/02-tabs.md` or `2031-01-02/tabs.md`."""
    *_, outer, folder, name = f"//{source_file}".split("/")
    if day := dates.leading(folder):
        return day.iso
    return dates.iso(f"{outer}/{folder}/{name[:3]}") if folder.isdigit() else None


def _first_line_and_rest(prose: str) -> tuple[str, str]:
    first, _, rest = prose.strip().partition("\n")
    opening = items.unmarked(first)
    if fields.is_field(opening):  # a block of fields is named by the first that has content
        block = f"{opening}\n{rest}"
        name = fields.content(block).strip().partition("\n")[0]
        return f"[ARCHIVED] {name}" if items.is_archived(first) else name, block
    return items.unbulleted(first).lstrip("# "), rest

"""Make an entry of a span of lines: work out its title, id, date, status and claims."""

from itertools import accumulate
from typing import NamedTuple

from bmad_plus.base.patterns import verbose
from bmad_plus.base.text import shorten, to_lf, uncoloured
from bmad_plus.formats import markdown
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, TEXT, Markdown
from bmad_plus.language import dates, headings
from bmad_plus.language.lists import phrases
from bmad_plus.language.words import WORDS
from bmad_plus.notes import fields, ids, items
from bmad_plus.notes.entry import ARCHIVED, RETIRED, Entry, NoteType, Shape, Status
from bmad_plus.notes.items import Span
from bmad_plus.notes.status import StatedFacts, facts, is_weak_date_label, of_group, of_title, weak_date
from bmad_plus.notes.supersedes import replacement_claims

_TITLE_COLUMNS = phrases(WORDS.title_columns)
_SIDE_COLUMNS = phrases(WORDS.side_columns) | {""}  # "#" has no letters
_SHORTEST_NAME = 8
_MOST_WORDS_IN_A_HEADER = 3

_TITLE_LENGTH = 90
_MOST_READ = 600
_LONGEST_GENERIC = 15
_ELLIPSIS = "…"
_LEAD = verbose(r"""\*\* ([^*\n]{3,120}) \*\*                  # **bold**
      | \[ ([^\[\]\n]{3,120}) \] \( [^()\n]*+ \)?  # [a link](target)""")
_SENTENCE_END = verbose(r"(?<=\w{3}) [.!?] (?:\s|$) | [。；]")
_OPENING_MARKS = ".-:#"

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


def rows_are_entries(columns: tuple[str, ...], lines: list[str]) -> bool:
    """Whether each row of a table is an entry. In `| Why | Cheaper |`, the row is only a field."""
    first_cells = [headings.bare_label(markdown.table_cells(line)[0]) for line in lines]
    if any(cell in headings.FIELD_LABELS for cell in first_cells):
        return False
    is_problem_and_cure = len(headings.CORE_PARTS.intersection(columns) - headings.FILING_LABELS) > 1
    is_coded = all(headings.has_code(markdown.table_cells(line)[0]) for line in lines)
    is_an_option = columns[0] in ("option", "options", "alternative", "alternatives")
    return not is_an_option and (is_problem_and_cure or is_coded or any(map(_names_entries, columns)))


class EntryMaker:
    """Makes the entries of one file, whose name and headings may date them and give them a status."""

    def __init__(self, markdown: Markdown, source_file: str, level: str, note_type: NoteType) -> None:
        self._markdown, self._source_file, self._level, self._type = markdown, source_file, level, note_type
        self._offsets = [0, *accumulate(map(len, markdown.lines))]
        self._stem = source_file.replace("\\", "/").rpartition("/")[2].rpartition(".")[0]
        self._file_date = dates.in_name(self._stem) or _date_of_folders(source_file)
        self._group_statuses = _group_statuses(markdown, note_type)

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
        pairs = zip(self._markdown.lines[span.start : span.end], kinds, strict=True)
        return to_lf("".join([line for line, kind in pairs if kind in (TEXT, HEADING)]))

    def _weak_date(self, span: Span, name: str, body: str) -> str | None:
        if span.shape == Shape.LOOSE or self._type == NoteType.CONTEXT:
            return None
        in_code = dates.in_name(name.partition(" ")[0]) if headings.has_code(name) else None
        if span.shape != Shape.FILE:
            return in_code or weak_date(body)
        front = (value for label, value in self._front().items() if is_weak_date_label(label))
        return in_code or next(filter(None, map(dates.iso, front)), None) or weak_date(body)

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
        """Return the file's type. A record of no known type that has a "Decision" field is a decision."""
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
            row = _read_row(span.columns, prose)
            return row.name, row.fields
        return _first_line_and_rest(prose)

    def _facts(self, span: Span, name: str, body: str) -> StatedFacts:
        has_status = self._type not in _WITHOUT_STATUS and span.shape != Shape.LOOSE
        status, date = facts(body) if has_status else (None, None)
        if span.shape == Shape.FILE:
            front = facts("".join(f"{label}: {value}\n\n" for label, value in self._front().items()))
            # Front matter is written first, and often not looked at again when the text retires the record.
            if status not in RETIRED or front.status in RETIRED:
                status = front.status or status
            date = dates.iso(self._markdown.front.get("date", "")) or date or self._file_date or front.date
        elif span.shape == Shape.ITEM:
            date = date or dates.in_brackets(name)
        if not has_status:
            return StatedFacts(None, date)
        # Someone who retires an entry by its title or its place may not update its field.
        marked = of_title(name) or self._group_statuses.get(span.start)
        if not status or (marked in RETIRED and status not in RETIRED):
            status = marked
        return StatedFacts(status, date)


def _names_entries(column: str) -> bool:
    """Whether a column's header is like "Decision" or "Lesson learned", and unlike "Decision date"."""
    parts = column.split()
    if column in _SIDE_COLUMNS or len(parts) > _MOST_WORDS_IN_A_HEADER:
        return False
    is_about_one = any(word in _SIDE_COLUMNS or word in headings.FILING_LABELS for word in parts)
    return not is_about_one and (column == "rule" or headings.names_a_type(column))


def _read_row(columns: tuple[str, ...], line: str) -> _Row:
    values = dict(zip(columns, markdown.table_cells(fields.without_row_notes(line)), strict=False))
    filing = {name: value for name, value in values.items() if name in headings.FILING_LABELS}
    texts = {name: value for name, value in values.items() if not dates.leading(value)}
    days = (
        value for name, value in values.items() if name not in texts and name not in headings.ADDED_LABELS
    )
    written = "".join(f"{name}: {value}\n" for name, value in ({"date": next(days, "")} | filing).items())
    title = _title_column([name for name, value in texts.items() if value and name not in filing])
    in_id = _id_column({name: value for name, value in texts.items() if name not in ids.FILING_LABELS})
    if title is None:
        title = in_id
    elif in_id is None or in_id in _SIDE_COLUMNS:
        in_id = title
    if title is None or in_id is None:
        return _Row("", "", written)
    return _Row(values[title], ARCHIVED.sub("", values[in_id]), written)


def _title_column(columns: list[str]) -> str | None:
    """Choose the column with the title, or with what was decided or learned, or else the first with text."""
    telling = [
        column for column in columns if column not in _SIDE_COLUMNS and column not in headings.ADDED_LABELS
    ]
    named = (column for column in telling if column in _TITLE_COLUMNS or _names_entries(column))
    return next(named, next(iter(telling), None))


def _id_column(values: dict[str, str]) -> str | None:
    """Choose the column that a row's id is made from. Stored ids depend on this rule."""
    long_enough = (name for name, value in values.items() if len(ARCHIVED.sub("", value)) >= _SHORTEST_NAME)
    return next(long_enough, next(iter(values), None))


def _find_title(span: Span, name: str, date: dates.FoundDate | None, body: str, prose: str) -> _Title:
    if not span.heading and span.shape != Shape.FILE:
        title = _title_of_line(name, prose)
        if items.states_a_date(prose) and fields.opens_field(name):  # a label such as "Mistake" names nothing
            return title._replace(shown=_title_of_line(_main_value(prose), prose).shown)
        return title
    bare = dates.without_date(name, date)
    if span.shape == Shape.SECTION and _says_too_little(bare):
        below = _title_of_line(body.strip().partition("\n")[0], body)
        if below.bare:
            return below
    return _Title(bare, dates.title_as_written(name, date) if date else bare)


def _main_value(block: str) -> str:
    """Return the value of the first field whose label names a part of an entry, or else the longest."""
    said = [pair for pair in fields.labelled(block) if pair[0] not in headings.FILING_LABELS]
    named = (found for label, found in said if not headings.CORE_PARTS.isdisjoint(label.split()))
    return next((found["value"] for found in named), max((f["value"] for _, f in said), key=len, default=""))


def _says_too_little(heading: str) -> bool:
    """Whether a heading is a bare date or like "### Decision", so that the title is on the next line."""
    return not heading or (len(heading) <= _LONGEST_GENERIC and headings.is_generic(heading))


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
    return _Title(bare, shown + _ELLIPSIS if is_cut and not shown.endswith(_ELLIPSIS) else shown)


def _goes_on(rest: str) -> bool:
    """Whether the sentence continues, as after "approx." or a bold "Never"."""
    return rest.lstrip(" `")[:1].islower()


def _is_wrapped(line: str, prose: str) -> bool:
    if not line or line.rstrip().endswith((".", "!", "?")):
        return False
    below = prose.partition(line)[2].partition("\n")[2].partition("\n")[0].strip()
    if not below or below[0] in "#|" or items.BULLET.match(below):
        return False
    return not fields.opens_field(below)


def _opening_marks(title: str, prose: str) -> str:
    """Return the punctuation that belongs to the title's first word, as in ".env" and "--force"."""
    before, found, _ = prose[:_MOST_READ].partition(title.split()[0] if title.strip() else title)
    ahead = before.rstrip(_OPENING_MARKS)
    starts_a_word = not ahead.rstrip("*[")[-1:].strip()
    return before[len(ahead) :] if found and starts_a_word else ""


def _date_of_folders(source_file: str) -> str | None:
    """Return the date in a path such as `2031/01/02-tabs.md` or `2031-01-02/tabs.md`."""
    *folders, name = source_file.split("/")
    if folders and (day := dates.leading(folders[-1])):
        return day.iso
    return dates.iso("/".join([*folders[-2:], name[:3]])) if folders[-1:] and folders[-1].isdigit() else None


def _first_line_and_rest(prose: str) -> tuple[str, str]:
    first, _, rest = prose.strip().partition("\n")
    opening = items.unmarked(first)
    if fields.is_field(opening):  # a block of fields is named by the first that has content
        block = f"{opening}\n{rest}"
        name = fields.content(block).strip().partition("\n")[0]
        return f"[ARCHIVED] {name}" if items.is_archived(first) else name, block
    bullet = items.BULLET.match(first)
    return first[bullet.end() if bullet else 0 :].lstrip("# "), rest


def _group_statuses(markdown: Markdown, note_type: NoteType) -> dict[int, str]:
    """Map the lines under a heading such as "Superseded" to that status."""
    found: dict[int, str] = {}
    status, level = None, 0
    ends = [*(heading.line for heading in markdown.headings[1:]), len(markdown.lines)]
    for heading, end in zip(markdown.headings, ends, strict=False):
        if status and heading.level > level:
            found[heading.line] = status
        else:
            is_pending = note_type == NoteType.DECISION and headings.is_undecided(heading.text)
            status, level = Status.PROPOSED if is_pending else of_group(heading.text), heading.level
        if status:
            found.update(dict.fromkeys(range(heading.line + 1, end), status))
    return found

"""Turn a note file's text into entries."""

from collections.abc import Callable, Iterator
from itertools import accumulate, pairwise

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import shorten, to_lf
from bmad_plus.formats.markdown import CODE, COMMENT, HEADING, TEXT, Markdown, scan
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields, ids, items, statuses, titles
from bmad_plus.notes.entry import ARCHIVED, RETIRED, Entry, Level, Shape
from bmad_plus.notes.hints import NO_HINTS, Hints
from bmad_plus.notes.items import Span
from bmad_plus.notes.outline import Outline

# Memory goes by the line, so a file may have more lines than this only if they hold text.
LINE_LIMIT = 1_000_000
_CHARACTERS_PER_LINE = 12
_NOT_IN_EFFECT = ("rolled-back", "rejected", "proposed")


def parse(
    text: str, source_file: str, level: str = Level.PROJECT, with_loose: bool = False, hints: Hints = NO_HINTS
) -> list[Entry]:
    check_lines(text, source_file)
    markdown = scan(text)
    reader = _Reader(markdown, source_file, level, hints)
    outline = Outline(markdown, reader.type, reader.stem)
    spans = outline.spans()
    is_untyped = reader.type == "other" or (not spans and reader.type != "session")
    if is_untyped and _mentions_sessions(source_file, markdown):
        # A note about sessions is cut as a handoff is, because its entries' ids depend on that.
        outline = Outline(markdown, "session", reader.stem)
        spans = outline.spans()
    if with_loose:
        spans = sorted([*spans, *_loose(markdown, spans, outline.samples)], key=lambda span: span.start)
    return ids.made_unique([reader.entry(span) for span in spans])


def check_lines(text: str, name: str) -> None:
    limit = max(LINE_LIMIT, len(text) // _CHARACTERS_PER_LINE)
    if len(text) > limit and text.count("\n") + text.count("\r") - text.count("\r\n") > limit:
        raise UnreadableError(f"{name} is over the limit of {limit:,} lines. Split or shorten it.")


def told_apart(text: str, present: list[Entry]) -> str:
    """A new entry, given from its title on, written so that its file's entries keep their ids."""
    taken = {entry.shared_id or entry.id for entry in present}
    while present:
        markdown = scan(f"### {text}")
        reader = _Reader(markdown, present[0].source_file, present[0].level)
        if reader.entry(Span(0, len(markdown.lines), Shape.SECTION, markdown.headings[0])).id not in taken:
            break
        text = ids.with_tag(text)
    return text


def _type_of(source_file: str, markdown: Markdown) -> str:
    if named := _named_type(source_file, markdown, vocabulary.type_of_place):
        return named
    is_handoff = _mentions_sessions(source_file, markdown) and _reports_work(markdown)
    return "session" if is_handoff or dates.leading(source_file.rpartition("/")[2]) else "other"


def _named_type(source_file: str, markdown: Markdown, type_in: Callable[[str], str | None]) -> str | None:
    *folders, name = source_file.split("/")
    by_folder = next(filter(None, map(type_in, reversed(folders))), None)
    if by_folder == "session":
        return by_folder
    title = markdown.headings[0].text if markdown.headings and markdown.headings[0].level == 1 else ""
    by_title = type_in(title) if vocabulary.names_collection(title) else None
    return vocabulary.type_named(markdown.front.get("type", "")) or by_folder or type_in(name) or by_title


def _mentions_sessions(source_file: str, markdown: Markdown) -> bool:
    return _named_type(source_file, markdown, vocabulary.type_named) == "session"


def _reports_work(markdown: Markdown) -> bool:
    return {"changes", "next"} <= {vocabulary.section_of(heading.text) for heading in markdown.headings}


def _group_statuses(markdown: Markdown) -> dict[int, str]:
    """The lines under a heading such as "Superseded", each with that status."""
    found: dict[int, str] = {}
    status, level = None, 0
    for heading, end in zip(
        markdown.headings, [*(h.line for h in markdown.headings[1:]), len(markdown.lines)], strict=False
    ):
        if status and heading.level > level:
            found[heading.line] = status
        else:
            status, level = statuses.of_group(heading.text), heading.level
        if status:
            found.update(dict.fromkeys(range(heading.line + 1, end), status))
    return found


class _Reader:
    def __init__(self, markdown: Markdown, source_file: str, level: str, hints: Hints = NO_HINTS) -> None:
        self._markdown, self._source_file, self._level = markdown, source_file, level
        self._offsets = [0, *accumulate(map(len, markdown.lines))]
        self.stem = source_file.rpartition("/")[2].rpartition(".")[0]
        own_type = hints.type or _type_of(source_file, markdown)
        self.type = (
            hints.usual_type if own_type == "other" and hints.usual_type and not hints.type else own_type
        )
        self._group_statuses = _group_statuses(markdown)

    def entry(self, span: Span) -> Entry:
        lines, kinds = (
            self._markdown.lines[span.start : span.end],
            self._markdown.kinds[span.start : span.end],
        )
        text = to_lf("".join(lines)).rstrip()
        if CODE in kinds or COMMENT in kinds or span.shape == Shape.FILE:
            prose = to_lf(
                "".join(line for line, kind in zip(lines, kinds, strict=True) if kind in (TEXT, HEADING))
            )
        else:
            prose = text
        ref, body = self._ref_and_body(span, prose)
        is_archived = ARCHIVED.search(ref[:60]) is not None or (
            span.shape == Shape.ROW and bool(ARCHIVED.search(prose))
        )
        name = ARCHIVED.sub("", ref, count=1) if is_archived else ref
        found = dates.of_heading(name) if span.heading else dates.leading(items.unticked(name))
        own_date = found.iso if found else None
        title = _title(span, name, found, body, prose)
        if not span.heading and span.shape != Shape.FILE:
            ref = shorten(ref, 2 * titles.LENGTH)
        if span.shape == Shape.FILE:
            entry_id = ids.of_file(self._level, self._source_file)
        else:
            entry_id = ids.of_entry(self._level, self._source_file, own_date, title.bare, prose)
        status, date = self._facts(span, name, body)
        note_type = self.type
        if note_type == "other" and span.shape == Shape.FILE and _decides(body):
            note_type = "decision"
        can_replace = note_type not in ("session", "context") and status not in _NOT_IN_EFFECT
        return Entry(
            id=entry_id,
            type=note_type,
            level=self._level,
            source_file=self._source_file,
            line=span.start + 1,
            ref=ref,
            title=title.shown or name,
            text=text,
            date=own_date
            or date
            or (None if is_archived or found else span.group_date)
            or dates.iso(self.stem),
            status="archived" if is_archived else status,
            shape=span.shape,
            heading_level=span.heading.level if span.heading else 0,
            start=self._offsets[span.start],
            end=self._offsets[span.end],
            claims=fields.replacement_claims(prose) if can_replace else (),
        )

    def _ref_and_body(self, span: Span, prose: str) -> tuple[str, str]:
        if span.heading:
            return span.heading.text, prose.partition("\n")[2] if prose.lstrip().startswith("#") else prose
        if span.shape == Shape.FILE:
            front = self._markdown.front
            return front.get("title") or front.get("name") or front.get("topic") or self.stem, prose
        if span.shape == Shape.ROW:
            values = dict(zip(span.columns, items.cells(prose), strict=False))
            filing = {name: value for name, value in values.items() if name in vocabulary.FILING_LABELS}
            others = [
                value for name, value in values.items() if name not in filing and not dates.leading(value)
            ]
            named = next((value for value in others if len(ARCHIVED.sub("", value)) > 7), "".join(others[:1]))
            date = next((value for value in values.values() if dates.leading(value)), "")
            return named, "".join(f"{name}: {value}\n" for name, value in ({"date": date} | filing).items())
        first, _, rest = prose.strip().partition("\n")
        if fields.is_field(items.unmarked(first)):  # a block of fields is named by the first that has content
            block = f"{items.unmarked(first)}\n{rest}"
            return "[ARCHIVED] " * items.is_archived(first) + fields.content(block).strip().partition("\n")[
                0
            ], block
        bullet = items.BULLET.match(first)
        return first[bullet.end() if bullet else 0 :].lstrip("# "), rest

    def _facts(self, span: Span, name: str, body: str) -> fields.Facts:
        is_record = self.type not in ("session", "context") and span.shape != Shape.LOOSE
        status, date = fields.facts(body) if is_record else (None, None)
        if span.shape == Shape.FILE:
            front = self._markdown.front
            status = (statuses.of_field(front.get("status", "")) if is_record else None) or status
            date = dates.iso(front.get("date", "")) or date
        if is_record:  # someone who retires an entry by its title or its place may not update its field
            marked = statuses.of_title(name) or self._group_statuses.get(span.start)
            status = marked if marked in RETIRED and status not in RETIRED else status or marked
        return fields.Facts(status, date or (dates.in_brackets(name) if span.shape == Shape.ITEM else None))


def _decides(body: str) -> bool:
    return any(name.startswith("decision") for name, _ in fields.labelled(body))


def _title(span: Span, name: str, date: dates.Found | None, body: str, prose: str) -> titles.Title:
    if not span.heading and span.shape != Shape.FILE:
        return titles.of_line(name, prose)
    bare = dates.without_date(name, date)
    if span.shape == Shape.SECTION and (not bare or (len(bare) < 16 and vocabulary.is_generic(bare))):
        below = titles.of_line(body.strip().partition("\n")[0], body)
        if below.bare:
            return below
    return titles.Title(bare, dates.title_as_written(name, date))


def _loose(markdown: Markdown, spans: list[Span], samples: list[range]) -> Iterator[Span]:
    """The text that no entry covers, cut at headings."""
    free = [kind in (TEXT, CODE, HEADING) for kind in markdown.kinds]
    cuts = {heading.line for heading in markdown.headings}
    for taken in (*(range(span.start, span.end) for span in spans), *samples):
        free[taken.start : taken.stop] = [False] * len(taken)
        cuts.add(taken.start)
    headings = {heading.line: heading for heading in markdown.headings}
    bounds = sorted(
        {0, *cuts, *(span.end for span in spans), *(sample.stop for sample in samples), len(free)}
    )
    covered = {span.start for span in spans}
    for start, end in pairwise(bounds):
        numbers = [] if start in covered else [number for number in range(start, end) if free[number]]
        if not numbers:
            continue
        heading, last = headings.get(numbers[0]), numbers[-1] + 1
        if not fields.says_nothing(markdown.visible(numbers[0], last)) or (
            heading and _is_telling(heading.text)
        ):
            yield Span(numbers[0], last, Shape.LOOSE, heading)


def _is_telling(heading: str) -> bool:
    """Whether a heading with nothing under it is worth finding, unlike a template's section names."""
    known = (
        vocabulary.label(heading) in vocabulary.FIELD_LABELS
        or vocabulary.label(heading) in vocabulary.SECTIONS
    )
    title = dates.without_date(heading, dates.find(heading[:300]))
    return not known and not vocabulary.names_collection(heading) and "YYYY" not in heading and len(title) > 1

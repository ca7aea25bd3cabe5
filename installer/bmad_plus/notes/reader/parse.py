"""Walk a file's headings, and note where each entry begins and ends.

The text that belongs to no entry, such as an introduction. It is searched, but not listed.

Headings at one level that make one entry together, as "## Decision" and "## Rationale" do.

Turn a note file's text into entries.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import shorten
from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT, Markdown, scan
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, ids, items, status
from bmad_plus.notes.entry import NO_HINTS, Entry, Hints, Level, NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, file_rules
from bmad_plus.notes.reader.entries import EntryMaker
from bmad_plus.notes.reader.headings import MANY, HeadingNode, NoteDocument
from bmad_plus.notes.reader.section_rules import Role, role_of
from bmad_plus.secrets.secrets import mask


def of_siblings(siblings: list[HeadingNode], sheet: NoteDocument) -> Iterator[list[HeadingNode]]:
    """Each heading alone, or with the field headings that follow it and belong to it."""
    position = 0
    while position < len(siblings):
        first = siblings[position]
        following = _fields_after(first, siblings[position + 1 : position + MANY])
        run = [first, *following] if following and _can_lead(first, following, sheet) else [first]
        position += len(run)
        yield run


def _fields_after(first: HeadingNode, following: list[HeadingNode]) -> list[HeadingNode]:
    """A field that comes a second time starts the next entry."""
    run = [first]
    for branch in following:
        if branch.date or not branch.is_field or branch.stands_alone:
            break
        if any(branch.label == earlier.label for earlier in run):
            break
        run.append(branch)
    return run[1:]


def _can_lead(first: HeadingNode, following: list[HeadingNode], sheet: NoteDocument) -> bool:
    if sheet.type == NoteType.CONTEXT or sheet.split or first.children:
        return False
    if first.is_field or first.looks_like_entry or first.part in headings.CORE_PARTS:
        return True
    # A title at the level of its own parts.
    return not first.has_body and not first.names_collection and not first.part and len(following) > 1


def logged_entries(run: list[HeadingNode]) -> list[Span]:
    """The entries of a memory bank that piles them up under one "## Decision" and one "## Rationale"."""
    first, last = run[0], run[-1]
    if first is last or not headings.is_generic(first.text):
        return []
    if not first.has_body:
        return [span for branch in run[1:] for span in _dated_items(branch)]
    found = _dated_items(first)
    return [*found, *stamped_after(run)] if len(found) > 1 else []


def stamped_after(run: list[HeadingNode]) -> list[Span]:
    """Timestamped lines that were added to the end of such a file, and so stand in its last section."""
    first, last = run[0], run[-1]
    if first is last or not headings.is_generic(first.text):
        return []
    own_line = next((n for n in range(last.start, last.own_end) if last.markdown.kinds[n] == TEXT), last.end)
    known = {_stamp(first, span) for span in first.own_items}
    return [
        span
        for span in _dated_items(last)
        if last.markdown.lines[span.start].startswith("[")
        and _stamp(last, span) not in known
        and span.start > own_line
    ]


def _dated_items(branch: HeadingNode) -> list[Span]:
    return [span for span in branch.own_items if items.is_dated(branch.markdown.lines[span.start])]


def _stamp(branch: HeadingNode, span: Span) -> str:
    line = branch.markdown.lines[span.start]
    found = dates.find_date(line[: dates.MOST_READ])
    return line[found.start : found.end] if found else ""


_DATED_ASIDES = headings.CLOSINGS | headings.SUMMARIES | headings.NAVIGATION
_ARCHIVE_MARK_WITHIN = 16  # characters from the start of a line


class Outline:
    def __init__(self, sheet: NoteDocument) -> None:
        self._sheet, self._markdown = sheet, sheet.markdown
        self.spans: list[Span] = []
        self.samples: list[range] = []  # the lines of a template's own examples
        # Sibling headings that wait to be read, each time with the date that their group gives them.
        self._pending: list[tuple[list[HeadingNode], str | None]] = []
        if sheet.split == Split.FILE:
            self._add_record(sheet)
        elif sheet.split:
            self._read_entries([sheet.root])
        elif sheet.type == NoteType.SESSION:
            self._read_sessions()
        elif record := file_rules.record_before(sheet):
            self._add_record(record)
            self._read_entries(sheet.sections[len(record.sections) :])
        elif file_rules.is_one_record(sheet):
            self._add_record(sheet)
        else:
            self._read_entries([sheet.root])
        if not self.spans and not self.samples and (sheet.split or not _may_be_empty(sheet)):
            self._add_record(sheet)

    def _add_record(self, sheet: NoteDocument) -> None:
        if sheet.type == NoteType.SESSION:
            if sheet.has_content or self._markdown.headings:
                self.spans.append(Span(0, sheet.end, Shape.FILE, sheet.top.heading))
        elif sheet.has_content:
            self.spans.append(Span(0, sheet.end, Shape.FILE, sheet.record_heading))

    def _read_sessions(self) -> None:
        """A handoff is one entry, but a journal with no date in its name has one for each dated heading."""
        dated: list[HeadingNode] = []
        if not dates.find_date(self._sheet.stem):
            for branch in self._sheet.top.walk():
                is_within_the_last = bool(dated) and branch.start < dated[-1].end
                if branch.date and branch is not self._sheet.top and not is_within_the_last:
                    dated.append(branch)
        if len(dated) < 2:
            self._add_record(self._sheet)
            return
        for branch in dated:
            self._add_section(branch, branch.end, None)

    def _read_entries(self, branches: list[HeadingNode]) -> None:
        self._pending.append((branches, None))
        while self._pending:
            siblings, group_date = self._pending.pop()
            for run in of_siblings(siblings, self._sheet):
                self._read_run(run, group_date)
        self.spans.sort(key=lambda span: span.start)
        self.spans = contents.without_index(self._markdown, self.spans)

    def _read_run(self, run: list[HeadingNode], group_date: str | None) -> None:
        if len(run) > 1:
            self._read_parts(run, group_date)
            return
        branch = run[0]
        match role_of(branch, self._sheet) if branch.heading else Role.GROUP:
            case Role.ENTRY:
                self._read_entry(branch, branch, group_date)
            case Role.GROUP:
                self._read_group(branch, group_date)
            case Role.SAMPLE:
                self._read_sample(branch, group_date)
            case Role.ASIDE:
                self._read_aside(branch, branch.children, group_date)
            case Role.APPENDIX:
                self._read_aside(
                    branch, [child for child in branch.children if child.stands_alone], group_date
                )

    def _read_parts(self, run: list[HeadingNode], group_date: str | None) -> None:
        if logged := logged_entries(run):
            self.spans += logged
            self._pending.append((run[-1].children, group_date))
        elif stamped := stamped_after(run):
            self._add_section(run[0], stamped[0].start, group_date)
            self.spans += stamped
            self._pending.append((run[-1].children, group_date))
        else:
            self._read_entry(run[0], run[-1], group_date)

    def _read_aside(
        self, branch: HeadingNode, subsections: list[HeadingNode], group_date: str | None
    ) -> None:
        """What people and the tool add at the end of a file may land in one."""
        has_dates_of_its_own = branch.label in _DATED_ASIDES
        for span in branch.own_items:
            line = self._markdown.lines[span.start]
            is_dated = span.shape == Shape.ITEM and dates.leading(items.unmarked(line)) is not None
            if items.is_archived(line) or (is_dated and not has_dates_of_its_own):
                self.spans.append(span)
        self._pending.append((subsections, group_date))

    def _read_group(self, branch: HeadingNode, group_date: str | None) -> None:
        sheet = self._sheet
        if branch is not sheet.top and branch.heading:
            group_date = _date_of_group(branch, group_date)
        if sheet.split == Split.BULLETS or (sheet.split is None and sheet.type != NoteType.CONTEXT):
            self.spans += contents.own_items(branch, self._sheet, group_date)
        self._pending.append((branch.children, group_date))

    def _read_sample(self, branch: HeadingNode, group_date: str | None) -> None:
        """People add their real entries below a template's example."""
        code = [n for n in range(branch.start, branch.own_end) if self._markdown.kinds[n] == CODE]
        end = code[-1] + 1 if code else branch.own_end
        self.samples.append(range(branch.start, end))
        self.spans += items.find(self._markdown, end, branch.own_end, group_date)
        self._pending.append((branch.children, group_date))

    def _read_entry(self, first: HeadingNode, last: HeadingNode, group_date: str | None) -> None:
        """One entry, down to the first subsection or stray item that is an entry of its own."""
        limit = last.end
        for position, child in enumerate(last.children):
            if child.stands_alone:
                limit = child.start
                self._pending.append((last.children[position:], group_date))
                break
        end = self._first_stray_item(first.start, limit)
        if _is_unfilled(first, end):
            self.samples.append(range(first.start, end))
        elif _says_something(first, end):
            self._add_section(first, end, group_date)
        if end < limit:
            self.spans += items.find(self._markdown, end, limit)

    @cached_property
    def _has_archive(self) -> bool:
        return any("[archiv" in line[:_ARCHIVE_MARK_WITHIN].lower() for line in self._markdown.lines)

    def _first_stray_item(self, start: int, end: int) -> int:
        """An archived bullet moves to the end of its file, where it must not join the last entry.

        Nor does a dated bullet that follows a rule.
        """
        lines, kinds = self._markdown.lines, self._markdown.kinds
        if not self._has_archive and RULE not in kinds[start:end]:
            return end
        previous = HEADING
        for number in range(start, end):
            line = lines[number]
            is_set_apart = previous == RULE and items.BULLET.match(line) and items.is_dated(line)
            if kinds[number] == TEXT and (is_set_apart or items.is_archived(line)):
                return number
            if kinds[number] != BLANK:
                previous = kinds[number]
        return end

    def _add_section(self, branch: HeadingNode, end: int, group_date: str | None) -> None:
        while self._markdown.kinds[end - 1] not in (TEXT, CODE, HEADING):
            end -= 1
        self.spans.append(Span(branch.start, end, Shape.SECTION, branch.heading, group_date))


def _may_be_empty(sheet: NoteDocument) -> bool:
    """A list may have no entry yet. Any other file that says something is at least one."""
    return sheet.is_named_as_a_collection or sheet.is_filed_as_a_collection or not sheet.holds_one_type


def _date_of_group(branch: HeadingNode, outer: str | None) -> str | None:
    if branch.date:
        return branch.date.iso
    first_item = branch.own_items[0].start if branch.own_items else branch.own_end
    return status.facts(branch.markdown.visible(branch.start, first_item)).date or outer


def _says_something(branch: HeadingNode, end: int) -> bool:
    """Text below a heading that was never filled in is no entry, though it is still searched."""
    if branch.has_dated_title:
        return True
    return not branch.is_a_blank and not fields.says_nothing(branch.markdown.visible(branch.start, end))


def _is_unfilled(branch: HeadingNode, end: int) -> bool:
    """A template's entry that nobody filled in, such as "### YYYY-MM-DD — [Title]"."""
    if "YYYY" not in branch.text.upper() and not branch.title.rstrip().endswith(("]", ">", "}")):
        return False
    if (
        not branch.date
        and fields.says_nothing(branch.text)
        and (branch.is_a_blank or "[date]" in branch.text.lower())
    ):
        return True
    body = branch.markdown.visible(branch.start, end)
    if branch.has_dated_title and not (body.strip() and fields.says_nothing(branch.title)):
        return False
    return fields.says_nothing(body)


def around(markdown: Markdown, spans: list[Span], samples: list[range]) -> Iterator[Span]:
    """The text that no entry or sample covers, cut at headings."""
    is_free = [kind in (TEXT, CODE, HEADING) for kind in markdown.kinds]
    by_line = {heading.line: heading for heading in markdown.headings}
    bounds = {0, *by_line, len(is_free)}
    for taken in (*(range(span.start, span.end) for span in spans), *samples):
        is_free[taken.start : taken.stop] = [False] * len(taken)
        bounds.update((taken.start, taken.stop))
    for start, end in pairwise(sorted(bounds)):
        if not any(is_free[start:end]):
            continue
        numbers = [number for number in range(start, end) if is_free[number]]
        first, last = numbers[0], numbers[-1] + 1
        heading = by_line.get(first)
        if not fields.says_nothing(markdown.visible(first, last)) or (heading and _is_telling(heading.text)):
            yield Span(first, last, Shape.LOOSE, heading)


def _is_telling(heading: str) -> bool:
    """Whether a heading with nothing under it is worth finding, unlike a template's section names."""
    label = headings.bare_label(heading)
    if label in headings.FIELD_LABELS or label in headings.SECTIONS or "YYYY" in heading:
        return False
    title = dates.without_date(heading, dates.find_date(heading[: dates.MOST_READ]))
    return len(title) > 1 and not headings.names_collection(heading, is_title=True)


_TITLE_LENGTH = 180


def masked(entry: Entry) -> Entry:
    if (text := mask(entry.text)) == entry.text:
        return entry
    if entry.ref in text and entry.title in text:
        return entry._replace(text=text)
    # A title may be cut short, and a cut secret has lost its shape.
    title = shorten(text.lstrip("#-*+| ").partition("\n")[0], _TITLE_LENGTH)
    return entry._replace(text=text, ref=title, title=title)


# Memory goes by the line, so a file may have more lines than this only if they hold text.
LINE_LIMIT = 1_000_000
_CHARACTERS_PER_LINE = 12


def parse(
    text: str, source_file: str, level: str = Level.PROJECT, with_loose: bool = False, hints: Hints = NO_HINTS
) -> list[Entry]:
    check_lines(text, source_file)
    markdown = scan(text)
    note_type = file_rules.type_of(source_file, level, markdown, hints)
    maker = EntryMaker(markdown, source_file, level, note_type)
    outline = Outline(NoteDocument(markdown, note_type, source_file, hints.split))
    is_untyped = note_type == NoteType.OTHER or (not outline.spans and note_type != NoteType.SESSION)
    if is_untyped and not hints.type and file_rules.mentions_sessions(source_file, level, markdown):
        # A note about sessions is cut as a handoff is, because its entries' ids depend on that.
        outline = Outline(NoteDocument(markdown, NoteType.SESSION, source_file, hints.split))
    spans = outline.spans
    if with_loose:
        spans = sorted([*spans, *around(markdown, spans, outline.samples)], key=lambda span: span.start)
    return ids.made_unique([maker.entry(span) for span in spans])


def check_lines(text: str, name: str) -> None:
    limit = max(LINE_LIMIT, len(text) // _CHARACTERS_PER_LINE)
    if len(text) > limit and text.count("\n") + text.count("\r") - text.count("\r\n") > limit:
        raise UnreadableError(f"{name} is over the limit of {limit:,} lines. Split or shorten it.")


def told_apart(text: str, present: list[Entry]) -> str:
    """A new entry, given from its title on, written so that its file's entries keep their ids."""
    taken = {entry.shared_id or entry.id for entry in present}
    while present:
        markdown = scan(f"### {text}")
        maker = EntryMaker(markdown, present[0].source_file, present[0].level, NoteType.OTHER)
        if maker.entry(Span(0, len(markdown.lines), Shape.SECTION, markdown.headings[0])).id not in taken:
            break
        text = ids.with_tag(text)
    return text

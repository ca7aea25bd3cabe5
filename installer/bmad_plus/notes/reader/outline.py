"""Walk a file's headings, and note where each entry begins and ends.

A run is a list of sibling headings that make one entry together, as "## Decision" and "## Rationale" do.
"""

from collections.abc import Iterator
from itertools import pairwise

from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT, Markdown
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, file_rules
from bmad_plus.notes.reader.headings import MANY, HeadingNode, NoteDocument
from bmad_plus.notes.reader.section_rules import Role, role_of

_DATED_ASIDES = headings.CLOSINGS | headings.SUMMARIES | headings.NAVIGATION
_MOST_WORDS_IN_A_LABEL = 2


class Outline:
    """The spans of a file's entries, and the lines of its template's samples."""

    def __init__(self, document: NoteDocument) -> None:
        self._document, self._markdown = document, document.markdown
        self.spans: list[Span] = []
        self.samples: list[range] = []  # the lines of a template's own examples
        # Sibling headings that wait to be read, each time with the date that their group gives them.
        self._pending: list[tuple[list[HeadingNode], str | None]] = []
        if document.split == Split.FILE:
            self._add_record(document)
        elif document.split:
            self._read_entries([document.root])
        elif document.type == NoteType.SESSION:
            self._read_sessions()
        elif record := file_rules.record_before(document):
            self._add_record(record)
            self._read_entries(document.sections[len(record.sections) :])
        elif file_rules.is_one_record(document):
            self._add_record(document)
        else:
            self._read_entries([document.root])
        if not self.spans and not self.samples and (document.split or not _may_be_empty(document)):
            self._add_record(document)

    def _add_record(self, document: NoteDocument) -> None:
        if document.type == NoteType.SESSION:
            if document.has_content or self._markdown.headings:
                self.spans.append(Span(0, document.end, Shape.FILE, document.top.heading))
        elif document.has_content:
            self.spans.append(Span(0, document.end, Shape.FILE, document.record_heading))

    def _read_sessions(self) -> None:
        """A handoff is one entry, but a journal with no date in its name has one for each dated heading."""
        dated: list[HeadingNode] = []
        if not dates.find_date(self._document.stem):
            for node in self._document.top.walk():
                is_within_the_last = bool(dated) and node.start < dated[-1].end
                if node.date and node is not self._document.top and not is_within_the_last:
                    dated.append(node)
        if len(dated) < 2:
            self._add_record(self._document)
            return
        for node in dated:
            self._add_section(node, node.end, None)

    def _read_entries(self, nodes: list[HeadingNode]) -> None:
        self._pending.append((nodes, None))
        while self._pending:
            siblings, group_date = self._pending.pop()
            for run in _group_siblings(siblings, self._document):
                self._read_run(run, group_date)
        self.spans.sort(key=lambda span: span.start)
        listed = contents.without_contents_lines(self._markdown, self.spans)
        self.spans = [span for span in listed if not self._keeps_a_place(span)]

    def _keeps_a_place(self, span: Span) -> bool:
        """Whether a bullet, or all the text under a short heading with no date, is like "None yet"."""
        title = span.heading.text if span.heading else ""
        if (
            any(map(str.isdigit, title))
            or len(title.split()) > _MOST_WORDS_IN_A_LABEL
            or not self._document.holds_one_type
        ):
            return False
        return headings.says_none_yet(self._markdown.visible(span.start, span.end))

    def _read_run(self, run: list[HeadingNode], group_date: str | None) -> None:
        if len(run) > 1:
            self._read_parts(run, group_date)
            return
        node = run[0]
        match role_of(node, self._document) if node.heading else Role.GROUP:
            case Role.ENTRY:
                self._read_entry(node, node, group_date)
            case Role.GROUP:
                self._read_group(node, group_date)
            case Role.SAMPLE:
                self._read_sample(node, group_date)
            case Role.ASIDE:
                self._read_aside(node, node.children, group_date)
            case Role.APPENDIX:
                self._read_aside(node, [child for child in node.children if child.stands_alone], group_date)

    def _read_parts(self, run: list[HeadingNode], group_date: str | None) -> None:
        """Read a run of several headings: one entry, or the many that a memory bank keeps under them."""
        if logged := _logged_entries(run):
            self.spans += logged
        elif stamped := _stamped_after(run):
            self._add_section(run[0], stamped[0].start, group_date)
            self.spans += stamped
        else:
            self._read_entry(run[0], run[-1], group_date)
            return
        self._pending.append((run[-1].children, group_date))

    def _read_aside(self, node: HeadingNode, subsections: list[HeadingNode], group_date: str | None) -> None:
        """Read a section that is no entry, for what was appended to the file and so landed in it."""
        has_dates_of_its_own = node.label in _DATED_ASIDES
        for span in node.own_items:
            line = self._markdown.lines[span.start]
            is_dated = span.shape == Shape.ITEM and dates.leading(items.unmarked(line)) is not None
            if items.is_archived(line) or (is_dated and not has_dates_of_its_own):
                self.spans.append(span)
        self._pending.append((subsections, group_date))

    def _read_group(self, node: HeadingNode, group_date: str | None) -> None:
        document = self._document
        if node is not document.top and node.heading:
            group_date = _date_of_group(node, group_date)
        if document.split == Split.BULLETS or (document.split is None and document.type != NoteType.CONTEXT):
            self.spans += contents.own_items(node, document, group_date)
        self._pending.append((node.children, group_date))

    def _read_sample(self, node: HeadingNode, group_date: str | None) -> None:
        """Skip a template's example, but read the real entries that people add below it."""
        end = node.code_lines[-1] + 1 if node.code_lines else node.own_end
        self.samples.append(range(node.start, end))
        self.spans += items.find(self._markdown, end, node.own_end, group_date)
        self._pending.append((node.children, group_date))

    def _read_entry(self, first: HeadingNode, last: HeadingNode, group_date: str | None) -> None:
        """Read one entry, down to the first subsection or stray item that is an entry of its own."""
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

    def _first_stray_item(self, start: int, end: int) -> int:
        """Return the line of the first bullet that is no part of this entry, or else `end`.

        Such a bullet was archived, and so moved to the end of its file, or is dated and follows a rule.
        """
        lines, kinds = self._markdown.lines, self._markdown.kinds
        previous = HEADING
        for number in range(start, end):
            line = lines[number]
            is_set_apart = previous == RULE and items.BULLET.match(line) and items.is_dated(line)
            if kinds[number] == TEXT and (is_set_apart or items.is_archived(line)):
                return number
            if kinds[number] != BLANK:
                previous = kinds[number]
        return end

    def _add_section(self, node: HeadingNode, end: int, group_date: str | None) -> None:
        while self._markdown.kinds[end - 1] not in (TEXT, CODE, HEADING):
            end -= 1
        self.spans.append(Span(node.start, end, Shape.SECTION, node.heading, group_date))


def find_loose_text(markdown: Markdown, spans: list[Span], samples: list[range]) -> Iterator[Span]:
    """Yield the text that no entry or sample covers, such as an introduction, cut at headings."""
    is_free = [kind in (TEXT, CODE, HEADING) for kind in markdown.kinds]
    by_line = {heading.line: heading for heading in markdown.headings}
    bounds = {0, *by_line, len(is_free)}
    for taken in (*(range(span.start, span.end) for span in spans), *samples):
        is_free[taken.start : taken.stop] = [False] * len(taken)
        bounds.update((taken.start, taken.stop))
    for start, end in pairwise(sorted(bounds)):
        if not (numbers := [number for number in range(start, end) if is_free[number]]):
            continue
        first, last = numbers[0], numbers[-1] + 1
        heading = by_line.get(first)
        if not fields.says_nothing(markdown.visible(first, last)) or (
            heading and _is_worth_finding(heading.text)
        ):
            yield Span(first, last, Shape.LOOSE, heading)


def _group_siblings(siblings: list[HeadingNode], document: NoteDocument) -> Iterator[list[HeadingNode]]:
    """Yield runs: each heading alone, or with the field headings that follow it and belong to it."""
    position = 0
    while position < len(siblings):
        first = siblings[position]
        following = _fields_after(first, siblings[position + 1 : position + MANY])
        run = [first, *following] if following and _can_lead(first, following, document) else [first]
        position += len(run)
        yield run


def _fields_after(first: HeadingNode, following: list[HeadingNode]) -> list[HeadingNode]:
    """Return the field headings after `first`. A field that comes a second time starts the next entry."""
    run = [first]
    for node in following:
        is_repeated = any(node.label == earlier.label for earlier in run)
        if node.date or not node.is_field or node.stands_alone or is_repeated:
            break
        run.append(node)
    return run[1:]


def _can_lead(first: HeadingNode, following: list[HeadingNode], document: NoteDocument) -> bool:
    """Whether a heading can open an entry of which the `following` siblings are the fields."""
    if document.type == NoteType.CONTEXT or document.split or first.children:
        return False
    if first.is_field or first.looks_like_entry or first.part in headings.CORE_PARTS:
        return True
    # A title at the level of its own parts.
    return not first.has_body and not first.names_collection and not first.part and len(following) > 1


def _logged_entries(run: list[HeadingNode]) -> list[Span]:
    """Return the entries of a memory bank that piles them up under one "## Decision" heading."""
    first = run[0]
    if not headings.is_generic(first.text):
        return []
    if not first.has_body:
        return [span for node in run[1:] for span in _dated_items(node)]
    found = _dated_items(first)
    return [*found, *_stamped_after(run)] if len(found) > 1 else []


def _stamped_after(run: list[HeadingNode]) -> list[Span]:
    """Return the timestamped lines that were appended to a memory bank, so to its last section."""
    first, last = run[0], run[-1]
    if not headings.is_generic(first.text):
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


def _dated_items(node: HeadingNode) -> list[Span]:
    return [span for span in node.own_items if items.is_dated(node.markdown.lines[span.start])]


def _stamp(node: HeadingNode, span: Span) -> str:
    line = node.markdown.lines[span.start]
    found = dates.find_date(line[: dates.MOST_READ])
    return line[found.start : found.end] if found else ""


def _may_be_empty(document: NoteDocument) -> bool:
    """Whether the file is a list, which may have no entry yet. Any other file is at least one entry."""
    return (
        document.is_named_as_a_collection or document.is_filed_as_a_collection or not document.holds_one_type
    )


def _date_of_group(node: HeadingNode, outer: str | None) -> str | None:
    if node.date:
        return node.date.iso
    first_item = node.own_items[0].start if node.own_items else node.own_end
    return status.facts(node.markdown.visible(node.start, first_item)).date or outer


def _says_something(node: HeadingNode, end: int) -> bool:
    """Whether a section is an entry. Text below a placeholder is none, though it is still searched."""
    if node.has_dated_title:
        return True
    return not node.is_placeholder and not fields.says_nothing(node.markdown.visible(node.start, end))


def _is_unfilled(node: HeadingNode, end: int) -> bool:
    """Whether a section is a template's entry that nobody filled in: "### YYYY-MM-DD — [Title]"."""
    if "YYYY" not in node.text.upper() and not node.title.rstrip().endswith(("]", ">", "}")):
        return False
    is_a_slot = node.is_placeholder or "[date]" in node.text.lower()
    if is_a_slot and not node.date and fields.says_nothing(node.text):
        return True
    body = node.markdown.visible(node.start, end)
    if node.has_dated_title and not (body.strip() and fields.says_nothing(node.title)):
        return False
    return fields.says_nothing(body)


def _is_worth_finding(heading: str) -> bool:
    """Whether a heading with nothing under it is worth finding, unlike a template's section names."""
    label = headings.bare_label(heading)
    if label in headings.FIELD_LABELS or label in headings.SECTIONS or "YYYY" in heading:
        return False
    title = dates.without_date(heading, dates.find_date(heading[: dates.MOST_READ]))
    return len(title) > 1 and not headings.names_collection(heading, is_title=True)

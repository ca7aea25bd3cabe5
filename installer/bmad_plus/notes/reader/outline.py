"""Walk a file's headings, and note where each entry begins and ends.

A run is a list of sibling headings that make one entry together, as "## Decision" and "## Rationale" do.
"""

from collections.abc import Iterator
from itertools import dropwhile, filterfalse, pairwise

from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT
from bmad_plus.language import boilerplate, dates, headings
from bmad_plus.language.labels import FIELD_LABELS, bare_label
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import NoteType, Shape, Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, file_rules
from bmad_plus.notes.reader.headings import MANY, HeadingNode, NoteDocument
from bmad_plus.notes.reader.section_rules import Role, role_of

_DATED_ASIDES = boilerplate.CLOSINGS | boilerplate.SUMMARIES | boilerplate.NAVIGATION


class Outline:
    """The spans of a file's entries."""

    def __init__(self, document: NoteDocument) -> None:
        self._document, self._markdown = document, document.markdown
        self.spans: list[Span] = []
        self._samples: list[Span] = []  # a template's own examples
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
        # A list may have no entry yet. Any other file is at least one entry.
        is_a_list = document.is_named_as_a_collection or document.is_filed_as_a_collection
        needs_an_entry = document.split or (document.holds_one_type and not is_a_list)
        if needs_an_entry and not self.spans and not self._samples:
            self._add_record(document)

    def loose_text(self) -> Iterator[Span]:
        """Yield the text that no entry or sample covers, such as an introduction, cut at headings."""
        is_free = [kind in (TEXT, CODE, HEADING) for kind in self._markdown.kinds]
        by_line = {heading.line: heading for heading in self._markdown.headings}
        bounds = {0, *by_line, len(is_free)}
        for start, end, *_ in self.spans + self._samples:
            is_free[start:end] = [False] * (end - start)
            bounds.update((start, end))
        for start, end in pairwise(sorted(bounds)):
            if numbers := [number for number in range(start, end) if is_free[number]]:
                first, last, heading = numbers[0], numbers[-1] + 1, by_line.get(numbers[0])
                is_empty = fields.says_nothing(self._markdown.visible(first, last))
                if not is_empty or (heading and _is_worth_finding(heading.text)):
                    yield Span(first, last, Shape.LOOSE, heading)

    def _add_record(self, document: NoteDocument) -> None:
        is_handoff = document.type == NoteType.SESSION
        if document.has_content or (is_handoff and self._markdown.headings):
            heading = document.top.heading if is_handoff else document.record_heading
            self.spans.append(Span(0, document.end, Shape.FILE, heading))

    def _read_sessions(self) -> None:
        """A handoff is one entry, but a journal with no date in its name has one for each dated heading."""
        self.spans = [_section(node, node.end) for node in _outermost_dated(self._document.top)]
        if len(self.spans) < 2 or dates.find_date(self._document.stem):
            self.spans = []
            self._add_record(self._document)

    def _read_entries(self, nodes: list[HeadingNode]) -> None:
        for run in _runs(nodes, self._document):
            self._read_run(run, None)
        self.spans = contents.without_contents_lines(sorted(self.spans))
        if self._document.holds_one_type:
            self.spans = list(filterfalse(self._keeps_a_place, self.spans))

    def _keeps_a_place(self, span: Span) -> bool:
        """Whether a bullet, or all the text under a short heading with no date, is like "None yet"."""
        title = span.heading.text if span.heading else ""
        is_a_label = len(title.split()) <= 2 and not any(map(str.isdigit, title))
        return is_a_label and boilerplate.says_none_yet(self._markdown.visible(span.start, span.end))

    def _read_run(self, run: list[HeadingNode], group_date: str | None) -> None:
        """Read a run, and then those of its subsections that are no part of it."""
        document, node, subsections = self._document, run[0], run[-1].children
        role = role_of(node, document) if len(run) == 1 else Role.ENTRY
        if role == Role.GROUP:
            if node.date and node is not document.top:
                group_date = node.date.iso
            elif node.heading and node is not document.top:
                group_date = status.facts(node.introduction).date or group_date
            self._add_items(contents.own_items(node, document), group_date)
        elif role == Role.SAMPLE:  # people add real entries below a template's example
            end = max(node.code_lines, default=node.own_end - 1) + 1
            self._samples.append(Span(node.start, end, Shape.LOOSE))
            self._add_items(items.find(self._markdown, end, node.own_end), group_date)
        elif role in (Role.ASIDE, Role.APPENDIX):
            self.spans += _appended_to_aside(node)
            subsections = [child for child in subsections if role == Role.ASIDE or child.stands_alone]
        elif piled := _piled_entries(run, group_date):
            self.spans += piled
        else:
            subsections = list(dropwhile(lambda child: not child.stands_alone, subsections))
            self._read_entry(node, subsections[0].start if subsections else run[-1].end, group_date)
        for inner in _runs(subsections, document):
            self._read_run(inner, group_date)

    def _add_items(self, found: list[Span], group_date: str | None) -> None:
        self.spans += [span._replace(group_date=group_date) for span in found]

    def _read_entry(self, node: HeadingNode, limit: int, group_date: str | None) -> None:
        """Read one entry, and the stray items below it."""
        end = self._first_stray_item(node.start, limit)
        if _is_unfilled(node, end):
            self._samples.append(Span(node.start, end, Shape.LOOSE))
        elif _says_something(node, end):
            self.spans.append(_section(node, end, group_date))
        if end < limit:
            self.spans += items.find(self._markdown, end, limit)

    def _first_stray_item(self, start: int, end: int) -> int:
        """Return the line of the first bullet that is no part of this entry, or else `end`.

        Such a bullet was archived, and so moved to the end of its file, or is dated and follows a rule.
        """
        previous = HEADING
        for number in range(start, end):
            line, kind = self._markdown.lines[number], self._markdown.kinds[number]
            is_set_apart = previous == RULE and items.BULLET.match(line) and items.is_dated(line)
            if kind == TEXT and (is_set_apart or items.is_archived(line)):
                return number
            if kind != BLANK:
                previous = kind
        return end


def _section(node: HeadingNode, end: int, group_date: str | None = None) -> Span:
    """Return a section's span, without the blank lines, rules and comments at its end."""
    while node.markdown.kinds[end - 1] not in (TEXT, CODE, HEADING):
        end -= 1
    return Span(node.start, end, Shape.SECTION, node.heading, group_date)


def _outermost_dated(node: HeadingNode) -> Iterator[HeadingNode]:
    for child in node.children:
        yield from [child] if child.date else _outermost_dated(child)


def _appended_to_aside(node: HeadingNode) -> Iterator[Span]:
    """Yield the items that were appended to the file, and so landed in a section that is no entry."""
    for span in node.own_items:
        is_dated = span.shape == Shape.ITEM and dates.leading(items.unmarked(span.first_line))
        if items.is_archived(span.first_line) or (is_dated and node.label not in _DATED_ASIDES):
            yield span


def _runs(siblings: list[HeadingNode], document: NoteDocument) -> Iterator[list[HeadingNode]]:
    """Yield each heading alone, or with the field headings that follow it and belong to it."""
    position = 0
    while position < len(siblings):
        run = [siblings[position]]
        for node in siblings[position + 1 : position + MANY]:
            is_repeated = any(node.label == earlier.label for earlier in run)  # it starts the next entry
            if not node.is_field or node.stands_alone or is_repeated:
                break
            run.append(node)
        if len(run) > 1 and not _can_lead(run[0], run[1:], document):
            del run[1:]
        position += len(run)
        yield run


def _can_lead(first: HeadingNode, following: list[HeadingNode], document: NoteDocument) -> bool:
    """Whether a heading can open an entry of which the `following` siblings are the fields."""
    if document.type == NoteType.CONTEXT or document.split or first.children:
        return False
    if first.is_field or first.looks_like_entry or first.part in headings.CORE_PARTS:
        return True
    # A title at the level of its own parts.
    return not first.has_body and not first.names_collection and not first.part and len(following) > 1


def _piled_entries(run: list[HeadingNode], group_date: str | None) -> list[Span]:
    """Return the entries of a memory bank that piles them up under "## Decision" and its field headings."""
    first, last = run[0], run[-1]
    if first is last or not headings.is_generic(first.text):
        return []
    if not first.has_body:
        return [span for node in run[1:] for span in _dated_items(node)]
    # Timestamped lines that were appended to the file stand in its last section, below that one's own line.
    own_line = min(items.lines_of(last.markdown, last.start, last.own_end), default=None)
    known = set(map(_stamp, first.own_items))
    stamped = (span for span in _dated_items(last) if span.first_line.startswith("["))
    appended = [span for span in stamped if _stamp(span) not in known and span.start != own_line]
    if len(logged := _dated_items(first)) > 1:
        return logged + appended
    return [_section(first, appended[0].start, group_date), *appended] if appended else []


def _dated_items(node: HeadingNode) -> list[Span]:
    return [span for span in node.own_items if items.is_dated(span.first_line)]


def _stamp(span: Span) -> str:
    found = dates.find_date(span.first_line[: dates.MOST_READ])
    return span.first_line[found.start : found.end] if found else ""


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
    label = bare_label(heading)
    if label in FIELD_LABELS or label in headings.SECTIONS or "YYYY" in heading:
        return False
    title = dates.without_date(heading, dates.find_date(heading[: dates.MOST_READ]))
    return len(title) > 1 and not headings.names_collection(heading, is_title=True)

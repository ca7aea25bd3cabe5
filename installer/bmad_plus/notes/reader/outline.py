"""Walk a file's headings, and note where each entry begins and ends."""

from functools import cached_property

from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, stated
from bmad_plus.notes.entry import NoteType, Shape
from bmad_plus.notes.hints import Split
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import additions, contents, records, runs
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.roles import Role, role_of
from bmad_plus.notes.reader.sheet import Sheet

_DATED_ASIDES = headings.CLOSINGS | headings.SUMMARIES | headings.NAVIGATION
_ARCHIVE_MARK_WITHIN = 16  # characters from the start of a line


class Outline:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._markdown = sheet, sheet.markdown
        self.spans: list[Span] = []
        self.samples: list[range] = []  # the lines of a template's own examples
        # Sibling headings that wait to be read, each time with the date that their group gives them.
        self._pending: list[tuple[list[Branch], str | None]] = []
        if sheet.split == Split.FILE:
            self._add_record(sheet)
        elif sheet.split:
            self._read_entries([sheet.root])
        elif sheet.type == NoteType.SESSION:
            self._read_sessions()
        elif record := additions.record_before(sheet):
            self._add_record(record)
            self._read_entries(sheet.sections[len(record.sections) :])
        elif records.is_one_record(sheet):
            self._add_record(sheet)
        else:
            self._read_entries([sheet.root])
        if not self.spans and not self.samples and (sheet.split or not _may_be_empty(sheet)):
            self._add_record(sheet)

    def _add_record(self, sheet: Sheet) -> None:
        if sheet.type == NoteType.SESSION:
            if sheet.has_content or self._markdown.headings:
                self.spans.append(Span(0, sheet.end, Shape.FILE, sheet.top.heading))
        elif sheet.has_content:
            self.spans.append(Span(0, sheet.end, Shape.FILE, sheet.record_heading))

    def _read_sessions(self) -> None:
        """A handoff is one entry, but a journal with no date in its name has one for each dated heading."""
        dated: list[Branch] = []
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

    def _read_entries(self, branches: list[Branch]) -> None:
        self._pending.append((branches, None))
        while self._pending:
            siblings, group_date = self._pending.pop()
            for run in runs.of_siblings(siblings, self._sheet):
                self._read_run(run, group_date)
        self.spans.sort(key=lambda span: span.start)
        self.spans = contents.without_index(self._markdown, self.spans)

    def _read_run(self, run: list[Branch], group_date: str | None) -> None:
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

    def _read_parts(self, run: list[Branch], group_date: str | None) -> None:
        if logged := runs.logged(run):
            self.spans += logged
            self._pending.append((run[-1].children, group_date))
        elif stamped := runs.stamped_after(run):
            self._add_section(run[0], stamped[0].start, group_date)
            self.spans += stamped
            self._pending.append((run[-1].children, group_date))
        else:
            self._read_entry(run[0], run[-1], group_date)

    def _read_aside(self, branch: Branch, subsections: list[Branch], group_date: str | None) -> None:
        """What people and the tool add at the end of a file may land in one."""
        has_dates_of_its_own = branch.label in _DATED_ASIDES
        for span in branch.own_items:
            line = self._markdown.lines[span.start]
            is_dated = span.shape == Shape.ITEM and dates.leading(items.unmarked(line)) is not None
            if items.is_archived(line) or (is_dated and not has_dates_of_its_own):
                self.spans.append(span)
        self._pending.append((subsections, group_date))

    def _read_group(self, branch: Branch, group_date: str | None) -> None:
        sheet = self._sheet
        if branch is not sheet.top and branch.heading:
            group_date = _date_of_group(branch, group_date)
        if sheet.split == Split.BULLETS or (sheet.split is None and sheet.type != NoteType.CONTEXT):
            self.spans += contents.own_items(branch, self._sheet, group_date)
        self._pending.append((branch.children, group_date))

    def _read_sample(self, branch: Branch, group_date: str | None) -> None:
        """People add their real entries below a template's example."""
        code = [n for n in range(branch.start, branch.own_end) if self._markdown.kinds[n] == CODE]
        end = code[-1] + 1 if code else branch.own_end
        self.samples.append(range(branch.start, end))
        self.spans += items.find(self._markdown, end, branch.own_end, group_date)
        self._pending.append((branch.children, group_date))

    def _read_entry(self, first: Branch, last: Branch, group_date: str | None) -> None:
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

    def _add_section(self, branch: Branch, end: int, group_date: str | None) -> None:
        while self._markdown.kinds[end - 1] not in (TEXT, CODE, HEADING):
            end -= 1
        self.spans.append(Span(branch.start, end, Shape.SECTION, branch.heading, group_date))


def _may_be_empty(sheet: Sheet) -> bool:
    """A list may have no entry yet. Any other file that says something is at least one."""
    return sheet.is_named_as_a_collection or sheet.is_filed_as_a_collection or not sheet.holds_one_type


def _date_of_group(branch: Branch, outer: str | None) -> str | None:
    if branch.date:
        return branch.date.iso
    first_item = branch.own_items[0].start if branch.own_items else branch.own_end
    return stated.facts(branch.markdown.visible(branch.start, first_item)).date or outer


def _says_something(branch: Branch, end: int) -> bool:
    """Text below a heading that was never filled in is no entry, though it is still searched."""
    if branch.has_dated_title:
        return True
    return not branch.is_a_blank and not fields.says_nothing(branch.markdown.visible(branch.start, end))


def _is_unfilled(branch: Branch, end: int) -> bool:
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

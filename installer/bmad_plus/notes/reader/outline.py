"""Walk a file's headings, and note where each entry begins and ends."""

import re
from functools import cached_property

from bmad_plus.formats.markdown import BLANK, CODE, HEADING, RULE, TEXT
from bmad_plus.language import dates
from bmad_plus.notes import fields, items
from bmad_plus.notes.entry import NoteType, Shape
from bmad_plus.notes.items import Span
from bmad_plus.notes.reader import contents, records, runs
from bmad_plus.notes.reader.branches import Branch
from bmad_plus.notes.reader.roles import Role, role_of
from bmad_plus.notes.reader.sheet import Sheet

_SLOT = re.compile(
    r"""[\[<{] (?: date | titre | nom | (?:short[ ]|decision[ ]|lesson[ ]|pattern[ ])? (?:title|name) ) [\]>}]
        (?!\()  # not a link""",
    re.IGNORECASE | re.VERBOSE,
)
_ARCHIVE_MARK_WITHIN = 16  # characters from the start of a line


class Outline:
    def __init__(self, sheet: Sheet) -> None:
        self._sheet, self._markdown = sheet, sheet.markdown
        self.spans: list[Span] = []
        self.samples: list[range] = []  # the lines of a template's own examples
        # Sibling headings that wait to be read, each time with the date that their group gives them.
        self._pending: list[tuple[list[Branch], str | None]] = []
        if sheet.type == NoteType.SESSION:
            self._read_sessions()
        elif records.is_one_record(sheet):
            self._add_whole_file()
        else:
            self._read_entries()

    def _add_whole_file(self) -> None:
        sheet = self._sheet
        if sheet.root.has_content or (sheet.type == NoteType.SESSION and self._markdown.headings):
            self.spans.append(Span(0, sheet.root.end, Shape.FILE, sheet.top.heading))

    def _read_sessions(self) -> None:
        """A handoff is one entry, but a journal with no date in its name has one for each dated heading."""
        dated: list[Branch] = []
        if not dates.find(self._sheet.stem):
            for branch in self._sheet.top.walk():
                is_within_the_last = bool(dated) and branch.start < dated[-1].end
                if branch.date and branch is not self._sheet.top and not is_within_the_last:
                    dated.append(branch)
        if len(dated) < 2:
            self._add_whole_file()
            return
        for branch in dated:
            self._add_section(branch, branch.end, None)

    def _read_entries(self) -> None:
        self._read_group(self._sheet.root, None)
        while self._pending:
            siblings, group_date = self._pending.pop()
            for run in runs.of_siblings(siblings, self._sheet):
                self._read_run(run, group_date)
        self.spans.sort(key=lambda span: span.start)
        self.spans = contents.without_index(self._markdown, self.spans)

    def _read_run(self, run: list[Branch], group_date: str | None) -> None:
        branch = run[0]
        match Role.ENTRY if len(run) > 1 else role_of(branch, self._sheet):
            case Role.ENTRY:
                self._read_entry(branch, run[-1], group_date)
            case Role.GROUP:
                self._read_group(branch, group_date)
            case Role.SAMPLE:
                self._read_sample(branch, group_date)
            case Role.ASIDE:
                self._pending.append((branch.children, group_date))

    def _read_group(self, branch: Branch, group_date: str | None) -> None:
        if branch.date and branch is not self._sheet.title:
            group_date = branch.date.iso
        if self._sheet.type != NoteType.CONTEXT:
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
        elif first.has_dated_title or not fields.says_nothing(self._markdown.visible(first.start, end)):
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


def _is_unfilled(branch: Branch, end: int) -> bool:
    """A template's entry that nobody filled in, such as "### YYYY-MM-DD — [Title]"."""
    if "YYYY" not in branch.text.upper() and not branch.title.rstrip().endswith(("]", ">", "}")):
        return False
    if not branch.date and fields.says_nothing(branch.text) and _SLOT.search(branch.text):
        return True
    body = branch.markdown.visible(branch.start, end)
    if branch.has_dated_title and not (body.strip() and fields.says_nothing(branch.title)):
        return False
    return fields.says_nothing(body)

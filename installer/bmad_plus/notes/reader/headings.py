"""A file's headings as a tree, and what can be told of a heading from its own text and the text below it.

One note file, as the rules see it.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

from bmad_plus.base.patterns import regex
from bmad_plus.formats.markdown import CODE, TEXT, Heading, Markdown
from bmad_plus.language import dates, headings
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, NoteType, Split

# From this many siblings on, no rule may count them: the catalogue rereads only a part of a long file.
MANY = 12
_FIELDS_OF_A_WHOLE_ENTRY = 2
_LONGEST_PART_NAME = 80
_HEADING_OF_ADD = regex(r"(?:\[ARCHIVED\] )?\d{4}-\d\d-\d\d — ")


class HeadingNode:
    """A heading and all that is under it. The root stands for the file, and has no heading."""

    def __init__(self, markdown: Markdown, heading: Heading | None) -> None:
        self.markdown, self.heading = markdown, heading
        self.start = heading.line if heading else markdown.body_start
        self.end = len(markdown.lines)
        self.children: list[HeadingNode] = []
        self.text = heading.text if heading else ""
        self.date = dates.of_heading(self.text)
        self.title = dates.without_date(self.text, self.date)

    @property
    def own_end(self) -> int:
        return self.children[0].start if self.children else self.end

    @cached_property
    def body(self) -> str:
        """Its own text, down to its first subheading."""
        return self.markdown.visible(self.start, self.own_end)

    @cached_property
    def prose(self) -> str:
        """Its own text without code."""
        if CODE not in self.markdown.kinds[self.start : self.own_end]:
            return self.body
        lines = range(self.start, self.own_end)
        return "".join(self.markdown.visible(n, n + 1) for n in lines if self.markdown.kinds[n] == TEXT)

    @cached_property
    def own_items(self) -> list[items.Span]:
        return items.find(self.markdown, self.start, self.own_end)

    @property
    def has_prose(self) -> bool:
        """Whether its own text is more than labelled lines."""
        return any(line.strip() and not fields.FIELD.match(line) for line in self.body.split("\n"))

    @property
    def has_telling_fields(self) -> bool:
        """Fields such as "Why", as against those that only file it, such as "Date"."""
        labels = {label for label, _ in fields.labelled(self.prose)}
        return bool((labels & headings.TELLING_LABELS) - headings.FILING_LABELS)

    @cached_property
    def has_body(self) -> bool:
        return not fields.says_nothing(self.body)

    @cached_property
    def field_count(self) -> int:
        return fields.known_count(self.body)

    @cached_property
    def label(self) -> str:
        return headings.bare_label(self.text)

    def walk(self) -> Iterator["HeadingNode"]:
        """Itself and every branch below it, in the file's order."""
        pending = [self]
        while pending:
            branch = pending.pop()
            yield branch
            pending.extend(reversed(branch.children))

    @property
    def has_content(self) -> bool:
        return any(branch.has_body for branch in self.walk())

    @cached_property
    def is_field(self) -> bool:
        return self.label in headings.TELLING_LABELS or self._is_status

    @property
    def _is_status(self) -> bool:
        """Also with its value, as in "## Status: accepted"."""
        return headings.bare_label(self.text.partition(":")[0]) in headings.STATUS_LABELS

    @cached_property
    def part(self) -> str | None:
        """The part of a record that it may be, such as "context"."""
        return None if self.date else headings.part_named(self.text[:_LONGEST_PART_NAME])

    @property
    def is_an_amendment(self) -> bool:
        return headings.is_an_amendment(self.title)

    @property
    def has_code(self) -> bool:
        return headings.has_code(ARCHIVED.sub("", self.text))

    @property
    def is_a_blank(self) -> bool:
        return not self.date and headings.is_a_blank(self.text)

    @cached_property
    def is_written_by_add(self) -> bool:
        """Its heading is "2031-01-02 — title", or it is a pattern, with its status and its date in fields."""
        if self.date:
            return bool(self.title) and _HEADING_OF_ADD.match(self.text) is not None
        return "\n- **Date**: " in self.prose and "- **Status**: " in self.prose and not self.part

    @property
    def is_marked_as_entry(self) -> bool:
        if self.date or self.has_code or self.is_archived:
            return True
        return fields.known_count(self.prose) > 0 and not fields.says_nothing(self.prose)

    @property
    def is_archived(self) -> bool:
        return ARCHIVED.match(self.text) is not None

    @property
    def has_dated_title(self) -> bool:
        return bool(self.date and self.title)

    @property
    def names_collection(self) -> bool:
        return headings.names_collection(self.text)

    @property
    def names_knowledge(self) -> bool:
        return self.names_collection and headings.names_knowledge(self.text)

    @property
    def looks_like_entry(self) -> bool:
        return bool(self.has_dated_title or NUMBERED.match(self.text) or self.is_archived or self.field_count)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it is an entry of its own even below or after another one."""
        if self.date or self.is_archived:
            return True
        if headings.is_generic(self.text) and items.is_dated(self.body.lstrip()):
            return True
        if self._is_status or (headings.is_an_option(self.label) and not self.is_written_by_add):
            return False
        if headings.is_generic(self.text) and self.is_field:
            return status.facts(self.body).status is not None
        if self.is_field:
            return status.status_field(self.body) is not None
        return self.field_count >= _FIELDS_OF_A_WHOLE_ENTRY


def grow(markdown: Markdown) -> HeadingNode:
    root = HeadingNode(markdown, None)
    still_open = [root]
    for heading in markdown.headings:
        while (last := still_open[-1].heading) and last.level >= heading.level:
            still_open.pop().end = heading.line
        branch = HeadingNode(markdown, heading)
        still_open[-1].children.append(branch)
        still_open.append(branch)
    return root


def title_of(root: HeadingNode) -> HeadingNode | None:
    """The file's first heading, if it is the only one at the top level."""
    at_top = [branch for branch in root.children if branch.heading and branch.heading.level == 1]
    return at_top[0] if len(at_top) == 1 and at_top[0] is root.children[0] else None


def are_mostly_fields(branches: list[HeadingNode]) -> bool:
    """Whether half or more are headings such as "Context" and "Decision", and none of those comes twice."""
    parts = [branch for branch in branches if not branch.stands_alone and branch.has_content]
    labels = [part.label for part in parts if part.is_field]
    return len(parts) < MANY and len(parts) <= len(labels) * 2 and 0 < len(labels) == len(set(labels))


def core_parts(branches: list[HeadingNode]) -> list[str]:
    """The names of those that head a main part of a record, such as its context or its decision."""
    return [branch.part for branch in branches if branch.part and branch.part in headings.CORE_PARTS]


def are_a_records_parts(branches: list[HeadingNode]) -> bool:
    """Whether they tell one thing in parts, however many headings of the writer's own stand among them."""
    named = [branch for branch in branches if branch.part]
    exact = [
        branch.label for branch in named if branch.label == branch.part and branch.part in headings.CORE_PARTS
    ]
    if len(exact) != len(set(exact)):  # a second "Decision" starts a second entry
        return False
    if len(exact) > 1:
        return True
    core = core_parts(named)
    if len(core) != len(set(core)):
        return False
    are_all_parts = 1 < len(branches) < MANY and all(
        branch.part or headings.asks(branch.text) for branch in branches
    )
    return len(core) + len(exact) > 2 or (are_all_parts and bool(core))


class NoteDocument:
    def __init__(
        self, markdown: Markdown, note_type: NoteType, source_file: str, split: Split | None = None
    ) -> None:
        self.markdown, self.type, self.split = markdown, note_type, split
        *self.folders, file_name = source_file.replace("\\", "/").split("/")
        self.stem = file_name.rpartition(".")[0]
        self.root = grow(markdown)
        self.title = title_of(self.root)
        self.top = self.title or self.root
        self.name = self.title.text if self.title else self.stem
        self.sections, self.end = self.top.children, self.root.end

    def above(self, position: int) -> "NoteDocument":
        """The file as it was before its sections from this one on were added."""
        earlier = copy(self)
        earlier.sections, earlier.end = self.sections[:position], self.sections[position].start
        return earlier

    @property
    def has_content(self) -> bool:
        return self.root.has_body or self.top.has_body or any(branch.has_content for branch in self.sections)

    @property
    def record_heading(self) -> Heading | None:
        """The title of a file that is one record, which may be at any level if it opens the file."""
        if self.title or not self.sections or self.root.has_body:
            return self.top.heading
        is_named = not self.markdown.front.keys().isdisjoint({"title", "name", "topic"})
        return None if is_named or self.sections[0].part else self.sections[0].heading

    @property
    def is_named_as_a_collection(self) -> bool:
        return headings.names_collection(self.name, is_title=True)

    @property
    def is_filed_as_a_collection(self) -> bool:
        """As `lessons.md` and `decisionLog.md` are."""
        return headings.is_only_a_collection(self.stem)

    @property
    def holds_one_type(self) -> bool:
        return self.type in (NoteType.DECISION, NoteType.LESSON, NoteType.PATTERN)

    @cached_property
    def has_marked_entries(self) -> bool:
        return any(branch.is_marked_as_entry for branch in self.top.walk() if branch is not self.top)

    @cached_property
    def heading_labels(self) -> set[str]:
        return {branch.label for branch in self.root.walk()} - {""}

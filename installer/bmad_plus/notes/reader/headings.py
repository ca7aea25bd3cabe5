"""A note file as the reader's rules see it: a tree of headings, and what each heading's text tells."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

from bmad_plus.base.patterns import regex
from bmad_plus.base.text import to_lf
from bmad_plus.formats.markdown import CODE, Heading, Markdown
from bmad_plus.language import boilerplate, dates, headings
from bmad_plus.language.labels import ENTRY_LABELS, STATUS_LABELS, bare_label
from bmad_plus.notes import fields, items, status
from bmad_plus.notes.entry import ARCHIVED, NUMBERED, NoteType, Split

# From this many siblings on, no rule may count them: the catalogue rereads only a part of a long file.
MANY = 12
_FIELDS_OF_A_WHOLE_ENTRY = 2
_LONGEST_PART_NAME = 80
_HEADING_OF_ADD = regex(r"(?:\[ARCHIVED\] )?\d{4}-\d\d-\d\d — ")
_ORIGIN = regex(r"(?m)^- \*\*(?:Imported from\*\*: .*\([0-9a-f]{10}\)|Origin\*\*: .*, promoted [\d-]{10})$")


class HeadingNode:
    """A heading and all that is under it. The root stands for the file, and has no heading."""

    def __init__(self, markdown: Markdown, heading: Heading | None) -> None:
        self.markdown, self.heading = markdown, heading
        self.start, self.level, self.text = heading or (markdown.body_start, 0, "")
        self.end = len(markdown.lines)
        self.children: list[HeadingNode] = []
        self.label = bare_label(self.text)
        self.date = dates.of_heading(self.text)
        self.title = dates.without_date(self.text, self.date)
        self.has_dated_title = bool(self.date and self.title)
        self.is_archived = ARCHIVED.match(self.text) is not None
        self.has_code = headings.has_code(ARCHIVED.sub("", self.text))
        self.is_placeholder = not self.date and boilerplate.is_placeholder(self.text)
        # "Status" may be followed by its value: "## Status: accepted".
        self._is_status = bare_label(self.text.partition(":")[0]) in STATUS_LABELS
        self.is_field = self._is_status or self.label in ENTRY_LABELS
        # The part of a record that the heading may name, such as "context".
        self.part = None if self.date else headings.part_named(self.text[:_LONGEST_PART_NAME])

    @property
    def own_end(self) -> int:
        return self.children[0].start if self.children else self.end

    @cached_property
    def body(self) -> str:
        """The heading's own text, down to its first subheading."""
        return self.markdown.visible(self.start, self.own_end)

    @cached_property
    def prose(self) -> str:
        """The body without its code."""
        return to_lf("".join(items.lines_of(self.markdown, self.start, self.own_end).values()))

    @property
    def introduction(self) -> str:
        """The body, down to its first item."""
        return self.markdown.visible(self.start, self.own_items[0].start) if self.own_items else self.body

    @property
    def code_lines(self) -> dict[int, str]:
        return items.lines_of(self.markdown, self.start, self.own_end, [CODE])

    @cached_property
    def own_items(self) -> list[items.Span]:
        return items.find(self.markdown, self.start, self.own_end)

    @cached_property
    def has_body(self) -> bool:
        return not fields.says_nothing(self.body)

    @cached_property
    def field_count(self) -> int:
        return fields.count_known(self.body)

    def walk(self) -> Iterator["HeadingNode"]:
        """Yield this node and every node below it, in the file's order."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def has_content(self) -> bool:
        return any(node.has_body for node in self.walk())

    @property
    def is_an_amendment(self) -> bool:
        return headings.is_an_amendment(self.title)

    @cached_property
    def is_a_copy(self) -> bool:
        """Whether it was imported or promoted as one entry, even if titled "Problem" over a dated list."""
        return bool(_ORIGIN.search(self.body) and _ORIGIN.search(self.prose))  # the body is quicker to get

    @cached_property
    def is_written_by_add(self) -> bool:
        """Whether it is a copy, or "2031-01-02 — title", or a pattern with Status and Date fields."""
        if self.is_a_copy:
            return True
        if self.date:
            return bool(self.title) and _HEADING_OF_ADD.match(self.text) is not None
        return "\n- **Date**: " in self.prose and "- **Status**: " in self.prose and not self.part

    @property
    def is_marked_as_entry(self) -> bool:
        """Whether the section has a date, a code, an archive mark or a filled-in field."""
        if self.date or self.has_code or self.is_archived:
            return True
        return fields.count_known(self.prose) > 0 and not fields.says_nothing(self.prose)

    @property
    def names_collection(self) -> bool:
        return headings.names_collection(self.text)

    @property
    def looks_like_entry(self) -> bool:
        """Whether the section has a dated or numbered title, an archive mark, or any known field."""
        return bool(self.has_dated_title or NUMBERED.match(self.text) or self.is_archived or self.field_count)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether the section is an entry of its own, even below or after another entry."""
        if self.date or self.is_archived or self.is_a_copy:
            return True
        is_generic = headings.is_generic(self.text)
        if is_generic and items.is_dated(self.body.lstrip()):
            return True
        if self._is_status or (headings.is_an_option(self.label) and not self.is_written_by_add):
            return False
        if self.is_field:
            return bool(status.facts(self.body).status if is_generic else status.status_field(self.body))
        return self.field_count >= _FIELDS_OF_A_WHOLE_ENTRY


def are_mostly_fields(nodes: list[HeadingNode]) -> bool:
    """Whether half or more are headings such as "Context" and "Decision", and none of those comes twice."""
    parts = [node for node in nodes if not node.stands_alone and node.has_content]
    labels = [part.label for part in parts if part.is_field]
    return len(parts) < MANY and len(parts) <= len(labels) * 2 and 0 < len(labels) == len(set(labels))


def core_parts(nodes: list[HeadingNode]) -> list[str]:
    """Return the main parts of a record that these headings name, such as "context" and "decision"."""
    return [node.part for node in nodes if node.part and node.part in headings.CORE_PARTS]


def are_a_records_parts(nodes: list[HeadingNode]) -> bool:
    """Whether the headings tell one thing in parts, however many others stand among them."""
    core = core_parts(nodes)
    exact = core_parts([node for node in nodes if node.label == node.part])
    if len(exact) != len(set(exact)):  # a second "Decision" starts a second entry
        return False
    if len(exact) > 1:
        return True
    if not core or len(core) != len(set(core)):
        return False
    are_all_parts = 1 < len(nodes) < MANY and all(node.part or headings.asks(node.text) for node in nodes)
    return len(core) + len(exact) > 2 or are_all_parts


class NoteDocument:
    """One file. `top` is its title, or the root if it has none, and `sections` lie right under `top`."""

    def __init__(
        self, markdown: Markdown, note_type: NoteType, source_file: str, split: Split | None = None
    ) -> None:
        self.markdown, self.type, self.split = markdown, note_type, split
        *self.folders, file_name = source_file.replace("\\", "/").split("/")
        self.stem = file_name.rpartition(".")[0]
        self.root = _build_tree(markdown)
        # The title is the first heading, if that is of level 1 and all the others are under it.
        outermost = self.root.children
        self.title = outermost[0] if [node.level for node in outermost] == [1] else None
        self.top = self.title or self.root
        self.name = self.title.text if self.title else self.stem
        self.sections, self.end = self.top.children, self.root.end
        self.is_named_as_a_collection = headings.names_collection(self.name, is_title=True)
        self.is_filed_as_a_collection = headings.is_only_a_collection(self.stem)  # as `decisionLog.md` is
        # Its name or its title names a list, and no subject.
        self.is_only_a_collection = self.is_filed_as_a_collection or headings.is_only_a_collection(self.name)
        self.holds_one_type = note_type in (NoteType.DECISION, NoteType.LESSON, NoteType.PATTERN)

    def above(self, position: int) -> "NoteDocument":
        """Return the file as it was before the sections from this position on were added."""
        earlier = copy(self)
        earlier.sections, earlier.end = self.sections[:position], self.sections[position].start
        return earlier

    @property
    def has_content(self) -> bool:
        return self.root.has_body or self.top.has_body or any(node.has_content for node in self.sections)

    @property
    def record_heading(self) -> Heading | None:
        """The title of a file that is one record, which may be at any level if it opens the file."""
        if self.title or not self.sections or self.root.has_body:
            return self.top.heading
        is_named = not self.markdown.front.keys().isdisjoint({"title", "name", "topic"})
        return None if is_named or self.sections[0].part else self.sections[0].heading

    @cached_property
    def has_marked_entries(self) -> bool:
        return any(node.is_marked_as_entry for node in self.top.walk() if node is not self.top)

    @cached_property
    def heading_labels(self) -> set[str]:
        return {node.label for node in self.root.walk()} - {""}


def _build_tree(markdown: Markdown) -> HeadingNode:
    still_open = [HeadingNode(markdown, None)]
    for heading in markdown.headings:
        while still_open[-1].level >= heading.level:
            still_open.pop().end = heading.line
        node = HeadingNode(markdown, heading)
        still_open[-1].children.append(node)
        still_open.append(node)
    return still_open[0]

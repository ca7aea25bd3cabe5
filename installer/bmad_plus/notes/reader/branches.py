"""A file's headings as a tree, and what can be told of a heading from its own text and the text below it."""

from collections.abc import Iterator
from functools import cached_property

from bmad_plus.formats.markdown import Heading, Markdown
from bmad_plus.language import dates, vocabulary
from bmad_plus.notes import fields, items
from bmad_plus.notes.entry import ARCHIVED, NUMBERED

# From this many siblings on, no rule may count them: the catalogue rereads only a part of a long file.
MANY = 12
_FIELDS_OF_A_WHOLE_ENTRY = 2


class Branch:
    """A heading and all that is under it. The root stands for the file, and has no heading."""

    def __init__(self, markdown: Markdown, heading: Heading | None) -> None:
        self.markdown, self.heading = markdown, heading
        self.start = heading.line if heading else markdown.body_start
        self.end = len(markdown.lines)
        self.children: list[Branch] = []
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
    def has_body(self) -> bool:
        return not fields.says_nothing(self.body)

    @cached_property
    def field_count(self) -> int:
        return fields.known_count(self.body)

    @cached_property
    def label(self) -> str:
        return vocabulary.label(self.text)

    def walk(self) -> Iterator["Branch"]:
        """Itself and every branch below it, in the file's order."""
        pending = [self]
        while pending:
            branch = pending.pop()
            yield branch
            pending.extend(reversed(branch.children))

    @property
    def has_content(self) -> bool:
        return any(branch.has_body for branch in self.walk())

    @property
    def is_field(self) -> bool:
        return self.label in vocabulary.FIELD_LABELS

    @property
    def is_archived(self) -> bool:
        return ARCHIVED.match(self.text) is not None

    @property
    def has_dated_title(self) -> bool:
        return bool(self.date and self.title)

    @property
    def names_collection(self) -> bool:
        return vocabulary.names_collection(self.text)

    @property
    def looks_like_entry(self) -> bool:
        return bool(self.has_dated_title or NUMBERED.match(self.text) or self.is_archived or self.field_count)

    @cached_property
    def stands_alone(self) -> bool:
        """Whether it is an entry of its own even below or after another one."""
        if self.date or self.is_archived:
            return True
        if vocabulary.is_generic(self.text) and items.is_dated(self.body.lstrip()):
            return True
        if self.is_field:
            return fields.facts(self.body).status is not None
        return self.field_count >= _FIELDS_OF_A_WHOLE_ENTRY


def grow(markdown: Markdown) -> Branch:
    root = Branch(markdown, None)
    still_open = [root]
    for heading in markdown.headings:
        while (last := still_open[-1].heading) and last.level >= heading.level:
            still_open.pop().end = heading.line
        branch = Branch(markdown, heading)
        still_open[-1].children.append(branch)
        still_open.append(branch)
    return root


def title_of(root: Branch) -> Branch | None:
    """The file's first heading, if it is the only one at the top level."""
    at_top = [branch for branch in root.children if branch.heading and branch.heading.level == 1]
    return at_top[0] if len(at_top) == 1 and at_top[0] is root.children[0] else None


def are_mostly_fields(branches: list[Branch]) -> bool:
    """Whether half or more are headings such as "Context" and "Decision", and none of those comes twice."""
    parts = [branch for branch in branches if not branch.stands_alone and branch.has_content]
    labels = [part.label for part in parts if part.is_field]
    return len(labels) * 2 >= len(parts) and 0 < len(labels) == len(set(labels))

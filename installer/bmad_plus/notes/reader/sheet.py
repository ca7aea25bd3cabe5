"""One note file, as the rules see it."""

from copy import copy
from functools import cached_property

from bmad_plus.formats.markdown import Heading, Markdown
from bmad_plus.language import headings
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.hints import Split
from bmad_plus.notes.reader import branches


class Sheet:
    def __init__(
        self, markdown: Markdown, note_type: NoteType, source_file: str, split: Split | None = None
    ) -> None:
        self.markdown, self.type, self.split = markdown, note_type, split
        *self.folders, file_name = source_file.replace("\\", "/").split("/")
        self.stem = file_name.rpartition(".")[0]
        self.root = branches.grow(markdown)
        self.title = branches.title_of(self.root)
        self.top = self.title or self.root
        self.name = self.title.text if self.title else self.stem
        self.sections, self.end = self.top.children, self.root.end

    def above(self, position: int) -> "Sheet":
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

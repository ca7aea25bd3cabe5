"""One note file, as the rules see it."""

from bmad_plus.formats.markdown import Markdown
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.reader import branches


class Sheet:
    def __init__(self, markdown: Markdown, note_type: NoteType, stem: str) -> None:
        self.markdown, self.type, self.stem = markdown, note_type, stem
        self.root = branches.grow(markdown)
        self.title = branches.title_of(self.root)
        self.top = self.title or self.root
        self.name = self.title.text if self.title else stem

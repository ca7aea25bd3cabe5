"""Work out what is still open.

A closing line names the handoff that opened its step. So the result depends on which handoffs are there,
and not on clocks or on the order of merges.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

from bmad_plus.base.paths import CONTEXT
from bmad_plus.catalogue import database, memo, queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import SessionFacts
from bmad_plus.formats.markdown import scan
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.entry import Level
from bmad_plus.notes.handoff import HandoffItems, Kind
from bmad_plus.workflows import timeline

CONTEXT_NAME = handoff.name_of(CONTEXT)
Key = tuple[str, str]  # a kind and an identity


class Opening(NamedTuple):
    handoff: SessionFacts
    text: str
    origin: str


class Open(NamedTuple):
    """A step or a question, however many handoffs repeat it."""

    kind: str
    identity: str
    mentions: list[Opening]  # the newest first

    @property
    def text(self) -> str:
        return self.mentions[0].text

    @property
    def first(self) -> SessionFacts:
        return self.mentions[-1].handoff

    @property
    def latest(self) -> SessionFacts:
        return self.mentions[0].handoff

    @property
    def origins(self) -> list[str]:
        """The oldest first. There are several if it was opened on branches that had not met."""
        return list(dict.fromkeys(mention.origin for mention in reversed(self.mentions)))


class Recorded(NamedTuple):
    """Names of branches."""

    with_handoffs: list[str]
    with_steps: list[str]
    with_focus: list[str]


class Ledger:
    """Use it within one `Catalogue.steadily`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    @cached_property
    def sessions(self) -> list[SessionFacts]:
        return queries.sessions(self.catalogue)

    @cached_property
    def agendas(self) -> list[tuple[SessionFacts, HandoffItems]]:
        """Of the handoffs that still count, the newest first."""
        counted = timeline.still_counting(self.catalogue, self.sessions)[::-1]
        values = queries.agendas(self.catalogue, [one.number for one in counted], handoff.read_items)
        return [(one, HandoffItems(*value)) for one, value in zip(counted, values, strict=True)]

    @property
    def focuses(self) -> list[tuple[SessionFacts, list[str]]]:
        return [(handoff, told.focus) for handoff, told in self.agendas if told.focus and handoff.is_current]

    @cached_property
    def branches(self) -> Recorded:
        def names(among: Iterable[SessionFacts]) -> list[str]:
            return sorted({one.branch for one in among if one.branch})

        def recorded() -> Recorded:
            steps = (one for one in self.open if one.kind == Kind.STEP)
            return Recorded(
                with_handoffs=names(one for one in self.sessions if one.is_current),
                with_steps=names(mention.handoff for step in steps for mention in step.mentions),
                with_focus=names(handoff for handoff, _ in self.focuses),
            )

        return Recorded(*queries.remembered(self.catalogue, "branches", "", recorded))

    @cached_property
    def open(self) -> list[Open]:
        """Those of the newest handoff first, in its order."""
        opened = {(kind, name, origin) for _, told in self.agendas for kind, name, _, origin in told.opened}
        closed = {(kind, name, origin) for _, told in self.agendas for kind, name, _, origin in told.closed}
        closed_from_here: set[Key] = set()
        mentions = defaultdict(list)
        for handoff, told in self.agendas:
            for kind, name, text, origin in told.opened if handoff.is_current else ():
                is_closed = (kind, name, origin) in closed or (kind, name) in closed_from_here
                if not is_closed and not (kind == Kind.QUESTION and self._was_struck(name, handoff, told)):
                    mentions[kind, name].append(Opening(handoff, text, origin))
            for kind, name, _, origin in told.closed:
                # A line by hand names no origin, and a file can be renamed. Then it closes all before it.
                if (kind, name, origin) not in opened and origin != CONTEXT_NAME:
                    closed_from_here.add((kind, name))
        return [Open(kind, name, found) for (kind, name), found in mentions.items()]

    def _was_struck(self, question: str, handoff: SessionFacts, told: HandoffItems) -> bool:
        """A question that the tool put in `context.md` is also closed by removing it there."""
        if told.leaves_context or handoff.instant is None or handoff is self.agendas[0][0]:
            return False
        return self._asked is not None and database.checksum(question) not in self._asked

    @cached_property
    def _context_file(self) -> tuple[str, str] | None:
        """Its name, in whatever case it was saved, and its digest."""
        listed = queries.context_files(self.catalogue).items()
        return next((file for file in listed if file[0].lower() == CONTEXT), None)

    @property
    def context(self) -> str:
        """The text of `context.md`, masked."""
        return self.catalogue.masked_text(Level.PROJECT, self._context_file[0]) if self._context_file else ""

    @cached_property
    def _asked(self) -> set[int] | None:
        def checksums() -> list[int]:
            markdown = scan(self.context)
            return [
                database.checksum(handoff.identity(text)) for text in sections.points(markdown, "questions")
            ]

        if self._context_file is None:
            return None
        return set(memo.one(self.catalogue, "asked", self._context_file[1], checksums))

    @property
    def closed(self) -> dict[Key, str]:
        """The text of all that was ever closed."""
        return {(kind, name): text for _, told in self.agendas for kind, name, text, _ in told.closed}

    @property
    def closed_in_context(self) -> set[Key]:
        """What a handoff closed without removing it from `context.md`, where it may stand too."""
        leaving = (told for _, told in self.agendas if told.leaves_context)
        return {(kind, name) for told in leaving for kind, name, _, _ in told.closed}

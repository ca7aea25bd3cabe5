"""Work out what is still open.

A closing line names the handoff that opened its step. So the result depends on which handoffs are there,
and not on clocks or on the order of merges.

The open steps and questions, as they are shown.

Where this branch stands, in as few lines as a brief can use. It is remembered until a note changes.

Who wrote a handoff. Only git knows, since the notes hold no user's name.

Choose the handoffs that speak for the branch that is checked out.
"""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache, cached_property
from typing import Any, NamedTuple

from bmad_plus.base import branches, git
from bmad_plus.base.branches import TRUNKS, Branches
from bmad_plus.base.paths import CONTEXT
from bmad_plus.base.text import shorten
from bmad_plus.catalogue import database, memo, queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.queries import SessionFacts
from bmad_plus.formats.markdown import scan
from bmad_plus.memory.handoffs import history
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.entry import Level
from bmad_plus.notes.handoff import HandoffItems, Kind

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


class OpenSteps:
    """Use it within one `Catalogue.read_snapshot`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue

    @cached_property
    def sessions(self) -> list[SessionFacts]:
        return queries.sessions(self.catalogue)

    @cached_property
    def agendas(self) -> list[tuple[SessionFacts, HandoffItems]]:
        """Of the handoffs that still count, the newest first."""
        counted = history.still_counting(self.catalogue, self.sessions)[::-1]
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
        for session, told in self.agendas:
            for kind, name, text, origin in told.opened if session.is_current else ():
                is_closed = (kind, name, origin) in closed or (kind, name) in closed_from_here
                if not is_closed and not (kind == Kind.QUESTION and self._was_struck(name, session, told)):
                    mentions[kind, name].append(Opening(session, text, origin))
            for kind, name, _, origin in told.closed:
                # A line by hand names no origin, and a file can be renamed. Then it closes all before it.
                if (kind, name, origin) not in opened and origin != CONTEXT_NAME:
                    closed_from_here.add((kind, name))
        return [Open(kind, name, found) for (kind, name), found in mentions.items()]

    def _was_struck(self, question: str, session: SessionFacts, told: HandoffItems) -> bool:
        """A question that the tool put in `context.md` is also closed by removing it there."""
        if told.leaves_context or session.instant is None or session is self.agendas[0][0]:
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


_LONGEST_NAME = 60
_MOST_NAMED = 50  # a command line has a limit, so beyond this their folders are named


def find_authors(catalogue: Catalogue, source_files: set[str]) -> dict[str, str | None]:
    """By file, without those that are not committed. Git's history is read once for all that are new."""
    if not source_files:
        return {}
    root = catalogue.workspace.root
    paths = sorted(source_files)
    if len(paths) > _MOST_NAMED:
        paths = sorted({f"{posixpath.dirname(file) or '.'}/" for file in paths})
    listed = git.names(root, "--literal-pathspecs", "ls-tree", "-z", "HEAD", "--", *paths) or []
    is_shallow = branches.Branches(root).is_shallow
    rows = (line.partition("\t") for line in listed)
    versions = {file: f"{blob} {is_shallow}" for blob, _, file in rows if file in source_files}

    @cache
    def added_by() -> dict[str, str]:
        from bmad_plus.secrets import secrets

        # The oldest commit of a shallow clone seems to add every file.
        added = branches.additions(root, "%aN", ["--min-parents=1"] if is_shallow else [], paths)
        return {file: shorten(secrets.mask(name), _LONGEST_NAME) for name, file in added if file in versions}

    return memo.each(catalogue, "authors", versions, lambda file: added_by().get(file))


class Lineage:
    def __init__(self, ledger: OpenSteps) -> None:
        self._branches, self._ledger = Branches(ledger.catalogue.workspace.checkout), ledger
        self.branch = self._branches.current

    def nearest(self, having: Collection[str]) -> set[str | None]:
        """The names of this branch, or else of the nearest that it came from, that are among the given.

        A handoff that names no branch speaks for every one.
        """
        named = set(having)
        found = next((names for names in self._line() if names & named), set()) if named else set()
        return {None, "", *found}

    def last_handoff(self) -> history.Handoff | None:
        """The last that speaks for this branch, or else the last of any."""
        current = [one for one in self._ledger.sessions if one.is_current]
        names = self.nearest(self._ledger.branches.with_handoffs)
        return history.last_among(
            self._ledger.catalogue, [one for one in current if one.branch in names] or current
        )

    @cached_property
    def own(self) -> set[str]:
        return self._names_of(self.branch) if self.branch else set()

    def _line(self) -> Iterator[set[str]]:
        """Git is asked only as far as the answer is needed."""
        yield self.own
        name: str | None = self.branch
        seen = set()
        while name and name not in seen:
            if name in TRUNKS:
                return
            seen.add(name)
            if name := self._branches.created_from(name):
                yield self._names_of(name)
        yield from map(self._names_of, self._by_history)

    def _names_of(self, name: str) -> set[str]:
        names = {name, *self._branches.former_names(name)}
        if name in TRUNKS:  # someone else may have renamed it
            others = set(TRUNKS).intersection(self._ledger.branches.with_handoffs) - names
            names |= {other for other in others if not self._branches.exists(other)}
        return names

    @cached_property
    def _by_history(self) -> list[str]:
        """For a branch that was made in another clone: those that it is stacked on, then the trunks."""
        trunks = self._branches.trunks
        others = {
            one.source_file: one.branch
            for one in self._ledger.sessions
            if one.branch and one.branch not in self.own and one.branch not in trunks
        }
        folders = sorted({posixpath.dirname(file) or "." for file in others})
        newest: dict[str, str] = {}
        for commit, file in self._branches.unmerged_additions(folders) if others else ():
            if file in others:
                newest.setdefault(others[file], commit)
        # After a squash merge or a cherry-pick, a handoff is in a commit that its own branch lacks.
        return [*(name for name, commit in newest.items() if self._branches.holds(name, commit)), *trunks]


class OpenStep(NamedTuple):
    kind: Kind
    text: str
    branch: str | None
    date: str | None  # when it was first written
    author: str | None  # from git, so None until the handoff is committed
    file: str  # the last handoff that names it, from the project's root
    is_here: bool  # whether it is this branch's to do


class Sorted(NamedTuple):
    here: list[Open]  # each with only the mentions that speak for this branch, and its first
    elsewhere: list[Open]
    questions: list[Open]


def for_branch(ledger: OpenSteps, lineage: Lineage) -> Sorted:
    steps = [one for one in ledger.open if one.kind == Kind.STEP]
    names = lineage.nearest(ledger.branches.with_steps)
    here, elsewhere = [], []
    for step in steps:
        ours = [mention for mention in step.mentions if mention.handoff.branch in names]
        if not ours:
            elsewhere.append(step)
        elif len(ours) == len(step.mentions):
            here.append(step)
        else:
            here.append(step._replace(mentions=[*ours, step.mentions[-1]]))
    # Another branch's repetition must not move a step to the top of this one's.
    places = {handoff.number: place for place, (handoff, _) in enumerate(ledger.agendas)}
    here.sort(key=lambda step: places[step.latest.number])
    return Sorted(here, elsewhere, [one for one in ledger.open if one.kind == Kind.QUESTION])


def everything(catalogue: Catalogue) -> list[OpenStep]:
    """This branch's steps, the other branches', and then the questions."""
    return catalogue.read_snapshot(lambda: _everything(catalogue))


def _everything(catalogue: Catalogue) -> list[OpenStep]:
    ledger = OpenSteps(catalogue)
    lineage = Lineage(ledger)
    here, elsewhere, questions = for_branch(ledger, lineage)
    shown = [
        *((one, True) for one in here),
        *((one, False) for one in elsewhere),
        *((one, not one.latest.branch or one.latest.branch in lineage.own) for one in questions),
    ]
    by_file = find_authors(catalogue, {one.latest.source_file for one, _ in shown})
    return [
        OpenStep(
            kind=Kind(one.kind),
            text=one.text,
            branch=one.latest.branch or None,
            date=one.first.date,
            author=by_file.get(one.latest.source_file),
            file=one.latest.source_file,
            is_here=is_here,
        )
        for one, is_here in shown
    ]


_MOST_OFFERED, _MOST_OF_OTHERS = 40, 12


class Point(NamedTuple):
    text: str
    branch: str | None
    date: str | None
    file: str
    is_carried: bool  # whether it is older than the last handoff


class Points(NamedTuple):
    first: list[Point]
    left_out: int


class BranchSummary(NamedTuple):
    own_names: set[str]
    last: history.Handoff | None
    focus: list[str]
    steps: Points
    questions: Points
    elsewhere: Points
    settled: set[Key]  # what `context.md` need not say: it is listed here, or closed


def summarise_branch(catalogue: Catalogue) -> BranchSummary:
    ledger = OpenSteps(catalogue)
    lineage = Lineage(ledger)
    # Git can change its answer while no note does, so it is asked each time.
    chosen = [sorted(filter(None, lineage.nearest(having))) for having in ledger.branches]
    last, focus, lists, settled = queries.remembered(
        catalogue, "standing", str(chosen), lambda: _worked_out(ledger, lineage)
    )
    steps, questions, elsewhere = (Points([Point(*one) for one in first], rest) for first, rest in lists)
    handoff = history.numbered(catalogue, *last) if last else None
    return BranchSummary(lineage.own, handoff, focus, steps, questions, elsewhere, set(map(tuple, settled)))


def _worked_out(ledger: OpenSteps, lineage: Lineage) -> Any:
    last = lineage.last_handoff()
    here, elsewhere, questions = for_branch(ledger, lineage)

    def points(found: list[Open], most: int) -> Points:
        first = [
            Point(
                text=one.text,
                branch=one.latest.branch,
                date=one.first.date,
                file=one.latest.source_file,
                is_carried=last is None or one.first.number != last.entry.number,
            )
            for one in found[:most]
        ]
        return Points(first, len(found) - len(first))

    names = lineage.nearest(ledger.branches.with_focus)
    focus = next((focus for handoff, focus in ledger.focuses if handoff.branch in names), [])
    lists = [
        points(here, _MOST_OFFERED),
        points(questions, _MOST_OFFERED),
        points(_in_turns(elsewhere), _MOST_OF_OTHERS),
    ]
    settled = ledger.closed_in_context | {(one.kind, one.identity) for one in (*here, *questions)}
    return last and (last.entry.number, last.saved_at), focus, lists, list(settled)


def _in_turns(steps: list[Open]) -> list[Open]:
    """Each branch's first step before any branch's second, so that a busy one hides no other."""
    seen, turns = Counter[str | None](), []
    for step in steps:
        seen[step.latest.branch] += 1
        turns.append(seen[step.latest.branch])
    return [steps[place] for place in sorted(range(len(steps)), key=turns.__getitem__)]

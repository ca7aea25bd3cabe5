"""Work out which steps and questions the handoffs leave open, and which of them are this branch's.

A closing line names the handoff that opened its step. So the result depends only on which handoffs
exist, and not on clocks or on the order of merges.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from bmad_plus.base import branches, git
from bmad_plus.base.branches import TRUNKS, Branches
from bmad_plus.base.paths import CONTEXT, is_own_file
from bmad_plus.base.text import digest, shorten, split_lines
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.catalogue.queries import SessionFacts
from bmad_plus.formats.markdown import scan
from bmad_plus.memory.handoffs import history
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.entry import Level
from bmad_plus.notes.handoff import HandoffItems, Kind
from bmad_plus.secrets import secrets

CONTEXT_NAME = handoff.name_of(CONTEXT)
Key = tuple[str, str]  # a kind and an identity
_LONGEST_NAME = 60
_CONTEXT_SECTIONS = ("identity", "focus", "next", "questions", "issues", "architecture")


class ItemLine(NamedTuple):
    """One line of a handoff that opens or repeats a step or a question."""

    handoff: SessionFacts
    text: str
    origin: str


class OpenItem:
    """A step or a question, however many handoffs repeat it. Its mentions come newest first."""

    def __init__(self, key: Key, mentions: list[ItemLine]) -> None:
        self.key, self.kind, self.mentions = key, Kind(key[0]), mentions
        self.latest, self.text, _ = mentions[0]
        self.first = mentions[-1].handoff

    @property
    def origins(self) -> list[str]:
        """The handoffs that opened it, oldest first: several, if branches did so before they met."""
        return list(dict.fromkeys(mention.origin for mention in reversed(self.mentions)))


class Context(NamedTuple):
    """What `context.md` says, or its like in another tool's memory bank."""

    points: dict[str, list[str]]  # of each known section
    dealt_with: list[int]  # the numbers of the lines that are in those sections, or archived


class OpenStep(NamedTuple):
    """An open step or question, as the page lists it."""

    kind: Kind
    text: str
    branch: str | None
    date: str | None  # when it was first written
    author: str | None  # from git, so None until the handoff is committed
    file: str  # the last handoff that names it, from the project's root
    is_here: bool  # whether it is this branch's to do
    line: int = 0  # of its section, if it stands in the context alone


class Lineage:
    """The branch that is checked out, and the branches that it came from."""

    def __init__(self, catalogue: Catalogue, sessions: list[SessionFacts]) -> None:
        self._catalogue, self._sessions = catalogue, sessions
        self._current = [session for session in sessions if session.is_current]
        self._branches = Branches(catalogue.workspace.checkout)
        self.branch = self._branches.current
        self._own_names = self._names_of(self.branch) if self.branch else set()

    def owns(self, session: SessionFacts) -> bool:
        """Whether a handoff was written on this branch, or names none."""
        return not session.branch or session.branch in self._own_names

    def nearest(self, handoffs: Iterable[SessionFacts]) -> set[str | None]:
        """Return the names of the nearest branch, from this one back, that has one of the handoffs.

        None and "" are always among them, since a handoff that names no branch speaks for every branch.
        """
        named = {session.branch for session in handoffs if session.branch}
        found = next((names for names in self._ancestry() if names & named), ()) if named else ()
        return {None, "", *found}

    def heir(self, session: SessionFacts) -> SessionFacts:
        """Count a finished branch's handoff among those of the branch that it was merged into."""
        name, known = session.branch, self._branches
        if not (name and self.branch) or self.owns(session) or name in TRUNKS or not known.is_finished(name):
            return session
        trunk = next(filter(known.exists, known.trunks), self.branch)
        is_merged_here = self.branch in known.trunks or session.source_file in known.beyond_trunk
        return session._replace(branch=self.branch if is_merged_here else trunk)

    def last_handoff(self, without: Collection[str] = ()) -> history.Handoff | None:
        """Return the last handoff that speaks for this branch, or else of any, leaving some files out."""
        current = [session for session in self._current if session.source_file not in without]
        names = self.nearest(current)
        ours = [session for session in current if session.branch in names]
        return history.last_among(self._catalogue, ours or current)

    def _ancestry(self) -> Iterator[set[str]]:
        """Yield each branch's names, the nearest branch first. Git is asked only as far as is needed."""
        yield self._own_names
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
            others = set(TRUNKS).intersection(one.branch for one in self._current) - names
            names |= {other for other in others if not self._branches.exists(other)}
        return names

    @cached_property
    def _by_history(self) -> list[str]:
        """The ancestry of a branch from another clone: the branches it is stacked on, then the trunks."""
        trunks = self._branches.trunks
        others = {
            one.source_file: one.branch
            for one in self._sessions
            if one.branch and not self.owns(one) and one.branch not in trunks
        }
        folders = sorted({posixpath.dirname(file) or "." for file in others})
        newest: dict[str, str] = {}
        for commit, file in self._branches.unmerged_additions(folders) if others else ():
            if file in others:
                newest.setdefault(others[file], commit)
        # After a squash merge or a cherry-pick, a handoff is in a commit that its own branch lacks.
        return [*(name for name, commit in newest.items() if self._branches.holds(name, commit)), *trunks]


class OpenSteps:
    """The steps and questions that the handoffs leave open. Use it within one `Catalogue.read_snapshot`."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue, self.sessions = catalogue, queries.sessions(catalogue)
        self.lineage = Lineage(catalogue, self.sessions)
        counted = history.still_counting(catalogue, self.sessions)
        self._handoffs = {session: self._read_items(session.number) for session in reversed(counted)}
        self.open = self._find_open()  # those of the newest handoff first, in its order
        self.questions = [item for item in self.open.values() if item.kind == Kind.QUESTION]
        self.here, self.elsewhere = self._split_steps()

    def focuses(self) -> dict[str, list[str]]:
        """Return the focus that each handoff gives for this branch, by its file, the newest first."""
        given = {one: items.focus for one, items in self._handoffs.items() if items.focus and one.is_current}
        names = self.lineage.nearest(given)
        return {session.source_file: focus for session, focus in given.items() if session.branch in names}

    @property
    def closed(self) -> set[Key]:
        return {(kind, name) for items in self._handoffs.values() for kind, name, _, _ in items.closed}

    @cached_property
    def closed_in_context(self) -> set[Key]:
        """What a handoff closed without removing it from `context.md`, where it may still stand."""
        leaving = (items for items in self._handoffs.values() if items.leaves_context)
        return {(kind, name) for items in leaving for kind, name, _, _ in items.closed}

    @cached_property
    def contexts(self) -> dict[str, Context]:
        """The files that tell the project's state, by name."""
        found = {}
        for file, version in queries.context_files(self.catalogue).items():
            read = partial(_read_context, self.catalogue, file)
            found[file] = Context(*memo(self.catalogue, "context", read, file=file, inputs=version))
        return found

    @cached_property
    def _own_context(self) -> str | None:
        return next((file for file in self.contexts if file.lower() == CONTEXT), None)

    def points_in_context(self, kind: Kind) -> list[str]:
        """Return the steps or the questions in `context.md`, masked."""
        return self.contexts[self._own_context].points[handoff.SECTION_OF[kind]] if self._own_context else []

    def points_in_contexts(self, section: str) -> list[tuple[str, str]]:
        """Return the file and the text of each point in the contexts' sections with this name."""
        found = [(file, text) for file, context in self.contexts.items() for text in context.points[section]]
        own = [point for point in found if is_own_file(point[0])]
        # A memory bank stands in until the project has a focus and next steps of its own.
        if (section == "focus" and own) or (section == "next" and (own or self.here)):
            return own
        return own + [point for point in found if not is_own_file(point[0])]

    @cached_property
    def _settled(self) -> set[Key]:
        listed = {item.key for item in (*self.here, *self.questions)}
        return {(handoff.SECTION_OF[Kind(kind)], name) for kind, name in listed | self.closed_in_context}

    def settles(self, section: str, text: str) -> bool:
        """Whether a context's point is one that the handoffs list for this branch, or have closed."""
        return (section, handoff.identity(text)) in self._settled

    def _read_items(self, number: int) -> HandoffItems:
        def read() -> HandoffItems:
            return handoff.read_items(self.catalogue.numbered([number])[0])

        return HandoffItems(*memo(self.catalogue, "handoff items", read, entry=number))

    def _find_open(self) -> dict[Key, OpenItem]:
        every = self._handoffs.values()
        opened = {(kind, name, origin) for items in every for kind, name, _, origin in items.opened}
        closed = {(kind, name, origin) for items in every for kind, name, _, origin in items.closed}
        closed_from_here: set[Key] = set()
        mentions = defaultdict(list)
        for session, items in self._handoffs.items():
            for kind, name, text, origin in items.opened if session.is_current else ():
                is_closed = (kind, name, origin) in closed or (kind, name) in closed_from_here
                if not is_closed and not (kind == Kind.QUESTION and self._was_removed(name, session)):
                    mentions[kind, name].append(ItemLine(session, text, origin))
            for kind, name, _, origin in items.closed:
                # A line written by hand names no origin, and a handoff can be renamed.
                # Such a line closes the item in all earlier handoffs.
                if (kind, name, origin) not in opened and origin != CONTEXT_NAME:
                    closed_from_here.add((kind, name))
        return {key: OpenItem(key, found) for key, found in mentions.items()}

    def _was_removed(self, question: str, session: SessionFacts) -> bool:
        """Whether the tool put a question in `context.md` and someone removed it there, which closes it."""
        if self._handoffs[session].leaves_context or session.instant is None:
            return False
        if self._own_context is None or question in self._asked_in_context:
            return False
        # The newest handoff may have been cut short before it reached `context.md`, which then has no link.
        link = f"/{handoff.name_of(session.source_file)})"
        return session is not next(iter(self._handoffs)) or any(
            link in entry.text for entry in self.catalogue.in_file(Level.PROJECT, self._own_context)
        )

    @cached_property
    def _asked_in_context(self) -> set[str]:
        return set(map(handoff.identity, self.points_in_context(Kind.QUESTION)))

    def _split_steps(self) -> tuple[list[OpenItem], list[OpenItem]]:
        """Return this branch's steps, with its own mentions and the first one, and the other branches'."""
        steps = [item for item in self.open.values() if item.kind == Kind.STEP]
        handoffs = {mention.handoff for step in steps for mention in step.mentions}
        heirs = {session: self.lineage.heir(session) for session in handoffs}
        names = self.lineage.nearest(heirs.values())
        here, elsewhere = [], []
        for step in steps:
            if ours := [mention for mention in step.mentions if heirs[mention.handoff].branch in names]:
                here.append(OpenItem(step.key, [*ours, step.mentions[-1]]))
            else:
                elsewhere.append(step)
        # Another branch's repetition must not move a step to the top of this branch's.
        places = {session: place for place, session in enumerate(self._handoffs)}
        return sorted(here, key=lambda step: places[step.latest]), elsewhere


def _read_context(catalogue: Catalogue, source_file: str) -> Context:
    text = catalogue.masked_text(Level.PROJECT, source_file)
    current = sections.blanked(text)
    markdown = scan("".join(current))
    dealt_with = {n for n, line in enumerate(split_lines(text)) if line.strip() and not current[n].strip()}
    for section in filter(None, (sections.find(markdown, name) for name in _CONTEXT_SECTIONS)):
        dealt_with.update(range(section.start, section.end))
    points = {name: sections.points(markdown, name) for name in _CONTEXT_SECTIONS}
    return Context(points, [number + 1 for number in dealt_with])


def list_open(catalogue: Catalogue) -> list[OpenStep]:
    """List this branch's steps, the other branches', and then the questions. Call it within a snapshot."""
    steps = OpenSteps(catalogue)
    authors = find_authors(catalogue, steps.sessions)
    return [
        OpenStep(
            kind=item.kind,
            text=item.text,
            branch=item.latest.branch or None,
            date=item.first.date,
            author=authors.get(item.latest.source_file),
            file=item.latest.source_file,
            is_here=item in steps.here if item.kind == Kind.STEP else steps.lineage.owns(item.latest),
        )
        for item in (*steps.here, *steps.elsewhere, *steps.questions)
    ]


def teammates(catalogue: Catalogue, authors: dict[str, str]) -> dict[str, str]:
    """Return those of the authors who are not this user, whom git may know by two names."""
    if not authors:
        return {}
    root, env = catalogue.workspace.root, catalogue.workspace.env
    settings = git.names(root, "config", "-z", "--get-regexp", r"^user\.(name|email)$") or []
    user = dict(setting.partition("\n")[::2] for setting in settings)
    name, email = (
        env.get(f"GIT_AUTHOR_{key.upper()}") or user.get(f"user.{key}", "").strip()
        for key in ("name", "email")
    )
    others = set(authors.values()) - {_shown(name)}
    mapped = git.run(root, "check-mailmap", "--", f"{name} <{email}>") if others else None
    others.discard(_shown((mapped or "").rpartition(" <")[0]))
    return {file: author for file, author in authors.items() if author in others}


def author_in_context(catalogue: Catalogue, text: str) -> str | None:
    """Return the teammate who committed some words to `context.md`, if it was not this user."""
    words = "[[:space:]]+".join(re.sub(r"[!-/:-@\[-`{-~]", ".", text).split())  # any wrapping, and no syntax
    flags = ("-1", "--format=%aN", "--no-textconv", "--pickaxe-regex")
    asked = ("log", *flags, f"-S{words}", "--", f":(icase){CONTEXT}")
    author = _shown((git.run(catalogue.workspace.root, *asked) or "").strip())
    return teammates(catalogue, {CONTEXT: author} if author else {}).get(CONTEXT)


def _shown(author: str) -> str:
    return shorten(secrets.mask(author), _LONGEST_NAME)


def find_authors(catalogue: Catalogue, sessions: list[SessionFacts]) -> dict[str, str]:
    """Return who committed each handoff, by its file. Only git knows, since the notes hold no user's name."""
    root, files = catalogue.workspace.root, {session.source_file for session in sessions}
    places = sorted({file.rpartition("/")[0] or file for file in files})
    listing = ("--literal-pathspecs", "ls-tree", "-z", "HEAD")
    # The oldest commit of a shallow clone seems to add every file.
    limits = ["--min-parents=1"] if Branches(root).is_shallow else []

    def read_history() -> dict[str, str]:
        committed = set(git.names(root, *listing, "-r", "--name-only", "--", *places) or ())
        added = branches.additions(root, "%aN", limits, places)
        return {file: _shown(name) for name, file in added if file in committed}

    if not (places and (trees := git.run(root, *listing, "--", *places))):
        return {}
    authors = memo(catalogue, "authors", read_history, file=".git", inputs=digest(trees, *limits))
    return {file: authors[file] for file in files & authors.keys()}

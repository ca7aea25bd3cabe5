"""Work out which steps and questions the handoffs leave open, and which of them are this branch's.

A closing line names the handoff that opened its step. So the result depends only on which handoffs
exist, and not on clocks or on the order of merges.
"""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from bmad_plus.base import branches, git
from bmad_plus.base.branches import TRUNKS, Branches
from bmad_plus.base.paths import CONTEXT
from bmad_plus.base.text import digest, shorten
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
_MOST_PATHS_NAMED = 50  # a command line has a limit, so beyond this their folders are named


class Mention(NamedTuple):
    """One line of a handoff that opens or repeats a step or a question."""

    handoff: SessionFacts
    text: str
    origin: str


class OpenItem(NamedTuple):
    """A step or a question, however many handoffs repeat it."""

    kind: str
    identity: str
    mentions: list[Mention]  # the newest first

    @property
    def key(self) -> Key:
        return self.kind, self.identity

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
        """The handoffs that opened it, oldest first: several, if branches did so before they met."""
        return list(dict.fromkeys(mention.origin for mention in reversed(self.mentions)))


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
        self.own_names = self._names_of(self.branch) if self.branch else set()

    def owns(self, session: SessionFacts) -> bool:
        """Whether a handoff was written on this branch, or names none."""
        return not session.branch or session.branch in self.own_names

    def nearest(self, handoffs: Iterable[SessionFacts]) -> set[str | None]:
        """Return the names of the nearest branch, from this one back, that has one of the handoffs.

        None and "" are always among them, since a handoff that names no branch speaks for every branch.
        """
        named = {session.branch for session in handoffs if session.branch}
        found = next((names for names in self._ancestry() if names & named), set()) if named else set()
        return {None, "", *found}

    def inherited(self, session: SessionFacts) -> SessionFacts:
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
        yield self.own_names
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
        self.questions = [item for item in self.open if item.kind == Kind.QUESTION]

    def split_steps(self) -> tuple[list[OpenItem], list[OpenItem]]:
        """Return this branch's steps, with its own mentions and the first one, and the other branches'."""
        steps = [item for item in self.open if item.kind == Kind.STEP]
        handoffs = {mention.handoff for step in steps for mention in step.mentions}
        heirs = {session: self.lineage.inherited(session) for session in handoffs}
        names = self.lineage.nearest(heirs.values())
        here, elsewhere = [], []
        for step in steps:
            if ours := [mention for mention in step.mentions if heirs[mention.handoff].branch in names]:
                here.append(step._replace(mentions=[*ours, step.mentions[-1]]))
            else:
                elsewhere.append(step)
        # Another branch's repetition must not move a step to the top of this branch's.
        places = {session: place for place, session in enumerate(self._handoffs)}
        return sorted(here, key=lambda step: places[step.latest]), elsewhere

    def focuses(self) -> dict[str, list[str]]:
        """Return the focus that each handoff gives for this branch, by its file, the newest first."""
        given = {one: items.focus for one, items in self._handoffs.items() if items.focus and one.is_current}
        names = self.lineage.nearest(given)
        return {session.source_file: focus for session, focus in given.items() if session.branch in names}

    @property
    def closed(self) -> set[Key]:
        return {(kind, name) for items in self._handoffs.values() for kind, name, _, _ in items.closed}

    @property
    def closed_in_context(self) -> set[Key]:
        """What a handoff closed without removing it from `context.md`, where it may still stand."""
        leaving = (items for items in self._handoffs.values() if items.leaves_context)
        return {(kind, name) for items in leaving for kind, name, _, _ in items.closed}

    def points_in_context(self, kind: Kind) -> list[str] | None:
        """Return the steps or the questions in `context.md`, masked. None if there is no such file."""
        return self._section_of_context(handoff.SECTION_OF[kind])

    def _section_of_context(self, name: str) -> list[str] | None:
        files = queries.context_files(self.catalogue)
        file = next((file for file in files if file.lower() == CONTEXT), None)
        if file is None:
            return None

        def read() -> list[str]:
            text = self.catalogue.masked_text(Level.PROJECT, file)
            return sections.points(scan("".join(sections.blanked(text))), name)

        return list(memo(self.catalogue, f"section {name}", read, file=file, inputs=files[file]))

    def _read_items(self, number: int) -> HandoffItems:
        def read() -> HandoffItems:
            return handoff.read_items(self.catalogue.numbered([number])[0])

        return HandoffItems(*memo(self.catalogue, "handoff items", read, entry=number))

    def _find_open(self) -> list[OpenItem]:
        every = self._handoffs.values()
        opened = {(kind, name, origin) for items in every for kind, name, _, origin in items.opened}
        closed = {(kind, name, origin) for items in every for kind, name, _, origin in items.closed}
        closed_from_here: set[Key] = set()
        mentions = defaultdict(list)
        for session, items in self._handoffs.items():
            for kind, name, text, origin in items.opened if session.is_current else ():
                is_closed = (kind, name, origin) in closed or (kind, name) in closed_from_here
                if not is_closed and not (kind == Kind.QUESTION and self._was_removed(name, session)):
                    mentions[kind, name].append(Mention(session, text, origin))
            for kind, name, _, origin in items.closed:
                # A line written by hand names no origin, and a handoff can be renamed.
                # Such a line closes the item in all earlier handoffs.
                if (kind, name, origin) not in opened and origin != CONTEXT_NAME:
                    closed_from_here.add((kind, name))
        return [OpenItem(kind, name, found) for (kind, name), found in mentions.items()]

    def _was_removed(self, question: str, session: SessionFacts) -> bool:
        """Whether the tool put a question in `context.md` and someone removed it there, which closes it."""
        if self._handoffs[session].leaves_context or session.instant is None:
            return False
        if self._asked_in_context is None or question in self._asked_in_context:
            return False
        # The newest handoff may have been cut short before it reached `context.md`, which then has no link.
        link = f"/{handoff.name_of(session.source_file)})"
        is_newest = session is next(iter(self._handoffs))
        return not is_newest or any(link in change for change in self._section_of_context("changes") or ())

    @cached_property
    def _asked_in_context(self) -> set[str] | None:
        questions = self.points_in_context(Kind.QUESTION)
        return None if questions is None else set(map(handoff.identity, questions))


def list_open(catalogue: Catalogue) -> list[OpenStep]:
    """List this branch's steps, the other branches', and then the questions. Call it within a snapshot."""
    steps = OpenSteps(catalogue)
    here, elsewhere = steps.split_steps()
    listed = [
        *((item, True) for item in here),
        *((item, False) for item in elsewhere),
        *((item, steps.lineage.owns(item.latest)) for item in steps.questions),
    ]
    authors = find_authors(catalogue, {item.latest.source_file for item, _ in listed})
    return [
        OpenStep(
            kind=Kind(item.kind),
            text=item.text,
            branch=item.latest.branch or None,
            date=item.first.date,
            author=authors.get(item.latest.source_file),
            file=item.latest.source_file,
            is_here=is_here,
        )
        for item, is_here in listed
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


def find_authors(catalogue: Catalogue, source_files: set[str]) -> dict[str, str]:
    """Return who committed each handoff. Only git knows, since the notes hold no user's name."""
    if not source_files:
        return {}
    root, paths = catalogue.workspace.root, sorted(source_files)
    if len(paths) > _MOST_PATHS_NAMED:
        paths = sorted({f"{posixpath.dirname(file) or '.'}/" for file in paths})
    committed = git.names(root, "--literal-pathspecs", "ls-tree", "-z", "HEAD", "--", *paths) or []
    wanted = source_files & {line.partition("\t")[2] for line in committed}
    # The oldest commit of a shallow clone seems to add every file.
    limits = ["--min-parents=1"] if Branches(root).is_shallow else []

    def read_history() -> dict[str, str]:
        added = branches.additions(root, "%aN", limits, paths)
        return {file: _shown(name) for name, file in added if file in wanted}

    inputs = digest(*limits, *committed, *sorted(wanted))
    return dict(memo(catalogue, "authors", read_history, file=".git", inputs=inputs)) if wanted else {}

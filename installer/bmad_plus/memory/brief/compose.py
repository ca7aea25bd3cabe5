"""Gather the brief's lines from the handoffs, git, the context, the notes and the brain."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date
from itertools import islice, zip_longest

from bmad_plus.base import files, git, trust, worktree
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import digest_of_bytes, plural, shorten
from bmad_plus.brain import stacks
from bmad_plus.brain.detect import GLOBAL, Brain, path_hash
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.formats.markdown import scan
from bmad_plus.language import headings
from bmad_plus.memory import learn
from bmad_plus.memory.brief import notes
from bmad_plus.memory.brief.budget import DEFAULT_BUDGET, Brief, Line, Priority, Topic, fit, rank_lines
from bmad_plus.memory.guarding import in_force
from bmad_plus.memory.handoffs import open_steps
from bmad_plus.memory.handoffs.history import Handoff, NewerWork
from bmad_plus.memory.handoffs.open_steps import OpenItem, OpenStep, OpenSteps
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import sections
from bmad_plus.notes.entry import NOT_ORDERS, Level, NoteLayout, NoteType
from bmad_plus.notes.handoff import SECTION_OF
from bmad_plus.secrets import secrets

_CONTEXT_SECTIONS = {
    "identity": (Priority.IDENTITY, Topic.PROJECT),
    "focus": (Priority.FOCUS, Topic.FOCUS),
    "next": (Priority.STEPS_IN_CONTEXT, Topic.NEXT_STEPS),
    "questions": (Priority.QUESTIONS, Topic.QUESTIONS),
    "issues": (Priority.ISSUES, Topic.ISSUES),
    "architecture": (Priority.ARCHITECTURE, Topic.ARCHITECTURE),
}
_LONGEST_POINT, _FOCUS_SEARCHED = 320, 60
_SUBJECTS_SHOWN, _FILES_SHOWN = 3, 12
_LONGEST_STEP, _LONGEST_OF_OTHERS = 520, 160
_MOST_OFFERED = {Topic.NEXT_STEPS: 40, Topic.QUESTIONS: 40, Topic.OTHER_BRANCHES: 12}
_OPEN_SHARES = {
    Topic.NEXT_STEPS: {Priority.FIRST_STEPS: 2, Priority.MORE_STEPS: 8},
    Topic.QUESTIONS: {Priority.QUESTIONS: 5},
    Topic.OTHER_BRANCHES: {Priority.OTHER_BRANCHES: 5},
}
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_USUAL_IN_A_CARD = {"status": "active", "stack": "Unknown", "notes": ""}  # these go without saying
_FRAME = f"# Memory brief\n{NOT_ORDERS}\n"
_COMMITS_LOOKED_AT = 5


def brief(memory: Memory, budget: int, shown: Collection[str] = ()) -> Brief:
    """Return the brief, in `budget` bytes at most. The notes whose ids are in `shown` get only a title."""
    catalogue = memory.everyday_catalogue()
    return catalogue.read_snapshot(lambda: _compose(catalogue, memory.brain, budget, shown))


def open_in_context(catalogue: Catalogue) -> Iterator[OpenStep]:
    """Yield the steps and questions that the brief takes from the context, and not from a handoff."""
    steps = OpenSteps(catalogue)
    for kind, name in SECTION_OF.items():
        for file, text in steps.points_in_contexts(name):
            if not steps.settles(name, text):
                entries = catalogue.in_file(Level.PROJECT, file)
                line = next((entry.line for entry in entries if headings.section_of(entry.ref) == name), 0)
                yield OpenStep(kind, text, None, None, None, file, is_here=True, line=line)


def subagent_brief(memory: Memory, budget: int) -> Brief:
    """Return the guards, the pinned notes and the rules. A subagent has its task, and needs no next steps."""
    catalogue = memory.everyday_catalogue()
    lines, _ = catalogue.read_snapshot(lambda: notes.knowledge_lines(catalogue, [], budget, ()))
    standing = [line for line in lines if line.is_standing or line.topic == Topic.PINNED]
    guards = in_force.opening(catalogue, DEFAULT_BUDGET // 2)  # as many as its parent was told
    return fit(guards + _FRAME, standing, Counter(), budget + len(guards.encode()))


def _compose(catalogue: Catalogue, brain: Brain | None, budget: int, shown: Collection[str]) -> Brief:
    recap = _Recap(catalogue)
    work, context = NewerWork(catalogue.workspace, recap.last), list(recap.context_lines())
    planned = [line.text for line in context if line.topic in (Topic.FOCUS, Topic.NEXT_STEPS)]
    # The handoffs and the context take turns, so that a long list in one does not crowd the other out.
    subjects = [text for pair in zip_longest(recap.subjects, planned) for text in pair if text]
    commits = work.commits[:_COMMITS_LOOKED_AT] if recap.last else []
    changed = [*work.uncommitted, *(name for commit in commits for name in commit.files)]
    relevant = notes.relevant_notes(catalogue, subjects, changed)
    lines, unlisted = notes.knowledge_lines(catalogue, relevant, budget, shown)
    lines += [*recap.handoff_lines(), *_work_lines(work), *context, *_project_lines(catalogue, brain)]
    lines += [Line(Priority.POINTERS, Topic.MORE, text) for text in _pointers(catalogue, brain, work)]
    return fit(in_force.opening(catalogue, budget // 2) + _FRAME, lines, unlisted + recap.unlisted, budget)


class _Recap:
    """What the handoffs and the context say to this branch."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._steps = steps = OpenSteps(catalogue)
        self._authors = open_steps.find_authors(catalogue, steps.sessions)
        self._theirs = open_steps.teammates(catalogue, self._authors)
        self.last = steps.lineage.last_handoff()
        focuses = {} if catalogue.config.layout == NoteLayout.LOG else steps.focuses()  # or see `context.md`
        own_focus = [file for file in focuses if file not in self._theirs][:1]
        self._focus = [
            _credited(text, self._theirs.get(file))
            for file in dict.fromkeys([*own_focus, *islice(focuses, 1)])
            for text in focuses[file]
        ]
        self.subjects = [*self._focus, *(item.text for item in steps.here)]
        self._open = {
            Topic.NEXT_STEPS: steps.here,
            Topic.QUESTIONS: steps.questions,
            Topic.OTHER_BRANCHES: _in_turns(steps.elsewhere),
        }
        self.unlisted = Counter(
            {topic: len(self._open[topic][most:]) for topic, most in _MOST_OFFERED.items()}
        )

    def handoff_lines(self) -> Iterator[Line]:
        """Yield the last handoff (and this user's last, if that is another), the focus, and what is open."""
        is_theirs = self.last and self.last.entry.source_file in self._theirs
        mine = self._steps.lineage.last_handoff(without=self._theirs) if is_theirs else None
        for handoff in filter(None, (mine, self.last)):
            yield from self._told_by(handoff)
        yield from rank_lines(Priority.FOCUS, Topic.FOCUS, self._focus)
        for topic, items in self._open.items():
            texts = (self._describe(item, topic) for item in items[: _MOST_OFFERED[topic]])
            yield from rank_lines(_OPEN_SHARES[topic], topic, texts)

    def context_lines(self) -> Iterator[Line]:
        """Yield the lines from `context.md`, and from its like in another tool's memory bank."""
        catalogue, steps = self._catalogue, self._steps
        for name, (priority, topic) in _CONTEXT_SECTIONS.items():
            points = [] if topic == Topic.FOCUS and self._focus else steps.points_in_contexts(name)
            texts = [self._point(topic, file, text) for file, text in points]
            lines = rank_lines({priority: 3, Priority.MORE_CONTEXT: 3}, topic, texts)
            yield from (line for line in lines if not steps.settles(name, points[line.position][1]))
        others = [
            _shortened(notes.summarise(entry._replace(text="".join(sections.blanked(entry.text)))))
            for file, context in steps.contexts.items()
            for entry in catalogue.in_file(Level.PROJECT, file)
            if entry.type == NoteType.CONTEXT and entry.is_current
            if not headings.section_of(entry.ref) and entry.line not in context.dealt_with
        ]
        yield from rank_lines({Priority.OTHER_CONTEXT: 4}, Topic.PROJECT, others)
        if not queries.has_current_notes(catalogue):
            yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
        elif not steps.contexts:
            yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")

    def _point(self, topic: Topic, file: str, text: str) -> str:
        text = _shortened(text) if is_own_file(file) else f"{shorten(text, _LONGEST_POINT)} ({file})"
        if topic == Topic.FOCUS and self._theirs:  # a teammate's handoff may have replaced it
            start = text[:_FOCUS_SEARCHED].rstrip("…")
            return _credited(text, open_steps.author_in_context(self._catalogue, start))
        return text

    def _describe(self, item: OpenItem, topic: Topic) -> str:
        """Return an open item's text, with its branch, its author and its age where they are news."""
        author, longest = self._theirs.get(item.first.source_file), _LONGEST_STEP
        if topic == Topic.OTHER_BRANCHES:
            author, longest = self._authors.get(item.latest.source_file) or author, _LONGEST_OF_OTHERS
        branch = None if self._steps.lineage.owns(item.latest) else item.latest.branch
        is_carried = self.last is None or item.first != self.last.session
        today = self._catalogue.workspace.today
        days = (today - date.fromisoformat(item.first.date)).days if item.first.date else 0
        age = f"{plural(days, 'day')} old" if days > 0 and (branch or is_carried) else None
        remark = ", ".join(filter(None, [branch and f"on {branch}", author and f"by {author}", age]))
        return f"{shorten(item.text, longest)} ({remark})" if remark else item.text

    def _told_by(self, handoff: Handoff) -> Iterator[Line]:
        entry, markdown = handoff.entry, scan(handoff.entry.text)
        topic = shorten(handoff.front.get("topic") or entry.title, 100)
        if not self._steps.lineage.owns(handoff.session):
            topic += f", on {handoff.session.branch}"
        if teammate := self._theirs.get(entry.source_file):
            topic += f", by {teammate}"
        file = entry.source_file.removeprefix(f"{MEMORY}/")
        yield Line(Priority.LAST_HANDOFF, Topic.LAST_HANDOFF, f"{entry.date or 'Undated'}: {topic} ({file})")
        told = sections.points(markdown, "changes")
        if not (told or sections.points(markdown, "next")):
            if handoff.session.branch is None:  # it may be plain prose
                told = sections.paragraphs(markdown, 0, len(markdown.lines))
            else:
                told = sections.points(markdown, "decisions")
        pending_first = sorted(told, key=lambda text: not text.startswith("[pending]"))
        credited = (_credited(text, teammate) for text in pending_first)
        yield from rank_lines(Priority.WHAT_CHANGED, Topic.LAST_HANDOFF, credited)


def _credited(text: str, teammate: str | None) -> str:
    return f"{shorten(text, _LONGEST_POINT)} (by {teammate})" if teammate else text


def _in_turns(steps: list[OpenItem]) -> list[OpenItem]:
    """Put each branch's first step before any branch's second, so that a busy branch hides no other."""
    seen = Counter[str | None]()

    def turn(step: OpenItem) -> int:
        seen[step.latest.branch] += 1
        return seen[step.latest.branch]

    return sorted(steps, key=turn)


def _shortened(point: str) -> str:
    """Shorten a point of the context, to leave room for the notes. Its file stays at its end."""
    source = re.search(r" \([^()]+\.md\w*(?::\d+)?\)$", point)
    ending = source[0] if source else ""
    return shorten(point.removesuffix(ending), _LONGEST_POINT) + ending


def _work_lines(work: NewerWork) -> Iterator[Line]:
    if work.refusal:
        yield Line(Priority.NEWER_WORK, Topic.NEWER_WORK, f"Unknown. {work.refusal}")
    if work.handoff and work.commits:
        count = plural(len(work.commits), "commit")
        if len(work.commits) == git.COMMITS_READ:
            count += " or more"
        subjects = "; ".join(secrets.mask(commit.subject) for commit in work.commits[:_SUBJECTS_SHOWN])
        text = f"{count} newer than the handoff, the latest: {subjects}"
        yield Line(Priority.NEWER_WORK, Topic.NEWER_WORK, shorten(text, 300))
    else:
        for place, commit in enumerate(work.recent[:_SUBJECTS_SHOWN]):
            day, subject = date.fromtimestamp(commit.time), shorten(secrets.mask(commit.subject), 90)
            yield Line(Priority.COMMITS, Topic.COMMITS, f"{commit.hash[:7]} {day} {subject}", place)
    if edited := work.edited:
        names = edited if len(edited) <= _FILES_SHOWN else [*edited[:_FILES_SHOWN], "…"]
        text = f"{plural(len(edited), 'uncommitted file')}: {', '.join(names)}"
        yield Line(Priority.NEWER_WORK, Topic.NEWER_WORK, shorten(text, 400))


def _pointers(catalogue: Catalogue, brain: Brain | None, work: NewerWork) -> Iterator[str]:
    root = catalogue.workspace.root
    if instructions := [name for name in _INSTRUCTION_FILES if os.path.isfile(root / name)]:
        yield f"Project instructions: {', '.join(instructions)}"
    if work.may_have_new_notes and (new := worktree.untracked_notes(root)):
        yield f"Not in git yet, so no teammate has them: {plural(len(new), 'file')} in {MEMORY}/."
    if reminder := learn.reminder(catalogue.workspace):
        yield reminder
    yield f'Notes are in {MEMORY}/. Search them with `bmad-plus memory recall "QUESTION"`.'
    if brain and brain.type != GLOBAL:
        yield f"Shared brain, to read before using it: {brain.entry_point() or brain.path}"


def _project_lines(catalogue: Catalogue, brain: Brain | None) -> Iterator[Line]:
    """Yield the project's name, and from the brain its card and the user's preferences."""
    root, project = catalogue.workspace.root, catalogue.project_name
    stack = ", ".join(stacks.stacks_of([root / name for name in os.listdir(root) if stacks.marker_of(name)]))
    yield Line(Priority.NAME, Topic.PROJECT, f"{project} ({stack})" if stack else project)
    if brain is None:
        return
    card = _read_values(catalogue, brain, f"projects/{path_hash(root)}.yaml")
    told = [
        f"{name}: {card[name]}"
        for name, usual in _USUAL_IN_A_CARD.items()
        if card.get(name, usual) not in (usual, stack)
    ]
    if told:
        yield Line(Priority.CARD, Topic.PROJECT, shorten(f"Card: {'; '.join(told)}", 500))
    identity = _read_values(catalogue, brain, "identity.yaml")
    preferences = [
        f"{name.replace('_', ' ')}: {value}" for name, value in identity.items() if name != "created"
    ]
    yield from rank_lines({Priority.PREFERENCES: 8}, Topic.PREFERENCES, preferences)
    preferred = catalogue.in_file(Level.BRAIN, "stack-preferences.md")
    texts = [shorten(entry.text.lstrip("-*# "), 240) for entry in preferred if entry.is_current]
    yield from rank_lines(Priority.STACK_PREFERENCES, Topic.PREFERENCES, texts)


def _read_values(catalogue: Catalogue, brain: Brain, name: str) -> dict[str, str]:
    """Return the masked values of a brain's YAML file. The memo spares loading the libraries."""

    def parse() -> dict[str, str]:
        from bmad_plus.formats import yaml

        values = yaml.as_typed(files.decode(data, path).text, path).items()
        # A key may be what shows its value to be a secret.
        return {key: secrets.mask(f"{key}: {value}").removeprefix(f"{key}: ") for key, value in values}

    path = brain.path / name
    try:
        data = b"" if trust.leaves(path, brain.path) else files.read_bytes(path, files.YAML_LIMIT) or b""
        return dict(memo(catalogue, "values", parse, file=name, inputs=digest_of_bytes(data))) if data else {}
    except UnreadableError as error:
        catalogue.workspace.warn(str(error))
        return {}

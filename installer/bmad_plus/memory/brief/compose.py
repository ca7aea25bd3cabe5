"""Gather the brief's lines, and fit them into its budget.

The brief's state of things, from `context.md` and its like.

The brief's lines about the project and its user.

What the handoffs say to this branch, and the work that has happened since the last one.
"""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date, datetime
from itertools import filterfalse, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.base import files, git, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import digest, plural, shorten, split_lines
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain import stacks
from bmad_plus.brain.detect import GLOBAL, Brain, path_hash
from bmad_plus.catalogue import memo, queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.database import CONTEXT_POINTS
from bmad_plus.formats.markdown import scan
from bmad_plus.language import headings
from bmad_plus.memory.brief import budget, notes
from bmad_plus.memory.brief.budget import Brief, Line, Priority, Topic, fit, ranked
from bmad_plus.memory.handoffs import history, open_steps
from bmad_plus.memory.handoffs.history import Handoff, NewerWork
from bmad_plus.memory.handoffs.open_steps import Key, Point
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import entry, handoff, sections
from bmad_plus.notes.entry import NOT_ORDERS, Level, NoteType
from bmad_plus.notes.handoff import Kind, branch_of
from bmad_plus.sources import config

_SHOWN = {
    "identity": (Priority.IDENTITY, Topic.PROJECT),
    "focus": (Priority.FOCUS, Topic.FOCUS),
    "next": (Priority.STEPS_IN_CONTEXT, Topic.NEXT_STEPS),
    "questions": (Priority.QUESTIONS, Topic.QUESTIONS),
    "issues": (Priority.ISSUES, Topic.ISSUES),
    "architecture": (Priority.ARCHITECTURE, Topic.ARCHITECTURE),
}
_SAID_ONCE = ("focus", "next")
_LINES_DEALT_WITH = "lines"  # those that are outdated, or in a section above
_LONGEST_POINT = 320
_FIRST_POINTS, _MORE_POINTS = 3, 3


def context_lines(catalogue: Catalogue, has_steps: bool) -> Iterator[Line]:
    files = queries.context_files(catalogue)
    by_file = memo.each(catalogue, CONTEXT_POINTS, files, lambda file: _read(catalogue, file))
    for name, (priority, topic) in _SHOWN.items():
        shares = {priority: _FIRST_POINTS, Priority.MORE_CONTEXT: _MORE_POINTS}
        texts = [text for file, points in by_file.items() if is_own_file(file) for text in points[name]]
        # A memory bank stands in until the project has a focus and next steps of its own.
        if name not in _SAID_ONCE or not (texts or (name == "next" and has_steps)):
            for file in filterfalse(is_own_file, by_file):
                texts += (f"{shorten(text, _LONGEST_POINT)} ({file})" for text in by_file[file][name])
        yield from ranked(shares, topic, texts)
    others = [
        notes.summary(entry._replace(text="".join(sections.blanked(entry.text))))
        for entry in catalogue.entries(Filters(NoteType.CONTEXT, level=Level.PROJECT))
        if entry.source_file in files and entry.is_current and not headings.section_of(entry.ref)
        if entry.line not in by_file[entry.source_file][_LINES_DEALT_WITH]
    ]
    yield from ranked(budget.OTHER_CONTEXT, Topic.PROJECT, others)
    if not queries.has_current_notes(catalogue):
        yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
    elif not files:
        yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")


def shortened(line: Line) -> Line:
    """A long `context.md` must leave room for the notes. Where a point comes from stays at its end."""
    source = re.search(r" \([^()]+\.md\w*(?::\d+)?\)$", line.text)
    ending = source[0] if source else ""
    return line._replace(text=shorten(line.text.removesuffix(ending), _LONGEST_POINT) + ending)


def _read(catalogue: Catalogue, source_file: str) -> dict[str, Any]:
    text = catalogue.masked_text(Level.PROJECT, source_file)
    current = sections.blanked(text)
    markdown = scan("".join(current))
    dealt_with = {n for n, line in enumerate(split_lines(text)) if line.strip() and not current[n].strip()}
    for section in filter(None, (sections.find(markdown, name) for name in _SHOWN)):
        dealt_with.update(range(section.start, section.end))
    points = {name: sections.points(markdown, name) for name in _SHOWN}
    return {**points, _LINES_DEALT_WITH: sorted(number + 1 for number in dealt_with)}


_SUBJECTS_SHOWN, _FILES_SHOWN, _COMMITS_SHOWN = 3, 12, 10
_LONGEST_STEP, _LONGEST_OF_OTHERS = 520, 160
_KIND_OF = {Topic.NEXT_STEPS: Kind.STEP, Topic.QUESTIONS: Kind.QUESTION}


class Recap(NamedTuple):
    last: Handoff | None
    lines: list[Line]
    unlisted: Counter[Topic]
    subjects: list[str]  # the focus and this branch's steps, without remarks such as their age
    settled: set[Key]

    def overrules(self, line: Line) -> bool:
        """Whether a line from `context.md` is said here already, or is out of date."""
        if line.topic == Topic.FOCUS:
            return any(own.topic == Topic.FOCUS for own in self.lines)
        return line.topic in _KIND_OF and (_KIND_OF[line.topic], handoff.identity(line.text)) in self.settled


def recap_session(catalogue: Catalogue) -> Recap:
    workspace, now = catalogue.workspace, open_steps.summarise_branch(catalogue)
    # In the log layout the focus is in `context.md`.
    focus = now.focus if now.focus and config.layout_of(workspace) != entry.NoteLayout.LOG else []
    by_file = open_steps.find_authors(catalogue, {point.file for point in now.elsewhere.first})

    def line_of(point: Point, longest: int = _LONGEST_STEP, author: str | None = None) -> str:
        branch = None if point.branch in now.own_names else point.branch
        age = _age(point, workspace.today) if branch or point.is_carried else None
        remark = ", ".join(filter(None, [branch and f"on {branch}", author and f"by {author}", age]))
        return f"{shorten(point.text, longest)} ({remark})" if remark else point.text

    others = [line_of(point, _LONGEST_OF_OTHERS, by_file.get(point.file)) for point in now.elsewhere.first]
    lines = [
        *(_of_handoff(now.last, now.own_names) if now.last else ()),
        *ranked(Priority.FOCUS, Topic.FOCUS, focus),
        *ranked(budget.STEPS, Topic.NEXT_STEPS, map(line_of, now.steps.first)),
        *ranked(Priority.QUESTIONS, Topic.QUESTIONS, map(line_of, now.questions.first)),
        *ranked(Priority.OTHER_BRANCHES, Topic.OTHER_BRANCHES, others),
    ]
    unlisted = Counter[Topic]()
    unlisted[Topic.NEXT_STEPS] = now.steps.left_out
    unlisted[Topic.QUESTIONS] = now.questions.left_out
    unlisted[Topic.OTHER_BRANCHES] = now.elsewhere.left_out
    return Recap(now.last, lines, unlisted, [*focus, *(point.text for point in now.steps.first)], now.settled)


def _age(point: Point, today: date) -> str | None:
    days = (today - date.fromisoformat(point.date)).days if point.date else 0
    return f"{plural(days, 'day')} old" if days > 0 else None


def _of_handoff(handoff: Handoff, own_names: set[str]) -> Iterator[Line]:
    entry, markdown = handoff.entry, handoff.markdown
    topic = shorten(markdown.front.get("topic") or entry.title, 100)
    if (branch := branch_of(markdown.front)) and branch not in own_names:
        topic += f", on {branch}"
    file = entry.source_file.removeprefix(f"{MEMORY}/")
    yield Line(Priority.LAST_HANDOFF, Topic.LAST_HANDOFF, f"{entry.date or 'Undated'}: {topic} ({file})")
    told = sections.points(markdown, "changes")
    if not (told or sections.points(markdown, "next")):
        if branch is None:  # it may be plain prose
            told = sections.paragraphs(markdown, 0, len(markdown.lines))
        else:
            told = sections.points(markdown, "decisions")
    pending_first = sorted(told, key=lambda text: not text.startswith("[pending]"))
    yield from ranked(Priority.WHAT_CHANGED, Topic.LAST_HANDOFF, pending_first)


def of_work(work: NewerWork, has_handoff: bool) -> Iterator[Line]:
    if not has_handoff and (work.commits or work.edited):
        text = "None yet, so no handoff covers the commits and changes below."
        yield Line(Priority.NEWER_WORK, Topic.LAST_HANDOFF, text)
    yield from ranked(Priority.NEWER_WORK, Topic.NEWER_WORK, _newer(work, has_handoff))
    recent = [
        f"{commit.hash[:7]} {datetime.fromtimestamp(commit.time).date()} {shorten(commit.subject, 90)}"
        for commit in work.recent[:_COMMITS_SHOWN]
    ]
    yield from ranked(budget.COMMITS, Topic.COMMITS, recent)


def _newer(work: NewerWork, has_handoff: bool) -> Iterator[str]:
    if work.refusal:
        yield f"Unknown. {work.refusal}"
    if has_handoff and work.commits:
        count = plural(len(work.commits), "commit")
        if len(work.commits) == git.COMMITS_READ:
            count += " or more"
        subjects = "; ".join(commit.subject for commit in work.commits[:_SUBJECTS_SHOWN])
        yield shorten(f"{count} newer than the handoff, the latest: {subjects}", 300)
    if work.edited:
        names = work.edited if len(work.edited) <= _FILES_SHOWN else [*work.edited[:_FILES_SHOWN], "…"]
        yield shorten(f"{plural(len(work.edited), 'uncommitted file')}: {', '.join(names)}", 400)


_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_USUAL_IN_A_CARD = {"status": "active", "stack": "Unknown", "notes": ""}  # these go without saying


def of_project(workspace: Workspace) -> Iterator[Line]:
    root, project = workspace.root, config.name_of(workspace)
    markers = [root / name for name in os.listdir(root) if stacks.marker_of(name)]
    stack = ", ".join(stacks.stacks_of(markers))
    yield Line(Priority.NAME, Topic.PROJECT, f"{project} ({stack})" if stack else project)
    if instructions := [name for name in _INSTRUCTION_FILES if os.path.isfile(root / name)]:
        yield Line(Priority.POINTERS, Topic.MORE, f"Project instructions: {', '.join(instructions)}")
    text = f'Notes are in {MEMORY}/. Search them with `bmad-plus memory recall "QUESTION"`.'
    yield Line(Priority.POINTERS, Topic.MORE, text)


def of_brain(catalogue: Catalogue, brain: Brain) -> Iterator[Line]:
    if brain.type != GLOBAL:
        text = f"Shared brain, to read before using it: {brain.entry_point() or brain.path}"
        yield Line(Priority.POINTERS, Topic.MORE, text)
    card = _values(catalogue, "card", brain, f"projects/{path_hash(catalogue.workspace.root)}.yaml")
    told = [
        f"{name}: {card[name]}" for name, usual in _USUAL_IN_A_CARD.items() if card.get(name, usual) != usual
    ]
    if told:
        yield Line(Priority.CARD, Topic.PROJECT, shorten(f"Card: {'; '.join(told)}", 500))
    identity = _values(catalogue, "identity", brain, "identity.yaml")
    preferences = [
        f"{name.replace('_', ' ')}: {value}" for name, value in identity.items() if name != "created"
    ]
    yield from ranked(budget.PREFERENCES, Topic.PREFERENCES, preferences)
    preferred = [
        entry for entry in catalogue.in_file(Level.BRAIN, "stack-preferences.md") if entry.is_current
    ]
    texts = [shorten(entry.text.lstrip("-*# "), 240) for entry in preferred]
    yield from ranked(Priority.STACK_PREFERENCES, Topic.PREFERENCES, texts)


def _values(catalogue: Catalogue, purpose: str, brain: Brain, name: str) -> dict[str, str]:
    """A YAML file's values in words. They are remembered, since loading the YAML library is slow."""
    path = brain.path / name
    try:
        text = None if trust.leaves(path, brain.path) else files.read_text(path, files.YAML_LIMIT)
        if not text:
            return {}
        return dict(memo.one(catalogue, purpose, digest(text), lambda: _in_words(text, path)))
    except UnreadableError as error:
        catalogue.workspace.warn(str(error))
        return {}


def _in_words(text: str, path: Path) -> dict[str, str]:
    from bmad_plus.formats import yaml
    from bmad_plus.secrets import secrets

    told = yaml.as_typed(text, path).items()  # a key may be what shows its value to be a secret
    return {name: secrets.mask(f"{name}: {value}").removeprefix(f"{name}: ") for name, value in told}


_FRAME = f"# Memory brief\n{NOT_ORDERS}\n"
_COMMITS_LOOKED_AT = 5


def brief(memory: Memory, budget: int, shown: Collection[str] = ()) -> Brief:
    return compose(
        memory.everyday_catalogue(), memory.brain, git.state(memory.workspace.checkout), budget, shown
    )


def compose(
    catalogue: Catalogue, brain: Brain | None, in_git: git.State, budget: int, shown: Collection[str]
) -> Brief:
    return catalogue.read_snapshot(lambda: _compose(catalogue, brain, in_git, budget, shown))


def _compose(
    catalogue: Catalogue, brain: Brain | None, in_git: git.State, budget: int, shown: Collection[str]
) -> Brief:
    recap = recap_session(catalogue)
    work = history.since(catalogue.workspace, recap.last, in_git)
    has_steps = any(line.topic == Topic.NEXT_STEPS for line in recap.lines)
    state = [shortened(line) for line in context_lines(catalogue, has_steps) if not recap.overrules(line)]
    planned = [line.text for line in state if line.topic in (Topic.FOCUS, Topic.NEXT_STEPS)]
    committed = [name for commit in work.commits[:_COMMITS_LOOKED_AT] for name in commit.files]
    changed = [*work.uncommitted, *(committed if recap.last else ())]
    relevant = notes.relevant_notes(catalogue, _focus_and_steps(recap.subjects, planned), changed)
    lines, unlisted = notes.knowledge_lines(catalogue, relevant, budget, shown)
    lines += [*recap.lines, *of_work(work, recap.last is not None), *state]
    lines += of_project(catalogue.workspace)
    if brain:
        lines += of_brain(catalogue, brain)
    return fit(_FRAME, lines, unlisted + recap.unlisted, budget)


def _focus_and_steps(of_handoffs: list[str], of_context: list[str]) -> list[str]:
    """In turns, so that a long list of one kind does not crowd the other out."""
    return [text for pair in zip_longest(of_handoffs, of_context) for text in pair if text]

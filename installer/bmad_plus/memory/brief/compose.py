"""Gather the brief's lines from the handoffs, git, the context, the notes and the brain."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import date, datetime
from functools import partial
from itertools import islice, zip_longest
from typing import NamedTuple

from bmad_plus.base import files, git, trust, worktree
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.text import digest_of_bytes, plural, shorten, split_lines
from bmad_plus.brain import stacks
from bmad_plus.brain.detect import GLOBAL, Brain, path_hash
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.memo import memo
from bmad_plus.formats.markdown import scan
from bmad_plus.language import headings
from bmad_plus.memory import learn
from bmad_plus.memory.brief import notes
from bmad_plus.memory.brief.budget import DEFAULT_BUDGET, Brief, Line, Priority, Topic, fit, rank_lines
from bmad_plus.memory.guarding import in_force
from bmad_plus.memory.handoffs import history, open_steps
from bmad_plus.memory.handoffs.history import Handoff, NewerWork
from bmad_plus.memory.handoffs.open_steps import Key, OpenItem, OpenStep, OpenSteps
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import handoff, sections
from bmad_plus.notes.entry import NOT_ORDERS, Level, NoteLayout, NoteType
from bmad_plus.notes.handoff import Kind, branch_of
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
_MOST_OFFERED, _MOST_OF_OTHERS = 40, 12
_SUBJECTS_SHOWN, _FILES_SHOWN = 3, 12
_LONGEST_STEP, _LONGEST_OF_OTHERS = 520, 160
_STEP_SHARES = {Priority.FIRST_STEPS: 2, Priority.MORE_STEPS: 8}
_KIND_OF = {Topic.NEXT_STEPS: Kind.STEP, Topic.QUESTIONS: Kind.QUESTION}
_INSTRUCTION_FILES = ("AGENTS.md", "CLAUDE.md")
_USUAL_IN_A_CARD = {"status": "active", "stack": "Unknown", "notes": ""}  # these go without saying
_FRAME = f"# Memory brief\n{NOT_ORDERS}\n"
_COMMITS_LOOKED_AT = 5
_Points = dict[str, dict[str, list[str]]]  # by file, and then by section


class _Recap(NamedTuple):
    """What the handoffs say to this branch."""

    last: Handoff | None
    lines: list[Line]
    unlisted: Counter[Topic]
    subjects: list[str]  # the focus and this branch's steps, without remarks such as their age
    settled: set[Key]  # what `context.md` need not say: it is listed here, or closed
    has_teammates: bool

    def overrules(self, topic: Topic, text: str) -> bool:
        """Whether a line from `context.md` is said here already, or is out of date."""
        if topic == Topic.FOCUS:
            return any(own.topic == Topic.FOCUS for own in self.lines)
        return topic in _KIND_OF and (_KIND_OF[topic], handoff.identity(text)) in self.settled


def brief(memory: Memory, budget: int, shown: Collection[str] = ()) -> Brief:
    """Return the brief, in `budget` bytes at most. The notes whose ids are in `shown` get only a title."""
    catalogue = memory.everyday_catalogue()
    return catalogue.read_snapshot(lambda: _compose(catalogue, memory.brain, budget, shown))


def open_in_context(catalogue: Catalogue) -> Iterator[OpenStep]:
    """Yield the steps and questions that the brief takes from the context, and not from a handoff."""
    recap, points = _recap(catalogue), _read_contexts(catalogue)[0]
    for topic, kind in _KIND_OF.items():
        name = handoff.SECTION_OF[kind]
        for file, text in _points_of(name, points, recap):
            if not recap.overrules(topic, text):
                holding = (
                    e for e in catalogue.in_file(Level.PROJECT, file) if headings.section_of(e.ref) == name
                )
                line = next((entry.line for entry in holding), 0)
                yield OpenStep(
                    kind, text, branch=None, date=None, author=None, file=file, is_here=True, line=line
                )


def subagent_brief(memory: Memory, budget: int) -> Brief:
    """Return the guards, the pinned notes and the rules. A subagent has its task, and needs no next steps."""
    catalogue = memory.everyday_catalogue()
    lines, _ = catalogue.read_snapshot(lambda: notes.knowledge_lines(catalogue, [], budget, ()))
    standing = [line for line in lines if line.is_standing or line.topic == Topic.PINNED]
    guards = in_force.opening(catalogue, DEFAULT_BUDGET // 2)  # as many as its parent was told
    return fit(guards + _FRAME, standing, Counter(), budget + len(guards.encode()))


def _compose(catalogue: Catalogue, brain: Brain | None, budget: int, shown: Collection[str]) -> Brief:
    recap = _recap(catalogue)
    work = history.work_since(catalogue.workspace, recap.last)
    stated = _context_lines(catalogue, recap)
    context = [_shortened(line) for line in stated if not recap.overrules(line.topic, line.text)]
    for place, line in enumerate(context if recap.has_teammates else ()):
        if line.topic == Topic.FOCUS:  # a teammate's handoff may have replaced it
            author = open_steps.author_in_context(catalogue, line.text[:_FOCUS_SEARCHED].rstrip("…"))
            context[place] = line._replace(text=_credited(line.text, author))
    planned = [line.text for line in context if line.topic in (Topic.FOCUS, Topic.NEXT_STEPS)]
    # The handoffs and the context take turns, so that a long list in one does not crowd the other out.
    subjects = [text for pair in zip_longest(recap.subjects, planned) for text in pair if text]
    committed = [name for commit in work.commits[:_COMMITS_LOOKED_AT] for name in commit.files]
    changed = [*work.uncommitted, *(committed if recap.last else ())]
    relevant = notes.relevant_notes(catalogue, subjects, changed)
    lines, unlisted = notes.knowledge_lines(catalogue, relevant, budget, shown)
    root = catalogue.workspace.root
    stack = ", ".join(stacks.stacks_of([root / name for name in os.listdir(root) if stacks.marker_of(name)]))
    lines += [*recap.lines, *_work_lines(work, recap.last is not None), *context]
    lines += _project_lines(catalogue, stack, work)
    if brain:
        lines += _brain_lines(catalogue, brain, stack)
    return fit(in_force.opening(catalogue, budget // 2) + _FRAME, lines, unlisted + recap.unlisted, budget)


def _recap(catalogue: Catalogue) -> _Recap:
    steps = OpenSteps(catalogue)
    lineage, (here, elsewhere) = steps.lineage, steps.split_steps()
    last, others = lineage.last_handoff(), _branches_in_turns(elsewhere)[:_MOST_OF_OTHERS]
    authors = open_steps.find_authors(catalogue, {session.source_file for session in steps.sessions})
    theirs = open_steps.teammates(catalogue, authors)
    mine = lineage.last_handoff(without=theirs) if last and last.entry.source_file in theirs else None
    focuses = {} if catalogue.config.layout == NoteLayout.LOG else steps.focuses()  # or it is in `context.md`
    own_focus = [file for file in focuses if file not in theirs][:1]
    focus = [
        _credited(text, theirs.get(file))
        for file in dict.fromkeys([*own_focus, *islice(focuses, 1)])
        for text in focuses[file]
    ]

    def describe(item: OpenItem, longest: int = _LONGEST_STEP, author: str | None = None) -> str:
        author = author or theirs.get(item.first.source_file)
        branch = None if lineage.owns(item.latest) else item.latest.branch
        is_carried = last is None or item.first.number != last.entry.indexed.number
        days = (
            (catalogue.workspace.today - date.fromisoformat(item.first.date)).days if item.first.date else 0
        )
        age = f"{plural(days, 'day')} old" if days > 0 and (branch or is_carried) else None
        remark = ", ".join(filter(None, [branch and f"on {branch}", author and f"by {author}", age]))
        return f"{shorten(item.text, longest)} ({remark})" if remark else item.text

    of_others = (describe(item, _LONGEST_OF_OTHERS, authors.get(item.latest.source_file)) for item in others)
    lines = [
        *(
            line
            for one in filter(None, (mine, last))
            for line in _handoff_lines(one, lineage.own_names, theirs)
        ),
        *rank_lines(Priority.FOCUS, Topic.FOCUS, focus),
        *rank_lines(_STEP_SHARES, Topic.NEXT_STEPS, map(describe, here[:_MOST_OFFERED])),
        *rank_lines(Priority.QUESTIONS, Topic.QUESTIONS, map(describe, steps.questions[:_MOST_OFFERED])),
        *rank_lines(Priority.OTHER_BRANCHES, Topic.OTHER_BRANCHES, of_others),
    ]
    totals = {Topic.NEXT_STEPS: here, Topic.QUESTIONS: steps.questions, Topic.OTHER_BRANCHES: elsewhere}
    unlisted = Counter({topic: len(items) for topic, items in totals.items()})
    unlisted -= Counter(line.topic for line in lines)
    settled = steps.closed_in_context | {item.key for item in (*here, *steps.questions)}
    return _Recap(
        last, lines, unlisted, [*focus, *(item.text for item in here[:_MOST_OFFERED])], settled, bool(theirs)
    )


def _credited(text: str, teammate: str | None) -> str:
    return f"{shorten(text, _LONGEST_POINT)} (by {teammate})" if teammate else text


def _branches_in_turns(steps: list[OpenItem]) -> list[OpenItem]:
    """Put each branch's first step before any branch's second, so that a busy branch hides no other."""
    seen = Counter[str | None]()

    def turn(step: OpenItem) -> int:
        seen[step.latest.branch] += 1
        return seen[step.latest.branch]

    return sorted(steps, key=turn)


def _context_lines(catalogue: Catalogue, recap: _Recap) -> Iterator[Line]:
    """Yield the lines from `context.md`, and from its like in another tool's memory bank."""
    points, dealt_with = _read_contexts(catalogue)
    for name, (priority, topic) in _CONTEXT_SECTIONS.items():
        texts = (
            text if is_own_file(file) else f"{shorten(text, _LONGEST_POINT)} ({file})"
            for file, text in _points_of(name, points, recap)
        )
        yield from rank_lines({priority: 3, Priority.MORE_CONTEXT: 3}, topic, texts)
    others = [
        notes.summarise(entry._replace(text="".join(sections.blanked(entry.text))))
        for entry in catalogue.entries(Filters(NoteType.CONTEXT, level=Level.PROJECT))
        if entry.source_file in points and entry.is_current and not headings.section_of(entry.ref)
        if entry.line not in dealt_with[entry.source_file]
    ]
    yield from rank_lines({Priority.OTHER_CONTEXT: 4}, Topic.PROJECT, others)
    if not queries.has_current_notes(catalogue):
        yield Line(Priority.NO_NOTES, Topic.PROJECT, "No notes yet.")
    elif not points:
        yield Line(Priority.CARD, Topic.PROJECT, "context.md is not filled in yet.")


def _points_of(name: str, points: _Points, recap: _Recap) -> list[tuple[str, str]]:
    """Return the file and the text of each point in the sections with this name."""
    found = [
        (file, text) for file in sorted(points, key=is_own_file, reverse=True) for text in points[file][name]
    ]
    own = [point for point in found if is_own_file(point[0])]
    has_steps = any(line.topic == Topic.NEXT_STEPS for line in recap.lines)
    # A memory bank stands in until the project has a focus and next steps of its own.
    return own if (name == "focus" and own) or (name == "next" and (own or has_steps)) else found


def _read_contexts(catalogue: Catalogue) -> tuple[_Points, dict[str, list[int]]]:
    points, dealt_with = {}, {}
    for file, version in queries.context_files(catalogue).items():
        read = partial(_read_context, catalogue, file)
        points[file], dealt_with[file] = memo(catalogue, "context", read, file=file, inputs=version)
    return points, dealt_with


def _read_context(catalogue: Catalogue, source_file: str) -> tuple[dict[str, list[str]], list[int]]:
    """Return each known section's points, and the numbers of the lines that are in them or archived."""
    text = catalogue.masked_text(Level.PROJECT, source_file)
    current = sections.blanked(text)
    markdown = scan("".join(current))
    dealt_with = {n for n, line in enumerate(split_lines(text)) if line.strip() and not current[n].strip()}
    for section in filter(None, (sections.find(markdown, name) for name in _CONTEXT_SECTIONS)):
        dealt_with.update(range(section.start, section.end))
    points = {name: sections.points(markdown, name) for name in _CONTEXT_SECTIONS}
    return points, sorted(number + 1 for number in dealt_with)


def _shortened(line: Line) -> Line:
    """Shorten a point of the context, to leave room for the notes. Its file stays at its end."""
    source = re.search(r" \([^()]+\.md\w*(?::\d+)?\)$", line.text)
    ending = source[0] if source else ""
    return line._replace(text=shorten(line.text.removesuffix(ending), _LONGEST_POINT) + ending)


def _handoff_lines(handoff: Handoff, own_names: set[str], teammates: dict[str, str]) -> Iterator[Line]:
    entry, markdown = handoff.entry, scan(handoff.entry.text)
    topic = shorten(handoff.front.get("topic") or entry.title, 100)
    if (branch := branch_of(handoff.front)) and branch not in own_names:
        topic += f", on {branch}"
    if teammate := teammates.get(entry.source_file):
        topic += f", by {teammate}"
    file = entry.source_file.removeprefix(f"{MEMORY}/")
    yield Line(Priority.LAST_HANDOFF, Topic.LAST_HANDOFF, f"{entry.date or 'Undated'}: {topic} ({file})")
    told = sections.points(markdown, "changes")
    if not (told or sections.points(markdown, "next")):
        if branch is None:  # it may be plain prose
            told = sections.paragraphs(markdown, 0, len(markdown.lines))
        else:
            told = sections.points(markdown, "decisions")
    pending_first = sorted(told, key=lambda text: not text.startswith("[pending]"))
    credited = (_credited(text, teammate) for text in pending_first)
    yield from rank_lines(Priority.WHAT_CHANGED, Topic.LAST_HANDOFF, credited)


def _work_lines(work: NewerWork, has_handoff: bool) -> Iterator[Line]:
    yield from rank_lines(Priority.NEWER_WORK, Topic.NEWER_WORK, _newer_work(work, has_handoff))
    recent = [
        f"{commit.hash[:7]} {datetime.fromtimestamp(commit.time).date()} {shorten(commit.subject, 90)}"
        for commit in work.recent[:_SUBJECTS_SHOWN]
    ]
    if not (has_handoff and work.commits):  # or they are named above
        yield from rank_lines(Priority.COMMITS, Topic.COMMITS, recent)


def _newer_work(work: NewerWork, has_handoff: bool) -> Iterator[str]:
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


def _project_lines(catalogue: Catalogue, stack: str, work: NewerWork) -> Iterator[Line]:
    root, project = catalogue.workspace.root, catalogue.project_name
    yield Line(Priority.NAME, Topic.PROJECT, f"{project} ({stack})" if stack else project)
    if instructions := [name for name in _INSTRUCTION_FILES if os.path.isfile(root / name)]:
        yield Line(Priority.POINTERS, Topic.MORE, f"Project instructions: {', '.join(instructions)}")
    if work.may_have_new_notes and (new := worktree.untracked_notes(root)):
        text = f"Not in git yet, so no teammate has them: {plural(len(new), 'file')} in {MEMORY}/."
        yield Line(Priority.POINTERS, Topic.MORE, text)
    if reminder := learn.reminder(catalogue.workspace):
        yield Line(Priority.POINTERS, Topic.MORE, reminder)
    text = f'Notes are in {MEMORY}/. Search them with `bmad-plus memory recall "QUESTION"`.'
    yield Line(Priority.POINTERS, Topic.MORE, text)


def _brain_lines(catalogue: Catalogue, brain: Brain, stack: str) -> Iterator[Line]:
    if brain.type != GLOBAL:
        text = f"Shared brain, to read before using it: {brain.entry_point() or brain.path}"
        yield Line(Priority.POINTERS, Topic.MORE, text)
    card = _read_values(catalogue, brain, f"projects/{path_hash(catalogue.workspace.root)}.yaml")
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
    preferred = [
        entry for entry in catalogue.in_file(Level.BRAIN, "stack-preferences.md") if entry.is_current
    ]
    texts = [shorten(entry.text.lstrip("-*# "), 240) for entry in preferred]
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

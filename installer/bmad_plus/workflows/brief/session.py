"""What the handoffs say to this branch, and the work that has happened since the last one."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from bmad_plus.base import git
from bmad_plus.base.paths import MEMORY
from bmad_plus.base.text import plural, shorten
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes import entry, handoff, sections
from bmad_plus.notes.handoff import Kind, branch_of
from bmad_plus.sources import config
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked
from bmad_plus.workflows.newer_work import NewerWork
from bmad_plus.workflows.steps import authors, standing
from bmad_plus.workflows.steps.ledger import Key
from bmad_plus.workflows.steps.standing import Point
from bmad_plus.workflows.timeline import Handoff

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


def recap(catalogue: Catalogue) -> Recap:
    workspace, now = catalogue.workspace, standing.of(catalogue)
    # In the log layout the focus is in `context.md`.
    focus = now.focus if now.focus and config.layout_of(workspace) != entry.NoteLayout.LOG else []
    by_file = authors.of(catalogue, {point.file for point in now.elsewhere.first})

    def line_of(point: Point, longest: int = _LONGEST_STEP, author: str | None = None) -> str:
        branch = None if point.branch in now.own_names else point.branch
        age = _age(point, workspace.today) if branch or point.is_carried else None
        remark = ", ".join(filter(None, [branch and f"on {branch}", author and f"by {author}", age]))
        return f"{shorten(point.text, longest)} ({remark})" if remark else point.text

    others = [line_of(point, _LONGEST_OF_OTHERS, by_file.get(point.file)) for point in now.elsewhere.first]
    lines = [
        *(_of_handoff(now.last, now.own_names) if now.last else ()),
        *ranked(Priority.FOCUS, Topic.FOCUS, focus),
        *ranked(priorities.STEPS, Topic.NEXT_STEPS, map(line_of, now.steps.first)),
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
    yield from ranked(priorities.COMMITS, Topic.COMMITS, recent)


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

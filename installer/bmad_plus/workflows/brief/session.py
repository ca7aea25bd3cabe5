"""What the handoffs say to this branch, and the work that has happened since the last one."""

from collections import Counter
from collections.abc import Iterator
from datetime import date, datetime
from typing import NamedTuple

from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import plural, shorten
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.config import settings
from bmad_plus.notes.handoffs import branch_of
from bmad_plus.workflows import sections, timeline
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked
from bmad_plus.workflows.steps import agenda, authors, listing
from bmad_plus.workflows.steps.agenda import Kind
from bmad_plus.workflows.steps.ledger import Key, Ledger, Open
from bmad_plus.workflows.steps.lineage import Lineage
from bmad_plus.workflows.timeline import Handoff, NewerWork

_SUBJECTS_SHOWN, _FILES_SHOWN, _COMMITS_SHOWN = 3, 12, 10
_MOST_OFFERED, _MOST_OF_OTHERS = 40, 12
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
        return line.topic in _KIND_OF and (_KIND_OF[line.topic], agenda.identity(line.text)) in self.settled


def recap(catalogue: Catalogue) -> Recap:
    ledger, today = Ledger(catalogue), catalogue.workspace.today
    lineage = Lineage(catalogue.workspace, ledger.sessions)
    last, focus = lineage.last_handoff(catalogue), _focus(ledger, lineage)
    here, elsewhere, questions = listing.for_branch(ledger, lineage)
    steps, asked, others = here[:_MOST_OFFERED], questions[:_MOST_OFFERED], _in_turns(elsewhere)
    by_file = authors.of(catalogue, {one.latest.source_file for one in others})

    def line_of(one: Open, longest: int = _LONGEST_STEP, author: str | None = None) -> str:
        branch = None if one.latest.branch in lineage.own else one.latest.branch
        is_carried = branch or not last or one.first.number != last.entry.number
        remarks = [branch and f"on {branch}", author and f"by {author}", is_carried and _age(one, today)]
        remark = ", ".join(text for text in remarks if text)
        return f"{shorten(one.text, longest)} ({remark})" if remark else one.text

    briefly = [line_of(one, _LONGEST_OF_OTHERS, by_file.get(one.latest.source_file)) for one in others]
    lines = [
        *(_of_handoff(last, lineage) if last else ()),
        *ranked(Priority.FOCUS, Topic.FOCUS, focus),
        *ranked(priorities.STEPS, Topic.NEXT_STEPS, map(line_of, steps)),
        *ranked(Priority.QUESTIONS, Topic.QUESTIONS, map(line_of, asked)),
        *ranked(Priority.OTHER_BRANCHES, Topic.OTHER_BRANCHES, briefly),
    ]
    unlisted = Counter[Topic]()
    unlisted[Topic.NEXT_STEPS] = len(here) - len(steps)
    unlisted[Topic.QUESTIONS] = len(questions) - len(asked)
    unlisted[Topic.OTHER_BRANCHES] = len(elsewhere) - len(others)
    settled = ledger.closed_in_context | {(one.kind, one.identity) for one in (*here, *questions)}
    return Recap(last, lines, unlisted, [*focus, *(one.text for one in steps)], settled)


def _focus(ledger: Ledger, lineage: Lineage) -> list[str]:
    """In the log layout the focus is in `context.md`."""
    stated = [(handoff, told.focus) for handoff, told in ledger.agendas if told.focus and handoff.is_current]
    if not stated or settings.layout_of(ledger.catalogue.workspace) == settings.NoteLayout.LOG:
        return []
    names = lineage.nearest({handoff.branch for handoff, _ in stated})
    return next((focus for handoff, focus in stated if handoff.branch in names), [])


def _in_turns(steps: list[Open]) -> list[Open]:
    """Each branch's first step before any branch's second, so that a busy one hides no other."""
    seen, turns = Counter[str | None](), []
    for step in steps:
        seen[step.latest.branch] += 1
        turns.append(seen[step.latest.branch])
    return [steps[place] for place in sorted(range(len(steps)), key=turns.__getitem__)[:_MOST_OF_OTHERS]]


def _age(step: Open, today: date) -> str | None:
    days = (today - date.fromisoformat(step.first.date)).days if step.first.date else 0
    return f"{plural(days, 'day')} old" if days > 0 else None


def _of_handoff(handoff: Handoff, lineage: Lineage) -> Iterator[Line]:
    entry, markdown = handoff.entry, handoff.markdown
    topic = shorten(markdown.front.get("topic") or entry.title, 100)
    if (branch := branch_of(markdown.front)) and branch not in lineage.own:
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
        if len(work.commits) == timeline.COMMITS_READ:
            count += " or more"
        subjects = "; ".join(commit.subject for commit in work.commits[:_SUBJECTS_SHOWN])
        yield shorten(f"{count} newer than the handoff, the latest: {subjects}", 300)
    if work.edited:
        names = work.edited if len(work.edited) <= _FILES_SHOWN else [*work.edited[:_FILES_SHOWN], "…"]
        yield shorten(f"{plural(len(work.edited), 'uncommitted file')}: {', '.join(names)}", 400)

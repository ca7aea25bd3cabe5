"""The brief's last handoff, and the work that has happened since."""

from collections.abc import Iterator
from datetime import datetime

from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import plural, shorten
from bmad_plus.workflows import sections, timeline
from bmad_plus.workflows.brief import priorities
from bmad_plus.workflows.brief.priorities import Line, Priority, Topic, ranked
from bmad_plus.workflows.timeline import Handoff, NewerWork

_SUBJECTS_SHOWN, _FILES_SHOWN, _COMMITS_SHOWN = 3, 12, 10


def of_handoff(handoff: Handoff) -> Iterator[Line]:
    entry, markdown = handoff.entry, handoff.markdown
    topic = shorten(markdown.front.get("topic") or entry.title, 100)
    file = entry.source_file.removeprefix(f"{MEMORY}/")
    yield Line(Priority.LAST_HANDOFF, Topic.LAST_HANDOFF, f"{entry.date or 'Undated'}: {topic} ({file})")
    told, steps = sections.points(markdown, "changes"), sections.points(markdown, "next")
    if not (told or steps):
        told = sections.paragraphs(markdown, 0, len(markdown.lines))
    pending_first = sorted(told, key=lambda text: not text.startswith("[pending]"))
    yield from ranked(Priority.WHAT_CHANGED, Topic.LAST_HANDOFF, pending_first)
    yield from ranked(priorities.STEPS, Topic.NEXT_STEPS, steps)
    yield from ranked(Priority.QUESTIONS, Topic.QUESTIONS, sections.points(markdown, "questions"))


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

"""Write a session's handoff, and bring `context.md` up to date."""

import os
import re
import unicodedata
from collections import Counter
from datetime import UTC, datetime, time
from itertools import count
from typing import NamedTuple

from bmad_plus.base import files, links
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.places import MEMORY
from bmad_plus.base.text import fold, one_line, printable, shorten, to_lf, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats.markdown import COMMENT, as_body, scan
from bmad_plus.notes import splice
from bmad_plus.notes.entry import Level
from bmad_plus.packs import builtin
from bmad_plus.workflows import appending, changes, sections, timeline
from bmad_plus.workflows.drafts import check_text
from bmad_plus.workflows.tool_files import ToolFiles

STATES = ("developed", "tested", "released", "pending")
_TEMPLATE = "session-handoff.md"
_CONTEXT = f"{MEMORY}/context.md"
_FILES_LISTED = 100
_LONGEST_SLUG = 80


class Report(NamedTuple):
    topic: str
    changed: list[str]
    states: dict[str, list[str]]
    decisions: list[str]
    questions: list[str]
    next_steps: list[str]
    focus: str | None = None
    agent: str = "Zecher"
    allow_secret: bool = False

    @property
    def all_changes(self) -> list[str]:
        return [
            *self.changed,
            *(f"[{state}] {item}" for state, marked in self.states.items() for item in marked),
        ]


class Written(NamedTuple):
    file: str
    text: str
    updated: list[str]


def write(catalogue: Catalogue, report: Report, dry_run: bool = False) -> Written:
    workspace = catalogue.workspace
    texts = [report.topic, report.agent, report.focus or "", *report.all_changes, *report.decisions]
    check_text([*texts, *report.questions, *report.next_steps], report.allow_secret)
    if not report.topic.strip():
        raise BmadError("A handoff needs a topic, such as 'checkout retries'.")
    context = changes.writable_path(catalogue, Level.PROJECT, _CONTEXT)
    with workspace.locked(unless=dry_run):
        file = _free_name(workspace, report.topic)
        blank = appending.blank_note(workspace, context.name)
        data = files.read_bytes(context)
        document = files.Document(blank) if data is None else files.decode(data, context)
        old_focus = sections.take_out(document.text, "focus")[1] if report.focus else ""
        text = _handoff_text(catalogue, report, old_focus)

        def update(current: files.Document) -> str:
            if report.focus and sections.take_out(current.text, "focus")[1] != old_focus:
                raise BmadError(f"{file} is saved, but {_CONTEXT} changed meanwhile and is left as it is.")
            source = _updated_context(current, report, workspace.today.isoformat(), file)
            _check_other_sections(current.text, current._replace(source=source).text)
            return source

        document.encode(update(document))  # whatever can be refused is refused before anything is written
        links.check(workspace.root / file)
        if not dry_run:
            files.check_writable(context)
            files.write(workspace.root / file, text.encode())
            files.edit(context, update, blank)
    return Written(file, text, [_CONTEXT])


def _slug(topic: str) -> str:
    """Latin letters lose their accents. In other scripts the marks are part of the word."""
    letters = []
    for letter in unicodedata.normalize("NFC", topic).lower():
        plain = fold(letter)
        if plain.isascii():
            letters.append(re.sub(r"[^a-z0-9+]", " ", plain))
        else:
            letters.append(letter if unicodedata.category(letter)[0] in "LMN" else " ")
    slug = "-".join("".join(letters).split())
    return slug.encode()[:_LONGEST_SLUG].decode(errors="ignore").strip("-") or "session"


def _free_name(workspace: Workspace, topic: str) -> str:
    slug = _slug(topic)
    stem = f"{MEMORY}/sessions/{workspace.today}-{slug}"
    names = (f"{stem}.md" if number == 1 else f"{stem}-{number}.md" for number in count(1))
    return next(name for name in names if not os.path.lexists(workspace.root / name))


def _bullets(texts: list[str]) -> str:
    return "\n".join(f"- {as_body(printable(text).strip(), '  ')}" for text in texts if text.strip())


def _handoff_text(catalogue: Catalogue, report: Report, old_focus: str) -> str:
    workspace, previous = catalogue.workspace, timeline.last_handoff(catalogue)
    work = timeline.newer_work(workspace, previous)
    if work.refusal:
        workspace.warn(f"The handoff cannot list the modified files. {work.refusal}")
    text = _filled_template(workspace, report)
    order = _order_keys(workspace, previous)
    order += f'commit: "{work.recent[0].hash[:12]}"\n' if work.recent else ""
    markdown = scan(text)
    if markdown.body_start:
        text = "".join(
            [*markdown.lines[: markdown.body_start - 1], order, *markdown.lines[markdown.body_start - 1 :]]
        )
    else:
        text = f"---\ndate: {workspace.today}\n{order}---\n\n{text}"
    for name, heading, points in (
        ("changes", "What changed", report.all_changes),
        ("decisions", "Decisions made", report.decisions),
        ("questions", "Open questions", report.questions),
        ("next", "Next steps", report.next_steps),
        ("files", "Files modified", _modified_files(workspace, work, previous)),
    ):
        text = _without_placeholders(text, name)
        text = sections.insert(text, name, heading, _bullets(points), "\n") if _bullets(points) else text
    if (
        old_focus and old_focus.split() != (report.focus or "").split()
    ):  # it leaves context.md, and must not be lost
        text = splice.append(text, f"## Previous focus\n\n{old_focus}", "\n")
    return text


def _order_keys(workspace: Workspace, previous: timeline.Handoff | None) -> str:
    """The front matter that puts this handoff after the last one, whatever the clocks and time zones."""
    keys = f"time: {workspace.timestamp}\n"
    last, now = previous.order if previous else None, workspace.now.timestamp()
    if previous is None or last is None:
        return f"{keys}sequence: 1\n"
    if last.instant > now:
        keys += f"after: {datetime.fromtimestamp(last.instant, UTC):%Y-%m-%dT%H:%M:%SZ}\n"
    continues = last.instant >= int(now) or previous.entry.date == str(workspace.today)
    return f"{keys}sequence: {last.sequence + 1 if continues else 1}\n"


def _filled_template(workspace: Workspace, report: Report) -> str:
    installed = workspace.root / builtin.skill_path("memory") / "templates" / _TEMPLATE
    own = None
    try:
        if not files.leaves(installed, workspace.root):
            own = files.read_text(installed)
    except UnreadableError as error:
        workspace.warn(f"{error} The built-in template is used instead.")
    markdown = scan(to_lf(own or builtin.note_template(_TEMPLATE)))
    values = {
        "topic": report.topic,
        "title": report.topic,
        "agent": report.agent,
        "project": workspace.root.name,
    }
    lines, today = [], workspace.today.isoformat()
    for number, line in enumerate(markdown.lines):
        if number < markdown.body_start:
            line = line.replace('"{{', "{{").replace('}}"', "}}")
            lines.append(
                builtin.fill(line, date=today, **{name: yaml_string(value) for name, value in values.items()})
            )
        elif markdown.kinds[number] != COMMENT and (line.strip() or (lines and lines[-1].strip())):
            plain = {
                name: shorten(value, 200).replace("<!--", "<\\!--").replace("[", "\\[")
                for name, value in values.items()
            }
            lines.append(builtin.fill(line, date=today, **plain))
    return "".join(lines).rstrip() + "\n"


def _without_placeholders(text: str, name: str) -> str:
    return text if sections.points(scan(text), name) else sections.take_out(text, name)[0]


def _modified_files(
    workspace: Workspace, work: timeline.NewerWork, previous: timeline.Handoff | None
) -> list[str]:
    midnight = datetime.combine(workspace.today, time.min).timestamp()
    # With no earlier handoff, the session is taken to be today, without the commit that imported the project.
    ours = [c for c in work.commits if previous or (c.time >= midnight and not c.is_first)]
    committed = [name for commit in ours for name in commit.files]
    tools = ToolFiles(workspace.root)
    names = sorted({name for name in (*committed, *work.uncommitted) if name not in tools})
    listed = [
        f"`` {one_line(name)} ``" if "`" in name else f"`{one_line(name)}`" for name in names[:_FILES_LISTED]
    ]
    if len(names) > _FILES_LISTED:
        listed.append(f"and {len(names) - _FILES_LISTED} more")
    return listed


def _check_other_sections(before: str, after: str) -> None:
    """New text can close a code fence or comment that someone left open, which hides all between."""
    old, new = (Counter(heading.text for heading in scan(text).headings) for text in (before, after))
    if hidden := old - new:
        raise BmadError(
            f"Nothing was written: {_CONTEXT} has an open code fence or comment, and the new text would "
            f"hide its section '{shorten(next(iter(hidden)), 60)}'. Close that, then try again."
        )


def _updated_context(document: files.Document, report: Report, today: str, file: str) -> str:
    source, newline = document.source, document.newline
    if report.focus:
        focus = as_body(printable(report.focus).strip())
        source = sections.insert(
            sections.take_out(source, "focus")[0], "focus", "Current Focus", focus, newline
        )
    summary = "; ".join(map(one_line, report.all_changes)) or one_line(report.topic)
    line = _bullets([f"{today}: {shorten(summary, 400)} ([handoff]({file.removeprefix(f'{MEMORY}/')}))"])
    source = sections.insert(source, "changes", "Recent Changes", line, newline, at_top=True)
    asked = {question.lower() for question in sections.points(scan(source), "questions")}
    if questions := _bullets(
        [question for question in report.questions if one_line(question).lower() not in asked]
    ):
        source = sections.insert(source, "questions", "Open Questions", questions, newline)
    return source

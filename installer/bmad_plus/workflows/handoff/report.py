"""What a session reports, and the handoff that is written for it."""

from collections.abc import Sequence
from datetime import UTC, datetime, time
from typing import NamedTuple

from bmad_plus.base import files, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.text import one_line, shorten, to_lf, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats.markdown import COMMENT, scan
from bmad_plus.notes import sections, splice
from bmad_plus.notes.handoff import Ending
from bmad_plus.packs import builtin
from bmad_plus.sources import config
from bmad_plus.workflows import newer_work, timeline
from bmad_plus.workflows.handoff.context_file import bullets
from bmad_plus.workflows.steps.carrying import Carried
from bmad_plus.workflows.tool_files import ToolFiles

STATES = ("developed", "tested", "released", "pending")
_TEMPLATE = "session-handoff.md"
_FILES_LISTED = 100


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
    closes: Sequence[tuple[Ending, str]] = ()

    @property
    def all_changes(self) -> list[str]:
        return [
            *self.changed,
            *(f"[{state}] {item}" for state, marked in self.states.items() for item in marked),
        ]


def text_of(workspace: Workspace, report: Report, carried: Carried, more_keys: str = "") -> str:
    work = newer_work.since(workspace, carried.previous)
    if work.refusal:
        workspace.warn(f"The handoff cannot list the modified files. {work.refusal}")
    text = _filled_template(workspace, report)
    keys = _order_keys(workspace, carried.last_of_all)
    keys += f'commit: "{work.recent[0].hash[:12]}"\n' if work.recent else ""
    keys += f"branch: {yaml_string(carried.branch)}\n{more_keys}"
    markdown = scan(text)
    if end := markdown.body_start:
        front = [line for line in markdown.lines[: end - 1] if not line.startswith("branch:")]
        text = "".join([*front, keys, *markdown.lines[end - 1 :]])
    else:
        text = f"---\ndate: {workspace.today}\n{keys}---\n\n{text}"
    for name, heading, points in (
        ("changes", "What changed", report.all_changes),
        ("decisions", "Decisions made", report.decisions),
        ("questions", "Open questions", carried.question_lines),
        ("next", "Next steps", carried.step_lines),
        ("files", "Files modified", _modified_files(workspace, work, carried.previous)),
    ):
        text = _without_placeholders(text, name)
        text = sections.insert(text, name, heading, bullets(points), "\n") if bullets(points) else text
    if closed := bullets([line for closing in carried.closings for line in closing.lines]):
        text = splice.append(text, f"## Closed\n\n{closed}", "\n")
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
    installed = workspace.root / builtin.skill_path(builtin.MEMORY_PACK) / "templates" / _TEMPLATE
    own = None
    try:
        if not trust.leaves(installed, workspace.root):
            own = files.read_text(installed)
    except UnreadableError as error:
        workspace.warn(f"{error} The built-in template is used instead.")
    markdown = scan(to_lf(own or builtin.note_template(_TEMPLATE)))
    values = {
        "topic": report.topic,
        "title": report.topic,
        "agent": report.agent,
        "project": config.name_of(workspace),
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
    workspace: Workspace, work: newer_work.NewerWork, previous: timeline.Handoff | None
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

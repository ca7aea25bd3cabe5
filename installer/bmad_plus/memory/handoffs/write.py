"""Write a session's handoff. In the log layout, bring `context.md` up to date too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, time
from itertools import pairwise, takewhile
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, EncodingError, UnreadableError
from bmad_plus.base.paths import CONTEXT, MEMORY
from bmad_plus.base.text import (
    digest,
    digest_of_bytes,
    first_of,
    one_line,
    printable,
    shorten,
    to_lf,
    yaml_string,
)
from bmad_plus.base.workspace import Workspace, machine_mark
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats.markdown import BLANK, COMMENT, TEXT, Markdown, as_body, scan
from bmad_plus.memory import attempts, note_file
from bmad_plus.memory.handoffs import history
from bmad_plus.memory.handoffs.closing import Closings, find_closings
from bmad_plus.memory.handoffs.open_steps import OpenSteps
from bmad_plus.memory.memory import Memory
from bmad_plus.memory.note_file import NoteFile
from bmad_plus.notes import compose, handoff, items, sections, splice
from bmad_plus.notes.compose import check_text
from bmad_plus.notes.entry import NoteLayout
from bmad_plus.notes.handoff import Ending, Kind
from bmad_plus.packs import builtin
from bmad_plus.secrets import secrets
from bmad_plus.sources import config

STATES = ("developed", "tested", "released", "pending")
_TEMPLATE = "session-handoff.md"
_FILES_LISTED = 100
_LONGEST_SUMMARY = 400


class Report(NamedTuple):
    """What a session says about itself."""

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
        marked = [f"[{state}] {text}" for state, texts in self.states.items() for text in texts]
        return [*self.changed, *marked]


class Written(NamedTuple):
    file: str
    text: str
    updated: list[str]
    branch: str | None
    closed: list[str]
    carried: list[str]  # this branch's earlier steps that stay open


def write(memory: Memory, report: Report, dry_run: bool = False) -> Written:
    """Write the handoff. Run again unchanged, the command returns the first handoff and adds none."""
    workspace, catalogue = memory.workspace, memory.catalogue()
    texts = [report.topic, report.agent, report.focus or "", *report.all_changes, *report.decisions]
    texts += [*report.questions, *report.next_steps, *(text for _, text in report.closes)]
    check_text(texts, report.allow_secret)
    if not report.topic.strip():
        if not report.closes:
            raise BmadError("A handoff needs a topic, such as 'checkout retries'.")
        report = report._replace(topic="Steps closed")
    report = report._replace(
        next_steps=list(map(handoff.as_open, report.next_steps)),
        questions=list(map(handoff.as_open, report.questions)),
    )
    with memory.locked(unless=dry_run):
        head = git.run(workspace.checkout, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        command = digest(repr(report), str(workspace.today), head or "")
        if earlier := _earlier_attempt(workspace, command, dry_run):
            return earlier._replace(text=secrets.mask(earlier.text))
        written, update = catalogue.read_snapshot(lambda: _prepare(catalogue, report))
        trust.check_links(workspace.root / written.file)
        if not dry_run:
            _save(catalogue, command, written, update)
    return written._replace(text=secrets.mask(written.text))


def _save(catalogue: Catalogue, command: str, written: Written, update: "_ContextUpdate | None") -> None:
    """Write the handoff's file, then `context.md`. If the second fails, the first is taken back."""
    workspace, content = catalogue.workspace, written.text.encode()
    facts = {"command": command, "digest": digest_of_bytes(content), "reply": written._replace(text="")}
    attempts.save(workspace, "handoff", facts | {"is_unfinished": update is not None})
    NoteFile(catalogue, written.file).create(written.text, is_last=update is None)
    if update:
        try:
            update.apply()
        except BaseException:
            with suppress(OSError, BmadError):  # the first failure is the one to report
                _earlier_attempt(workspace, command)
            raise
        with suppress(OSError):
            attempts.save(workspace, "handoff", facts)


def _earlier_attempt(workspace: Workspace, command: str, dry_run: bool = False) -> Written | None:
    """Return the last handoff, if this very command wrote it and nobody has edited it.

    A handoff whose update of `context.md` never happened is removed instead, so that it is written anew.
    """
    facts = attempts.load(workspace, "handoff")
    if facts.get("command") != command:
        return None
    written = Written(*facts["reply"])
    path = workspace.root / written.file
    content = files.read_bytes(path) or b""
    if digest_of_bytes(content) != facts["digest"]:
        return None
    context = files.read_text(paths.match_case(workspace.root / CONTEXT)) or ""
    if not facts.get("is_unfinished") or f"(sessions/{path.name})" in context:
        return written._replace(text=content.decode())
    if not dry_run:
        atomic.remove(path)
    return None


def _prepare(catalogue: Catalogue, report: Report) -> "tuple[Written, _ContextUpdate | None]":
    """Return the handoff to write, and the update of `context.md` if there is one."""
    workspace, earlier = catalogue.workspace, OpenSteps(catalogue)
    closings, lineage = find_closings(earlier, report.closes), earlier.lineage
    stem = f"{MEMORY}/sessions/{workspace.today}-{compose.slug(report.topic) or 'session'}"
    file, update = compose.free(workspace.root, f"{stem}.md"), None
    if catalogue.config.layout != NoteLayout.FILE_PER_NOTE:
        try:
            update = _ContextUpdate(catalogue, report, closings, file)
        except EncodingError:
            workspace.warn(f"{CONTEXT} is not valid UTF-8, so it is left as it is. Save it as UTF-8.")
    text = _render(earlier, report, closings, "" if update else f"layout: {NoteLayout.FILE_PER_NOTE}\n")
    if update:
        for section in update.displaced:
            text = splice.append(text, section, "\n")
    else:  # it changes no other file, and gets a name that no other branch would choose
        tag = compose.tag(repr(report), lineage.branch, str(workspace.root), machine_mark(workspace.home))
        file = compose.free(workspace.root, f"{stem}-{tag}.md")
        if report.focus and report.focus.strip():
            text = sections.insert(text, "focus", "Current focus", _as_body(report.focus), "\n")
    named = {*closings, *((Kind.STEP, handoff.identity(step)) for step in report.next_steps)}
    # Once a branch has steps of its own, those that it borrowed go back to the branch it came from.
    staying = [item for item in earlier.here if not report.next_steps or lineage.owns(item.latest)]
    carried = [item.text for item in staying if item.key not in named]
    closed = [closing.text for closing in closings.values()]
    return Written(file, text, [CONTEXT] if update else [], lineage.branch or None, closed, carried), update


class _ContextUpdate:
    """What a handoff changes in `context.md`. Any refusal comes at once, before anything is written."""

    def __init__(self, catalogue: Catalogue, report: Report, closings: Closings, file: str) -> None:
        self._report, self._closings, self._context = report, closings, NoteFile(catalogue, CONTEXT)
        summary = shorten("; ".join(map(one_line, report.all_changes)) or report.topic, _LONGEST_SUMMARY)
        self._change = (
            f"{catalogue.workspace.today}: {summary} ([handoff]({file.removeprefix(f'{MEMORY}/')}))"
        )
        self._blank = note_file.blank_note(catalogue.workspace, self._context.path.name.lower())
        document = self._context.read_for_edit(self._blank)
        source, self.displaced = self._updated(document)
        document.encode(source)
        atomic.check_writable(self._context.path)

    def apply(self) -> None:
        def change(document: files.Document) -> str:
            source, displaced = self._updated(document)
            if displaced != self.displaced:
                raise BmadError(
                    f"{CONTEXT} changed meanwhile, so nothing was written. Run the command again."
                )
            return source

        self._context.edit(change, self._blank)

    def _updated(self, document: files.Document) -> tuple[str, list[str]]:
        """Return the new source, and the sections in which the handoff keeps the text that leaves it."""
        report, newline, displaced = self._report, document.newline, []
        source, taken = _without_closed(document.text, self._closings)
        if report.focus:
            source, old = sections.take_out(source, "focus")
            source = sections.insert(source, "focus", "Current Focus", _as_body(report.focus), newline)
            if old and old.split() != report.focus.split():
                displaced.append(f"## Previous focus\n\n{old}")
        if taken:
            displaced.append("## Taken from context.md\n\n" + "\n".join(taken))
        change = _bullets([self._change])
        source = sections.insert(source, "changes", "Recent Changes", change, newline, at_top=True)
        asked = set(map(handoff.identity, sections.points(scan(source), "questions")))
        if questions := _bullets([text for text in report.questions if handoff.identity(text) not in asked]):
            source = sections.insert(source, "questions", "Open Questions", questions, newline)
        _check_other_sections(document.text, source)
        return source, displaced


def _without_closed(source: str, closings: Closings) -> tuple[str, list[str]]:
    """Return the source without the closed points, and those of them that a closing line does not quote."""
    taken = []
    for (_, name), closed in closings.items():
        markdown = scan(source)
        section = sections.find(markdown, handoff.SECTION_OF[closed.ending.kind])
        lines = list(markdown.lines)
        for start, end in reversed([*_points(markdown, section)]) if section else ():
            texts = sections.paragraphs(markdown, start, end, with_code=True)
            if [handoff.identity(secrets.mask(text)) for text in texts] == [name]:
                point = to_lf("".join(lines[start:end])).rstrip()
                if one_line(point) != f"- {closed.text}":
                    taken.append(point)
                del lines[start:end]
                if lines[start - 1].isspace() and not "".join(lines[start : start + 1]).strip():
                    del lines[start - 1]  # or blank lines would pile up
        source = "".join(lines)
    return source, taken


def _points(markdown: Markdown, section: sections.Section) -> Iterator[tuple[int, int]]:
    """Yield the first line and the end of each bullet or paragraph, with what is indented below it."""
    for start, end in pairwise([*items.point_starts(markdown, section.start, section.end), section.end]):
        filled = (number for number in range(start, end) if markdown.kinds[number] != BLANK)
        own = takewhile(lambda n: markdown.kinds[n] == TEXT or markdown.lines[n][0] in " \t", filled)
        yield start, max(own) + 1


def _check_other_sections(before: str, after: str) -> None:
    """Refuse new text that closes a code fence or comment left open, since that hides all between."""
    old, new = (Counter(heading.text for heading in scan(text).headings) for text in (before, after))
    if hidden := old - new:
        raise BmadError(
            f"Nothing was written: {CONTEXT} has an open code fence or comment, and the new text would "
            f"hide its section '{shorten(next(iter(hidden)), 60)}'. Close that, then try again."
        )


def _render(earlier: OpenSteps, report: Report, closings: Closings, more_keys: str) -> str:
    def citing(kind: Kind, text: str) -> str:
        """Add a repeated item's origin, so that closing the original on any branch closes this line too."""
        key = kind, handoff.identity(text)
        is_repeated = key in earlier.open and key not in closings
        return handoff.citing(text.strip(), earlier.open[key].origins[0]) if is_repeated else text

    workspace = earlier.catalogue.workspace
    work = history.NewerWork(workspace, earlier.lineage.last_handoff())
    if work.refusal:
        workspace.warn(f"The handoff cannot list the modified files. {work.refusal}")
    text = _filled_template(workspace, report)
    keys = _order_keys(workspace, history.last_among(earlier.catalogue, earlier.sessions))
    keys += f'commit: "{work.recent[0].hash[:12]}"\n' if work.recent else ""
    keys += f"branch: {yaml_string(earlier.lineage.branch)}\n{more_keys}"
    markdown = scan(text)
    if end := markdown.body_start:
        front = [line for line in markdown.lines[: end - 1] if not line.startswith("branch:")]
        text = "".join([*front, keys, *markdown.lines[end - 1 :]])
    else:
        text = f"---\ndate: {workspace.today}\n{keys}---\n\n{text}"
    for name, heading, points in (
        ("changes", "What changed", report.all_changes),
        ("decisions", "Decisions made", report.decisions),
        ("questions", "Open questions", [citing(Kind.QUESTION, question) for question in report.questions]),
        ("next", "Next steps", [citing(Kind.STEP, step) for step in report.next_steps]),
        ("files", "Files modified", _modified_files(workspace, work)),
    ):
        if not sections.points(scan(text), name):  # the section holds only placeholders
            text = sections.take_out(text, name)[0]
        text = sections.insert(text, name, heading, _bullets(points), "\n") if _bullets(points) else text
    closed = [
        f"[{closing.ending}] {handoff.citing(closing.text, origin)}"
        for closing in closings.values()
        for origin in closing.origins
    ]
    return splice.append(text, f"## Closed\n\n{_bullets(closed)}", "\n") if closed else text


def _order_keys(workspace: Workspace, previous: history.Handoff | None) -> str:
    """Return the front matter that puts this handoff after the last, whatever the clocks say."""
    keys = f"time: {workspace.timestamp}\n"
    last, now = previous and previous.session, workspace.now.timestamp()
    if not last or last.instant is None or last.sequence is None:
        return f"{keys}sequence: 1\n"
    if last.instant > now:
        keys += f"after: {datetime.fromtimestamp(last.instant, UTC):%Y-%m-%dT%H:%M:%SZ}\n"
    continues = last.instant >= int(now) or last.date == str(workspace.today)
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
    quoted = {name: yaml_string(value) for name, value in values.items()}
    escaped = {
        name: shorten(value, 200).replace("<!--", "<\\!--").replace("[", "\\[")
        for name, value in values.items()
    }
    lines, today = [], workspace.today.isoformat()
    for number, line in enumerate(markdown.lines):
        if number < markdown.body_start:
            lines.append(builtin.fill(line.replace('"{{', "{{").replace('}}"', "}}"), date=today, **quoted))
        elif markdown.kinds[number] != COMMENT and (line.strip() or (lines and lines[-1].strip())):
            lines.append(builtin.fill(line, date=today, **escaped))
    return "".join(lines).rstrip() + "\n"


def _modified_files(workspace: Workspace, work: history.NewerWork) -> list[str]:
    midnight = datetime.combine(workspace.today, time.min).timestamp()
    # With no earlier handoff, the session is taken to be today, without the commit that imported the project.
    ours = [c for c in work.commits if work.handoff or (c.time >= midnight and not c.is_first)]
    names = sorted({*work.uncommitted, *(name for commit in ours for name in commit.files)})
    spans = [f"`` {one_line(name)} ``" if "`" in name else f"`{one_line(name)}`" for name in names]
    return first_of(spans, _FILES_LISTED)


def _as_body(text: str, indent: str = "") -> str:
    return as_body(printable(text).strip(), indent)


def _bullets(texts: list[str]) -> str:
    return "\n".join(f"- {_as_body(text, '  ')}" for text in texts if text.strip())

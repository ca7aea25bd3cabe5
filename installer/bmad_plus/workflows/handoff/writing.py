"""Write a session's handoff. In the log layout, bring `context.md` up to date too."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, EncodingError
from bmad_plus.base.paths import CONTEXT, MEMORY
from bmad_plus.base.text import digest, digest_of_bytes, one_line, printable, shorten, to_lf
from bmad_plus.base.workspace import Workspace, machine_mark
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.formats.markdown import as_body
from bmad_plus.notes import compose, handoff, sections, splice
from bmad_plus.notes.compose import check_text
from bmad_plus.notes.entry import Level, NoteLayout
from bmad_plus.sources import config
from bmad_plus.workflows import appending, attempts, changes
from bmad_plus.workflows.handoff import context_file
from bmad_plus.workflows.handoff.context_file import ContextUpdate
from bmad_plus.workflows.handoff.report import Report, text_of
from bmad_plus.workflows.steps import carrying
from bmad_plus.workflows.steps.carrying import Carried

_LONGEST_SUMMARY = 400
_TOPIC_OF_A_CLOSING = "Steps closed"
_Update = Callable[[], None]


class Written(NamedTuple):
    file: str
    text: str
    updated: list[str]
    branch: str | None
    closed: list[str]
    carried: list[str]  # this branch's earlier steps that stay open


def write(catalogue: Catalogue, report: Report, dry_run: bool = False) -> Written:
    workspace = catalogue.workspace
    texts = [report.topic, report.agent, report.focus or "", *report.all_changes, *report.decisions]
    texts += [*report.questions, *report.next_steps, *(text for _, text in report.closes)]
    check_text(texts, report.allow_secret)
    if not report.topic.strip():
        if not report.closes:
            raise BmadError("A handoff needs a topic, such as 'checkout retries'.")
        report = report._replace(topic=_TOPIC_OF_A_CLOSING)
    report = report._replace(
        next_steps=list(map(handoff.as_open, report.next_steps)),
        questions=list(map(handoff.as_open, report.questions)),
    )
    with workspace.locked(unless=dry_run):
        head = git.run(workspace.checkout, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        command = digest(repr(report), str(workspace.today), head or "")
        if earlier := _earlier_attempt(workspace, command, dry_run):
            return earlier
        carried = carrying.of(catalogue, report.next_steps, report.questions, list(report.closes))
        file, text, update_context = _prepare(catalogue, report, carried)
        trust.check_links(workspace.root / file)
        closed = [closing.text for closing in carried.closings]
        updated = [CONTEXT] if update_context else []
        written = Written(file, text, updated, carried.branch or None, closed, carried.steps)
        if not dry_run:
            _save(workspace, command, written, update_context)
    return written


def _save(workspace: Workspace, command: str, written: Written, update_context: _Update | None) -> None:
    """Write the handoff's file, then `context.md`. If the second fails, the first is taken back."""
    content = written.text.encode()
    facts = {"command": command, "digest": digest_of_bytes(content), "reply": written._replace(text="")}
    attempts.save(workspace, "handoff", facts | {"is_unfinished": update_context is not None})
    atomic.write(workspace.root / written.file, content)
    if update_context:
        try:
            update_context()
        except BaseException:
            with suppress(OSError, BmadError):  # the first failure is the one to report
                _earlier_attempt(workspace, command)
            raise
        with suppress(OSError):
            attempts.save(workspace, "handoff", facts)


def _earlier_attempt(workspace: Workspace, command: str, dry_run: bool = False) -> Written | None:
    """The last handoff, if this very command wrote it and nobody has edited it. Half of one is taken back."""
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


def _prepare(catalogue: Catalogue, report: Report, carried: Carried) -> tuple[str, str, _Update | None]:
    """The handoff's file and text, and the update of `context.md` if there is one."""
    if config.layout_of(catalogue.workspace) != NoteLayout.FILE_PER_NOTE:
        try:
            return _with_context(catalogue, report, carried)
        except EncodingError:
            catalogue.workspace.warn(
                f"{CONTEXT} is not valid UTF-8, so it is left as it is. Save it as UTF-8."
            )
    return *_alone(catalogue.workspace, report, carried), None


def _stem(workspace: Workspace, report: Report) -> str:
    return f"{MEMORY}/sessions/{workspace.today}-{compose.slug(report.topic) or 'session'}"


def _alone(workspace: Workspace, report: Report, carried: Carried) -> tuple[str, str]:
    """It changes no other file, and takes a name that no other branch or clone would."""
    text = text_of(workspace, report, carried, f"layout: {NoteLayout.FILE_PER_NOTE}\n")
    if report.focus and report.focus.strip():
        text = sections.insert(text, "focus", "Current focus", as_body(printable(report.focus).strip()), "\n")
    tag = compose.tag(repr(report), carried.branch, str(workspace.root), machine_mark(workspace.home))
    return compose.free(workspace.root, f"{_stem(workspace, report)}-{tag}.md"), text


def _with_context(catalogue: Catalogue, report: Report, carried: Carried) -> tuple[str, str, _Update]:
    workspace = catalogue.workspace
    context = changes.writable_path(catalogue, Level.PROJECT, CONTEXT)
    file = compose.free(workspace.root, f"{_stem(workspace, report)}.md")
    blank = appending.blank_note(workspace, context.name.lower())
    data = files.read_bytes(context)
    document = files.Document(blank) if data is None else files.decode(data, context)
    displaced = _displaced(document.text, report, carried)
    text = text_of(workspace, report, carried)
    for heading, old in displaced.items():
        text = splice.append(text, f"## {heading}\n\n{old}", "\n")
    summary = shorten("; ".join(map(one_line, report.all_changes)) or report.topic, _LONGEST_SUMMARY)
    change = f"{workspace.today}: {summary} ([handoff]({file.removeprefix(f'{MEMORY}/')}))"

    def update(current: files.Document) -> str:
        if _displaced(current.text, report, carried) != displaced:
            raise BmadError(f"{CONTEXT} changed meanwhile, so nothing was written. Run the command again.")
        wanted = ContextUpdate(report.focus, change, report.questions, carried.closings)
        return context_file.updated(current, wanted)

    document.encode(update(document))  # whatever can be refused is refused before anything is written
    atomic.check_writable(context)
    return file, text, lambda: atomic.edit(context, update, blank)


def _displaced(context: str, report: Report, carried: Carried) -> dict[str, str]:
    """What leaves `context.md` and must not be lost, by the heading that it gets in the handoff."""
    found = {}
    old_focus = sections.take_out(context, "focus")[1] if report.focus else ""
    if old_focus and old_focus.split() != (report.focus or "").split():
        found["Previous focus"] = old_focus
    quoted = {f"- {closing.text}" for closing in carried.closings}
    taken = context_file.without_closed(context, carried.closings)[1]
    if longer := [to_lf(point).rstrip() for point in taken if one_line(point) not in quoted]:
        found["Taken from context.md"] = "\n".join(longer)
    return found

"""Write a session's handoff. In the log layout, bring `context.md` up to date too."""

from typing import NamedTuple

from bmad_plus.base import files, links, machine
from bmad_plus.base.errors import BmadError
from bmad_plus.base.places import CONTEXT, MEMORY
from bmad_plus.base.text import one_line, printable, shorten, to_lf
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.config import settings
from bmad_plus.config.settings import NoteLayout
from bmad_plus.formats.markdown import as_body
from bmad_plus.notes import splice
from bmad_plus.notes.entry import Level
from bmad_plus.workflows import appending, changes, naming, sections
from bmad_plus.workflows.drafts import check_text
from bmad_plus.workflows.handoff import attempt, context_file
from bmad_plus.workflows.handoff.context_file import ContextUpdate
from bmad_plus.workflows.handoff.report import Report, text_of
from bmad_plus.workflows.steps import agenda, carrying
from bmad_plus.workflows.steps.carrying import Carried

_LONGEST_SUMMARY = 400
_TOPIC_OF_A_CLOSING = "Steps closed"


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
        next_steps=list(map(agenda.as_open, report.next_steps)),
        questions=list(map(agenda.as_open, report.questions)),
    )
    is_alone = settings.layout_of(workspace) == NoteLayout.FILE_PER_NOTE
    with workspace.locked(unless=dry_run):
        if not dry_run:
            attempt.take_back(workspace, report)
        carried = carrying.of(catalogue, report.next_steps, report.questions, list(report.closes))
        if is_alone:
            file, text = _write_alone(workspace, report, carried, dry_run)
        else:
            file, text = _write_with_context(catalogue, report, carried, dry_run)
    closed = [closing.text for closing in carried.closings]
    return Written(file, text, [] if is_alone else [CONTEXT], carried.branch or None, closed, carried.steps)


def _stem(workspace: Workspace, report: Report) -> str:
    return f"{MEMORY}/sessions/{workspace.today}-{naming.slug(report.topic) or 'session'}"


def _write_alone(workspace: Workspace, report: Report, carried: Carried, dry_run: bool) -> tuple[str, str]:
    """It changes no other file, and takes a name that no other branch or clone would."""
    text = text_of(workspace, report, carried, f"layout: {NoteLayout.FILE_PER_NOTE}\n")
    if report.focus and report.focus.strip():
        text = sections.insert(text, "focus", "Current focus", as_body(printable(report.focus).strip()), "\n")
    tag = naming.tag(repr(report), carried.branch, str(workspace.root), machine.mark(workspace.home))
    file = naming.free(workspace.root, f"{_stem(workspace, report)}-{tag}.md")
    links.check(workspace.root / file)
    if not dry_run:
        files.write(workspace.root / file, text.encode())
    return file, text


def _write_with_context(
    catalogue: Catalogue, report: Report, carried: Carried, dry_run: bool
) -> tuple[str, str]:
    workspace = catalogue.workspace
    context = changes.writable_path(catalogue, Level.PROJECT, CONTEXT)
    file = naming.free(workspace.root, f"{_stem(workspace, report)}.md")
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
    links.check(workspace.root / file)
    if not dry_run:
        files.check_writable(context)
        with attempt.whole_or_not_at_all(workspace, report, text.encode()):
            files.write(workspace.root / file, text.encode())
            files.edit(context, update, blank)
    return file, text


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

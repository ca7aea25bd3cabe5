"""Check single entries: for age, repetition, drift from the code, and links that lead nowhere."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import date
from functools import cache
from itertools import starmap
from pathlib import Path

from bmad_plus.base import trust
from bmad_plus.base.paths import is_own_file
from bmad_plus.base.text import composed, key, plural, shorten, spellings
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.catalogue.queries import Headline
from bmad_plus.guards import rule
from bmad_plus.memory import code_links
from bmad_plus.memory.handoffs import history
from bmad_plus.memory.repository import Repository
from bmad_plus.memory.status.findings import Check, Finding, Severity
from bmad_plus.notes import fields, references
from bmad_plus.notes.entry import Entry, Level, NoteType, Status
from bmad_plus.notes.references import Mention, MentionKind
from bmad_plus.search import similar

REVIEW_AFTER_DAYS = 90
_COMMITS_BEHIND, _DAYS_BEHIND = 10, 14
_NAMESAKES_SHOWN = 3
_DAY_SECONDS = 86_400


def entry_findings(catalogue: Catalogue) -> Iterator[Finding]:
    about_code = code_links.attach(catalogue, queries.naming_any(catalogue))
    drifted = [entry for entry in about_code if entry.code.drift]
    yield from _unchecked(about_code)
    yield from starmap(Finding, memo(catalogue, "flawed guards", lambda: list(_flawed_guards(catalogue))))
    yield from _repeated(catalogue)
    yield from _unsettled_claims(catalogue)
    yield from _old_decisions(catalogue)
    for entry in drifted:
        message = f"{_title(entry)} may be out of date: {'; '.join(entry.code.drift)}."
        yield _advice(entry, Check.DRIFT, message, _way_to_review(entry))
    yield from _old_handoff(catalogue)
    yield from _dead_links(catalogue, drifted)


def _flawed_guards(catalogue: Catalogue) -> Iterator[Finding]:
    for entry in queries.perhaps_guards(catalogue):
        # A line such as "Never run: migrations on a Friday" may be prose, and no attempt at a guard.
        is_meant = re.search(r"(?i)\*\*never|never \w+\W+`", entry.text)
        for flaw in rule.of_entry(entry).flaws:
            remedy = f"Mend it with `bmad-plus memory edit {entry.id}`."
            finding = _advice(entry, Check.GUARD, f"A guard cannot work: {flaw}", remedy)
            yield finding._replace(severity=Severity.ERROR) if is_meant else finding


def _advice(entry: Entry | Headline, check: Check, message: str, remedy: str) -> Finding:
    return Finding(
        Severity.ADVICE, check, entry.level, entry.source_file, entry.line, message, remedy, entry.id
    )


def _title(entry: Entry | Headline) -> str:
    return f'"{shorten(entry.title, 60)}"'


def _is_ours_to_edit(entry: Entry | Headline) -> bool:
    return entry.level == Level.PROJECT and is_own_file(entry.source_file)


def _unsettled_claims(catalogue: Catalogue) -> Iterator[Finding]:
    found = sorted(catalogue.unsettled_claims(), key=lambda claim: (claim[0].source_file, claim[0].line))
    for entry, claim, fitting in found:
        # A note in the brain may have left what it replaced in its project.
        if all(one.is_current for one in (entry, *fitting)) and (fitting or entry.level == Level.PROJECT):
            named = ", ".join(f"{_title(one)} ({one.id})" for one in fitting[:_NAMESAKES_SHOWN])
            fits = f"{len(fitting)} entries: {named}" if fitting else "no entry"
            message = f'{_title(entry)} supersedes "{shorten(claim, 60)}", which fits {fits}.'
            yield _advice(entry, Check.DEAD_LINK, message, "Name the old entry there by its id.")


def _old_decisions(catalogue: Catalogue) -> Iterator[Finding]:
    today = catalogue.workspace.today
    for entry in queries.current_headings(catalogue, NoteType.DECISION):
        is_foreign = entry.level == Level.PROJECT and not is_own_file(entry.source_file)
        if entry.status != Status.ACTIVE or is_foreign or not entry.date:
            continue
        last_looked_at = max(entry.date, entry.reviewed or "")
        if (today - date.fromisoformat(last_looked_at)).days > REVIEW_AFTER_DAYS:
            days = (today - date.fromisoformat(entry.date)).days
            message = f"{_title(entry)} has been active for {days} days."
            yield _advice(entry, Check.OLD_DECISION, message, _way_to_review(entry))


def _unchecked(entries: list[Entry]) -> Iterator[Finding]:
    """Yield one finding for each limit that kept notes from being compared with the code."""
    by_reason = defaultdict(list)
    for entry in entries:
        for reason in entry.code.unchecked:
            by_reason[reason].append(entry)
    for reason, (first, *others) in by_reason.items():
        subject = _title(first) + (f" and {plural(len(others), 'other note')}" if others else "")
        message = f"{subject} could not be fully checked for drift: {reason}."
        remedy = "Split the note." if reason == references.TOO_MANY_PATHS else _way_to_review(first)
        yield _advice(first, Check.UNCHECKED, message, remedy)


def _way_to_review(entry: Entry | Headline) -> str:
    if _is_ours_to_edit(entry):
        confirm = f"bmad-plus memory confirm {entry.id}"
        return f"If it still holds, run `{confirm}`. If not, edit, supersede or archive it."
    return "If it still holds, add a line `Reviewed: YYYY-MM-DD` to it by hand. If not, correct it."


def _repeated(catalogue: Catalogue) -> Iterator[Finding]:
    repeats = similar.find(catalogue)
    for keeper, *copies in repeats.groups:
        for copy in copies:
            is_own = is_own_file(copy.source_file)
            remedy = "Run `bmad-plus memory consolidate`." if is_own else "Remove one of them by hand."
            yield _advice(copy, Check.DUPLICATE, f"{_title(copy)} duplicates {keeper.place}.", remedy)
    first_learned = {}
    for pair in repeats.alike:
        first, later = sorted(pair, key=lambda entry: entry.date or "")
        if first.type == NoteType.LESSON and first.date and first.date != later.date:
            first_learned[later] = first
    for later, first in first_learned.items():
        message = f"{_title(later)} recurs: it was learned on {first.date} too ({first.place})."
        remedy = "Make it a guard, enforce it with a test, or put it in AGENTS.md."
        yield _advice(later, Check.RECURRING_LESSON, message, remedy)


def _old_handoff(catalogue: Catalogue) -> Iterator[Finding]:
    workspace, handoff = catalogue.workspace, history.last_handoff(catalogue)
    if handoff is None:
        return
    commits = history.NewerWork(workspace, handoff).commits
    days = (commits[0].time - handoff.written_at) // _DAY_SECONDS if commits else 0
    if len(commits) >= _COMMITS_BEHIND or days >= _DAYS_BEHIND:
        message = f"The last handoff is {plural(len(commits), 'commit')} behind."
        yield _advice(handoff.entry, Check.OLD_HANDOFF, message, "Write one with `bmad-plus memory handoff`.")


def _dead_links(catalogue: Catalogue, drifted: list[Entry]) -> Iterator[Finding]:
    # A path of the Files field that is reported as drift is not reported twice.
    reported = {
        (entry.id, path)
        for entry in drifted
        for path in fields.read_marks(entry.text).files
        if any(path in reason for reason in entry.code.drift)
    }
    repository = Repository(catalogue.workspace.root)
    wiki_names = cache(lambda: set(map(key, queries.names(catalogue))))
    for entry, mention in queries.current_mentions(catalogue):
        if mention.kind == MentionKind.WIKI:
            exists = key(mention.target) in wiki_names()
        else:
            exists = _leads_somewhere(catalogue, repository, entry, mention)
        if exists or (entry.id, references.plain_path(mention.target)) in reported:
            continue
        remedy = "Correct it by hand."
        if _is_ours_to_edit(entry):
            remedy = f"Correct it with `bmad-plus memory edit {entry.id}`, or archive the entry."
        message = f"{shorten(mention.written, 100)} does not exist."
        finding = _advice(entry, Check.DEAD_LINK, message, remedy)
        yield finding._replace(line=entry.line + mention.offset)


def _leads_somewhere(catalogue: Catalogue, repository: Repository, entry: Headline, mention: Mention) -> bool:
    is_own, target, file = entry.level == Level.PROJECT, mention.target, (entry.level, entry.source_file)
    root = repository.root if is_own else catalogue.source_of(*file).root
    folders = (catalogue.path_of(*file).parent, root)
    if mention.kind == MentionKind.LINK:
        paths = (Path(os.path.relpath(folder / target.lstrip("/"), root)).as_posix() for folder in folders)
        return _exists(folders, target) or (is_own and any(map(repository.leaves_out, paths)))
    if not is_own or entry.type == NoteType.SESSION:
        return True  # a handoff tells of the past, and a brain's notes of other projects
    if _exists((*folders, root / "node_modules"), target):
        return True
    return bool(repository.files.ending_with(composed(target))) or repository.leaves_out(target)


def _exists(folders: tuple[Path, ...], path: str) -> bool:
    """Whether a path exists in one of the folders. Behind an untrusted link, it is taken to exist."""
    places = (folder / name for folder in folders for name in spellings(path) | {path.lstrip("/")})
    return "\0" in path or any(not trust.is_trusted(place) or os.path.exists(place) for place in places)

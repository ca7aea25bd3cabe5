"""Audit the notes and propose changes. Nothing is changed until a proposal's id is approved."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import RECORDS, is_own_file
from bmad_plus.base.text import shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.cards import Card
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.brain.identity import Index, repository_marks
from bmad_plus.catalogue import fulltext
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.evidence import journal, scores
from bmad_plus.guards import rule
from bmad_plus.memory import attempts, code_links, note_file, promote, replies
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import splice
from bmad_plus.notes.entry import KNOWLEDGE, Entry, Level, NoteType, Status
from bmad_plus.search import similar
from bmad_plus.secrets import secrets
from bmad_plus.sources.sources import SourceGroup


class Proposal(NamedTuple):
    kind: Literal["duplicate", "stale", "promote", "validate"]
    summary: str
    entries: list[Entry]  # of duplicates, the first is the one to keep
    changes: list[note_file.EntryChange]  # none for a promotion, which is prepared once it is approved

    @property
    def id(self) -> str:
        """A digest of the entries' text, so that an approval cannot apply to what has changed since."""
        texts = (
            f"{e.id} {e.indexed.content_digest if e.indexed.is_masked else e.text}" for e in self.entries
        )
        return journal.digest([self.kind, *texts], 8)

    @property
    def versions(self) -> list[str]:
        """The version of each entry, so that a rerun knows the part that is left."""
        return [f"{self.kind} {entry.id} {entry.indexed.content_digest}" for entry in self.entries]

    def as_json(self) -> replies.Json:
        entries = list(map(replies.entry, self.entries))
        return {"id": self.id, "kind": self.kind, "summary": self.summary, "entries": entries}


def propose(memory: Memory) -> list[Proposal]:
    """Return all that is worth changing now."""
    catalogue = memory.catalogue(SourceGroup.BRAIN)
    found = _audit(catalogue, memory.brain)
    entries = iter(code_links.attach(catalogue, [entry for one in found for entry in one.entries]))
    return [one._replace(entries=[next(entries) for _ in one.entries]) for one in found]


def apply(memory: Memory, ids: list[str], dry_run: bool = False) -> list[Proposal]:
    """Carry out the proposals with these ids, and return them."""
    catalogue, brain = memory.catalogue(SourceGroup.BRAIN), memory.brain
    catalogue.look_again()  # the user may have taken a while to approve
    # The audit needs no lock: each change is made only to an entry that still reads as it did then.
    current = {proposal.id: proposal for proposal in _audit(catalogue, brain)}
    # A crash may have left a proposal half done. What remains of it has another id, and is approved too.
    recorded = attempts.load(memory.workspace, "consolidate")
    begun = {name: versions for name, versions in recorded.items() if name in ids}
    if unknown := [name for name in ids if name not in current and name not in begun]:
        raise BmadError(
            f"Nothing was changed: {', '.join(unknown)} is unknown, or its entries have changed since. "
            "Run `bmad-plus memory consolidate` again."
        )
    approved = [
        proposal
        for name, proposal in current.items()
        if name in ids or any(set(proposal.versions) <= set(versions) for versions in begun.values())
    ]
    promotions = [_promotion(catalogue, brain, p) for p in approved if p.kind == "promote"]
    if dry_run:
        return approved
    with memory.locked():
        for entry in (entry for proposal in approved for entry in proposal.entries):
            now = catalogue.with_id(entry.id)
            if now is None or now.indexed.content_digest != entry.indexed.content_digest:
                raise BmadError(f"Nothing was changed: {entry.place} has changed meanwhile. Look again.")
        attempts.save(memory.workspace, "consolidate", begun | {p.id: p.versions for p in approved})
        note_file.apply(catalogue, [change for proposal in approved for change in proposal.changes])
        # A validation may have just changed an entry's text.
        fresh = [p._replace(entry=catalogue.with_id(p.entry.id) or p.entry) for p in promotions]
        promote.apply(catalogue, sorted(fresh, key=lambda promotion: not promotion.keep))
        attempts.forget(memory.workspace, "consolidate")
    return approved


def _audit(catalogue: Catalogue, brain: Brain | None) -> list[Proposal]:
    """Return the proposals. A duplicate that is to be archived gets no other, and takes no guard along."""
    proposals = []
    for keeper, *others in similar.find(catalogue).groups:
        alike = (entry for entry in others if rule.of_entry(entry).rule in ({}, rule.of_entry(keeper).rule))
        if own := [entry for entry in alike if is_own_file(entry.source_file)]:
            summary = f"Keep {_named(keeper)}, and archive {_named(*own)}."
            changes = [note_file.archiving(copy, ("Duplicate of", keeper.ref)) for copy in own]
            proposals.append(Proposal("duplicate", summary, [keeper, *own], changes))
    copies = {entry.id for proposal in proposals for entry in proposal.entries[1:]}
    rest = [
        Proposal("stale", f"Archive {_named(old)}, which is {old.status}.", [old], [note_file.archiving(old)])
        for old in catalogue.entries(Filters(level=Level.PROJECT))
        if old.type in KNOWLEDGE and not old.is_current
    ]
    rest += _validations(catalogue)
    if brain:
        rest += _promotions(catalogue, brain)
    return proposals + [
        p for p in rest if p.entries[0].id not in copies and is_own_file(p.entries[0].source_file)
    ]


def _named(*entries: Entry) -> str:
    return ", ".join(f'"{shorten(e.title, 70)}" (entry {e.id}, {e.short_place})' for e in entries)


def _validations(catalogue: Catalogue) -> Iterator[Proposal]:
    reasons = scores.reasons_to_validate(catalogue.workspace)
    every_pattern = Filters(NoteType.PATTERN, level=Level.PROJECT, with_archived=True)
    patterns = catalogue.entries(every_pattern) if reasons else []
    for heading, reason in reasons.items():
        pattern = scores.find_pattern(patterns, heading)
        if pattern is None:
            catalogue.workspace.warn(
                f"'{shorten(secrets.mask(heading), 70)}' has earned its validation, but no pattern has that "
                f"heading now. Rename its score in {RECORDS}/{scores.SCORES_FILE}, or remove it."
            )
        elif pattern.is_current and pattern.status != Status.VALIDATED:
            summary = f"Mark {_named(pattern)} as validated: {reason} (self-reported)."
            change = note_file.rewriting(pattern, splice.with_status, Status.VALIDATED)
            yield Proposal("validate", summary, [pattern], [change])


def _promotions(catalogue: Catalogue, brain: Brain) -> Iterator[Proposal]:
    """Propose the entries that the brain lacks and other projects have too. Theirs are never shown."""
    theirs = list(_entries_of_other_projects(catalogue.workspace))
    if not theirs:
        return
    profiles = similar.make_profiles([*fulltext.comparable(catalogue), *(entry for _, entry in theirs)])
    project_of = dict(zip(profiles[-len(theirs) :], (card for card, _ in theirs), strict=True))

    def is_ours(profile: similar.Profile) -> bool:
        return profile.entry.level == Level.PROJECT and profile not in project_of

    @cache
    def is_this_project(folder: Path) -> bool:
        return not repository_marks(folder).isdisjoint(repository_marks(catalogue.workspace.root))

    seen_in, in_brain = defaultdict(set), set()
    for ours, other, _ in similar.pairs(profiles, lambda one, other: is_ours(one) and not is_ours(other)):
        if other not in project_of:
            in_brain.add(ours.entry)
        elif not is_this_project(project_of[other].folder):
            seen_in[ours.entry].add(str(project_of[other].values.get("name")))
    for entry, projects in seen_in.items():
        if entry in in_brain or entry.type == NoteType.OTHER or entry.indexed.is_masked:
            continue
        target = f"{entry.type}s.md in the global brain" if brain.type == GLOBAL else "the brain"
        others = ", ".join(f"project {name}" for name in sorted(projects))
        verb = "Copy" if promote.is_shared_with_team(catalogue, entry) else "Move"
        summary = f"{verb} {_named(entry)} to {target}: {others} has one like it."
        yield Proposal("promote", summary, [entry], [])


def _entries_of_other_projects(workspace: Workspace) -> Iterator[tuple[Card, Entry]]:
    try:
        index = Index(workspace)
    except BmadError:
        return
    for card in index.cards:
        other = workspace._replace(root=card.folder)
        has_notes = card.folder.is_absolute() and other.memory.is_dir()
        if has_notes and other.memory.resolve() != workspace.memory.resolve():
            with Memory(other) as theirs:
                entries = fulltext.comparable(theirs.catalogue(is_quiet=True))
            yield from ((card, entry) for entry in entries)


def _promotion(catalogue: Catalogue, brain: Brain | None, proposal: Proposal) -> promote.Promotion:
    entry_id = proposal.entries[0].id
    if brain and brain.type != GLOBAL:
        command = f"bmad-plus memory promote {entry_id} --to FILE"
        raise BmadError(
            f"Nothing was changed: your brain has its own layout. For {proposal.id}, run `{command}`."
        )
    return promote.prepare(catalogue, brain, entry_id, to=None, keep=None, allow_secret=False)

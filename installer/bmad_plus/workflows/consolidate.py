"""Audit the notes and propose changes. Nothing is changed until a proposal's id is approved."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import shorten
from bmad_plus.base.workspace import Workspace
from bmad_plus.brain.detect import GLOBAL, Brain
from bmad_plus.evidence import records, scores
from bmad_plus.notes import secrets
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.store import Store
from bmad_plus.projects import cards
from bmad_plus.workflows import changes, promote, similar

DUPLICATE, STALE, PROMOTE, VALIDATE = "duplicate", "stale", "promote", "validate"


class Proposal(NamedTuple):
    kind: str
    summary: str
    entries: list[Entry]  # of duplicates, the first is the one to keep

    @property
    def id(self) -> str:
        """It covers the entries' text, so an approval cannot apply to something that has changed since."""
        return records.digest([self.kind, *(f"{entry.id} {entry.text}" for entry in self.entries)], 8)

    def as_json(self) -> dict[str, Any]:
        masked = [secrets.masked(entry).as_json() for entry in self.entries]
        return {"id": self.id, "kind": self.kind, "summary": self.summary, "entries": masked}


def _named(entry: Entry) -> str:
    return f'"{shorten(secrets.masked(entry).title, 70)}" (entry {entry.id}, {entry.short_place})'


def audit(workspace: Workspace, brain: Brain | None) -> list[Proposal]:
    known = Store(workspace, brain and brain.path).entries()
    own = [entry for entry in known if entry.level == Level.PROJECT]
    profiles = similar.profiles([*known, *_other_projects(workspace)])
    alike = list(similar.pairs(profiles, lambda first, second: Level.PROJECT in (first.level, second.level)))
    within = [pair for pair in alike if pair[0].entry.level == pair[1].entry.level == Level.PROJECT]
    proposals = [
        Proposal(
            DUPLICATE, f"Keep {_named(group[0])}, and archive {', '.join(map(_named, group[1:]))}.", group
        )
        for group in similar.duplicate_groups(within)
    ]
    copies = {entry.id for proposal in proposals for entry in proposal.entries[1:]}
    proposals += [
        Proposal(STALE, f"Archive {_named(entry)}, which is {entry.status}.", [entry])
        for entry in own
        if not entry.is_current and not entry.is_archived and entry.type in similar.KINDS
    ]
    others = [*_validations(workspace, own), *(_brain_candidates(alike, brain) if brain else ())]
    return proposals + [proposal for proposal in others if proposal.entries[0].id not in copies]


def _other_projects(workspace: Workspace) -> Iterator[Entry]:
    """Entries of the other indexed projects, with the project's name as their level. They are never shown."""
    try:
        index = cards.Index(workspace)
    except BmadError:
        return
    for card in index.cards:
        if card.folder != workspace.root and card.folder.is_absolute():
            other = Store(workspace._replace(root=card.folder, warn=lambda _: None))
            if other.workspace.memory.resolve() != workspace.memory.resolve():
                yield from (e._replace(level=f"project {card.values.get('name')}") for e in other.entries())


def _brain_candidates(
    alike: list[tuple[similar.Profile, similar.Profile, float]], brain: Brain
) -> Iterator[Proposal]:
    seen_in: dict[Entry, set[str]] = {}
    for first, second, _ in alike:
        if first.entry.level == Level.PROJECT != second.entry.level and first.entry.type != "other":
            seen_in.setdefault(first.entry, set()).add(second.entry.level)
    for entry, levels in seen_in.items():
        if Level.BRAIN not in levels and not secrets.find(entry.text):
            target = f"{entry.type}s.md in the global brain" if brain.type == GLOBAL else "the brain"
            yield Proposal(
                PROMOTE,
                f"Move {_named(entry)} to {target}: {', '.join(sorted(levels))} has one like it.",
                [entry],
            )


def _validations(workspace: Workspace, own: list[Entry]) -> Iterator[Proposal]:
    reasons = {str(record.get("patternId")): record.get("reason") for record in scores.proposed(workspace)}
    for heading, reason in reasons.items():
        pattern = scores.find_pattern(own, heading)
        if pattern and pattern.is_current and pattern.status != "validated":
            yield Proposal(
                VALIDATE, f"Mark {_named(pattern)} as validated: {reason} (self-reported).", [pattern]
            )


def apply(workspace: Workspace, brain: Brain | None, ids: list[str], dry_run: bool = False) -> list[Proposal]:
    with workspace.locked(unless=dry_run):
        current = {proposal.id: proposal for proposal in audit(workspace, brain)}
        if unknown := [name for name in ids if name not in current]:
            raise BmadError(
                f"Nothing was changed: {', '.join(unknown)} is unknown, or its entries have changed since. "
                "Run `bmad-plus memory consolidate` again."
            )
        approved = [proposal for name, proposal in current.items() if name in ids]
        promotions = {p.id: _promotion(p, brain) for p in approved if p.kind == PROMOTE}
        notes = Store(workspace)
        for proposal in [] if dry_run else approved:
            entry = proposal.entries[0]
            if proposal.kind == DUPLICATE:
                for copy in proposal.entries[1:]:
                    changes.archive(notes, copy, ("Duplicate of", secrets.mask(entry.ref)))
            elif proposal.kind == STALE:
                changes.archive(notes, entry)
            elif proposal.kind == VALIDATE:
                changes.set_status(notes, entry, "validated")
            else:  # an approved validation may have just changed its text
                entry = next(found for found in notes.entries() if found.id == entry.id)
                promote.apply(workspace, promotions[proposal.id]._replace(entry=entry), keep=False)
    return approved


def _promotion(proposal: Proposal, brain: Brain | None) -> promote.Promotion:
    if brain and brain.type != GLOBAL:
        command = f"bmad-plus memory promote {proposal.entries[0].id} --to FILE"
        raise BmadError(
            f"Nothing was changed: your brain has its own layout. For {proposal.id}, run `{command}`."
        )
    return promote.prepare(proposal.entries[0], brain, None)

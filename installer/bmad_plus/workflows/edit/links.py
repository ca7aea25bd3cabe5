"""Keep "Supersedes" true when the entry that it names gets another title."""

from contextlib import suppress

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import shorten, split_lines
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes import compose, splice, supersedes
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.supersedes import replacement_claims
from bmad_plus.workflows import changes

_FIELD = "Supersedes"
_TITLE_SHOWN = 60


def cite_both(catalogue: Catalogue, old: Entry, new: Entry) -> None:
    """Before the edit, so that the link holds whether or not the edit is then made."""
    successor = catalogue.with_id(old.replaced_by) if old.replaced_by else None
    if successor is None or (old.id, old.ref) == (new.id, new.ref):
        return
    citation = compose.cited(new)
    if not _names(citation, successor, new):
        citation = f"{citation} (id {new.id})"
    claims = replacement_claims(successor.text)
    is_the_tools = compose.cited(old) in claims
    if citation in claims or (not is_the_tools and any(_names(claim, successor, new) for claim in claims)):
        return

    def citing(block: str, found: Entry, newline: str) -> str:
        return splice.with_field(block, found, _FIELD, citation, newline)

    try:
        changes.apply(catalogue, [changes.rewriting(successor, citing)])
    except (BmadError, OSError):
        raise BmadError(
            f"{successor.place} says that it supersedes this entry, by its title, and cannot be changed "
            f"to follow. Nothing was changed. Add a line `{_FIELD}: {citation}` there, then try again."
        ) from None


def drop_old_citation(catalogue: Catalogue, successor_id: str | None, old: str, new: str) -> None:
    """After the edit. Only the line that the tool wrote goes: a sentence of someone's own stays."""
    successor = catalogue.with_id(successor_id) if successor_id else None
    stale = f"- **{_FIELD}**: {old}"
    if successor is None or old == new or stale not in successor.text:
        return

    def without_it(block: str, *_: object) -> str:
        return "".join(line for line in split_lines(block) if line.strip() != stale)

    with suppress(changes.UnsafeEditError):
        changes.apply(catalogue, [changes.rewriting(successor, without_it)])


def _names(claim: str, successor: Entry, entry: Entry) -> bool:
    claimant = successor._replace(claims=(claim,))
    found, _ = supersedes.mark_replaced([entry._replace(claims=(), replaced_by=None), claimant])
    return found.replaced_by is not None or f"(id {entry.id})" in claim


def warn_of_changes(catalogue: Catalogue, before: set[tuple[str, str]], old: Entry, new: Entry) -> None:
    """A new title or body can also end a link that it made, or fit what another entry says it replaces."""
    renamed = {old.id: new.id}
    expected = {(renamed.get(older, older), renamed.get(newer, newer)) for older, newer in before}
    now = queries.replacements(catalogue)
    for links, verb in ((expected - now, "no longer supersedes"), (now - expected, "now supersedes")):
        for ids in sorted(links):
            older, newer = map(catalogue.with_id, ids)
            if older and newer:
                catalogue.workspace.warn(f"{_named(newer)} {verb} {_named(older)}.")


def _named(entry: Entry) -> str:
    return f"'{shorten(entry.title, _TITLE_SHOWN)}' ({entry.place})"

"""Find the guards among the notes."""

from itertools import accumulate

from bmad_plus.base.text import inline, shorten
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.guards import rule
from bmad_plus.guards.rule import Guard
from bmad_plus.notes.entry import Entry, Shape

_LONGEST_TITLE, _LONGEST_REASON = 160, 400
_TITLE_IN_A_BRIEF = 80
_HEADING = "# Rules in force\nKeep to these, or ask the user.\n"
_FRAME_BYTES = 100  # the heading, and the line that counts what is left out


def guards(catalogue: Catalogue) -> list[Guard]:
    """Return the guards in force, the project's first. The memo spares a hook the reading of fields."""

    def find() -> list[Guard]:
        from bmad_plus.catalogue import queries

        entries = queries.perhaps_guards(catalogue)
        copies = queries.projects_own_copies(catalogue) if entries else set()
        return list(filter(None, (as_guard(one) for one in entries if one.indexed.number not in copies)))

    return list(map(Guard._make, memo(catalogue, "guards", find)))


def opening(catalogue: Catalogue, most_bytes: int) -> str:
    """Return the rules that open a brief. A clone may bring them, so they hold little free text."""
    lines = [
        f"- {inline(rule.describe(one.rule))} (note {one.id}: {shorten(one.title, _TITLE_IN_A_BRIEF)})\n"
        for one in guards(catalogue)
    ]
    sizes = accumulate(len(line.encode()) for line in lines)
    kept = [line for line, size in zip(lines, sizes, strict=True) if size <= most_bytes - _FRAME_BYTES]
    if len(kept) < len(lines):
        kept.append(f"- {len(lines) - len(kept)} more: `bmad-plus memory list`\n")
    return "".join([_HEADING, *kept, "\n"]) if lines else ""


def as_guard(entry: Entry) -> Guard | None:
    found = rule.of_entry(entry).rule
    if not found:
        return None
    from bmad_plus.notes.gist import main_point, make_gist

    if entry.shape == Shape.ROW:
        reason = make_gist(entry).removeprefix(entry.title).removeprefix(": ")
    else:
        reason = main_point(entry._replace(text=rule.without_fields(entry.text)))
    title = shorten(entry.title, _LONGEST_TITLE)
    return Guard(entry.id, title, shorten(reason, _LONGEST_REASON), entry.place, found, entry.indexed.branch)

"""The notes that bear on the next steps, the focus and the changed files."""

from itertools import chain, zip_longest

from bmad_plus.base.text import digest
from bmad_plus.catalogue import memo
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.notes.entry import Entry, NoteType, Status

_MOST_SUBJECTS, _MOST_FILES = 12, 200
_MOST_PER_SUBJECT, _MOST_FOR_FILES, _MOST_NOTES = 3, 5, 10


def notes(catalogue: Catalogue, subjects: list[str], changed_files: list[str]) -> list[Entry]:
    """The best for each subject first, then the second best for each."""
    asked = subjects[:_MOST_SUBJECTS]
    choices = memo.until_a_change(
        catalogue, "relevant", digest("\n".join(asked)), lambda: [_best(catalogue, one) for one in asked]
    )
    if changed_files:
        from bmad_plus.workflows.code import about

        of_files = about.worth_showing(catalogue, changed_files[:_MOST_FILES])
        choices.insert(1, [entry.number for entry in filter(_is_a_note, of_files)][:_MOST_FOR_FILES])
    in_turns = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*choices))))
    return catalogue.numbered(list(in_turns)[:_MOST_NOTES])


def _best(catalogue: Catalogue, subject: str) -> list[int]:
    from bmad_plus.search.relevance import FOR_THE_BRIEF
    from bmad_plus.workflows import moments

    found = filter(_is_a_note, moments.for_task(catalogue, subject, FOR_THE_BRIEF))
    return [entry.number for entry in found][:_MOST_PER_SUBJECT]


def _is_a_note(entry: Entry) -> bool:
    """The context has its own place in the brief, and a proposal is not in force."""
    return entry.type != NoteType.CONTEXT and entry.status != Status.PROPOSED

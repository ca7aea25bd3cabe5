"""Find the entries that a user asks for: by name, by filter, or with a question.

Their likely secrets are masked, since a model may read them.
"""

from pathlib import Path

from bmad_plus.base import paths, preferences, trust
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.evidence import journal
from bmad_plus.guards.rule import is_guard
from bmad_plus.memory import code_links
from bmad_plus.memory.memory import Memory
from bmad_plus.notes import naming
from bmad_plus.notes.entry import Entry, Level, NoteType, Shape
from bmad_plus.search import recall as search
from bmad_plus.sources.sources import SourceGroup


def listed_entry(catalogue: Catalogue, wanted: str) -> Entry:
    """Return the one entry, of those that `memory list` shows, that an id or part of a title names."""
    matches = catalogue.matching(wanted, lambda entry: entry.shape != Shape.LOOSE)
    if not matches:
        for entry in catalogue.matching(wanted, is_guard):
            raise BmadError(f"That guard is in the introduction at {entry.place}. Change it in your editor.")
        refuse_if_on_another_branch(catalogue.workspace, wanted)
    return naming.only(matches, wanted)


def refuse_if_on_another_branch(workspace: Workspace, wanted: str) -> None:
    """Say where to change a lesson that is listed here, but is in no file of this branch."""
    with Catalogue(workspace, {SourceGroup.BRANCHES: []}, is_quiet=True) as catalogue:
        for entry in catalogue.matching(wanted, lambda entry: bool(entry.indexed.branch)):
            raise BmadError(f"'{entry.title}' is in {entry.place}. Change it on that branch.")


def show(memory: Memory, wanted: str) -> Entry:
    """Return the one entry, of all that recall can find, that an id or part of a title names."""
    catalogue = memory.whole_catalogue()
    return catalogue.read_snapshot(lambda: code_links.attach(catalogue, [_any_entry(catalogue, wanted)]))[0]


def entries(memory: Memory, filters: Filters) -> list[Entry]:
    if filters.status:
        from bmad_plus.notes import status  # part of the note reader, which a search does not need

        filters = filters._replace(status=status.of_field(filters.status) or filters.status)
    brain = [] if filters.level == Level.PROJECT else [SourceGroup.BRAIN]
    catalogue = memory.catalogue(SourceGroup.BRANCHES, *brain)
    return catalogue.read_snapshot(lambda: code_links.attach(catalogue, queries.listed(catalogue, filters)))


def recall(
    memory: Memory,
    query: str,
    limit: int,
    filters: Filters,
    evidence_about: list[str] | None = None,
    with_meaning: bool | None = None,
) -> search.Answer:
    """Search the notes, the journal and the brain.

    With `evidence_about`, the receipts about those paths count, or all receipts if the list is empty.
    Unless `with_meaning` says otherwise, meaning counts if the user has chosen a model.
    """
    if with_meaning is None:
        with_meaning = _has_chosen_a_model()
    workspace, labels = memory.workspace, None
    if evidence_about is not None:
        from bmad_plus.evidence import receipts  # loads the note reader, which a plain search does not need

        labels = receipts.labels(workspace, [_evidence_path(workspace, path) for path in evidence_about])
    catalogue = memory.whole_catalogue()
    answer = search.recall(catalogue, query, limit, filters, labels, with_meaning)
    found = code_links.attach(catalogue, [result.entry for result in answer.results])
    events = [entry for entry in found if entry.type == NoteType.EVENT]
    records = journal.records_of(workspace, events) if events else {}
    results = [
        result._replace(entry=entry, event=records.get(entry.id))
        for result, entry in zip(answer.results, found, strict=True)
    ]
    return answer._replace(results=results)


def _any_entry(catalogue: Catalogue, wanted: str) -> Entry:
    """Return the entry that `wanted` names. Of two with one title, the project's wins over the brain's."""
    matches = catalogue.matching(wanted, lambda _: True)
    if len({entry.id for entry in matches}) == 1:  # a merge can leave an event twice in the journal
        return matches[0]
    own = [entry for entry in matches if entry.level == Level.PROJECT]
    are_namesakes = len({entry.title for entry in matches}) == 1
    return naming.only(own if own and are_namesakes else matches, wanted)


def _has_chosen_a_model() -> bool:
    try:
        return bool(preferences.read().get("model"))
    except UnreadableError:
        return True  # the search then says what is wrong, and answers by words


def _evidence_path(workspace: Workspace, path: str) -> str:
    """Return a path as receipts name it: from the project's root."""
    here = paths.real(Path(path))
    is_from_here = here.is_relative_to(workspace.root) and (here.exists() or Path(path).is_absolute())
    return trust.inside(here.relative_to(workspace.root).as_posix() if is_from_here else path)

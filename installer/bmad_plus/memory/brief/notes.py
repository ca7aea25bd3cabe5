"""Choose the brief's notes: the pinned ones, those that bear on the work, the rules, and then the newest."""

from collections import Counter
from collections.abc import Collection
from functools import partial
from itertools import chain, zip_longest

from bmad_plus.base.text import digest
from bmad_plus.catalogue import queries
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.memo import memo
from bmad_plus.catalogue.queries import Headline
from bmad_plus.memory import code_links, reminders
from bmad_plus.memory.brief.budget import Line, Priority, Topic, rank_lines
from bmad_plus.notes.entry import KNOWLEDGE, Entry, Level, NoteType, Status
from bmad_plus.notes.gist import make_gist, title_of

_TOPICS = {
    NoteType.LESSON: Topic.LESSONS,
    NoteType.DECISION: Topic.DECISIONS,
    NoteType.PATTERN: Topic.PATTERNS,
    NoteType.OTHER: Topic.OTHER_NOTES,
}
_SHARES = {
    Topic.PINNED: {Priority.PINNED: 5, Priority.MORE_PINNED: 15},
    Topic.RELEVANT: {Priority.MOST_RELEVANT: 3, Priority.MORE_RELEVANT: 7},
    Topic.LESSONS: {Priority.FIRST_LESSON: 1, Priority.MORE_LESSONS: 2, Priority.LESSON_TITLES: 7},
    Topic.DECISIONS: {Priority.NEWEST_DECISIONS: 5},
    Topic.PATTERNS: {Priority.OTHER_NOTES: 3},
    Topic.OTHER_NOTES: {Priority.OTHER_NOTES: 3},
}
_LONGEST_SHARE = sum(_SHARES[Topic.PINNED].values())
_FROM_THE_BRAIN_TOO = (NoteType.LESSON, NoteType.DECISION)
_FIRST_RULES = 5  # of each type of note
_ROOM_FOR_A_DATE = 30
_LEAST_BESIDES_A_TITLE, _LONGEST_TITLE = 12, 120
_MOST_SUBJECTS, _MOST_FILES = 12, 200
_MOST_PER_SUBJECT, _MOST_FOR_FILES, _MOST_NOTES = 3, 5, 10


def relevant_notes(catalogue: Catalogue, subjects: list[str], changed_files: list[str]) -> list[Entry]:
    """Return the best note for each subject and for the changed files, then the second best for each."""
    asked = subjects[:_MOST_SUBJECTS]
    choices = memo(
        catalogue, "relevant", lambda: [_best(catalogue, one) for one in asked], inputs=digest(*asked)
    )
    if changed_files:
        of_files = reminders.worth_showing(catalogue, changed_files[:_MOST_FILES])
        choices.insert(1, [entry.indexed.number for entry in filter(_is_a_note, of_files)][:_MOST_FOR_FILES])
    in_turns = dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*choices))))
    return catalogue.numbered(list(in_turns)[:_MOST_NOTES])


def knowledge_lines(
    catalogue: Catalogue, relevant: list[Entry], budget: int, shown: Collection[str]
) -> tuple[list[Line], Counter[Topic]]:
    """Return as many lines as could fit, and a count of the rest. Notes in `shown` get only a title."""
    chosen = [entry.indexed.number for entry in relevant]
    lists = memo(catalogue, "newest", lambda: _choose(catalogue, chosen, budget), inputs=f"{budget} {chosen}")
    offered = catalogue.numbered(number for numbers, _ in lists.values() for number in numbers)
    entries = {entry.indexed.number: entry for entry in code_links.attach(catalogue, offered)}
    found, unlisted, rules = [], Counter[Topic](), queries.rules(catalogue)
    for topic, (numbers, total) in lists.items():
        found += _lines(Topic(topic), [entries[number] for number in numbers], rules, shown)
        unlisted[Topic(topic)] = total - len(numbers)
    return found, unlisted


def summarise(entry: Entry) -> str:
    return _sentence(entry, make_gist(entry))


def _choose(catalogue: Catalogue, relevant: list[int], budget: int) -> dict[Topic, tuple[list[int], int]]:
    """Return, for each topic, the entries that could fit, and how many it has in all."""
    copies, rules = queries.projects_own_copies(catalogue), queries.rules(catalogue)
    headings = queries.current_headings(catalogue, *KNOWLEDGE)
    pinned = [number for number in _in_order(queries.pinned(catalogue), rules) if number not in copies]
    lists = {Topic.PINNED: pinned, Topic.RELEVANT: [number for number in relevant if number not in pinned]}
    taken = {*pinned, *relevant, *copies}
    rest = [one for one in headings if one.number not in taken and _is_listed(one)]
    for kind, topic in _TOPICS.items():
        lists[topic] = _in_order([one for one in rest if one.type == kind], rules)
    most = _turns_that_could_fit(list(lists.values()), headings, budget)
    return {topic: (numbers[:most], len(numbers)) for topic, numbers in lists.items()}


def _is_listed(heading: Headline) -> bool:
    is_near = heading.level == Level.PROJECT or heading.type in _FROM_THE_BRAIN_TOO
    return is_near and heading.status != Status.PROPOSED


def _lines(topic: Topic, entries: list[Entry], rules: dict[int, int], shown: Collection[str]) -> list[Line]:
    titles = [_sentence(entry, title_of(entry, _LONGEST_TITLE)) for entry in entries]
    found = []
    for entry, line in zip(entries, rank_lines(_SHARES[topic], topic, titles, Priority.TITLES), strict=True):
        if entry.indexed.number in rules:
            as_a_rule = Priority.RULES if line.position < _FIRST_RULES else Priority.MORE_RULES
            line = line._replace(priority=min(line.priority, as_a_rule), is_standing=True)
        if entry.id not in shown:
            line = line._replace(note_id=entry.id, gist=partial(summarise, entry))
        is_told_in_full = line.priority.is_essential or topic in (Topic.PINNED, Topic.RELEVANT)
        found.append(line.in_full() if is_told_in_full else line)
    return found


def _sentence(entry: Entry, said: str) -> str:
    if entry.date and entry.date not in said[:_ROOM_FOR_A_DATE]:
        said = f"{entry.date} {said}"
    status = " [proposed]" if entry.status == Status.PROPOSED else ""
    return f"{said}{status} ({entry.short_place}){entry.code.caution}"


def _in_order(headings: list[Headline], rules: dict[int, int]) -> list[int]:
    """Sort the project's entries before the brain's, rules before remarks, and then the newest first.

    An undated entry follows the one above it.
    """
    keyed, day, file = [], "", ""
    for heading in headings:
        if heading.date or heading.source_file != file:
            day, file = heading.date or "", heading.source_file
        firmness = rules.get(heading.number, 0)
        keyed.append((heading.level == Level.PROJECT, firmness, day, heading.line, file, heading.number))
    return [key[-1] for key in sorted(keyed, reverse=True)]


def _turns_that_could_fit(lists: list[list[int]], headings: list[Headline], budget: int) -> int:
    """Count the rounds that could fit the budget, when the lists take turns to add a title."""
    titles = {heading.number: heading.title for heading in headings}
    turns = 0
    for turn in zip_longest(*lists):
        if budget < 0 and turns >= _LONGEST_SHARE:
            break
        for number in filter(None, turn):
            budget -= _LEAST_BESIDES_A_TITLE + min(len(titles.get(number, "")), _LONGEST_TITLE)
        turns += 1
    return turns


def _best(catalogue: Catalogue, subject: str) -> list[int]:
    strong, weak, _ = reminders.for_task(catalogue, subject)
    return [entry.indexed.number for entry in filter(_is_a_note, strong + weak)][:_MOST_PER_SUBJECT]


def _is_a_note(entry: Entry) -> bool:
    """Whether to offer an entry. The context has its own sections, and a proposal is not in force."""
    return entry.type != NoteType.CONTEXT and entry.status != Status.PROPOSED

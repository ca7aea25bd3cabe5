"""The word lists that a language may have. Each language's file fills in those that it knows."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from bmad_plus.base.text import fold


class WordLists(NamedTuple):
    """The words of one language. Commas separate phrases; letter case and accents do not count."""

    # Dates
    months: str = ""  # twelve groups of names
    deadlines: str = ""  # a date after one of these is not the entry's own
    other_dates: str = ""  # nor is one under a heading with one of these: "REVIEW date"
    # Fields
    status_labels: str = ""
    date_labels: str = ""
    weak_date_labels: str = ""  # they date an entry only if nothing else does
    successor_labels: str = ""  # "Superseded by"
    filing_labels: str = ""  # what the tool notes about an entry, which is not part of what it says
    upkeep_labels: str = ""  # filing fields that may be added to an entry of any shape
    index_labels: str = ""  # they help to find an entry, and may be added to one of any shape
    field_labels: str = ""
    file_labels: str = ""  # they describe a file or a meeting
    title_columns: str = ""
    side_columns: str = ""  # they sort a table's rows, and name none
    # Statuses
    statuses: Mapping[str, str] = {}
    after_a_status: str = ""  # "superseded BY", "deprecated SINCE"
    before_a_date: str = ""  # "accepted ON"
    later: str = ""  # "accepted, NOW superseded"
    nothing: str = ""  # the value of a field or section that is left empty
    so_far: str = ""  # single words: "no decisions YET"
    # Replacement
    supersedes: str = ""  # a claim wherever it stands
    replaces: str = ""  # a claim only where it opens a sentence, or follows `this`
    this: str = ""
    not_a_claim: str = ""  # after the verb, these deny it or make it passive
    partly: str = ""
    only: str = ""  # "supersedes ADR-7 for retries ONLY"
    pieces: str = ""  # "supersedes SECTION 3 of"
    name_fillers: str = ""  # around the name of an entry, but no part of it
    remark_openers: str = ""  # they end that name, and begin a remark
    conjunctions: str = ""
    name_enders: str = ""
    # The names of files and headings
    one_entry: Mapping[str, str] = {}  # by type of note
    many_entries: Mapping[str, str] = {}
    folders: Mapping[str, str] = {}  # they give a type only as a folder's whole name
    context_files: str = ""  # the files of a memory bank whose names do not say "context"
    containers: str = ""  # these name a list only beside a qualifier: "work LOG", but not "LOG rotation"
    qualifiers: str = ""
    prepositions: str = ""
    articles: str = ""
    orders: str = ""  # a heading that opens with one is a sentence, and names no list
    verbs: str = ""  # and so is one that holds one of these
    gatherings: str = ""  # occasions at which several entries are written
    ideas: str = ""  # "rejected IDEAS"
    handoffs: str = ""
    beside_handoffs: str = ""  # these may stand beside "session" in the name of a handoff
    about_handoffs: str = ""
    sample_headings: str = ""
    navigation_headings: str = ""
    core_parts: str = ""  # the headings by which a record is known
    other_parts: str = ""
    options: str = ""  # "OPTION B: tabs" is weighed within an entry
    amendments: str = ""
    opening_headings: str = ""  # they present a file of entries
    summary_headings: str = ""
    closing_headings: str = ""
    undecided: str = ""  # "PENDING decisions"
    archive_subjects: str = ""  # "Archive FORMAT" is about archives, where "Archive Sam" is one
    guide_words: str = ""  # "TEMPLATE for a new entry"
    self_words: str = ""  # "template for a new ENTRY"
    beside_guide_words: str = ""  # "template FOR A NEW entry"
    slot_words: str = ""  # "YYYY-MM-DD — short TITLE"
    self_descriptions: str = ""
    question_words: str = ""
    sections: Mapping[str, str] = {}  # of context.md and of handoffs
    # Search
    stop_words: str = ""  # separated by spaces, and without accents
    request_words: str = ""  # in the same form: they ask for work, and do not say what it is about
    irregular: str = ""  # a word, then the forms that no stemmer can trace back to it
    frames: Mapping[str, str] = {}  # turns of phrase that ask for a type of note, and name no subject
    recent_periods: Mapping[str, str] = {}
    before_a_month: str = ""
    before_a_year: str = ""
    acknowledgements: str = ""  # a prompt made of these words alone says nothing
    follow_ups: str = ""  # with these too, it may say something, but names no subject
    # Standing rules. These phrases are regular expressions, in lower case
    rule_openings: str = ""  # they open a clause that is a rule, in a note or a prompt
    prohibitions: str = ""  # so do these in a note, but in a prompt they are mostly about the task at hand
    obligations: str = ""  # anywhere in a note
    correction_openings: str = ""  # they open a clause of a prompt
    corrections: str = ""  # anywhere in a prompt
    # Telling whether two entries agree
    negations: str = ""
    negating_prefixes: str = ""
    negating_characters: str = ""
    light_verb_stems: str = ""
    changes: str = ""  # a title with one of these gives something up: "LEAVE Heroku"
    generalities: str = ""  # titles on any subject have these
    opposites: str = ""
    pivots: str = ""  # the two sides of these cannot be swapped


def merged(languages: Iterable[WordLists]) -> WordLists:
    """Return the words of several languages as those of one."""
    columns: list[Any] = []
    for lists in zip(*languages, strict=True):
        if isinstance(lists[0], str):
            columns.append(",".join(lists))
        else:
            groups = dict.fromkeys(group for table in lists for group in table)
            columns.append({group: ",".join(table.get(group, "") for table in lists) for group in groups})
    return WordLists(*columns)


def as_written(text: str) -> list[str]:
    """Return the phrases of a list, in order and with their accents."""
    return list(filter(None, map(str.strip, " ".join(text.split()).split(","))))


def phrases(text: str) -> frozenset[str]:
    """Return the phrases of a list, in the form that `text.key` gives."""
    return frozenset(as_written(fold(text).replace("'", " ").replace("-", " ")))


def grouped(table: Mapping[str, str]) -> dict[str, str]:
    """Map each phrase to the name of its group."""
    return {phrase: group for group, text in table.items() for phrase in phrases(text)}


def any_of(text: str) -> str:
    """Return a regular expression that matches any phrase of a list."""
    return "|".join(phrase.replace(" ", r"\s+") for phrase in as_written(text))

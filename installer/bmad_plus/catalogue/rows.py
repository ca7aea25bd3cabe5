"""Turn an entry into what the catalogue stores. Its secrets are masked here, for every reader."""

from typing import NamedTuple

from bmad_plus.base.text import encodable
from bmad_plus.catalogue import passages, schema
from bmad_plus.formats.markdown import scan
from bmad_plus.language import terms
from bmad_plus.notes import fields, handoff, ids, references, supersedes
from bmad_plus.notes.entry import Entry, NoteType, Shape, spoken_names
from bmad_plus.notes.reader import parse
from bmad_plus.notes.references import Mention, NamedPath
from bmad_plus.secrets import secrets


class EntryRow(NamedTuple):
    line: int
    reading: str
    id: str
    shared_id: str | None
    type: str
    shape: str
    date: str | None
    title: str
    own_status: str | None
    status: str | None
    length: int
    instant: float | None
    sequence: int | None
    branch: str | None
    is_pinned: bool
    reviewed: str | None


class TextRow(NamedTuple):
    ref: str
    text: str
    is_masked: bool
    checksum: int


class Rows(NamedTuple):
    entry: EntryRow
    text: TextRow
    spoken_names: str  # what a user may call it
    cited_names: str  # what a Supersedes line may call it
    claims: str
    copied_from: str | None
    mentions: list[Mention]
    paths: list[NamedPath]
    title_terms: str
    passages: list[str]


def of(unmasked: Entry, reading: str, analyzer: terms.Analyzer) -> Rows:
    entry = parse.masked(unmasked)
    # A file's name can hold bytes that are no text, and a title can come from it.
    entry = entry._replace(ref=encodable(entry.ref), title=encodable(entry.title))
    language = terms.language_of(entry.text)
    bodies = [analyzer.terms(passage, language) for passage in passages.split(entry.text)]
    front = scan(entry.text).front if entry.type == NoteType.SESSION else {}
    order = handoff.order_of(front) if front else None
    marked = fields.read_marks(entry.text)
    return Rows(
        entry=EntryRow(
            line=entry.line,
            reading=reading,
            id=entry.id,
            shared_id=entry.shared_id,
            type=str(entry.type),
            shape=str(entry.shape),
            date=entry.date,
            title=entry.title,
            own_status=entry.status and str(entry.status),
            status=entry.status and str(entry.status),
            length=sum(map(len, bodies)),
            instant=order.instant if order else None,
            sequence=order.sequence if order else None,
            branch=handoff.branch_of(front),
            is_pinned=marked.is_pinned,
            reviewed=marked.reviewed,
        ),
        text=TextRow(
            ref=entry.ref,
            text=entry.text,
            is_masked=entry.text != unmasked.text,
            checksum=schema.checksum(
                entry.id, entry.type, entry.shape, entry.date, entry.title, entry.ref, entry.text
            ),
        ),
        spoken_names=spoken_names(entry),
        cited_names=encodable("\n".join(supersedes.names(entry))),
        claims=secrets.mask("\n".join(entry.claims)) if entry.claims else "",
        copied_from=ids.copied_from(entry.text),
        mentions=references.find_mentions(entry.text),
        paths=references.find_paths(entry.text, marked.files),
        title_terms=" ".join(analyzer.terms(f"{_searched_title(entry)} {marked.keywords}", language)),
        passages=[" ".join(body) for body in bodies],
    )


def _searched_title(entry: Entry) -> str:
    """A bullet's or a row's title is only the start of its text, which counts already."""
    if entry.shape == Shape.FILE:
        stem = entry.source_file.rpartition("/")[2].rpartition(".")[0]
        return f"{entry.title} {stem}"
    return entry.title if entry.shape == Shape.SECTION else ""

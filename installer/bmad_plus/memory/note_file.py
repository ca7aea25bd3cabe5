"""The one editor of note files.

An edit is parsed before it is written, and is refused if any other entry would then read differently.
It starts again if an editor saves the file meanwhile. The file is then indexed, so that no hook has to.
The caller holds the project's lock.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date
from functools import cached_property, partial
from itertools import islice, product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError, EncodingError
from bmad_plus.base.files import Document
from bmad_plus.base.text import inline, to_lf, words, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.catalogue import Catalogue
from bmad_plus.catalogue.indexing import FileReader
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import splice, status
from bmad_plus.notes.entry import Entry, Level, Shape
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.reader.parse import parse, told_apart
from bmad_plus.packs import builtin
from bmad_plus.sources import config

_LONGEST_HEADING = 1000
_NEXT_HEADING = re.compile(r"^#{1,6} ", re.MULTILINE)
Appended = tuple[Entry, bool]  # the entry, and whether it is new
CopyFinder = Callable[["NoteFile", str], Entry | None]  # given the file and its text


class UnsafeEditError(BmadError):
    """An edit would disturb other entries, or its entry has changed. The file is left as it was."""


class EntryChange(NamedTuple):
    """A change to one entry."""

    entry: Entry
    # Given the file and the entry as it stands there, yields the file's possible new sources, best first.
    versions: Callable[[Document, Entry], Iterator[str]]


class NoteFile:
    """One file of notes, in the project or in the brain. It need not exist yet."""

    def __init__(self, catalogue: Catalogue, name: str, level: str = Level.PROJECT) -> None:
        self._catalogue, self._given_name, self._level = catalogue, name, level

    @cached_property
    def name(self) -> str:
        """The name as the disk spells it, so that no second file appears that differs only in case."""
        other = paths.namesake(self._catalogue.path_of(self._level, self._given_name))
        return str(PurePosixPath(self._given_name).with_name(other.name)) if other else self._given_name

    @cached_property
    def path(self) -> Path:
        return self._writable_path(self.name)

    @cached_property
    def reader(self) -> FileReader:
        return self._catalogue.reader(self._level, self.name)

    def read_for_edit(self, opening: str = "") -> Document:
        """Return the file with the encoding that an edit must keep, or `opening` if it does not exist."""
        data = files.read_bytes(self.path)
        return Document(opening) if data is None else files.decode(data, self.path)

    def unmasked(self, entry: Entry, text: str) -> Entry:
        """Return a catalogued entry as the file's text has it, with its secrets and its offsets."""
        reading = self.reader.read(text)
        return reading.entry_at(_find_again(reading, entry))

    def find_written(
        self, text: str, title: str, is_same: Callable[[str, EntrySpan], bool]
    ) -> Iterator[Entry]:
        """Yield the entries with `title` near their start whose text, as it was written, passes `is_same`."""
        if title not in text:
            return
        reading = self.reader.read(text)
        for span in _listed(reading):
            has_title = text.find(title, span.start, min(span.end, span.start + _LONGEST_HEADING)) >= 0
            if has_title and is_same(_written_text(text, span), span):
                yield reading.entry_at(span)

    def create(self, text: str, is_last: bool = True) -> None:
        """Write a new file under a name that is free. Until `is_last`, indexing waits for the other files."""
        atomic.write_over(self._writable_path(self._given_name), None, text.encode())
        self._warn_if_ignored()
        if is_last:
            self._catalogue.index_changes()

    def append(
        self, texts: list[str], opening: str, find_copy: CopyFinder | None = None, dry_run: bool = False
    ) -> Appended:
        """Add entries in one write and return the last, unless `find_copy` finds it in the file already.

        Each text runs from the title on, without heading marks. A new or empty file starts as `opening`.
        """
        results = []

        def change(document: Document) -> str:
            source = document.text or opening
            copy = find_copy(self, source) if find_copy else None
            source, entry = (source, copy) if copy else self._with_entries(source, texts)
            results.append((entry, copy is None))
            return source

        self.edit(change, dry_run=dry_run)
        return results[-1]

    def edit(self, change: Callable[[Document], str], opening: str = "", dry_run: bool = False) -> None:
        """Write the source that `change` returns. It is called again if an editor saves the file meanwhile.

        A file that does not exist starts as `opening`. A dry run only refuses what cannot be encoded.
        """
        if dry_run:
            document = self.read_for_edit(opening)
            document.encode(change(document))
        else:
            atomic.edit(self.path, change, opening)
            self._warn_if_ignored()
            self._catalogue.index_changes()

    def with_text(self, document: Document, old: Entry, block: str) -> tuple[str, Entry]:
        """Return the source with `block` in place of an unmasked entry, and the entry that it then is."""
        before = _listed(self.reader.read(document.text))
        source = splice.replace(document.text, old, block)
        reading = self.reader.read(source)
        after = _listed(reading)
        if len(after) != len(before):
            raise UnsafeEditError(
                f"The new text of {old.place} would not be read as one entry, so it is left as it is. "
                "Keep its first line's form, and make any heading inside it a smaller one."
            )
        was, now = next(pair for pair in zip(before, after, strict=True) if pair[0].start == old.start)
        if now.name != was.name and any(span.name == now.name for span in before):
            raise BmadError(f"Another entry of that day in {old.source_file} has this title. Choose another.")
        if not _others_read_as_before(before, after, {was.content_digest}, renamed=was.name):
            raise _disturbing(old)
        return source, reading.entry_at(now)

    def with_changes(self, changes: list[EntryChange], document: Document) -> str:
        """Return the source with all the changes: at once if that is safe, else one by one."""
        reading = self.reader.read(document.text)
        located = [(_with_offsets(reading, entry), versions) for entry, versions in changes]
        # From the bottom up, so that no change moves an entry that is still to come.
        *lower, (top, top_versions) = sorted(located, key=lambda pair: -pair[0].start)
        changed = document
        for entry, versions in lower:
            changed = Document(next(versions(changed, entry)))
        digests = {entry.indexed.content_digest for entry, _ in changes}
        for source in islice(top_versions(changed, top), 1 if lower else None):
            if _others_read_as_before(_listed(reading), _listed(self.reader.read(source)), digests):
                return source
        if not lower:
            raise _disturbing(top)
        for change in changes:
            document = Document(self.with_changes([change], document))
        return document.text

    def _warn_if_ignored(self) -> None:
        """Say that git ignores this file, unless it ignores all the notes, which someone chose."""
        workspace, name = self._catalogue.workspace, self._given_name
        asked = [name, f"{paths.MEMORY}/.gitignore"]
        if self._level == Level.PROJECT and git.ignored(workspace.root, asked) == {name}:
            workspace.warn(f"git ignores {inline(name)}, so no teammate gets it. {git.FIND_THE_RULE}")

    def _writable_path(self, name: str) -> Path:
        """Return a file's path, unless a link leads it out of the project and the brain."""
        source, workspace = self._catalogue.source_of(self._level, name), self._catalogue.workspace
        area = trust.Area("the project and the brain", workspace.root, workspace.memory, source.root)
        trust.check_links(source.path_of(name), area)
        return source.path_of(name)

    def _with_entries(self, source: str, texts: list[str]) -> tuple[str, Entry]:
        """Return the source with more entries at its end, and the last of them.

        What cannot be added at once is added half by half. A lone entry tries each usual heading level.
        """
        before, today = _listed(self.reader.read(source)), self._catalogue.workspace.today
        used = Counter(span.heading_level for span in before if span.heading_level)
        for level in dict.fromkeys([*dict(used.most_common(1)), 3, 2]):
            blocks = [f"{'#' * level} {text}" for text in texts]
            ending = _new_group(source, level, today) + "\n\n".join(blocks)
            longer = splice.append(source, ending, Document(source).newline)
            reading = self.reader.read(longer)
            after = _listed(reading)
            added = [reading.entry_at(span) for span in after[len(before) :]]
            is_whole = len(added) == len(blocks) and all(map(_is_read_whole, added, blocks))
            is_safe = is_whole and _others_read_as_before(before, after[: len(before)])
            has_namesake = any(entry.shared_id for entry in added)  # it would change the older entry's id
            if (half := len(texts) // 2) and (has_namesake or not is_safe):
                return self._with_entries(self._with_entries(source, texts[:half])[0], texts[half:])
            if has_namesake:
                entries = [entry for entry in self.reader.parse(source) if entry.shape != Shape.LOOSE]
                if (tagged := [told_apart(texts[0], entries)]) != texts:
                    return self._with_entries(source, tagged)
            if is_safe:
                return longer, added[-1]
        raise UnsafeEditError(
            f"{self.name} reads as one record, or has an open code fence or comment, so a new entry would "
            "change how it is read. Close that, or write to another file."
        )


def to_log(catalogue: Catalogue, name: str, append: Callable[[NoteFile], Appended]) -> Appended:
    """Append to one of the project's files, or to a second file if the first cannot take more safely."""
    try:
        return append(NoteFile(catalogue, name))
    except UnsafeEditError:
        reason = "reads as one record, or has an open code fence or comment"
    except EncodingError:
        reason = "is not valid UTF-8"
    second = f"{name.removesuffix('.md')}-2.md"
    appended = append(NoteFile(catalogue, second))
    catalogue.workspace.warn(f"{name} {reason}, so the entry is in {second}.")
    return appended


def apply(catalogue: Catalogue, changes: list[EntryChange]) -> None:
    """Change entries of the project's own files. Each file is written once."""
    by_file = defaultdict(list)
    for change in changes:
        check_changeable(catalogue, change.entry)
        by_file[change.entry.source_file].append(change)
    for done, (name, own) in enumerate(by_file.items()):
        catalogue.workspace.progress("Changing files", done, len(by_file))
        file = NoteFile(catalogue, name)
        atomic.edit(file.path, partial(file.with_changes, own))
    catalogue.index_changes()


def archiving(entry: Entry, remark: tuple[str, str] | None = None) -> EntryChange:
    """Return the change that archives an entry, with `remark` as one more field if that is safe."""

    def versions(document: Document, found: Entry) -> Iterator[str]:
        for field, moves in dict.fromkeys(product((remark, None), (True, False))):
            yield splice.archive(document.text, found, document.newline, field, moves)

    return EntryChange(entry, versions)


def rewriting(entry: Entry, rewritten: Callable[..., str], *values: object) -> EntryChange:
    """Return the change that `rewritten(block, entry, *values, newline)` makes, as in `splice`."""

    def versions(document: Document, found: Entry) -> Iterator[str]:
        block = document.text[found.start : found.end]
        yield splice.replace(document.text, found, rewritten(block, found, *values, document.newline))

    return EntryChange(entry, versions)


def unmasked(catalogue: Catalogue, entry: Entry) -> Entry:
    """Return an entry with its secrets, and with the status that the other notes give it."""
    if not entry.indexed.is_masked:
        return entry
    file = NoteFile(catalogue, entry.source_file, entry.level)
    found = file.unmasked(entry, catalogue.unmasked_text(entry.level, entry.source_file))
    return found._replace(status=entry.status)


def check_changeable(catalogue: Catalogue, entry: Entry) -> None:
    """Refuse an entry that is not in a writable file of the project's own."""
    if entry.level != Level.PROJECT:
        raise BmadError(
            f"'{entry.title}' is in the brain, which this command does not change. Edit it there."
        )
    if not paths.is_own_file(entry.source_file):
        raise BmadError(
            f"'{entry.title}' is in {inline(entry.source_file)}, a source that the tool never edits. "
            "Edit that file yourself, or replace the entry with `bmad-plus memory add --supersedes`."
        )
    atomic.check_writable(NoteFile(catalogue, entry.source_file).path)


def blank_note(workspace: Workspace, name: str) -> str:
    """Return the memory pack's template for a note file, filled in for this project."""
    values = {"date": workspace.today.isoformat(), "project": yaml_string(config.name_of(workspace))}
    return builtin.fill(builtin.note_template(name), **values)


def as_composed(text: str) -> str:
    """Return an entry's text from its title on, without the field by which the tool tells namesakes apart."""
    return re.sub(r"\n+- \*\*Namesake\*\*: \w+", "", text).lstrip("#").strip()


def _disturbing(entry: Entry) -> UnsafeEditError:
    return UnsafeEditError(
        f"Changing {entry.place} would change how its neighbours are read, so it is left as it is. "
        "Edit it by hand."
    )


def _listed(reading: Reading) -> list[EntrySpan]:
    return [span for span in reading.spans if span.is_listed]


def _is_read_whole(entry: Entry, block: str) -> bool:
    """Whether an entry is all of the block, but for a closing comment or rule, which parsing leaves out."""
    return entry.text == block or [entry.text] == [e.text for e in parse(f"# Notes\n\n{block}", "notes.md")]


def _new_group(text: str, level: int, today: date) -> str:
    """Return a heading to put before a new entry if the file ends in a group like "Superseded" or "April"."""
    if not re.search(rf"\n {{0,3}}(?:#{{2,{max(level - 1, 2)}}}(?!#)|----)", f"\n{to_lf(text)}"):
        return ""  # no heading could be a group's, which spares a long file the scan
    ceiling, misleading = level, 0
    for heading in reversed(scan(text).headings):
        if 1 < heading.level < ceiling:
            ceiling = heading.level
            if status.of_group(heading.text) or _names_another_time(heading.text, today):
                misleading = heading.level
    return f"{'#' * misleading} {today}\n\n" if misleading else ""


def _names_another_time(heading: str, today: date) -> bool:
    if day := dates.iso(heading):
        return day != str(today)
    return bool(dates.YEAR.fullmatch(heading)) or any(word in dates.MONTHS for word in words(heading)[:1])


def _written_text(text: str, span: EntrySpan) -> str:
    """Return an entry's text from its title on, with its closing comments and without a namesake tag."""
    following = _NEXT_HEADING.search(text, span.end)
    end = following.start() if following else len(text)
    if not text[span.end : end].lstrip().startswith("<!--"):
        end = span.end
    return as_composed(to_lf(text[span.start : end]))


def _others_read_as_before(
    before: list[EntrySpan], after: list[EntrySpan], changed: Collection[str] = (), renamed: str | None = None
) -> bool:
    """Whether an edit kept the number of entries, and left all but the `changed` digests as they were.

    Namesakes of a `renamed` entry are compared by their text alone, since their ids depend on each other.
    """

    def identity(span: EntrySpan) -> object:
        return span.text_sum if span.name == renamed else span.content_digest

    remaining = map(identity, after)  # each search goes on where the last ended, so the order counts too
    others = (span for span in before if span.content_digest not in changed)
    return len(after) == len(before) and all(identity(span) in remaining for span in others)


def _find_again(reading: Reading, entry: Entry) -> EntrySpan:
    """Return where a catalogued entry stands now, or refuse if it no longer reads as it did."""
    for span in reading.spans:
        if span.content_digest == entry.indexed.content_digest:
            return span
    raise UnsafeEditError(f"{entry.place} has changed meanwhile, and is left as it is. Look again.")


def _with_offsets(reading: Reading, entry: Entry) -> Entry:
    """Return an entry ready for splicing. The catalogue's copy spares a long file a full parse."""
    span = _find_again(reading, entry)
    if entry.indexed.is_masked or span.start in reading.entries:
        return reading.entry_at(span)
    return entry._replace(start=span.start, end=span.end)

"""The one editor of note files.

An edit is parsed before it is written, and is refused if any other entry would then read differently.
It starts again if an editor saves the file meanwhile. The file is then indexed, so that no hook has to.
The caller holds the project's lock.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from datetime import date
from functools import cached_property
from itertools import islice, product
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from bmad_plus.base import atomic, files, git, paths, trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import MEMORY, is_own_file
from bmad_plus.base.patterns import regex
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

_USUAL_HEADING_LEVELS = (3, 2)
_LONGEST_HEADING = 1000
_NEXT_HEADING = regex(r"^#{1,6} ", re.MULTILINE)


class UnsafeEditError(BmadError):
    """An edit would disturb other entries, or its entry has changed. The file is left as it was."""


class Change(NamedTuple):
    """A change to one entry."""

    entry: Entry
    # Given the file and the entry as it stands there, yields the file's possible new sources, best first.
    versions: Callable[[files.Document, Entry], Iterator[str]]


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

    def read(self) -> files.Document:
        return files.Document(self._catalogue.unmasked_text(self._level, self.name))

    def read_for_edit(self, opening: str = "") -> files.Document:
        """Return the file with the encoding that an edit must keep, or `opening` if it does not exist."""
        data = files.read_bytes(self.path)
        return files.Document(opening) if data is None else files.decode(data, self.path)

    def unmasked(self, entry: Entry, document: files.Document | None = None) -> Entry:
        """Return a catalogued entry as the file has it, with its secrets and its offsets."""
        reading = self.reader.read((document or self.read()).text)
        return reading.entry_at(_find_again(reading, entry))

    def find_written(
        self, document: files.Document, title: str, is_same: Callable[[str, EntrySpan], bool]
    ) -> Iterator[Entry]:
        """Yield the entries with `title` near their start whose text, as it was written, passes `is_same`."""
        text = document.text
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
        self,
        text: str,
        opening: Callable[[], str],
        find_copy: Callable[[files.Document], Entry | None],
        dry_run: bool = False,
    ) -> tuple[Entry, bool]:
        """Add an entry, unless `find_copy` finds it in the file. Return the entry, and whether it is new.

        `text` runs from the title on, without heading marks. `opening` gives the start of a new file.
        """
        results = []

        def change(document: files.Document) -> str:
            document = files.Document(document.text or opening())
            copy = find_copy(document)
            source, entry = (document.text, copy) if copy else self._with_entry(document, text)
            results.append((entry, copy is None))
            return source

        self.edit(change, dry_run=dry_run)
        return results[-1]

    def append_all(self, texts: list[str], opening: str) -> None:
        """Add several entries in one write."""
        self.edit(lambda document: self._with_entries(document, texts), opening)

    def replace(self, changes: list[Change], is_last: bool = True) -> None:
        """Make all the changes in one write. Until `is_last`, indexing waits for the other files."""
        atomic.edit(self.path, lambda document: self._with_changes(document, changes))
        if is_last:
            self._catalogue.index_changes()

    def edit(self, change: Callable[[files.Document], str], opening: str = "", dry_run: bool = False) -> None:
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

    def with_text(self, document: files.Document, old: Entry, block: str) -> tuple[str, Entry]:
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
            raise UnsafeEditError(
                f"Changing {old.place} would change how its neighbours are read, so it is left as it is."
            )
        return source, reading.entry_at(now)

    def _warn_if_ignored(self) -> None:
        """Say that git ignores this file, unless it ignores all the notes, which someone chose."""
        workspace, name = self._catalogue.workspace, self._given_name
        asked = [name, f"{MEMORY}/.gitignore"]
        if self._level == Level.PROJECT and git.ignored(workspace.root, asked) == {name}:
            workspace.warn(f"git ignores {inline(name)}, so no teammate gets it. {git.FIND_THE_RULE}")

    def _writable_path(self, name: str) -> Path:
        """Return a file's path, unless a link leads it out of the project and the brain."""
        source, workspace = self._catalogue.source_of(self._level, name), self._catalogue.workspace
        area = trust.Area("the project and the brain", workspace.root, workspace.memory, source.root)
        trust.check_links(source.path_of(name), area)
        return source.path_of(name)

    def _with_entry(self, document: files.Document, text: str) -> tuple[str, Entry]:
        """Return the source with one more entry, at the first heading level that is safe, and that entry."""
        before = _listed(self.reader.read(document.text))
        for level in _heading_levels(before):
            source, added = self._try_appending(document, before, level, [text])
            if added and added[-1].shared_id:  # a namesake, which would change the older entry's id
                entries = [entry for entry in self.reader.parse(document.text) if entry.shape != Shape.LOOSE]
                text = told_apart(text, entries)
                source, added = self._try_appending(document, before, level, [text])
            # Parsing the entry alone leaves out a closing comment or rule, as parsing the file does.
            alone = parse(f"# Notes\n\n{'#' * level} {text}", "notes.md")
            if source and [entry.text for entry in added] == [entry.text for entry in alone]:
                return source, added[0]
        raise UnsafeEditError(
            f"{self.name} reads as one record, or has an open code fence or comment, so a new entry would "
            "change how it is read. Close that, or write to another file."
        )

    def _with_entries(self, document: files.Document, texts: list[str]) -> str:
        """Return the source with several more entries: all at once if that is safe, else half by half."""
        if len(texts) == 1:
            return self._with_entry(document, texts[0])[0]
        before = _listed(self.reader.read(document.text))
        level = _heading_levels(before)[0]
        source, added = self._try_appending(document, before, level, texts)
        if source and [e.text for e in added if not e.shared_id] == [f"{'#' * level} {t}" for t in texts]:
            return source
        for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
            document = files.Document(self._with_entries(document, half))
        return document.text

    def _try_appending(
        self, document: files.Document, before: list[EntrySpan], level: int, texts: list[str]
    ) -> tuple[str | None, list[Entry]]:
        """Return the source with the texts at its end (None if that is unsafe), and the entries they make."""
        group = _new_group(document.text, level, self._catalogue.workspace.today)
        blocks = "\n\n".join(f"{'#' * level} {text}" for text in texts)
        source = splice.append(document.text, group + blocks, document.newline)
        reading = self.reader.read(source)
        after = _listed(reading)
        added = [reading.entry_at(span) for span in after[len(before) :]]
        is_safe = len(added) == len(texts) and _others_read_as_before(before, after[: -len(texts)])
        return source if is_safe else None, added

    def _with_changes(self, document: files.Document, changes: list[Change]) -> str:
        """Return the source with all the changes: at once if that is safe, else one by one."""
        reading = self.reader.read(document.text)
        located = [(_with_offsets(reading, change.entry), change) for change in changes]
        # From the bottom up, so that no change moves an entry that is still to come.
        *lower, (top, change) = sorted(located, key=lambda pair: -pair[0].start)
        changed = document
        for entry, other in lower:
            changed = files.Document(next(other.versions(changed, entry)))
        digests = {one.entry.indexed.content_digest for one in changes}
        for source in islice(change.versions(changed, top), 1 if lower else None):
            after = self.reader.read(source)
            if _others_read_as_before(_listed(reading), _listed(after), digests):
                return source
        if not lower:
            raise UnsafeEditError(
                f"Changing {change.entry.place} would change how its neighbours are read, so it is left "
                "as it is. Edit it by hand."
            )
        for change in changes:
            document = files.Document(self._with_changes(document, [change]))
        return document.text


def apply(catalogue: Catalogue, changes: list[Change]) -> None:
    """Change entries of the project's own files. Each file is written once."""
    by_file = defaultdict(list)
    for change in changes:
        check_changeable(catalogue, change.entry)
        by_file[change.entry.source_file].append(change)
    for done, (name, own) in enumerate(by_file.items()):
        catalogue.workspace.progress("Changing files", done, len(by_file))
        NoteFile(catalogue, name).replace(own, is_last=done == len(by_file) - 1)


def archiving(entry: Entry, remark: tuple[str, str] | None = None) -> Change:
    """Return the change that archives an entry, with `remark` as one more field if that is safe."""

    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        for field, moves in dict.fromkeys(product((remark, None), (True, False))):
            yield splice.archive(document.text, found, document.newline, field, moves)

    return Change(entry, versions)


def rewriting(entry: Entry, rewritten: Callable[[str, Entry, str], str]) -> Change:
    """Return the change to what `rewritten` makes of the entry's text, the entry and the file's line end."""

    def versions(document: files.Document, found: Entry) -> Iterator[str]:
        block = document.text[found.start : found.end]
        yield splice.replace(document.text, found, rewritten(block, found, document.newline))

    return Change(entry, versions)


def setting_status(entry: Entry, value: str) -> Change:
    return rewriting(entry, lambda block, found, end: splice.with_status(block, found, value, end))


def setting_field(entry: Entry, name: str, value: str | None) -> Change:
    """Return the change that sets a field, or removes it if `value` is None."""
    return rewriting(entry, lambda block, found, end: splice.with_field_set(block, found, name, value, end))


def check_changeable(catalogue: Catalogue, entry: Entry) -> None:
    """Refuse an entry that is not in a writable file of the project's own."""
    if entry.level != Level.PROJECT:
        raise BmadError(
            f"'{entry.title}' is in the brain, which this command does not change. Edit it there."
        )
    if not is_own_file(entry.source_file):
        raise BmadError(
            f"'{entry.title}' is in {inline(entry.source_file)}, a source that the tool never edits. "
            "Edit that file yourself, or replace the entry with `bmad-plus memory add --supersedes`."
        )
    atomic.check_writable(NoteFile(catalogue, entry.source_file).path)


def blank_note(workspace: Workspace, name: str) -> str:
    """Return the memory pack's template for a note file, filled in for this project."""
    values = {"date": workspace.today.isoformat(), "project": yaml_string(config.name_of(workspace))}
    return builtin.fill(builtin.note_template(name), **values)


def untagged(text: str) -> str:
    """Return an entry's text without the field by which the tool tells namesakes apart."""
    return re.sub(r"\n+- \*\*Namesake\*\*: \w+", "", text)


def _listed(reading: Reading) -> list[EntrySpan]:
    return [span for span in reading.spans if span.is_listed]


def _heading_levels(spans: list[EntrySpan]) -> list[int]:
    """Return the heading levels to try for a new entry, starting with the file's commonest."""
    used = Counter(span.heading_level for span in spans if span.heading_level)
    return list(dict.fromkeys([*(level for level, _ in used.most_common(1)), *_USUAL_HEADING_LEVELS]))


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
    return untagged(to_lf(text[span.start : end])).lstrip("#").strip()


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

"""Put a new entry at the end of a note file, in a way that leaves the others reading as they did."""

import re
from collections import Counter
from datetime import date

from bmad_plus.base import files
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import to_lf, words, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.catalogue.refresh import FileReader
from bmad_plus.formats.markdown import scan
from bmad_plus.language import dates
from bmad_plus.notes import splice, status
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.reader.parse import parse, told_apart
from bmad_plus.sources import config
from bmad_plus.workflows.changes import UnsafeEditError, listed

_USUAL_HEADING_LEVELS = (3, 2)
_NEXT_HEADING = regex(r"^#{1,6} ", re.MULTILINE)


def blank_note(workspace: Workspace, name: str) -> str:
    from bmad_plus.packs import builtin

    values = {"date": workspace.today.isoformat(), "project": yaml_string(config.name_of(workspace))}
    return builtin.fill(builtin.note_template(name), **values)


def appended(
    reader: FileReader, document: files.Document, before: Reading, text: str, today: date
) -> tuple[str, Entry]:
    """The source with one more entry, which is given from its title on, and that entry."""
    places = listed(before)
    for level in _heading_levels(places):
        opening = f"{_new_group(document.text, level, today)}{'#' * level} "
        source, after = _with(reader, document, opening + text)
        if any(entry.shared_id for entry in _last(after)):  # a namesake, which would change the other's id
            text = told_apart(text, [e for e in reader.parse(document.text) if e.shape != Shape.LOOSE])
            source, after = _with(reader, document, opening + text)
        alone = parse(f"# Notes\n\n{'#' * level} {text}", "notes.md")  # leaves out a closing comment or rule
        is_whole = [entry.text for entry in _last(after)] == [entry.text for entry in alone]
        if alone and is_whole and _readings(listed(after)[:-1]) == _readings(places):
            return source, _last(after)[0]
    raise UnsafeEditError(
        f"{reader.name} reads as one record, or has an open code fence or comment, so a new entry would "
        "change how it is read. Close that, or write to another file."
    )


def all_appended(reader: FileReader, document: files.Document, texts: list[str], today: date) -> str:
    """The source with several more entries. Halves are tried in turn if they cannot all go in at once."""
    before = reader.read(document.text)
    if len(texts) == 1:
        return appended(reader, document, before, texts[0], today)[0]
    places = listed(before)
    marks = "#" * _heading_levels(places)[0]
    blocks = [f"{marks} {text}" for text in texts]
    source, after = _with(
        reader, document, _new_group(document.text, len(marks), today) + "\n\n".join(blocks)
    )
    added = [after.entries.get(place.start) for place in listed(after)[len(places) :]]
    are_whole = [entry and not entry.shared_id and entry.text for entry in added] == blocks
    if are_whole and _readings(listed(after)[: len(places)]) == _readings(places):
        return source
    for half in (texts[: len(texts) // 2], texts[len(texts) // 2 :]):
        document = document._replace(source=all_appended(reader, document, half, today))
    return document.source


def _heading_levels(places: list[EntrySpan]) -> list[int]:
    """Those to try, starting with the one that the file already uses."""
    used = Counter(place.heading_level for place in places if place.heading_level)
    return list(dict.fromkeys([*(level for level, _ in used.most_common(1)), *_USUAL_HEADING_LEVELS]))


def _with(reader: FileReader, document: files.Document, block: str) -> tuple[str, Reading]:
    source = splice.append(document.source, block, document.newline)
    return source, reader.read(document._replace(source=source).text)


def _last(reading: Reading) -> list[Entry]:
    return [reading.entries[place.start] for place in listed(reading)[-1:]]


def _readings(places: list[EntrySpan]) -> list[str]:
    return [place.reading for place in places]


def _new_group(text: str, level: int, today: date) -> str:
    """A heading to open, if the file ends in a group such as "Superseded" or "April"."""
    if not re.search(rf"(?m)(?:^|\r) {{0,3}}(?:#{{2,{max(level - 1, 2)}}}(?!#)|----)", text):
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


def written_text(text: str, place: EntrySpan) -> str:
    """An entry of this text from its title on, with its closing comments and without the tool's tag."""
    following = _NEXT_HEADING.search(text, place.end)
    end = following.start() if following else len(text)
    if not text[place.end : end].lstrip().startswith("<!--"):
        end = place.end
    return untagged(to_lf(text[place.start : end])).lstrip("#").strip()


def untagged(text: str) -> str:
    """Without the field by which the tool tells namesakes apart."""
    return re.sub(r"\n+- \*\*Namesake\*\*: \w+", "", text)

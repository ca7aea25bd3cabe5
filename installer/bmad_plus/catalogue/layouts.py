"""Where each file's entries stand, kept so that an edited file need not be parsed whole."""

import json
import os
import sqlite3

from bmad_plus.catalogue import schema
from bmad_plus.notes.entry import Entry
from bmad_plus.notes.reader import incremental
from bmad_plus.notes.reader.incremental import EntrySpan, Reading
from bmad_plus.notes.reader.parse import parse
from bmad_plus.sources import listing
from bmad_plus.sources.sources import Source

_FEWEST_WORTH_KEEPING = 20


class FileReader:
    """Reads one file's versions, each with the help of the last."""

    def __init__(self, source: Source, name: str, places: list[EntrySpan]) -> None:
        self.name, self._source, self._places = name, source, places

    def read(self, text: str) -> Reading:
        reading = incremental.read(text, self._places, self.parse)
        self._places = reading.places
        return reading

    def parse(self, text: str) -> list[Entry]:
        source = self._source
        if source.is_foreign and listing.is_list_of_links(self.name.rpartition("/")[2], text):
            return []
        return parse(text, self.name, source.level, with_loose=True, hints=source.hints)


def load_named(connection: sqlite3.Connection, source: Source, name: str) -> list[EntrySpan]:
    sql = "SELECT number FROM files WHERE part = ? AND name = ?"
    row = connection.execute(sql, (source.part, os.fsencode(name))).fetchone()
    return load(connection, row[0]) if row else []


def load(connection: sqlite3.Connection, file: int) -> list[EntrySpan]:
    row = connection.execute("SELECT places, checksum FROM layouts WHERE file = ?", (file,)).fetchone()
    if row is None:
        return []
    schema.verify(row[1], row[0])
    return list(map(EntrySpan._make, json.loads(row[0])))


def dump(places: list[EntrySpan]) -> str:
    return json.dumps(places, separators=(",", ":")) if len(places) >= _FEWEST_WORTH_KEEPING else ""


def save(connection: sqlite3.Connection, file: int, dumped: str) -> None:
    if dumped:
        connection.execute("REPLACE INTO layouts VALUES (?, ?, ?)", (file, dumped, schema.checksum(dumped)))
    else:
        connection.execute("DELETE FROM layouts WHERE file = ?", (file,))

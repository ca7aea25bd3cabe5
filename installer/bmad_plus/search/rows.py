"""Turn entries into what the index stores. For a large first index, other processes share this work."""

import hashlib
import os
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.catalogue import passages
from bmad_plus.language import terms
from bmad_plus.notes import replacement, secrets
from bmad_plus.notes.entry import Entry, Shape
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import NoteFile

_WORTH_SHARING = 8 * files.MIB
_MOST_WORKERS = 4


class Row(NamedTuple):
    columns: tuple[str | int | None, ...]  # of the entries table, from `digest` on
    text: str
    title_terms: str
    passages: list[str]


class Prepared(NamedTuple):
    """A whole file's rows, good for the content that has this digest."""

    digest: str
    rows: list[Row]
    words: set[str]


def digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()[:20]


def entry_digest(entry: Entry) -> str:
    return digest(f"{entry.id} {entry.type} {entry.date} {entry.status} {entry.shape} {entry.text}".encode())


def row_of(entry: Entry, analyzer: terms.Analyzer) -> Row:
    unmasked = entry_digest(entry)
    entry = secrets.masked(entry)  # so that neither the cache nor a cut excerpt can hold a secret
    language, title = terms.language_of(entry.text), entry.title
    if entry.shape == Shape.FILE:
        title += " " + entry.source_file.rpartition("/")[2].rpartition(".")[0]
    title_terms = (
        " ".join(analyzer.terms(title, language)) if entry.shape in (Shape.SECTION, Shape.FILE) else ""
    )
    bodies = [analyzer.terms(passage, language) for passage in passages.split(entry.text)]
    columns = (
        *(unmasked, entry.id, entry.type, entry.level, entry.line, entry.date, entry.status, entry.shape),
        *(
            secrets.mask("\n".join(entry.claims)) if entry.claims else None,
            "\n".join(replacement.names(entry)),
        ),
        *(title_terms, sum(map(len, bodies)), entry.ref.encode("utf-8", "replace").decode()),
    )
    return Row(columns, entry.text, title_terms, [" ".join(body) for body in bodies])


def prepared_elsewhere(
    new_files: list[NoteFile], progress: Callable[[str, int, int], None]
) -> Iterator[Prepared | None]:
    """One result for each file, in order. It ends early where the work is small or cannot be shared."""
    workers = min(os.cpu_count() or 1, _MOST_WORKERS)
    if workers < 2 or sum(file.info.st_size for file in new_files) < _WORTH_SHARING:
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
    from multiprocessing import get_context

    with suppress(OSError, NotImplementedError, BrokenExecutor):  # a sandbox may forbid processes
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
        try:
            pending = deque(pool.submit(_prepare_all, batch) for batch in _batches(new_files))
            started = time.monotonic()
            while pending:
                while not wait([pending[0]], timeout=0.2).done:
                    progress(
                        "Reading notes for the first index (seconds)", int(time.monotonic() - started), 0
                    )
                yield from pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _batches(found: list[NoteFile]) -> list[list[NoteFile]]:
    batches: list[list[NoteFile]] = []
    room = 0
    for file in found:
        if room <= 0:
            batches.append([])
            room = files.MIB
        batches[-1].append(file)
        room -= file.info.st_size
    return batches


def _start_worker() -> None:
    import gc
    import signal

    gc.disable()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C


@cache
def _workers_analyzer() -> terms.Analyzer:
    return terms.Analyzer()


def _prepare_all(batch: list[NoteFile]) -> list[Prepared | None]:
    return [_prepare(file, _workers_analyzer()) for file in batch]


def _prepare(file: NoteFile, analyzer: terms.Analyzer) -> Prepared | None:
    try:
        data = files.read_bytes(Path(file.path)) or b""
        text = files.decode(data, file.path).text
    except UnreadableError:  # the parent finds that too, and reports it
        return None
    rows = [row_of(entry, analyzer) for entry in parse(text, file.source_file, file.level, with_loose=True)]
    words, analyzer.words = analyzer.words, set()
    return Prepared(digest(data), rows, words)

"""Share the reading of a large first catalogue between processes."""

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
from bmad_plus.catalogue import layouts
from bmad_plus.catalogue.rows import Rows, of
from bmad_plus.language import terms
from bmad_plus.sources.listing import ListedFile

_WORTH_SHARING = 8 * files.MIB
_MOST_WORKERS = 4
_PROGRESS_SECONDS = 0.2


class Prepared(NamedTuple):
    """A whole file's rows, good for the content that has this digest."""

    digest: str
    rows: list[Rows]
    layout: str
    words: set[str]


def prepare(
    new_files: list[ListedFile], progress: Callable[[str, int, int], None]
) -> Iterator[Prepared | None]:
    """One result for each file, in order. It ends early where the work is small or cannot be shared."""
    if sum(file.info.st_size for file in new_files) < _WORTH_SHARING or (os.cpu_count() or 1) < 2:
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, wait
    from multiprocessing import get_context

    with suppress(OSError, NotImplementedError, BrokenExecutor):  # a sandbox may forbid processes
        workers = min(os.cpu_count() or 1, _MOST_WORKERS)
        pool = ProcessPoolExecutor(workers, get_context("spawn"), _start_worker)
        try:
            pending = deque(pool.submit(_prepare_all, batch) for batch in _batches(new_files))
            started = time.monotonic()
            while pending:
                while not wait([pending[0]], timeout=_PROGRESS_SECONDS).done:
                    progress("Reading notes for the first time (seconds)", int(time.monotonic() - started), 0)
                yield from pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _batches(found: list[ListedFile]) -> list[list[ListedFile]]:
    batches: list[list[ListedFile]] = []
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


def _prepare_all(batch: list[ListedFile]) -> list[Prepared | None]:
    return [_prepare(file, _workers_analyzer()) for file in batch]


def _prepare(file: ListedFile, analyzer: terms.Analyzer) -> Prepared | None:
    try:
        data = files.read_bytes(Path(file.path)) or b""
        reading = layouts.FileReader(file.source, file.name, []).read(files.decode(data, file.path).text)
    except (UnreadableError, MemoryError):  # the parent finds that too, and reports it
        return None
    made = [of(reading.entries[place.start], place.reading, analyzer) for place in reading.places]
    words, analyzer.words = analyzer.words, set()
    return Prepared(file.digest_of(data), made, layouts.dump(reading.places), words)

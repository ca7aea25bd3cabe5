"""Wait for another program while this one gets on with something else."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")


def start(work: Callable[[], Result]) -> Callable[[], Result]:
    """Returns a function that waits for the result. `concurrent.futures` is too slow to load."""
    results: list[Result] = []

    def attempt() -> None:
        with suppress(Exception):  # the work is done again below, where its error can be seen
            results.append(work())

    def wait() -> Result:
        thread.join()
        return results[0] if results else work()

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    return wait

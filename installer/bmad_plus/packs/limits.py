"""Bound the time, memory and disk that someone else's template may use while it renders."""

import signal
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.packs import listing

MOST_SECONDS = 60
_MOST_MEMORY = 256 * files.MIB
_SECONDS_BETWEEN_CHECKS = 0.1
OUT_OF_MEMORY = (
    f"it is over the limit of {files.describe_size(_MOST_MEMORY)} of memory, "
    f"and a pack's limit is {files.describe_size(listing.MOST_BYTES)}"
)


@contextmanager
def enforced(output: Path) -> Iterator[None]:
    """Raise inside the block once it passes a limit, or fills `output` with more than a pack may hold.

    Only processor time counts, so a person may take as long as they like to answer a question.
    """
    deadline = time.process_time() + MOST_SECONDS
    with ExitStack() as restore:
        if sys.platform != "win32":  # which has no such timer

            def check(*_: object) -> None:
                try:
                    if time.process_time() > deadline:
                        raise TimeoutError(f"it is over the limit of {MOST_SECONDS} seconds")
                    listing.check_size("", [p.stat().st_size for p in output.rglob("*") if p.is_file()])
                finally:  # Jinja swallows an error that is raised while it works out a constant
                    signal.setitimer(signal.ITIMER_PROF, _SECONDS_BETWEEN_CHECKS)

            restore.callback(signal.signal, signal.SIGPROF, signal.signal(signal.SIGPROF, check))
            restore.callback(signal.setitimer, signal.ITIMER_PROF, 0)
            check()
        if sys.platform == "linux":  # no other system enforces this limit
            import resource

            soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
            restore.callback(resource.setrlimit, resource.RLIMIT_DATA, (soft, hard))
            with suppress(OSError):  # a container may have no /proc
                in_use = int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()
                if soft == resource.RLIM_INFINITY or soft > in_use + _MOST_MEMORY:
                    resource.setrlimit(resource.RLIMIT_DATA, (in_use + _MOST_MEMORY, hard))
        yield

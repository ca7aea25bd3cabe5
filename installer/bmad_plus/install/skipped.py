"""Name what a plan skips without repeating the reason."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from bmad_plus.install.planner import SKIPPED, Step

_MANY_FILES = 3


def once_per_cause(steps: list[Step]) -> Iterator[Step]:
    """One link can put many files out of reach. They become one step, for the folder that they share."""
    skipped = defaultdict(list)
    for step in steps:
        if step.action == SKIPPED and not step.snippet:
            skipped[step.detail].append(step.path)
    for step in steps:
        paths = skipped.get(step.detail, [])
        if len(paths) < _MANY_FILES:
            yield step
        elif step.path == paths[0]:
            yield step._replace(path=f"{posixpath.commonpath(paths) or '.'}/")

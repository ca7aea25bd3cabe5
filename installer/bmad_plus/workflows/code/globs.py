"""Match a path against a file, a folder or a glob."""

import re
from fnmatch import fnmatchcase

from bmad_plus.notes.named_paths import is_glob

_MOST_CHOICES = 64


def covers(pattern: str, path: str) -> bool:
    """A folder covers all that it holds. As in `.gitignore`, a glob with no slash applies at any depth."""
    if pattern == path or path.startswith(f"{pattern}/"):
        return True
    if not is_glob(pattern):
        return False
    return any(
        _matches(one.split("/") if "/" in one else ["**", one], path.split("/")) for one in _choices(pattern)
    )


def fixed_start(pattern: str) -> str:
    """The folders before its first wildcard."""
    return re.sub(r"/?[^/]*[*?{].*", "", pattern)


def _choices(pattern: str) -> list[str]:
    """`*.{js,ts}` is two globs."""
    done: list[str] = []
    pending = [pattern]
    while pending and len(done) + len(pending) <= _MOST_CHOICES:
        one = pending.pop()
        if braces := re.search(r"\{([^{}]*)\}", one):
            pending += [
                one[: braces.start()] + choice + one[braces.end() :] for choice in braces[1].split(",")
            ]
        else:
            done.append(one)
    return done


def _matches(pattern: list[str], path: list[str]) -> bool:
    reached = {0}  # how many of the path's names the pattern so far can have used
    for part in pattern:
        if part == "**":
            reached = set(range(min(reached), len(path) + 1))
        else:
            literal_brackets = part.replace("[", "[[]")  # as in pages/[id].tsx
            reached = {n + 1 for n in reached if n < len(path) and fnmatchcase(path[n], literal_brackets)}
        if not reached:
            return False
    return True

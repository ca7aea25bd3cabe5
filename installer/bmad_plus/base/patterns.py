"""Regular expressions that are compiled on first use. A command needs few of them, and each takes time."""

import re
from typing import Any, cast


class _Lazy:
    def __init__(self, pattern: str, flags: int) -> None:
        self.pattern, self._flags = pattern, flags

    def __getattr__(self, name: str) -> Any:
        value = getattr(re.compile(self.pattern, self._flags), name)
        setattr(self, name, value)  # from now on it is as fast as a compiled one
        return value


def regex(pattern: str, flags: int = 0) -> re.Pattern[str]:
    """Return a pattern that acts like that of `re.compile`, for a module's constants."""
    return cast("re.Pattern[str]", _Lazy(pattern, flags))


def verbose(pattern: str) -> re.Pattern[str]:
    """Return a lazy pattern in which spaces and comments do not count."""
    return regex(pattern, re.VERBOSE)

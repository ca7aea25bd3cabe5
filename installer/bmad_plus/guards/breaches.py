"""Judge commands and changes to files by the guards in force."""

import re
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

from bmad_plus.base.text import inline, to_lf
from bmad_plus.guards.commands import excuses, matches
from bmad_plus.guards.rule import ADD, CREATE, EDIT, ONLY_IN, RUN, WITHOUT, Guard, Rule, describe, expression
from bmad_plus.guards.shell import Command, alternatives

# An expression's time limit. It grows with the change, so that only a runaway one meets it.
_SECONDS, _SECONDS_PER_LINE = 0.25, 0.0001


class Change(NamedTuple):
    """A file's text before and after. None stands for no file."""

    path: str  # from the project's root; a whole folder ends in a slash
    before: str | None
    after: str | None


class Breach(NamedTuple):
    guard: Guard
    field: str
    pattern: str
    path: str = ""
    line: int = 1

    @property
    def place(self) -> str:
        return f"{inline(self.path)}:{self.line}" if self.field == ADD else inline(self.path)

    @property
    def ban(self) -> str:
        """The part of the rule that is broken, with its exception."""
        rule, broken = self.guard.rule, {self.field: [self.pattern]}
        if WITHOUT in rule and (self.field == RUN or _companions(rule)):
            broken[WITHOUT] = rule[WITHOUT]
        return describe(broken)


def of_commands(guards: Iterable[Guard], commands: Sequence[Command]) -> Iterator[Breach]:
    for guard in guards:
        for pattern, command in product(guard.rule.get(RUN, ()), commands):
            exceptions = (excuses(words, command) for words in guard.rule.get(WITHOUT, ()))
            if matches(pattern, command) and not any(exceptions):
                yield Breach(guard, RUN, pattern)


def of_changes(
    guards: Iterable[Guard], changes: Sequence[Change], warn: Callable[[str], None], is_whole: bool = True
) -> Iterator[Breach]:
    """Yield the breaches in some changes. Unless they are a whole commit, a `Without` path may yet follow."""
    for guard in guards:
        companions = _companions(guard.rule)
        if companions and (not is_whole or any(covering(companions, one.path) for one in changes)):
            continue
        for change in changes:
            field = CREATE if change.before is None else EDIT
            if pattern := covering(guard.rule.get(field, ()), change.path):
                yield Breach(guard, field, pattern, change.path)
        yield from _added(guard, [one for one in changes if _reads(guard.rule, one.path)], warn)


def concerns(guards: Iterable[Guard], path: str) -> bool:
    """Whether a change to the file could break a guard, or excuse a breach."""
    return any(
        _reads(rule, path) or any(covering(rule.get(name, ()), path) for name in (EDIT, CREATE, WITHOUT))
        for rule in (guard.rule for guard in guards)
    )


def _reads(rule: Rule, path: str) -> bool:
    """Whether the rule is about the file's lines."""
    return ADD in rule and (ONLY_IN not in rule or covering(rule[ONLY_IN], path) is not None)


def covering(patterns: Iterable[str], path: str) -> str | None:
    """Return the pattern that covers a path, as in `.gitignore`: the last decides, and `!` takes a path out.

    pathspec and wcmatch build expressions that can backtrack without end, and load too slowly for a hook.
    """
    found = None
    for pattern in patterns:
        if any(_covers(one, path) for one in alternatives(pattern.removeprefix("!"))):
            found = None if pattern.startswith("!") else pattern
    return found


def _covers(pattern: str, path: str) -> bool:
    names = path.rstrip("/").split("/")
    is_anchored = "/" in pattern.rstrip("/")
    parts = re.sub(r"(?<![^/])\*\*/?$", "**/*", pattern.removeprefix("./")).strip("/").split("/")
    depths = {0} if is_anchored else set(range(len(names)))  # how many names the parts so far can take up
    for part in parts:
        if part == "**":
            depths = set(range(min(depths, default=len(names)), len(names)))
            continue
        glob = re.sub(r"\\(.)", r"[\1]", part.replace("[^", "[!"))
        # A folder such as `[id]` in a web project is meant as it is written.
        fitting = {n for n, name in enumerate(names) if name == part or fnmatchcase(name, glob)}
        depths = {depth + 1 for depth in depths & fitting}
    needs_a_folder = pattern.endswith("/") and not path.endswith("/")
    return bool(depths - {len(names)} if needs_a_folder else depths)


def _companions(rule: Rule) -> list[str]:
    """Return the paths in `Without`. Beside a ban on commands, the other values are a command's words."""
    values = rule.get(WITHOUT, [])
    return [value for value in values if RUN not in rule or re.fullmatch(r"(?!-)\S*[/.]\S*", value)]


def _added(guard: Guard, changes: list[Change], warn: Callable[[str], None]) -> Iterator[Breach]:
    lines = [(path, number, line) for path, number, line in _new_lines(changes) if guard.id not in line]
    for pattern in guard.rule[ADD] if lines else ():
        is_in = _finder(pattern, _SECONDS + _SECONDS_PER_LINE * len(lines))
        try:
            yield from (Breach(guard, ADD, pattern, path, n) for path, n, line in lines if is_in(line))
        except TimeoutError:
            warn(f"{guard.place}: {pattern} took too long, so not every line was checked. Simplify it.")


def _finder(pattern: str, seconds: float) -> Callable[[str], object]:
    if (source := expression(pattern)) is None:
        return lambda line: pattern in line
    import regex  # unlike `re`, it can be stopped

    compiled, deadline = regex.compile(source), time.monotonic() + seconds
    return lambda line: compiled.search(line, timeout=max(deadline - time.monotonic(), 0))


def _new_lines(changes: list[Change]) -> list[tuple[str, int, str]]:
    """Return each added line with its place. One that was only moved or indented is not added."""
    removed, added = Counter[str](), []
    for path, *texts in changes:
        before, after = (to_lf(text).removesuffix("\n").split("\n") if text else [] for text in texts)
        old, known = Counter(map(str.strip, before)), set(_neighbours(before))
        # Of equal lines, the old one is that which kept its neighbours.
        for _, n in sorted((around not in known, n) for n, around in enumerate(_neighbours(after))):
            if not _take(old, after[n]):
                added.append((path, n + 1, after[n]))
        removed.update(+old)
    return [(path, number, line) for path, number, line in sorted(added) if not _take(removed, line)]


def _neighbours(lines: list[str]) -> Iterator[tuple[str, ...]]:
    return (tuple(lines[max(n - 1, 0) : n + 2]) for n in range(len(lines)))


def _take(lines: Counter[str], line: str) -> bool:
    """Take a line out of the count. Return whether it was there."""
    lines[line.strip()] -= 1
    return lines[line.strip()] >= 0

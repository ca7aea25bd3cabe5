"""Change a value of `config.yaml`, or its list of sources, without touching the rest."""

import re
from collections.abc import Iterator

import yaml

from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import split_lines, yaml_string
from bmad_plus.config.settings import Listed
from bmad_plus.config.text import NOTHING, SOURCES_KEYS, compose, parse, sources_in, word_of

_HEADER = "# The notes' settings, for everyone who works here. Paths start at the project's root.\n"
_PLAIN_PATH = regex(r"[^\W\d]?[\w.][\w./-]*")


def with_value(text: str, key: str, value: str, newline: str) -> str:
    """The text with a plain key set. Comments and other keys keep their lines."""
    lines = _whole_lines(text, newline)
    is_plain = re.fullmatch(r"[^\W\d][\w.-]*", value) and yaml.safe_load(value) == value
    line = f"{key}: {value if is_plain else yaml_string(value)}{newline}"
    root = compose("".join(lines))
    pairs = [pair for pair in (root.value if root else ()) if word_of(pair[0]).lower() == key]
    for name, node in pairs:
        _keep_only_comments(lines, name.start_mark.line, max(_last_line(node), name.start_mark.line), newline)
    if pairs:
        lines[pairs[0][0].start_mark.line] += line
    else:
        lines.insert(root.start_mark.line if root else len(lines), line)
    result = "".join(lines)
    before, after = parse(text), parse(result)
    if after.sources != before.sources or after.values != before.values | parse(line).values:
        raise UnreadableError(
            f"{CONFIG} is written in a way that cannot be edited safely. Set `{key}` there by hand."
        )
    return result


def with_sources(text: str, wanted: list[Listed], newline: str) -> str:
    """The text with this list of sources. Comments, other keys and the sources that stay keep their lines."""
    lines = _whole_lines(text, newline)
    root = compose("".join(lines))
    pair = next(
        (pair for pair in (root.value if root else ()) if word_of(pair[0]).lower() in SOURCES_KEYS), None
    )
    if pair is None:
        lines += [f"sources:{newline}", *_written(wanted, "  ", newline)]
    else:
        lines = _with_list_changed(lines, pair[0], pair[1], wanted, newline)
    result = "".join(lines)
    if sorted(parse(result).sources, key=str) != sorted(wanted, key=str):
        raise BmadError(f"{CONFIG} has a layout that cannot be edited safely. Change its sources by hand.")
    return result


def _whole_lines(text: str, newline: str) -> list[str]:
    lines = split_lines(text or _HEADER.replace("\n", newline))
    if not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    return lines


def _with_list_changed(
    lines: list[str], name: yaml.Node, node: yaml.Node, wanted: list[Listed], newline: str
) -> list[str]:
    lines, missing = list(lines), list(wanted)
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        first = lines[node.start_mark.line]
        indent, end = first[: len(first) - len(first.lstrip())], _last_line(node)
        for item in node.value:
            found = list(sources_in(item, []))
            if found and found[0] in missing:
                missing.remove(found[0])
            elif found:
                _keep_only_comments(lines, item.start_mark.line, _last_line(item), newline)
        lines[end] += "".join(_written(missing, indent, newline))
        return lines
    end = max(_last_line(node), name.start_mark.line)
    _keep_only_comments(lines, name.start_mark.line, end, newline)
    lines[end] += "".join([f"sources:{newline}", *_written(missing, "  ", newline)])
    return lines


def _last_line(node: yaml.Node) -> int:
    """A block's own end mark lies after the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style and node.value:
        last = node.value[-1]
        return _last_line(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.line - (node.end_mark.column == 0))


def _keep_only_comments(lines: list[str], first: int, last: int, newline: str) -> None:
    for number in range(first, last + 1):
        comment = re.search(r"(?:^|\s)(#[^\r\n]*)", lines[number])
        lines[number] = f"{comment[1]}{newline}" if comment else ""


def _written(sources: list[Listed], indent: str, newline: str) -> Iterator[str]:
    for path, kind, entries in sources:
        is_plain = _PLAIN_PATH.fullmatch(path) and path.lower() not in NOTHING
        quoted = path if is_plain else "'{}'".format(path.replace("'", "''"))
        yield f"{indent}- {'path: ' if kind or entries else ''}{quoted}{newline}"
        if kind:
            yield f"{indent}  type: {kind}{newline}"
        if entries:
            yield f"{indent}  entries: {entries}{newline}"

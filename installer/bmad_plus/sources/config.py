"""`.agents/memory/config.yaml` as values. It is typed by hand, so it is read leniently.

Read the text of `config.yaml`, with the slips that people make in typing it.

Change a value of `config.yaml`, or its list of sources, without touching the rest.
"""

import os
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from bmad_plus.base import files
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.paths import CONFIG
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import inline, one_line, shorten, split_lines, yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.formats.yaml import load
from bmad_plus.notes.entry import NoteLayout, NoteType, Split
from bmad_plus.secrets import secrets


class Listed(NamedTuple):
    """A source as someone named it."""

    path: str
    type: str | None = None
    entries: str | None = None

    def as_mapping(self) -> dict[str, str]:
        return {name: value for name, value in self._asdict().items() if value}


class Config(NamedTuple):
    values: dict[str, str]  # its plain keys, in lower case
    sources: list[Listed]
    problems: list[str]

    @property
    def layout(self) -> NoteLayout:
        return NoteLayout(self.values.get("layout") or NoteLayout.LOG)


def path_of(workspace: Workspace) -> Path:
    usual = workspace.root / CONFIG
    short = usual.with_suffix(".yml")
    return short if not os.path.lexists(usual) and os.path.lexists(short) else usual


def layout_of(workspace: Workspace) -> NoteLayout:
    return read_config(workspace).layout


def name_of(workspace: Workspace) -> str:
    """The project's name, which is its folder's until `config.yaml` gives one."""
    return read_config(workspace).values.get("name") or workspace.root.name


def read_config(workspace: Workspace) -> Config:
    """Read the project's settings. What cannot be used is left out, and named in `problems`."""
    path = path_of(workspace)
    try:
        return from_bytes(files.read_bytes(path, files.YAML_LIMIT), path)
    except UnreadableError as error:
        return Config({}, [], [str(error)])


def from_bytes(data: bytes | None, path: Path) -> Config:
    return parse(files.decode(data, str(path)).text) if data else Config({}, [], [])


TYPES = [kind.value for kind in NoteType if kind != NoteType.EVENT]
_KEYS = ("name", "layout", "sources")
SOURCES_KEYS = ("sources", "source")
NOTHING = ("", "~", "null", "none")
_SPELLINGS = {
    "adr": NoteType.DECISION.value,
    "learning": NoteType.LESSON.value,
    "handoff": NoteType.SESSION.value,
}
_QUOTES = "“”‘’«»`"
_SOURCE_WITH_DETAILS = regex(r"""(?mix)
    ^(?P<first> (?P<bullet> [ ]* - [ ]+ ) path: .*\n )
    (?P<details> (?: [ ]+ (?:type|entries): .*\n? )+ )
""")


def _tidied(text: str) -> str:
    """As YAML, with the slips that people make in typing it mended. Each line stays on its line."""
    text = re.sub(r"(?m)^[ \t\xa0]+", lambda indent: indent[0].replace("\xa0", " ").expandtabs(4), text)
    text = re.sub(r"(?m)^( *(?:- +)?[A-Za-z]+)[ \xa0]*[:：][\t\xa0]?(?![ \r\n\\/]|$)", r"\1: ", text)
    text = re.sub(r"(?m)^( *)(?:[*•–][ \t]|-[\t\xa0]|-(?=[\w.\"']))", r"\1- ", text)
    text = text.replace("\t", " ")
    text = _SOURCE_WITH_DETAILS.sub(_aligned, text)
    # A Windows path in double quotes would be read as escapes.
    return re.sub(r'"([\w .:-]*\\[\w .\\-]*)"', r"'\1'", text)


def _aligned(source: re.Match[str]) -> str:
    """Tabs rarely leave `type` exactly under `path`."""
    return source["first"] + re.sub(r"(?m)^ +", " " * len(source["bullet"]), source["details"])


def compose(text: str) -> yaml.MappingNode | None:
    text = _tidied(text)
    load(text, CONFIG)  # for its limits and its errors
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:  # this loader is stricter than the fast one
        raise UnreadableError(f"{CONFIG} is not valid YAML: {one_line(str(error))}") from None
    return root if isinstance(root, yaml.MappingNode) else None


def word_of(node: yaml.Node) -> str:
    return inline(node.value.strip()).strip(f"{_QUOTES} ") if isinstance(node, yaml.ScalarNode) else ""


def parse(text: str) -> Config:
    try:
        root = compose(text)
    except UnreadableError as error:
        return Config({}, [], [secrets.mask(str(error))])
    config = Config({}, [], [])
    for name, node in root.value if root else ():
        key = word_of(name).lower()
        if key in SOURCES_KEYS:
            for item in _items(node):
                config.sources.extend(sources_in(item, config.problems))
        elif key == "layout":
            spelled = re.sub(r"[\s_–-]+", "-", word_of(node))
            config.values[key] = _choice(spelled, list(NoteLayout), "The layout", config.problems) or ""
        elif key in _KEYS:
            config.values[key] = secrets.mask(word_of(node))
        else:
            config.problems.append(
                f"{CONFIG} has the unknown key '{shorten(key, 40)}'. It takes: {', '.join(_KEYS)}."
            )
    return config


def _items(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    if isinstance(node, yaml.MappingNode) and "path" not in (word_of(name).lower() for name, _ in node.value):
        return [yaml.MappingNode(node.tag, [pair]) for pair in node.value]
    if isinstance(node, yaml.ScalarNode):
        return [yaml.ScalarNode(node.tag, part) for part in re.split(r"[,\n]", node.value)]
    return [node]


def sources_in(item: yaml.Node, problems: list[str]) -> Iterator[Listed]:
    given = {"path": word_of(item)}
    if isinstance(item, yaml.MappingNode):
        given = {word_of(name).lower(): word_of(value) for name, value in item.value}
        if "path" not in given and len(item.value) == 1:  # as in `docs/adr: decision`
            ((name, value),) = item.value
            inner = value.value if isinstance(value, yaml.MappingNode) else []
            given = {"path": word_of(name), "type": word_of(value)} | {
                word_of(k).lower(): word_of(v) for k, v in inner
            }
    if given.get("path", "").lower() in NOTHING:
        if not isinstance(item, yaml.ScalarNode):
            problems.append(f"{CONFIG} has a source with no `path`. Give it one.")
        return
    path = normal_path(given["path"])
    kind = _choice(given.get("type", ""), TYPES, f"The type of {path}", problems)
    split = _choice(given.get("entries", ""), list(Split), f"`entries` of {path}", problems)
    yield Listed(path, kind, split)


def normal_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/").removesuffix("/**").removesuffix("/*"))


def _choice(given: str, known: list[str], what: str, problems: list[str]) -> str | None:
    singular = given.lower().removesuffix("s")
    for name in known:
        if _SPELLINGS.get(singular, singular) == name.removesuffix("s"):
            return str(name)
    if given.lower() not in NOTHING:
        problems.append(
            f"{what} in {CONFIG} is '{shorten(given, 40)}', which is ignored. Use one of: {', '.join(known)}."
        )
    return None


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

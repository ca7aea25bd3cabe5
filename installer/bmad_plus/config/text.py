"""Read the text of `config.yaml`, and change a value or its list of sources without touching the rest."""

import posixpath
import re
from collections.abc import Iterator

import yaml

from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.places import CONFIG
from bmad_plus.base.text import inline, one_line, shorten, split_lines, yaml_string
from bmad_plus.config.settings import Config, Listed, NoteLayout
from bmad_plus.formats import yamlfile
from bmad_plus.notes import secrets
from bmad_plus.notes.entry import NoteType
from bmad_plus.notes.hints import Split

HEADER = "# The notes' settings, for everyone who works here. Paths start at the project's root.\n"
TYPES = [kind.value for kind in NoteType if kind != NoteType.EVENT]
_KEYS = ("name", "layout", "sources")
_SOURCES = ("sources", "source")
_NOTHING = ("", "~", "null", "none")
_SPELLINGS = {
    "adr": NoteType.DECISION.value,
    "learning": NoteType.LESSON.value,
    "handoff": NoteType.SESSION.value,
}
_QUOTES = "“”‘’«»`"
_SOURCE_WITH_DETAILS = r"""(?mix)
    ^(?P<first> (?P<bullet> [ ]* - [ ]+ ) path: .*\n )
    (?P<details> (?: [ ]+ (?:type|entries): .*\n? )+ )
"""
_PLAIN_PATH = r"[^\W\d]?[\w.][\w./-]*"


def tidied(text: str) -> str:
    """As YAML, with the slips that people make in typing it mended. Each line stays on its line."""
    text = re.sub(r"(?m)^[ \t\xa0]+", lambda indent: indent[0].replace("\xa0", " ").expandtabs(4), text)
    text = re.sub(r"(?m)^( *(?:- +)?[A-Za-z]+)[ \xa0]*[:：][\t\xa0]?(?![ \r\n\\/]|$)", r"\1: ", text)
    text = re.sub(r"(?m)^( *)(?:[*•–][ \t]|-[\t\xa0]|-(?=[\w.\"']))", r"\1- ", text)
    text = text.replace("\t", " ")
    text = re.sub(_SOURCE_WITH_DETAILS, _aligned, text)
    # A Windows path in double quotes would be read as escapes.
    return re.sub(r'"([\w .:-]*\\[\w .\\-]*)"', r"'\1'", text)


def _aligned(source: re.Match[str]) -> str:
    """Tabs rarely leave `type` exactly under `path`."""
    return source["first"] + re.sub(r"(?m)^ +", " " * len(source["bullet"]), source["details"])


def _compose(text: str) -> yaml.MappingNode | None:
    yamlfile.load(text, CONFIG)  # for its limits and its errors
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.YAMLError as error:  # this loader is stricter than the fast one
        raise UnreadableError(f"{CONFIG} is not valid YAML: {one_line(str(error))}") from None
    return root if isinstance(root, yaml.MappingNode) else None


def _word(node: yaml.Node) -> str:
    return inline(node.value.strip()).strip(f"{_QUOTES} ") if isinstance(node, yaml.ScalarNode) else ""


def parse(text: str) -> Config:
    try:
        root = _compose(tidied(text))
    except UnreadableError as error:
        return Config({}, [], [secrets.mask(str(error))])
    config = Config({}, [], [])
    for name, node in root.value if root else ():
        key = _word(name).lower()
        if key in _SOURCES:
            for item in _items(node):
                config.sources.extend(_source(item, config.problems))
        elif key == "layout":
            spelled = re.sub(r"[\s_–-]+", "-", _word(node))
            config.values[key] = _choice(spelled, list(NoteLayout), "The layout", config.problems) or ""
        elif key in _KEYS:
            config.values[key] = secrets.mask(_word(node))
        else:
            config.problems.append(
                f"{CONFIG} has the unknown key '{shorten(key, 40)}'. It takes: {', '.join(_KEYS)}."
            )
    return config


def _items(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.SequenceNode):
        return list(node.value)
    if isinstance(node, yaml.MappingNode) and "path" not in (_word(name).lower() for name, _ in node.value):
        return [yaml.MappingNode(node.tag, [pair]) for pair in node.value]
    if isinstance(node, yaml.ScalarNode):
        return [yaml.ScalarNode(node.tag, part) for part in re.split(r"[,\n]", node.value)]
    return [node]


def _source(item: yaml.Node, problems: list[str]) -> Iterator[Listed]:
    given = {"path": _word(item)}
    if isinstance(item, yaml.MappingNode):
        given = {_word(name).lower(): _word(value) for name, value in item.value}
        if "path" not in given and len(item.value) == 1:  # as in `docs/adr: decision`
            ((name, value),) = item.value
            inner = value.value if isinstance(value, yaml.MappingNode) else []
            given = {"path": _word(name), "type": _word(value)} | {
                _word(k).lower(): _word(v) for k, v in inner
            }
    if given.get("path", "").lower() in _NOTHING:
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
    if given.lower() not in _NOTHING:
        problems.append(
            f"{what} in {CONFIG} is '{shorten(given, 40)}', which is ignored. Use one of: {', '.join(known)}."
        )
    return None


def with_value(text: str, key: str, value: str, newline: str) -> str:
    """The text with a plain key set. Comments and other keys keep their lines."""
    lines = split_lines(text or HEADER.replace("\n", newline))
    if not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    is_plain = re.fullmatch(r"[^\W\d][\w.-]*", value) and yaml.safe_load(value) == value
    line = f"{key}: {value if is_plain else yaml_string(value)}{newline}"
    root = _compose(tidied("".join(lines)))
    pairs = [pair for pair in (root.value if root else ()) if _word(pair[0]).lower() == key]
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
    lines = split_lines(text or HEADER.replace("\n", newline))
    if not lines[-1].endswith(("\n", "\r")):
        lines[-1] += newline
    root = _compose(tidied("".join(lines)))
    pair = next((pair for pair in (root.value if root else ()) if _word(pair[0]).lower() in _SOURCES), None)
    if pair is None:
        lines += [f"sources:{newline}", *_written(wanted, "  ", newline)]
    else:
        lines = _with_list_changed(lines, pair[0], pair[1], wanted, newline)
    result = "".join(lines)
    if sorted(parse(result).sources, key=str) != sorted(wanted, key=str):
        raise BmadError(f"{CONFIG} has a layout that cannot be edited safely. Change its sources by hand.")
    return result


def _with_list_changed(
    lines: list[str], name: yaml.Node, node: yaml.Node, wanted: list[Listed], newline: str
) -> list[str]:
    lines, missing = list(lines), list(wanted)
    if isinstance(node, yaml.SequenceNode) and not node.flow_style:
        first = lines[node.start_mark.line]
        indent, end = first[: len(first) - len(first.lstrip())], _last_line(node)
        for item in node.value:
            found = list(_source(item, []))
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
        is_plain = re.fullmatch(_PLAIN_PATH, path) and path.lower() not in _NOTHING
        quoted = path if is_plain else "'{}'".format(path.replace("'", "''"))
        yield f"{indent}- {'path: ' if kind or entries else ''}{quoted}{newline}"
        if kind:
            yield f"{indent}  type: {kind}{newline}"
        if entries:
            yield f"{indent}  entries: {entries}{newline}"

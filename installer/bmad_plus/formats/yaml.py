"""Read small YAML documents within limits, and change their keys without touching the rest."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.files import YAML_LIMIT, describe_size
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import json_text, one_line

_FAST = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 50
_ERROR_CHARACTERS = 200
_HASH_IN_TEXT = regex(r" ?#\w")  # "post in #general", which YAML takes for a comment
# The spaces before a value, where people paste no-break spaces and type tabs. YAML takes neither.
_LAYOUT = regex(r"(?m)^[ \t\xa0]*+(?:-\xa0|[\w-]++:\xa0)?")
_COMMENT = regex(r"(?:^|\s+)#[^\r\n]*")
_LINE = regex(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])")  # as YAML counts them


class _Values(SafeConstructor):
    """Makes values of nodes. A date stays as it was written, since `2031-14-01` may be a name."""


_Values.add_constructor("tag:yaml.org,2002:timestamp", _Values.construct_yaml_str)  # type: ignore[type-var]


def load(text: str, name: object) -> dict[str, Any]:
    """Return a document's keys and values. Raises UnreadableError, with `name`, if it is invalid or huge."""
    root = compose(text, name)
    try:
        return dict(_Values().construct_document(root)) if root else {}
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # such as `!!bool x`
        raise _invalid(name, error) from None


def compose(text: str, name: object) -> yaml.MappingNode | None:
    """Return a document's nodes, which keep each value's spelling and line. None if it is empty."""
    # JSON spells an emoji as two escapes, which only the slow parser takes.
    loader = yaml.SafeLoader if "\\ud" in text.lower() else _FAST
    try:
        _check_size(text, name, loader)
        root = yaml.compose(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        raise _invalid(name, error) from None
    if root is None or root.tag.endswith(":null"):
        return None
    if not isinstance(root, yaml.MappingNode):
        raise UnreadableError(f"{name} must hold YAML keys and values.")
    for node in _scalars(root) if loader is yaml.SafeLoader else ():
        node.value = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return root


def as_typed(text: str, name: object) -> dict[str, str]:
    """Return each top-level value as it was typed: `no` and `1.10` stay so, and repeated keys are joined."""
    text = _LAYOUT.sub(lambda found: found[0].replace("\xa0", " ").replace("\t", "  "), text)
    root, lines = compose(text, name), text.splitlines()
    found: dict[str, list[str]] = {}
    for key, node in root.value if root else ():
        if (value := _typed(node, lines)) and not (node.tag.endswith(":null") and value == node.value):
            found.setdefault(_typed(key, lines), []).append(value)
    return {key: "; ".join(values) for key, values in found.items()}


def is_sound(text: str) -> bool:
    """Whether the text parses and gives no key twice, as it may after a merge without conflicts."""
    try:
        load(text, "")
    except UnreadableError:
        return False
    mappings = [node.value for node in _nodes(compose(text, "")) if isinstance(node, yaml.MappingNode)]
    return all(len({str(key.value) for key, _ in pairs}) == len(pairs) for pairs in mappings)


def set_keys(text: str, values: dict[str, Any]) -> str:
    """Set top-level keys in valid YAML. Comments, order and other keys stay as they are."""
    editor = Editor(text, "\r\n" if "\r\n" in text else "\n")
    if editor.root and editor.root.flow_style:
        return set_keys("", load(text, "") | values)
    pairs = {key.value: (key, node) for key, node in editor.pairs if isinstance(key, yaml.ScalarNode)}
    for name, value in values.items():
        line = f"{name}: {json_text(_encodable(as_json_value(value)))}"
        if name in pairs:
            editor.replace(*pairs[name], [line])
        else:
            editor.append([line])
    return editor.text


def as_json_value(value: Any) -> Any:
    """Turn the sets and other YAML types in a loaded value into what JSON can hold."""
    if isinstance(value, dict):
        return {str(name): as_json_value(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_json_value(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


class Editor:
    """Changes whole lines of a YAML document, and keeps every comment and every other line.

    New lines are given without line ends. The nodes stay valid through any number of changes.
    `tidied` is the text to parse, if the real one has slips; each of its lines must be in the same place.
    """

    def __init__(self, text: str, newline: str, tidied: str | None = None, name: object = "") -> None:
        ending = newline if text and not text.endswith(("\n", "\r")) else ""
        parsed = (tidied or text) + ending
        self.root = compose(parsed, name)
        self.pairs: list[tuple[yaml.Node, yaml.Node]] = self.root.value if self.root else []
        self._newline = newline
        self._lines: list[str] = _LINE.findall(text + ending)
        self._parsed_lines: list[str] = _LINE.findall(parsed)
        self._added: defaultdict[int, str] = defaultdict(str)  # what goes above each line

    @property
    def text(self) -> str:
        return "".join(self._added[number] + line for number, line in enumerate([*self._lines, ""]))

    def indent_of(self, node: yaml.Node) -> str:
        line = self._lines[node.start_mark.line]
        return line[: len(line) - len(line.lstrip())]

    def prepend(self, lines: list[str]) -> None:
        """Add lines above the first key, and below any opening comment."""
        self._insert(self.root.start_mark.line if self.root else len(self._lines), lines)

    def append(self, lines: list[str], after: yaml.Node | None = None) -> None:
        """Add lines below a node, or at the end of the document."""
        self._insert(_last_line(after) + 1 if after else len(self._lines), lines)

    def replace(self, first: yaml.Node, last: yaml.Node, lines: list[str]) -> None:
        """Replace the lines from one node to another, such as a key and its value.

        A comment on the last line stays beside a single new line. Other comments move above.
        """
        start = first.start_mark.line
        numbers = range(start, max(_last_line(last), start) + 1)
        scalars = _scalars(first, last)
        comments = [self._comment_on(number, scalars) for number in numbers]
        if len(lines) == 1 and comments[-1][:1].isspace():
            lines = [lines[0] + comments.pop()]
        self._lines[start : numbers.stop] = [""] * len(numbers)
        self._insert(start, [*(comment.lstrip() for comment in comments if comment), *lines])

    def remove(self, node: yaml.Node) -> None:
        """Remove the lines of a list's item, except for their comments."""
        self.replace(node, node, [])

    def _insert(self, number: int, lines: list[str]) -> None:
        self._added[number] += "".join(line + self._newline for line in lines)

    def _comment_on(self, number: int, scalars: list[yaml.Node]) -> str:
        """Return a line's comment, with the spaces before it. A `#` inside a scalar is text."""
        if any(node.start_mark.line < number < node.end_mark.line for node in scalars):
            return ""
        column = max((node.end_mark.column for node in scalars if node.end_mark.line == number), default=0)
        comment = _COMMENT.search(self._parsed_lines[number], column)
        return comment[0] if comment else ""


def _typed(node: yaml.Node, lines: list[str], is_inner: bool = False) -> str:
    """Return a value as one text. Brackets show how far an inner list or mapping reaches."""
    if isinstance(node, yaml.ScalarNode):
        if node.style in ('"', "'"):
            return str(node.value)
        end = node.end_mark
        rest = "" if node.style else "".join(lines[end.line : end.line + 1])[end.column :]
        tag = f"{node.tag} " if node.tag.startswith("!") else ""
        return f"{tag}{node.value}{rest if _HASH_IN_TEXT.match(rest) else ''}".strip()
    if isinstance(node, yaml.MappingNode):
        items = [
            f"{_typed(key, lines, True)}: {_typed(value, lines, True)}".strip() for key, value in node.value
        ]
    else:
        items = [_typed(item, lines, True) for item in node.value]
    text = ("; " if any(" " in item for item in items) else ", ").join(filter(None, items))
    return f"({text})" if is_inner and len(items) > 1 else text


def _invalid(name: object, error: Exception) -> UnreadableError:
    return UnreadableError(f"{name} is not valid YAML: {one_line(str(error))[:_ERROR_CHARACTERS]}")


def _check_size(text: str, name: object, loader: Any) -> None:
    """Measure what the document would be with its aliases expanded, without expanding them."""
    too_big = UnreadableError(f"{name} is over the YAML limit of {describe_size(YAML_LIMIT)}. Shorten it.")
    if len(text) > YAML_LIMIT:
        raise too_big
    size = 0
    anchors: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, loader):
        if isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, YAML_LIMIT + 1)
        elif isinstance(event, yaml.NodeEvent):
            opened.append((event.anchor, size))
            size += 1 + len(getattr(event, "value", ""))
        if isinstance(event, yaml.ScalarEvent | yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        if size > YAML_LIMIT or len(opened) > _DEEPEST:
            raise too_big


def _nodes(node: yaml.Node | None) -> Iterator[yaml.Node | None]:
    """Yield a node and all that it holds."""
    yield node
    if isinstance(node, yaml.CollectionNode):
        for child in chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
            yield from _nodes(child)


def _scalars(*nodes: yaml.Node) -> list[yaml.Node]:
    return [inner for node in nodes for inner in _nodes(node) if isinstance(inner, yaml.ScalarNode)]


def _last_line(node: yaml.Node) -> int:
    """Return the line on which a value's own text ends. A block's end mark lies after later comments."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style and node.value:
        last = node.value[-1]
        return _last_line(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.line - (node.end_mark.column == 0))


def _encodable(value: Any) -> Any:
    """Escape the bytes of a file name that are not UTF-8, since YAML cannot hold them."""
    if isinstance(value, dict):
        return {name: _encodable(item) for name, item in value.items()}
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value

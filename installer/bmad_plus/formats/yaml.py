"""Read small YAML documents within limits, and change their keys without touching the rest."""

from collections.abc import Callable
from typing import Any

import yaml

from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.files import YAML_LIMIT, describe_size
from bmad_plus.base.patterns import regex
from bmad_plus.base.text import json_text, one_line

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_DEEPEST = 50
_ERROR_CHARACTERS = 200
_HASH_IN_TEXT = regex(r" ?#\w")  # "post in #general", which YAML takes for a comment
_COMMENT = regex(r"(?<=\s)#[^\r\n]*")


def load(text: str, name: object) -> dict[str, Any]:
    return _read(yaml.load, text, name, dict) or {}


def as_typed(text: str, name: object) -> dict[str, str]:
    """Each top-level value in the writer's words: `no` and `1.10` stay so, and no key is left out."""
    root, lines = _read(yaml.compose, text, name, yaml.MappingNode), text.splitlines()
    found: dict[str, list[str]] = {}
    for key, node in root.value if root else ():
        if (value := _typed(node, lines)) and not (node.tag.endswith(":null") and value == node.value):
            found.setdefault(_typed(key, lines), []).append(value)
    return {key: "; ".join(values) for key, values in found.items()}


def _typed(node: yaml.Node, lines: list[str], is_inner: bool = False) -> str:
    """A value as one text. Brackets show how far an inner list or mapping reaches."""
    if isinstance(node, yaml.ScalarNode):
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


def _read(parse: Callable[[str, Any], Any], text: str, name: object, mapping: type) -> Any:
    try:
        _check_size(text, name)
        value = parse(text, _LOADER)
    except (yaml.YAMLError, ValueError) as error:
        problem = one_line(str(error))[:_ERROR_CHARACTERS]
        raise UnreadableError(f"{name} is not valid YAML: {problem}") from None
    if (
        not isinstance(value, mapping)
        and value is not None
        and not str(getattr(value, "tag", "")).endswith(":null")
    ):
        raise UnreadableError(f"{name} must hold YAML keys and values.")
    return value


def _check_size(text: str, name: object) -> None:
    """Measure what the document would be with its aliases expanded, without expanding them."""
    too_big = UnreadableError(f"{name} is over the YAML limit of {describe_size(YAML_LIMIT)}. Shorten it.")
    if len(text) > YAML_LIMIT:
        raise too_big
    size = 0
    anchors: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _LOADER):
        if isinstance(event, yaml.AliasEvent):
            size += anchors.get(event.anchor, YAML_LIMIT + 1)
        elif isinstance(event, yaml.ScalarEvent):
            anchors[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            anchors[anchor] = size - start
        if size > YAML_LIMIT or len(opened) > _DEEPEST:
            raise too_big


def is_sound(text: str) -> bool:
    """Whether it parses with no key given twice, which a clean text merge can still produce."""
    try:
        load(text, "")
    except UnreadableError:
        return False
    pending = [yaml.compose(text, _LOADER)]
    while pending:
        node = pending.pop()
        if isinstance(node, yaml.MappingNode):
            names = [str(name.value) for name, _ in node.value]
            if len(set(names)) < len(names):
                return False
            pending += [value for _, value in node.value]
    return True


def set_keys(text: str, values: dict[str, Any]) -> str:
    """Set top-level keys in valid YAML. Comments, order and other keys stay as they are."""
    root = yaml.compose(text, yaml.SafeLoader) if text else None
    if isinstance(root, yaml.MappingNode) and root.flow_style:
        return set_keys("", load(text, "") | values)
    newline = "\r\n" if "\r\n" in text else "\n"
    remaining = dict(values)
    pairs = root.value if root is not None else []
    for name, node in reversed(pairs):  # from the end, so that the earlier places stay true
        if name.value in remaining:
            text = _with_value(text, name, node, remaining.pop(name.value), newline)
    if remaining and text and not text.endswith("\n"):
        text += newline
    return text + "".join(f"{name}: {_scalar(value)}{newline}" for name, value in remaining.items())


def _with_value(text: str, name: yaml.Node, node: yaml.Node, value: Any, newline: str) -> str:
    """Replace one key's value. Comments from inside the old value move above the key."""
    name_start, name_end = name.start_mark.index, name.end_mark.index
    after_colon = name_end + 1
    end = max(after_colon, len(text[: _end_of(node)].rstrip()))
    # A `#` inside a scalar is text.
    comments_end = end if isinstance(node, yaml.CollectionNode) else node.start_mark.index
    comments = "".join(comment + newline for comment in _COMMENT.findall(text[name_end:comments_end]))
    return f"{text[:name_start]}{comments}{text[name_start:name_end]}: {_scalar(value)}{text[end:]}"


def _end_of(node: yaml.Node) -> int:
    """Where a value's own text ends; a block's end mark lies after the comments that follow it."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style and node.value:
        last = node.value[-1]
        return _end_of(last[1] if isinstance(last, tuple) else last)
    return int(node.end_mark.index)


def as_json_value(value: Any) -> Any:
    """A loaded value with dates and other YAML types turned into what JSON can hold."""
    if isinstance(value, dict):
        return {str(name): as_json_value(item) for name, item in value.items()}
    if isinstance(value, list):
        return [as_json_value(item) for item in value]
    return value if isinstance(value, str | int | float | None) else str(value)


def _scalar(value: Any) -> str:
    # Bytes of a file name that are not UTF-8 have no YAML form.
    return json_text(_encodable(as_json_value(value)))


def _encodable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _encodable(item) for name, item in value.items()}
    return value.encode("utf-8", "backslashreplace").decode() if isinstance(value, str) else value

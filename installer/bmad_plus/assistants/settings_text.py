"""Put one setting into an assistant's JSON or TOML file and take it out again, leaving the rest as it was.

The functions raise ValueError, with the reason, when the text cannot be edited safely.
"""

import json
import re
import tomllib
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.table import FILES_WITH_COMMENTS
from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import to_lf
from bmad_plus.formats import jsonc

ABSENT = object()
_JSON_COMMENT = r'"(?:\\.|[^"\\])*+"|(//[^\r\n]*|/\*[\s\S]*?\*/)'
_TOML_COMMENT = r""""(?:\\.|[^"\\\n])*+"|'[^'\n]*+'|(#[^\r\n]*)"""


class Trace(NamedTuple):
    """What `add` did beside writing the value, so that `remove` can reverse it exactly."""

    made: int = 0  # how many of the enclosing containers it created
    blank: str = ""  # the white space that it replaced or added


def read_setting(path: Path, keys: tuple[str, ...]) -> Any:
    """Return the value at `keys` in a JSON or TOML file, or None if there is none to be read."""
    with suppress(BmadError, ValueError):
        value = current(files.read_text(path, files.INPUT_LIMIT) or "", Setting(path.name, keys, None))
        return None if value is ABSENT else value
    return None


def fallback_file(root: Path, settings_file: Path, fallbacks: Setting) -> str | None:
    """Return the file in `root` that these settings have an assistant read where there is no AGENTS.md."""
    names = read_setting(settings_file, fallbacks.keys)
    for name in names if isinstance(names, list) else ():
        if re.fullmatch(r"[\w. -]+", str(name)) and (root / str(name)).is_file():
            return None if (root / str(name)).resolve() == (root / "AGENTS.md").resolve() else str(name)
    return None


def current(text: str, setting: Setting) -> Any:
    """Return the value at the setting's place, or ABSENT. In a list, it is the item with the same hook."""
    if not text.strip():
        return ABSENT
    try:
        value: Any = tomllib.loads(text) if _is_toml(setting) else jsonc.parse(text).value
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for name in setting.keys:
        if not isinstance(value, dict):
            raise ValueError(f"'{name}' would go inside something that is not a table of keys")
        if (value := value.get(name, ABSENT)) is ABSENT:
            return ABSENT
    if not setting.is_item:
        return value
    if not isinstance(value, list):
        raise ValueError(f"'{setting.keys[-1]}' is not a list")
    if any(_holds(item, setting) for item in value):
        return setting.value
    hook = _hook_called(setting.value)
    return next((item for item in value if hook and _hook_called(item) == hook), ABSENT)


def is_same_place(first: Setting, second: Setting) -> bool:
    """Tell whether two settings are versions of the same one."""
    is_same_item = not first.is_item or _hook_called(first.value) == _hook_called(second.value)
    return (first.path, first.keys) == (second.path, second.keys) and is_same_item


def is_read_by_assistant(text: str, setting: Setting) -> bool:
    """Tell whether the assistant accepts the text. Some ignore a whole JSON file once it holds a comment."""
    if _is_toml(setting) or setting.path in FILES_WITH_COMMENTS or not text.strip():
        return True
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def depth(setting: Setting) -> int:
    """Return how many containers hold the value, the file's own included."""
    return len(setting.keys) + 1 if setting.is_item else len(setting.keys)


def snippet(setting: Setting) -> str:
    """Return the text of a file that holds only this setting."""
    if not _is_toml(setting):
        return json.dumps(_nested(setting.keys, setting), indent=2) + "\n"
    import tomlkit

    return tomlkit.dumps(_nested(setting.keys, setting))


def add(text: str, setting: Setting, newline: str) -> tuple[str, Trace]:
    """Return the text with the setting in it, and what `remove` needs to reverse that."""
    written = snippet(setting).replace("\n", newline)
    if _is_toml(setting) and len(setting.keys) == 1:  # further down, it would fall inside a table
        result, trace = written + text, Trace()
    elif _is_toml(setting):
        gap = text and newline * (1 if text.endswith("\n") else 2)
        result, trace = text + gap + written, Trace(blank=gap)
    elif not text.strip():
        result, trace = text + written, Trace(depth(setting))
    else:
        *outer, container = _nodes(text, setting.keys)
        missing = setting.keys[len(outer) :]
        name, value = (missing[0], _nested(missing[1:], setting)) if missing else (None, setting.value)
        inner = text[container.start + 1 : container.end - 1]
        result = jsonc.append(text, container, name, value, newline)
        trace = Trace(depth(setting) - len(outer) - 1, "" if inner.strip() else inner)
    if current(result, setting) != setting.value:
        raise ValueError("its layout is unusual")
    return result, trace


def replace(text: str, old: Setting, new: Setting, newline: str) -> str:
    """Put `new` in the place of `old`, since Codex ties each hook's approval to its position."""
    if _is_toml(old):
        raise ValueError("it is not JSON")
    node = _nodes_to(text, old)[-1]
    if node.value != old.value:
        raise ValueError("it shares a group with other hooks")
    if any(re.findall(_JSON_COMMENT, text[node.start : node.end])):
        raise ValueError("a comment would be lost")
    return jsonc.replace(text, node, new.value, newline)


def remove(text: str, setting: Setting, trace: Trace, newline: str) -> str:
    """Take out a setting that is there, with the containers made for it that hold nothing else."""
    # A checkout may have changed the line ends.
    trace = trace._replace(blank=to_lf(trace.blank).replace("\n", newline))
    result = (_remove_toml if _is_toml(setting) else _remove_json)(text, setting, trace, newline)
    pattern = _TOML_COMMENT if _is_toml(setting) else _JSON_COMMENT
    before, after = (Counter(filter(None, re.findall(pattern, version))) for version in (text, result))
    if not (lost := before - after):
        return result
    # What the user wrote inside our part moves to the end.
    result = result.rstrip() or ("" if _is_toml(setting) else "{}")
    return "".join(line + newline for line in (result, *lost.elements()) if line)


def _is_toml(setting: Setting) -> bool:
    return setting.path.endswith(".toml")


def _hook_called(item: object) -> str | None:
    call = re.search(r"bmad-plus hook (\w+)", str(item))
    return call[1] if call else None


def _holds(item: object, setting: Setting) -> bool:
    """Whether a list's item is the setting, or is its group of hooks with some of the user's beside ours."""
    if isinstance(item, dict) and isinstance(setting.value, dict) and isinstance(item.get("hooks"), list):
        item = item | {"hooks": [hook for hook in item["hooks"] if hook in setting.value.get("hooks", ())]}
    return bool(item == setting.value)


def _nested(keys: tuple[str, ...], setting: Setting) -> Any:
    value = [setting.value] if setting.is_item else setting.value
    for name in reversed(keys):
        value = {name: value}
    return value


def _nodes(text: str, keys: tuple[str, ...]) -> list[jsonc.Node]:
    """Return the root, and the value at each of the keys as far as they exist."""
    chain = [jsonc.parse(text)]
    for name in keys:
        if (child := chain[-1].child(name)) is None:
            break
        chain.append(child)
    return chain


def _nodes_to(text: str, setting: Setting) -> list[jsonc.Node]:
    """Return the nodes from the root to a setting that is there, or to our hook in a group that is shared."""
    chain = _nodes(text, setting.keys)
    if setting.is_item:
        chain.append([one.node for one in chain[-1].members if _holds(one.node.value, setting)][-1])
        if chain[-1].value != setting.value and (group := chain[-1].child("hooks")):
            ours = (one.node for one in group.members if one.node.value in setting.value["hooks"])
            chain += [group, next(ours)]
    return chain


def _remove_json(text: str, setting: Setting, trace: Trace, newline: str) -> str:
    *outer, container, node = _nodes_to(text, setting)
    for _ in range(trace.made):
        if len(container.members) > 1:
            break
        if outer:
            container, node = outer.pop(), container
            continue
        rest = text[: container.start] + text[container.end :].removeprefix(newline)
        if not rest.strip():  # comments alone would be no JSON
            return rest
    member = next(member for member in container.members if member.node is node)
    result = jsonc.remove(text, container, member, trace.blank)
    jsonc.parse(result)
    return result


def _remove_toml(text: str, setting: Setting, trace: Trace, newline: str) -> str:
    written = snippet(setting).replace("\n", newline)
    head, found, tail = text.rpartition(written)
    if found:
        result = head + tail if tail.strip() else head.removesuffix(trace.blank) + tail
        if current(result, setting) is ABSENT:
            return result
    import tomlkit

    document = tomlkit.parse(text)
    table: Any = document
    for name in setting.keys[:-1]:
        table = table[name]
    del table[setting.keys[-1]]
    return tomlkit.dumps(document)

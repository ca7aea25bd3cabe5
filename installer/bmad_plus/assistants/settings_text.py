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
    value: Any = _load(text, setting)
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
    if _is_toml(setting) and len(setting.keys) == 1:  # further down, it would fall inside a table
        result, trace = snippet(setting).replace("\n", newline) + text, Trace()
    elif _is_toml(setting):
        gap = _gap_after(text, newline)
        result, trace = text + gap + snippet(setting).replace("\n", newline), Trace(blank=gap)
    elif not text.strip():
        result = text + snippet(setting).replace("\n", newline)
        trace = Trace(depth(setting))
    else:
        result, trace = _add_json(text, setting, newline)
    if current(result, setting) != setting.value:
        raise ValueError("its layout is unusual")
    return result, trace


def replace(text: str, old: Setting, new: Setting, newline: str) -> str:
    """Put `new` in the place of `old`, since Codex ties each hook's approval to its position."""
    if _is_toml(old):
        raise ValueError("it is not JSON")
    container = _containers(text, old)[-1]
    if old.is_item:
        node = next(member.node for member in container.members if _holds(member.node.value, old))
        if node.value != old.value:
            raise ValueError("it shares a group with other hooks")
    else:
        node = next(member.node for member in container.members if member.name == old.keys[-1])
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


def _load(text: str, setting: Setting) -> dict[str, Any]:
    if _is_toml(setting):
        try:
            return tomllib.loads(text)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
    values: dict[str, Any] = jsonc.parse(text).value if text.strip() else {}
    return values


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


def _gap_after(text: str, newline: str) -> str:
    if not text:
        return ""
    return newline if text.endswith("\n") else newline * 2


def _containers(text: str, setting: Setting) -> list[jsonc.Node]:
    """Return the existing containers around the setting, from the root inwards."""
    chain = [jsonc.parse(text)]
    for name in setting.keys if setting.is_item else setting.keys[:-1]:
        if (child := chain[-1].child(name)) is None:
            break
        chain.append(child)
    return chain


def _add_json(text: str, setting: Setting, newline: str) -> tuple[str, Trace]:
    chain = _containers(text, setting)
    container, missing = chain[-1], setting.keys[len(chain) - 1 :]
    name, value = (missing[0], _nested(missing[1:], setting)) if missing else (None, setting.value)
    inner = text[container.start + 1 : container.end - 1]
    trace = Trace(depth(setting) - len(chain), "" if inner.strip() else inner)
    return jsonc.append(text, container, name, value, newline), trace


def _remove_json(text: str, setting: Setting, trace: Trace, newline: str) -> str:
    chain = _containers(text, setting)
    is_in_shared_group = setting.is_item and setting.value not in chain[-1].value
    for _ in range(trace.made):
        container = chain[-1]
        if len(container.members) > 1 or is_in_shared_group:
            break
        if len(chain) == 1:
            rest = text[: container.start] + text[container.end :].removeprefix(newline)
            if rest.strip():  # comments alone would be no JSON
                break
            return rest
        chain.pop()
    container = chain[-1]
    if len(chain) > len(setting.keys):
        member = next(m for m in reversed(container.members) if _holds(m.node.value, setting))
        if is_in_shared_group and (group := member.node.child("hooks")):
            container = group
            member = next(m for m in group.members if m.node.value in setting.value["hooks"])
    else:
        member = next(m for m in container.members if m.name == setting.keys[len(chain) - 1])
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

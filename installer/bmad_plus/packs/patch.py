"""Write changes in git's patch format."""

import base64
import difflib
import re
import zlib

from bmad_plus.packs.pack import PackFile, encoding_of

_NO_BLOB = "0" * 40
_BINARY_LINE = 52
_LENGTH_LETTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def for_file(path: str, old: PackFile | None, new: PackFile | None) -> str:
    old_name, new_name = _quoted(f"a/{path}"), _quoted(f"b/{path}")
    lines = [f"diff --git {old_name} {new_name}\n", *_mode_lines(old, new)]
    if old and new and old.has_bytes_of(new):
        return "".join(lines)
    before, after = _text_lines(old), _text_lines(new)
    if before is None or after is None:
        lines.append(f"index {old.digest if old else _NO_BLOB}..{new.digest if new else _NO_BLOB}\n")
        return "".join([*lines, *_binary((new.data or b"") if new else b"")])
    names = (_header_name(old_name) if old else "/dev/null", _header_name(new_name) if new else "/dev/null")
    for line in difflib.unified_diff(before, after, *names):
        lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return "".join(lines)


def _mode(file: PackFile) -> str:
    return "100755" if file.is_executable else "100644"


def _mode_lines(old: PackFile | None, new: PackFile | None) -> list[str]:
    if old and new:
        return [] if _mode(old) == _mode(new) else [f"old mode {_mode(old)}\n", f"new mode {_mode(new)}\n"]
    if old:
        return [f"deleted file mode {_mode(old)}\n"]
    return [f"new file mode {_mode(new)}\n"] if new else []


def _text_lines(file: PackFile | None) -> list[str] | None:
    """Git ends a line only at LF. None for what a patch in UTF-8 cannot hold."""
    if file is None:
        return []
    if file.data is None or encoding_of(file.data) != "utf-8":
        return None
    return re.findall(r"[^\n]*\n|[^\n]+", file.data.decode())


def _binary(data: bytes) -> list[str]:
    packed = zlib.compress(data)
    lines = ["GIT binary patch\n", f"literal {len(data)}\n"]
    for start in range(0, len(packed), _BINARY_LINE):
        piece = packed[start : start + _BINARY_LINE]
        lines.append(f"{_LENGTH_LETTERS[len(piece) - 1]}{base64.b85encode(piece, pad=True).decode()}\n")
    return [*lines, "\n"]


def _quoted(name: str) -> str:
    if name.isprintable() and not re.search(r'["\\]', name):
        return name
    data = name.encode("utf-8", "surrogateescape")
    return '"' + re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % odd[0][0], data).decode() + '"'


def _header_name(name: str) -> str:
    return f"{name}\t" if " " in name else name

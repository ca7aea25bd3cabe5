"""Find links and file names in notes that lead nowhere."""

import os
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from bmad_plus.base import git, links
from bmad_plus.base.text import key
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.notes.entry import Entry, Level
from bmad_plus.notes.store import Store

_REFERENCE = re.compile(
    r"`(?P<code>[^`\n]{1,300})`|\[\[(?P<wiki>[^\[\]|#\n]{1,200})[^\[\]\n]{0,200}\]\]|\]\(<?(?P<link>[^()\s<>]{1,500})[^()\n]{0,200}\)"
)
# A dot in the first part makes it a host or a product, as in example.com/a.js or Node.js/Express.js.
_FILE_NAME = re.compile(
    r"((?!/)\.{0,2}[\w-]*/(?:[\w.-]+/)*[\w.-]*\w\.[A-Za-z]\w{0,7})(?::\d+(?:-\d+)?|#.*|::.*)?"
)
_NOT_A_FILE = re.compile(r"[A-Za-z][\w+.-]*:|#|//")


def dead(notes: Store, entries: list[Entry]) -> Iterator[tuple[Entry, int, str]]:
    """Each dead reference, with its entry and line."""

    @cache
    def wiki_names() -> set[str]:
        stems = (
            os.path.splitext(os.path.basename(file.source_file))[0]
            for file in notes.list_files(lambda _: None)
        )
        return {*map(key, stems), *(key(name) for entry in entries for name in (entry.ref, entry.title))}

    @cache
    def tracked() -> str:
        return "\0/" + "\0/".join(git.names(notes.workspace.root, "ls-files", "-z") or []) + "\0"

    for entry in entries:
        if not entry.is_current or not any(mark in entry.text for mark in ("](", "[[", "`")):
            continue
        root = notes.root(entry.level)
        folders = ((root / entry.source_file).parent, root)
        markdown = scan(entry.text)
        lines = (pair for pair in enumerate(markdown.lines) if markdown.kinds[pair[0]] == TEXT)
        for number, found in (
            (number, found) for number, line in lines for found in _REFERENCE.finditer(line)
        ):
            if found["wiki"]:
                is_dead = key(found["wiki"].rpartition("/")[2].removesuffix(".md")) not in wiki_names()
            elif found["link"]:
                path = unquote(re.split("[#?]", found["link"])[0])
                is_path = "." in path or "/" in path  # unlike the argument in `items[0](x)`
                is_dead = is_path and not _NOT_A_FILE.match(found["link"]) and not _exists(folders, path)
            else:  # a handoff tells of the past, and a brain's notes of other projects
                name = (
                    _FILE_NAME.fullmatch(found["code"])
                    if entry.level == Level.PROJECT and entry.type != "session"
                    else None
                )
                is_dead = (
                    name is not None
                    and not _exists((*folders, root / "node_modules"), name[1])
                    and f"/{name[1]}\0" not in _unless_at_root(tracked(), name[1])
                )
            if is_dead:
                yield entry, entry.line + number, found[found.lastgroup or 0]


def _unless_at_root(tracked: str, name: str) -> str:
    """A note may give only the end of a path. A match at the root is a file that git knows but is gone."""
    return tracked.replace(f"\0/{name}\0", "\0")


def _is_there(path: Path) -> bool:
    """What lies behind an untrusted link is not looked at, and gets the benefit of the doubt."""
    return not links.is_trusted(path) or os.path.exists(path)


def _exists(folders: tuple[Path, ...], path: str) -> bool:
    return any(_is_there(folder / name) for folder in folders for name in (path, path.lstrip("/")))

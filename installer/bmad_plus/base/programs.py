"""Find a program on PATH without ever taking one from the current folder.

An empty or relative entry means the current folder, and Windows looks there even without one.
"""

import os
import sys
from collections.abc import Mapping


def folders(env: Mapping[str, str]) -> list[str]:
    entries = (entry.strip('"') for entry in env.get("PATH", os.defpath).split(os.pathsep))
    return [entry for entry in entries if os.path.isabs(entry)]


def search_path(env: Mapping[str, str]) -> str:
    """A PATH for a child that starts programs of its own. An empty one would mean the current folder."""
    return os.pathsep.join(folders(env)) or os.devnull


def find(name: str, env: Mapping[str, str]) -> str | None:
    """The program's full path. A name with a folder in it is someone's choice, and is not searched for."""
    if os.path.dirname(name):
        return name
    for folder in folders(env):
        for file_name in _file_names(name, env):
            path = os.path.join(folder, file_name)
            if os.path.isfile(path) and os.access(path, os.X_OK):
                return path
    return None


def _file_names(name: str, env: Mapping[str, str]) -> list[str]:
    names = [name]
    if sys.platform == "win32":
        endings = env.get("PATHEXT", ".COM;.EXE;.BAT;.CMD").upper().split(";")
        if os.path.splitext(name)[1].upper() not in filter(None, endings):
            names = [name + ending for ending in endings if ending]
    return names

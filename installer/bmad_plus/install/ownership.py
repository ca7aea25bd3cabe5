"""Which paths the tool could have written. Manifests and backups are inputs, and are checked against this."""

import posixpath
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path, PurePosixPath

from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    KEEP_CLAUDE_VISIBLE,
    SERVER,
    SHARED_SERVERS,
)
from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError
from bmad_plus.base.paths import LOCAL, MANIFEST, MEMORY, PACK_RECORDS
from bmad_plus.base.text import digest
from bmad_plus.brain.detect import LINK, OPT_OUT
from bmad_plus.packs import builtin, pack
from bmad_plus.packs.pack import SKILLS

IGNORE_FILE = f"{MEMORY}/.gitignore"
ATTRIBUTES_FILE = f"{MEMORY}/.gitattributes"
LEFT_BASES = f"{LOCAL}/uninstalled.json"
SECRET_BASES = f"{LOCAL}/pack-secrets.json"
_ROWS = ASSISTANTS.values()
_SETTINGS = [KEEP_CLAUDE_VISIBLE, *(setting for row in _ROWS for setting in (*row.hook_settings, *row.mcp))]
_KNOWN_SKILLS_DIRS = {SKILLS, *(row.skills_folder for row in _ROWS if row.skills_folder)}
_OWN_FILES = {path for row in _ROWS for path in (row.rules_file, row.plugin_file) if path}
BLOCK_FILES = {"AGENTS.md", ATTRIBUTES_FILE} | {
    path for row in _ROWS for path in (row.importing_file, row.overriding_file) if path
}
SHARED_FILES = BLOCK_FILES | {setting.path for setting in _SETTINGS} | set(ALTERNATIVE_FILES)


def place_for_copy(root: Path, path: str, content: bytes) -> str:
    """Where a text that is replaced stays for good, since backups expire."""
    return trust.own_name(root, f"{LOCAL}/earlier/{digest(repr(content))[:8]}-{PurePosixPath(path).name}")


def _is_plain(path: str) -> bool:
    try:
        return trust.inside(path) == path
    except BmadError:
        return False


def _skills_dir_of(path: str) -> str | None:
    """A folder of skills is known by its name, which bounds where a cloned manifest can lead the tool."""
    parts = path.split("/")
    for length, part in enumerate(parts, 1):
        start = "/".join(parts[:length])
        if part.lower() == ".git" or start.lower() in (".bmad", MEMORY):
            return None
        if "skill" in part.lower():
            return start
    return None


def is_skills_dir(path: object) -> bool:
    return isinstance(path, str) and _is_plain(path) and _skills_dir_of(path) == path


def is_skill_folder(path: str) -> bool:
    return skill_folder_of(path) == path


@lru_cache(maxsize=4096)  # a plan asks this of each path some thirty times
def skill_folder_of(path: str) -> str | None:
    folder = _skills_dir_of(path)
    if folder is None or folder == path:
        return None
    return f"{folder}/{path.removeprefix(f'{folder}/').partition('/')[0]}"


def skill_of(path: str) -> str | None:
    """The name of the skill whose folder, link or file this is."""
    folder = skill_folder_of(path)
    return folder and posixpath.basename(folder)


def folders_of(name: str, paths: Iterable[str]) -> list[str]:
    """The skill's own folder, and its copies, that hold any of the paths."""
    folders = filter(None, set(map(skill_folder_of, paths)))
    return sorted(folder for folder in folders if posixpath.basename(folder) == name)


def record_of(name: str) -> str:
    return f"{PACK_RECORDS}/{name}.json"


def may_be_added(name: object) -> bool:
    return pack.is_valid_name(name) and name not in builtin.reserved_names()


def pack_folders(skills: Iterable[str], skills_dirs: Iterable[str]) -> tuple[str, ...]:
    places = {*_KNOWN_SKILLS_DIRS, *skills_dirs}
    return tuple(f"{place}/{name}" for name in skills for place in places)


def is_own_file(path: str, folders: tuple[str, ...]) -> bool:
    return _is_plain(path) and (path in _OWN_FILES or path.startswith(tuple(f"{f}/" for f in folders)))


def is_own_setting(path: str, keys: tuple[str, ...], value: object) -> bool:
    if path == SHARED_SERVERS and len(keys) == 2 and keys[0] == "mcpServers":
        return isinstance(keys[1], str)  # ours, or a copy of one of Copilot's
    path = ALTERNATIVE_FILES.get(path, path)
    return any(
        (path, keys) == (known.path, known.keys) and (value == known.value or SERVER in f"{keys} {value}")
        for known in _SETTINGS
    )


def may_have_created(path: str, folders: tuple[str, ...]) -> bool:
    """A file that the user shares with the tool, or a folder on the way to one of the tool's places."""
    if path in SHARED_FILES or is_own_file(path, folders):
        return True
    places = (*(f"{folder}/SKILL.md" for folder in folders), *_OWN_FILES, *SHARED_FILES, MANIFEST)
    return any(place.startswith(f"{path}/") for place in places)


def is_local(path: str) -> bool:
    return _is_plain(path) and trust.usual_name(path) in (OPT_OUT, LEFT_BASES, SECRET_BASES)


def may_restore(path: str) -> bool:
    """A backup may be that of a pack which is no longer installed, so any skill's name will do."""
    if pack.is_valid_name(skill_of(path)):
        return _is_plain(path) and ".git" not in path.lower().split("/")
    stem = PurePosixPath(path).stem
    is_record = may_be_added(stem) and path == record_of(stem)
    return (
        is_record or path in (*SHARED_FILES, MANIFEST, LINK) or is_local(path) or is_own_file(path, (MEMORY,))
    )


def is_own_link(path: str, target: str) -> bool:
    """The tool makes one kind of link: from an assistant's own folder to a pack's skill."""
    folder, name = posixpath.split(path)
    return is_skill_folder(path) and target == posixpath.relpath(f"/{SKILLS}/{name}", f"/{folder}")

"""Which paths the tool could have written, and so may change.

A manifest or a backup can arrive with a clone, so each path that it names is checked against these rules.
Only those of the personal skills may name an absolute path, since an assistant's home can be anywhere.
"""

import os
import posixpath
from collections.abc import Collection, Iterable
from functools import lru_cache
from pathlib import Path, PurePath, PurePosixPath

from bmad_plus.assistants.assistant import Setting
from bmad_plus.assistants.table import (
    ALTERNATIVE_FILES,
    ASSISTANTS,
    KEEP_CLAUDE_VISIBLE,
    SERVER,
    SHARED_SERVERS,
)
from bmad_plus.base import trust
from bmad_plus.base.errors import BmadError, OutOfReachError
from bmad_plus.base.paths import MANIFEST, MEMORY
from bmad_plus.brain.detect import OPT_OUT
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs import builtin, pack
from bmad_plus.packs.pack import SKILLS

IGNORE_FILE = f"{MEMORY}/.gitignore"
ATTRIBUTES_FILE = f"{MEMORY}/.gitattributes"
_ROWS = ASSISTANTS.values()
_SETTINGS = [KEEP_CLAUDE_VISIBLE, *(setting for row in _ROWS for setting in (*row.hook_settings, *row.mcp))]
_KNOWN_SKILLS_DIRS = {SKILLS, *(row.skills_folder for row in _ROWS if row.skills_folder)}
_OWN_FILES = {path for row in _ROWS for path in (row.rules_file, row.plugin_file) if path}
OVERRIDING_FILES = {row.overriding_file for row in _ROWS if row.overriding_file}
_IMPORTING_FILES = {row.importing_file for row in _ROWS if row.importing_file}
BLOCK_FILES = {"AGENTS.md", ATTRIBUTES_FILE, *OVERRIDING_FILES, *_IMPORTING_FILES}
SHARED_FILES = BLOCK_FILES | {setting.path for setting in _SETTINGS} | set(ALTERNATIVE_FILES)


def is_skills_dir(path: object, is_personal: bool = False) -> bool:
    """Whether the path is a folder that holds skills, such as `.kiro/skills`."""
    return isinstance(path, str) and _is_plain(unanchored(path, is_personal)) and _skills_dir_of(path) == path


def unanchored(path: str, is_personal: bool) -> str:
    """Return the part of a path that must be plain: all of it in a project, else what follows its root."""
    return path[len(PurePath(path).anchor) :] if is_personal and os.path.isabs(path) else path


def is_skill_folder(path: str) -> bool:
    return skill_folder_of(path) == path


@lru_cache(maxsize=4096)  # a plan asks this of each path some thirty times
def skill_folder_of(path: str) -> str | None:
    """Return the folder of the one skill that the path belongs to, such as `.claude/skills/rules`."""
    folder = _skills_dir_of(path)
    if folder is None or folder == path:
        return None
    return f"{folder}/{path.removeprefix(f'{folder}/').partition('/')[0]}"


def skill_of(path: str) -> str | None:
    """Return the name of the skill whose folder, link or file the path is."""
    folder = skill_folder_of(path)
    return folder and posixpath.basename(folder)


def skill_folders(paths: Iterable[str]) -> set[str]:
    return set(filter(None, map(skill_folder_of, paths)))


def folders_of(name: str, paths: Iterable[str]) -> list[str]:
    """Return the named skill's folder and those of its copies, if they hold any of the paths."""
    return sorted(folder for folder in skill_folders(paths) if posixpath.basename(folder) == name)


def may_be_added(name: object) -> bool:
    """Whether an added pack may have this name."""
    return pack.is_valid_name(name) and name not in builtin.reserved_names()


def pack_folders(skills: Iterable[str], skills_dirs: Iterable[str]) -> set[str]:
    """Return each folder that these skills can have, in any assistant's folder of skills."""
    places = {*_KNOWN_SKILLS_DIRS, *skills_dirs}
    return {f"{place}/{name}" for name in skills for place in places}


def is_own_file(path: str, folders: Collection[str]) -> bool:
    """Whether the path is a file that the tool writes for an assistant, or is in one of the skill folders."""
    folder = skill_folder_of(path)
    return path in _OWN_FILES or (folder in folders and _is_plain(path[len(f"{folder}/") :]))


def is_own_setting(setting: Setting) -> bool:
    path, keys, value, _ = setting
    if path == SHARED_SERVERS and len(keys) == 2 and keys[0] == "mcpServers":
        return isinstance(keys[1], str)  # ours, or a copy of one of Copilot's
    path = ALTERNATIVE_FILES.get(path, path)
    return any(
        (path, keys) == (known.path, known.keys) and (value == known.value or SERVER in f"{keys} {value}")
        for known in _SETTINGS
    )


def may_have_created(path: str, folders: Collection[str]) -> bool:
    """Whether the path is a file shared with the user, or a folder on the way to the tool's files."""
    if path in SHARED_FILES or path in folders or is_own_file(path, folders):
        return True
    places = (*(f"{folder}/SKILL.md" for folder in folders), *_OWN_FILES, *SHARED_FILES, MANIFEST)
    return any(place.startswith(f"{path}/") for place in places)


def may_restore(target: InstallTarget, path: str) -> bool:
    """Whether a backup may name the path. Any skill's name will do, since its pack may be gone by now."""
    if not _is_plain(unanchored(path, target.is_personal)):
        return False
    if pack.is_valid_name(skill_of(path)):
        return ".git" not in path.lower().split("/")
    stem = PurePosixPath(path).stem
    return (
        (may_be_added(stem) and path == target.record_of(stem))
        or path in (*SHARED_FILES, *_OWN_FILES, target.manifest)
        or trust.usual_name(path) in (OPT_OUT, target.left_bases, target.secret_digests)
        or path.startswith(f"{MEMORY}/")
    )


def is_own_link(target: InstallTarget, path: str, link: str) -> bool:
    """Whether this is the one kind of link that the tool makes: from an assistant's folder to a skill."""
    folder, name = posixpath.split(path)
    if target.is_personal and link == (target.root / SKILLS / name).as_posix():
        return is_skill_folder(path)
    return is_skill_folder(path) and link == posixpath.relpath(f"/{SKILLS}/{name}", f"/{folder}")


def check_writable_path(root: Path, path: str, cleared: Collection[str] = ()) -> None:
    """Apply `trust.check_route`, which raises OutOfReachError, with two allowances for skills.

    A skill folder's own link is never followed, so only the way to that link counts. Inside a skill,
    a new version may change the case of a name.
    """
    name = posixpath.dirname(path) if is_skill_folder(path) else path
    trust.check_route(root, name, cleared, any_case_in=skill_folder_of(path))


def path_problem(root: Path, path: str) -> str | None:
    """Return why the path cannot be written, or None if it can."""
    try:
        check_writable_path(root, path)
    except OutOfReachError as error:
        return str(error)
    return None


def _is_plain(path: str) -> bool:
    try:
        return trust.inside(path) == path
    except BmadError:
        return False


def _skills_dir_of(path: str) -> str | None:
    """Return the folder of skills that the path is in, if any.

    Such a folder is known by its name, which limits where a cloned manifest can lead the tool.
    """
    parts = path.split("/")
    if os.path.isabs(path):  # an assistant's home, whose own name may be anything
        return "/".join(parts[: parts.index("skills") + 1]) if "skills" in parts else None
    for length, part in enumerate(parts, 1):
        start = "/".join(parts[:length])
        if part.lower() == ".git" or start.lower() in (".bmad", ".bmad-plus", MEMORY):
            return None
        if "skill" in part.lower():
            return start
    return None

"""The installed packs and the user's edits to them, as a list or as a patch."""

import posixpath
import sys
from contextlib import suppress
from itertools import filterfalse
from typing import NamedTuple

from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base.errors import BmadError, UnreadableError
from bmad_plus.base.text import inline, to_lf
from bmad_plus.formats import diff3
from bmad_plus.install import ownership, pack_secrets
from bmad_plus.install.installation import Installation
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.plan_files import is_unedited
from bmad_plus.install.target import InstallTarget
from bmad_plus.install.tree import Tree
from bmad_plus.packs import diff, listing
from bmad_plus.packs.pack import ENTRY, GITIGNORE, SKILLS, Pack, PackFile


class LocalEdit(NamedTuple):
    path: str  # in the skill's folder
    upstream: PackFile | None
    mine: PackFile | None
    is_in_conflict: bool = False


class EditedPack(NamedTuple):
    pack: Pack
    edits: list[LocalEdit]


def find_added_pack(manifest: Manifest, name: str, remedy: str) -> Pack:
    """Find an added pack by name. `remedy` says what to do instead if the pack is built in."""
    pack = _find_pack(manifest, name)
    if pack.name not in manifest.added:
        raise BmadError(f"{pack.name} is built in. {remedy}")
    return pack


def edited_packs(target: InstallTarget, name: str | None = None) -> list[EditedPack]:
    """Return every installed pack, or the named one, with its edits."""
    manifest, tree = Installation(target).sound_manifest(), Tree(target)
    packs = _installed_packs(manifest) if name is None else [_find_pack(manifest, name)]
    return [EditedPack(pack, _edits(tree, pack, manifest)) for pack in packs]


def has_edits(target: InstallTarget, edited: EditedPack) -> bool:
    """Whether the skill differs from its pack. Files that git ignores do not count: they are one clone's."""
    paths = {edit.path for edit in edited.edits}
    return bool(paths - _ignored(target, edited) - {*edited.pack.provenance.secret_files})


def namesakes(project: InstallTarget, personal: InstallTarget) -> list[str]:
    """Return the names that both a project's skill and a personal one have, whoever installed them."""
    rows = ASSISTANTS.values()
    in_project = {SKILLS, *(row.skills_folder for row in rows if row.skills_folder)}
    at_home = {SKILLS, *(row.personal_skills_folder(personal.workspace) or SKILLS for row in rows)}
    names = [
        {entry.parent.name for folder in folders for entry in (target.root / folder).glob(f"*/{ENTRY}")}
        for target, folders in ((project, in_project), (personal, at_home))
    ]
    return [] if project.root == personal.root else sorted(names[0] & names[1])


def as_patch(target: InstallTarget, edited: EditedPack) -> str:
    """Return a pack's edits as a patch, with the paths of the pack's own repository."""
    pack, private, parts = edited.pack, _ignored(target, edited), []
    for edit in edited.edits:
        if edit.is_in_conflict:
            reason = target.advice(" until its conflict is settled. Run `bmad-plus resolve`.")
        elif edit.path in private:
            reason = ": git ignores it, so it may be private."
        elif (in_source := _in_source(pack, edit)) is None:
            reason = ": what you edited is made by the pack, and not in its source."
        else:
            path = posixpath.join(pack.provenance.patch_root, in_source.path)
            parts.append(diff.patch(path, in_source.upstream, in_source.mine))
            continue
        target.workspace.warn(f"{pack.folder}/{edit.path} is left out{reason}")
    return "".join(parts)


def _ignored(target: InstallTarget, edited: EditedPack) -> set[str]:
    """Return the files that the user added and git ignores."""
    own = [edit.path for edit in edited.edits if edit.upstream is None]
    return pack_secrets.ignored(target, {edited.pack.skill: own})[edited.pack.skill]


def _find_pack(manifest: Manifest, name: str) -> Pack:
    """Find a pack by its own name, its skill's, or that of its folder in the origin."""
    packs = _installed_packs(manifest)
    found = [pack for pack in packs if name in (pack.name, pack.skill)]
    found = found or [pack for pack in packs if name and posixpath.basename(pack.provenance.path) == name]
    if len(found) != 1:
        names = ", ".join(pack.name for pack in packs)
        known = f"Those here: {names}." if packs else "None is installed here."
        raise BmadError(f"No pack is named '{inline(name)}'. {known}")
    return found[0]


def _installed_packs(manifest: Manifest) -> list[Pack]:
    built_in = [pack._replace(revision="") for pack in manifest.built_ins(manifest.packs)]
    return built_in + manifest.added_packs


def _edits(tree: Tree, pack: Pack, manifest: Manifest) -> list[LocalEdit]:
    workspace = tree.target.workspace
    if problem := ownership.path_problem(tree.root, f"{pack.folder}/SKILL.md"):
        workspace.warn(problem)
        return []
    edits, shipped = [], pack.installed_files
    for path in sorted({*shipped, *filterfalse(listing.is_litter, tree.names_in(pack.folder))}):
        try:
            file = tree.file(f"{pack.folder}/{path}")
        except UnreadableError as error:
            workspace.warn(str(error))
            continue
        upstream, base = shipped.get(path), manifest.files.get(f"{pack.folder}/{path}")
        mine = _as_upstream_saves(file, upstream) if file and upstream else file
        if mine != upstream:
            is_behind = upstream is not None and not (base and base.has_bytes_of(upstream))
            edits.append(LocalEdit(path, upstream, mine, is_behind and mine is not None))
    return edits


def _as_upstream_saves(mine: PackFile, upstream: PackFile) -> PackFile:
    """Return the user's file in upstream's line ends and encoding, so that only real edits differ."""
    if sys.platform == "win32":
        mine = mine._replace(is_executable=upstream.is_executable)
    if is_unedited(upstream, mine):
        return upstream._replace(is_executable=mine.is_executable)
    document, text = upstream.document, mine.text
    with suppress(BmadError):  # upstream's encoding may not hold the edit
        if document and text is not None:
            return mine._replace(data=document.encode(text.replace("\n", document.newline)))
    return mine


def _in_source(pack: Pack, edit: LocalEdit) -> LocalEdit | None:
    """Return the edit as made to the pack's template, or None if it touches a rendered line."""
    if edit.path == GITIGNORE and pack.provenance.secret_files:
        return None
    if edit.path not in pack.provenance.sources:
        return edit
    source = pack.provenance.sources[edit.path]
    if source is None or edit.upstream is None or edit.upstream.text is None:
        return None
    template = PackFile(source.encode("utf-8", "replace"), edit.upstream.is_executable)
    path = edit.path + pack.provenance.suffix
    if edit.mine is None:
        return LocalEdit(path, template, None)
    merged = diff3.merge(edit.upstream.text, edit.mine.text or "", to_lf(source).removeprefix("\ufeff"))
    if merged.conflicts or edit.mine.text is None:
        return None
    changed = PackFile(merged.text.encode(), edit.mine.is_executable)
    return LocalEdit(path, template, _as_upstream_saves(changed, template))

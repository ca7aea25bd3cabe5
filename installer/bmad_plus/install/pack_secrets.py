"""Keep a pack's private files out of its record, and its secret answers alive through an update."""

from collections.abc import Collection, Mapping

from bmad_plus.base import git
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import inline
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs import diff
from bmad_plus.packs.load import LoadedPack
from bmad_plus.packs.pack import ENTRY, SKILLS, Pack, text_file


def ignored(target: InstallTarget, skills: Mapping[str, Collection[str]]) -> dict[str, set[str]]:
    """Return those of each named skill's paths that the project keeps out of git, and that may be private."""
    # If git ignores a whole skill, ask as though its files lay beside its record, which git tracks.
    folders = {name: (f"{SKILLS}/{name}", f"{target.records}/{name}") for name in skills}
    asked = [
        f"{place}/{path}" for name in skills for place in folders[name] for path in (ENTRY, *skills[name])
    ]
    found = git.ignored(target.root, asked) if asked else set()
    private = {}
    for name, names in skills.items():
        place = next((place for place in folders[name] if f"{place}/{ENTRY}" not in found), None)
        private[name] = {path for path in names if f"{place}/{path}" in found}
    return private


def carry_over(workspace: Workspace, loaded: LoadedPack, earlier: Pack) -> Pack:
    """Return a pack's new version, unless it would lose a secret answer that the installed one was given."""
    had, given = earlier.provenance.secrets, loaded.pack.provenance.secrets
    needed = [name for name in had if name in loaded.questions]
    if had and not given:
        return _with_files_held(workspace, loaded, earlier, needed)
    if missing := [name for name in needed if name not in given]:  # they would return to their defaults
        raise BmadError(
            f"{earlier.name} would lose your secret answer to {inline(', '.join(missing))}, "
            f"so it is not updated. Also give {_data_flags(missing)}."
        )
    return loaded.pack


def _with_files_held(workspace: Workspace, loaded: LoadedPack, earlier: Pack, needed: list[str]) -> Pack:
    """Return the new version with the installed content of each file that holds a secret answer.

    Secret answers are not stored, and a default must never take the place of one. So the update is refused
    if any other file would now need a secret.
    """
    pack, kept = loaded.pack, earlier.provenance
    before, now = (
        {path: text_file(text or "") for path, text in p.provenance.sources.items()} for p in (earlier, pack)
    )
    moved = {path: path for path in pack.files} | diff.renamed_files(before, now)
    old_files = {moved[path]: file for path, file in earlier.files.items() if path in moved}
    still_there = moved.keys() & earlier.files
    held = {moved[path]: earlier.files[path] for path in kept.secret_files if path in still_there}
    is_any_lost = any(path in before and path not in moved for path in kept.secret_files)
    flags = _data_flags(kept.secrets)
    for path in sorted(now.keys() - held.keys()) if needed else ():
        old = old_files.get(path)
        is_changed = old is None or not old.has_bytes_of(pack.files[path])
        may_replace_lost = is_any_lost and path not in map(moved.get, before)
        if may_replace_lost or (is_changed and loaded.questions_used[path].intersection(needed)):
            raise BmadError(
                f"The new {inline(path)} of {pack.name} may need a secret answer, so it is not updated. "
                f"Give {flags}."
            )
    if held:
        workspace.warn(
            f"{pack.name} keeps its {', '.join(held)}, which holds a secret answer. "
            f"To renew it, give {flags}."
        )
    provenance = pack.provenance._replace(secrets=kept.secrets if held else needed, secret_files=list(held))
    return pack._replace(files={**pack.files, **held}, provenance=provenance)


def _data_flags(names: Collection[str]) -> str:
    return " ".join(f"--data {name}=VALUE" for name in names)

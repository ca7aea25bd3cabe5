"""What an assistant's copy of a skill should hold: the skill as it stands, with the user's edits."""

from contextlib import suppress

from bmad_plus.base import git
from bmad_plus.base.errors import UnreadableError
from bmad_plus.install import reach
from bmad_plus.install.tree import Tree
from bmad_plus.packs.pack import PackFile, below, text_file


def of_skill(tree: Tree, skill: str, wanted: dict[str, PackFile]) -> dict[str, PackFile]:
    """By path in the skill's folder. The skill's own files have been planned."""
    shipped = below(skill, wanted)
    found = dict(shipped)
    for path in {*shipped, *_added_by_hand(tree, skill, shipped)}:
        with suppress(UnreadableError):
            data = tree.data(f"{skill}/{path}")
            if data is not None and (edited := _if_edited(shipped.get(path), PackFile(data))):
                found[path] = edited
    return found


def _if_edited(shipped: PackFile | None, mine: PackFile) -> PackFile | None:
    """Other line ends are no edit. The copy's base goes into the manifest, which keeps only text."""
    is_executable = shipped is not None and shipped.is_executable
    if shipped is not None and mine.has_bytes_of(shipped):
        return None
    if shipped is not None and shipped.text is None:
        return mine._replace(is_executable=is_executable)
    if mine.text is None or (shipped is not None and mine.text == shipped.text):
        return None
    return text_file(mine.text)._replace(is_executable=is_executable)


def _added_by_hand(tree: Tree, skill: str, shipped: dict[str, PackFile]) -> list[str]:
    """Without what is hidden or ignored by git, such as `.env`: the manifest would publish its text."""
    if reach.trouble(tree.root, f"{skill}/SKILL.md"):
        return []
    names = {path.removeprefix(f"{skill}/") for path in tree.files_in(skill)} - shipped.keys()
    visible = [name for name in names if "/." not in f"/{name}"]
    if git.top_level(tree.root) is None:
        return visible
    return [name for name in visible if git.would_add(tree.root / skill / name)]

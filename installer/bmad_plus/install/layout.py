"""Turn the chosen packs, assistants and options into what the project should hold."""

import errno
import os
import posixpath
from pathlib import Path

from bmad_plus.base import files
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.places import LOCAL
from bmad_plus.formats import blocks
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.install import mergedriver, ownership, wants
from bmad_plus.install.assistants import ALTERNATIVE_FILES, ASSISTANTS, KEEP_CLAUDE_VISIBLE
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.render import Rendered
from bmad_plus.install.tree import Tree
from bmad_plus.install.wants import Block, Setting, Wanted
from bmad_plus.packs import builtin


def wanted(tree: Tree, choices: Manifest, old: Manifest, rendered: Rendered) -> Wanted:
    result = wants.nothing()
    result.files.update(rendered.files)
    result.seeds.update(rendered.seeds)
    if choices.options["merge_driver"]:
        result.blocks[ownership.ATTRIBUTES_FILE] = Block(f"*.md merge={mergedriver.NAME}\n")
    if choices.assistants:
        result.blocks["AGENTS.md"] = Block(rendered.instructions)
        tree.name("AGENTS.md")
    settings = [KEEP_CLAUDE_VISIBLE] if choices.assistants and _hides_claude_file(tree, old) else []
    for assistant in map(ASSISTANTS.__getitem__, choices.assistants):
        if assistant.skills_folder:
            for pack in choices.packs:
                _share_skill(tree, result, old, builtin.skill_path(pack), assistant.skills_folder)
        if assistant.rules_file:
            result.files[assistant.rules_file] = rendered.instructions
        if assistant.importing_file and _needs_import(tree, assistant.importing_file):
            result.blocks[assistant.importing_file] = Block("@AGENTS.md\n")
        if assistant.overriding_file and not _is_same_file(tree, assistant.overriding_file, "AGENTS.md"):
            result.blocks[assistant.overriding_file] = Block(rendered.instructions, creates_file=False)
        if assistant.plugin_file and choices.options["hooks"]:
            plugin = Path(__file__).with_name(f"{assistant.id}-plugin.js")
            result.files[assistant.plugin_file] = plugin.read_text(encoding="utf-8")
        settings += (assistant.hook * choices.options["hooks"]) + (assistant.mcp * choices.options["mcp"])
    for setting in settings:
        if (placed := _in_existing_file(tree, setting)) not in result.settings:
            result.settings.append(placed)
    return result


def _is_same_file(tree: Tree, first: str, second: str) -> bool:
    return files.real(tree.root / first) == files.real(tree.root / second)


def _hides_claude_file(tree: Tree, old: Manifest) -> bool:
    is_ours = "AGENTS.md" in old.created or not tree.exists("AGENTS.md")
    return (
        is_ours and (tree.root / "CLAUDE.md").is_file() and not _is_same_file(tree, "CLAUDE.md", "AGENTS.md")
    )


def _needs_import(tree: Tree, path: str) -> bool:
    if _is_same_file(tree, path, "AGENTS.md"):
        return False
    try:
        text = tree.text(path)
    except UnreadableError:
        return True
    markdown = scan(blocks.remove(text, blocks.MARKDOWN))
    prose = (line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    return {"@AGENTS.md", "@./AGENTS.md"}.isdisjoint(prose)


def _in_existing_file(tree: Tree, setting: Setting) -> Setting:
    for alternative, usual in ALTERNATIVE_FILES.items():
        if setting.path == usual and tree.exists(alternative) and not tree.exists(usual):
            return setting._replace(path=alternative)
    return setting


def _share_skill(tree: Tree, result: Wanted, old: Manifest, source: str, folder: str) -> None:
    """Link the skill into an assistant's own folder, or copy it where a link cannot work."""
    path = f"{folder}/{posixpath.basename(source)}"
    place, real_source = tree.root / path, files.real(tree.root / source)
    if files.real(place.parent) / place.name == real_source:  # one skills folder is a link to the other
        return
    target = posixpath.relpath(f"/{source}", f"/{folder}")
    leads_there = files.real(files.real(place.parent) / target) == real_source
    is_copy = place.is_dir() or any(name.startswith(f"{path}/") for name in old.files)
    if place.is_symlink() or place.is_file() or (not is_copy and leads_there and _can_link(tree.root)):
        result.links[path] = target
    else:
        copies = {
            path + name.removeprefix(source): t
            for name, t in result.files.items()
            if name.startswith(f"{source}/")
        }
        result.files.update(copies)


def _can_link(root: Path) -> bool:
    """Try it on the project's own disk. A dry run on a new project may only try the temporary folder."""
    import tempfile

    local = root / LOCAL
    try:
        with tempfile.TemporaryDirectory(dir=local if os.access(local, os.W_OK) else None) as folder:
            os.symlink(".", Path(folder, "probe"), target_is_directory=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return False
    return True

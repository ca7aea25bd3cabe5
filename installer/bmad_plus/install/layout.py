"""Turn the chosen packs, assistants and options into what the project should hold."""

import errno
import os
import posixpath
from functools import lru_cache
from pathlib import Path

from bmad_plus.assistants.table import ASSISTANTS, KEEP_CLAUDE_VISIBLE, Assistant, Setting
from bmad_plus.base import paths, trust
from bmad_plus.base.errors import UnreadableError
from bmad_plus.base.paths import LOCAL, MEMORY
from bmad_plus.formats import managed_block
from bmad_plus.formats.markdown import TEXT, scan
from bmad_plus.install import mergedriver, neighbours, ownership, wants
from bmad_plus.install.manifest import Manifest
from bmad_plus.install.tree import Tree
from bmad_plus.install.wants import Wanted, WantedBlock
from bmad_plus.packs.pack import Pack, text_file


def wanted(tree: Tree, new: Manifest, old: Manifest, packs: list[Pack]) -> Wanted:
    result = wants.nothing()
    chosen = [ASSISTANTS[tool] for tool in new.assistants]
    for pack in packs:
        result.files.update(pack.files_in(pack.folder))
        result.seeds.update({f"{MEMORY}/{path}": seed for path, seed in pack.seeds.items()})
        for folder in new.shared_with if pack.files else ():
            _share_skill(tree, result, old, pack, folder)
    if new.options["merge_driver"]:
        result.blocks[ownership.ATTRIBUTES_FILE] = WantedBlock(f"*.md merge={mergedriver.NAME}\n")
    instructions = "\n".join(pack.instructions for pack in packs if pack.instructions)
    if chosen and instructions:
        _want_instructions(tree, result, chosen, instructions)
        if _hides_claude_file(tree, old) and neighbours.uses_opencode(tree, new, old):
            _want_settings(result, [neighbours.in_existing_file(tree, KEEP_CLAUDE_VISIBLE)])
    for assistant in chosen if new.hook_events else ():
        _want_hooks(result, assistant, new.hook_events)
    if new.options["mcp"]:
        _want_settings(result, neighbours.server_settings(tree, new, old))
    return result


def _want_hooks(result: Wanted, assistant: Assistant, events: list[str]) -> None:
    hooks = [setting for event, setting in assistant.hooks.items() if event in events]
    _want_settings(result, [*assistant.hooks_need, *hooks])
    if assistant.plugin_file:
        names = [name for event, name in assistant.plugin_parts.items() if event in events]
        parts = [Path(__file__).with_name(name).read_text(encoding="utf-8") for name in names]
        result.files[assistant.plugin_file] = text_file("".join(parts))


def _want_instructions(tree: Tree, result: Wanted, chosen: list[Assistant], text: str) -> None:
    result.blocks["AGENTS.md"] = WantedBlock(text)
    tree.name("AGENTS.md")  # so that the files linked to it go by its name
    for assistant in chosen:
        if assistant.rules_file:
            result.files[assistant.rules_file] = text_file(text)
        if assistant.importing_file and _needs_import(tree, assistant.importing_file):
            result.blocks[assistant.importing_file] = WantedBlock("@AGENTS.md\n")
        overriding = assistant.overriding_file
        if overriding and not _is_same_file(tree, overriding, "AGENTS.md"):
            result.blocks[overriding] = WantedBlock(text, creates_file=False)


def _want_settings(result: Wanted, settings: list[Setting]) -> None:
    for setting in settings:
        if setting not in result.settings:
            result.settings.append(setting)


def _is_same_file(tree: Tree, first: str, second: str) -> bool:
    return paths.real(tree.root / first) == paths.real(tree.root / second)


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
    markdown = scan(managed_block.remove(text, managed_block.MARKDOWN))
    prose = (line.strip() for line, kind in zip(markdown.lines, markdown.kinds, strict=True) if kind == TEXT)
    return {"@AGENTS.md", "@./AGENTS.md"}.isdisjoint(prose)


def _share_skill(tree: Tree, result: Wanted, old: Manifest, pack: Pack, folder: str) -> None:
    """Link the skill into an assistant's own folder, or copy it where a link cannot work."""
    source, path = pack.folder, f"{folder}/{pack.skill}"
    place, real_source = tree.root / path, paths.real(tree.root / source)
    if paths.real(place.parent) / place.name == real_source:  # one skills folder is a link to the other
        return
    target = posixpath.relpath(f"/{source}", f"/{folder}")
    leads_there = paths.real(paths.real(place.parent) / target) == real_source
    is_copy = place.is_dir() or any(name.startswith(f"{path}/") for name in old.files)
    if trust.is_link(place) or place.is_file() or (not is_copy and leads_there and _can_link(tree)):
        result.links[path] = target
    else:
        result.files.update(pack.files_in(path))
        result.copies[path] = source


@lru_cache(maxsize=1)
def _can_link(tree: Tree) -> bool:
    """Try it on the project's own disk. A dry run on a new project may only try the temporary folder."""
    import tempfile

    local = tree.root / LOCAL
    try:
        with tempfile.TemporaryDirectory(dir=local if os.access(local, os.W_OK) else None) as folder:
            os.symlink(".", Path(folder, "probe"), target_is_directory=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO):
            raise
        return False
    return True

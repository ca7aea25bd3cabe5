"""The packs that a project should hold, as values."""

from collections.abc import Collection

from bmad_plus.base.text import yaml_string
from bmad_plus.base.workspace import Workspace
from bmad_plus.install.manifest import Manifest
from bmad_plus.packs import builtin
from bmad_plus.packs.pack import Pack, below


def as_installed(names: list[str], old: Manifest) -> list[Pack]:
    """The built-in packs, with the text that the manifest keeps of them."""
    return _core_last(
        [builtin.with_files(name, below(builtin.skill_path(name), old.files)) for name in names]
    )


def up_to_date(workspace: Workspace, new: Manifest, old: Manifest, seeded: Collection[str]) -> list[Pack]:
    """The built-in packs as this version ships them. It notes their digest in `new`."""
    if not new.packs:
        new.render_digest = old.render_digest
        return []
    packs = as_installed(new.packs, old)
    new.render_digest = builtin.render_digest(packs)
    if seeded or new.render_digest != old.render_digest:
        answers = {"project": yaml_string(workspace.root.name), "date": workspace.today.isoformat()}
        packs = [builtin.rendered(name, answers, with_seeds=name in seeded) for name in new.packs]
        new.render_digest = builtin.render_digest(packs)
    return _core_last(packs)


def _core_last(packs: list[Pack]) -> list[Pack]:
    """Its line ends the built-in part of the instructions."""
    return sorted(packs, key=lambda pack: pack.name == builtin.CORE)

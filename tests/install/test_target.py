"""The pack operations work on any target, and write only in that target's places."""

import os
from pathlib import Path

import pytest

from bmad_plus.base.workspace import open_workspace
from bmad_plus.install import operations, pack_edits, pack_operations
from bmad_plus.install.pack_operations import UpdateRequest
from bmad_plus.install.target import InstallTarget
from bmad_plus.packs import address
from bmad_plus.packs.pack import TemplateAnswers
from support import edit, read, tree
from upstream import TIDY, skill


@pytest.fixture
def target():
    os.mkdir("../elsewhere")
    workspace = open_workspace("../elsewhere")
    return InstallTarget(workspace, manifest=".own/manifest.json", records=".own/packs", local=".own/local")


def test_a_pack_is_added_merged_undone_and_removed_in_another_target(target):
    source, installed = skill("../tidy") / "SKILL.md", target.root / TIDY / "SKILL.md"
    origin, answers = address.parse("../tidy", None), TemplateAnswers()
    planned = pack_operations.plan_add(target, origin, lambda _: ["tidy"], answers, ["claude-code"])
    pack_operations.carry_out(planned)
    assert sorted(os.listdir(target.root)) == [".agents", ".claude", ".own"]
    assert (target.root / ".own/packs/tidy.json").is_file()

    edit(installed, "Rule 1 of", "My rule of")
    edit(source, "Rule 9 of", "New rule of")
    assert [edit.path for edit in pack_edits.edited_packs(target)[0].edits] == ["SKILL.md"]
    (update,) = pack_operations.plan_updates([target], UpdateRequest(None, None, answers), os.environ)
    assert pack_operations.carry_out_update(update) is None
    assert read(installed) == read(source).replace("Rule 1 of", "My rule of")

    operations.undo(target)
    assert "New rule" not in read(installed)
    edit(installed, "My rule of", "Rule 1 of")
    pack_operations.carry_out(pack_operations.plan_removal(target, "tidy"))
    assert [path.name for path in target.root.glob("*")] == [".own"]
    assert os.listdir(target.root / ".own") == ["local"]
    assert tree(Path.cwd()) == {}

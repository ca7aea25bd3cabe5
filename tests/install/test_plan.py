"""One plan covers everything that a command writes."""

import errno
import os
from pathlib import Path

import copier
import pytest

from bmad_plus.brain import setup
from support import MEMORY, PACK, cli, commit, edit, read, write


def refuse(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_a_refused_install_makes_no_brain_and_registers_no_driver(home):
    commit()
    write("AGENTS.md", "# Ours\n").chmod(0o444)
    cli("install", "--merge-driver", code=1)
    assert os.listdir(home) == []
    assert "bmad" not in read(".git/config")
    assert not Path(MEMORY).exists()


def test_an_install_that_fails_halfway_makes_no_brain(home, monkeypatch):
    real = os.replace
    monkeypatch.setattr(os, "replace", lambda a, b: refuse() if b.name == "AGENTS.md" else real(a, b))
    cli("install", code=1)
    assert os.listdir(home) == []


def test_a_brain_that_cannot_be_made_leaves_no_link(monkeypatch):
    monkeypatch.setattr(setup, "complete", refuse)
    assert "No brain was linked" in cli("install").err
    assert not Path(MEMORY, ".brain-link").exists()


@pytest.mark.parametrize("flags", [["-d", "../one"], ["--all", "-y"]])
def test_an_update_renders_a_changed_pack_once(next_pack, monkeypatch, tmp_path, flags):
    for name in ("one", "two"):
        cli("install", "-d", f"../{name}")
    write(next_pack() / "skill/new.md", str(tmp_path))
    rendered, real = [], copier.run_copy
    monkeypatch.setattr(copier, "run_copy", lambda *a, **k: rendered.append(Path(a[0]).name) or real(*a, **k))
    cli("update", *flags)
    assert rendered.count("memory") == 1


def test_a_save_during_the_write_is_not_overwritten(installed, next_pack, monkeypatch):
    edit(next_pack() / "skill/SKILL.md", "## Always", "## At all times")
    real = os.fsync

    def save_meanwhile(descriptor):
        if Path(PACK, ".SKILL.md.bmad-tmp").exists():
            write(f"{PACK}/SKILL.md", "Saved just now\n")
        real(descriptor)

    monkeypatch.setattr(os, "fsync", save_meanwhile)
    assert "changed while the command ran" in cli("update", code=1).err
    assert read(f"{PACK}/SKILL.md") == "Saved just now\n"

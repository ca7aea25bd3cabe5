"""An editor takes no lock, and may save a card or the overview while a scan writes it."""

import os
from pathlib import Path

import pytest
import yaml

from support import WINDOWS, cli, data, read, write


def save_during_write(monkeypatch, moment, path, text):
    """Append to the file when its replacement is ready, just before `os.<moment>` is called."""
    original, pending = getattr(os, moment), [text]

    def interrupted(*arguments):
        if pending and path.with_name(f".{path.name}.bmad-tmp").exists():
            with open(path, "a", encoding="utf-8") as stream:
                stream.write(pending.pop())
                if WINDOWS and moment == "replace":  # a save that has begun holds the file open
                    return original(*arguments)
        return original(*arguments)

    monkeypatch.setattr(os, moment, interrupted)


@pytest.fixture
def written():
    """The card and the overview of a project whose stack has grown since they were written."""
    write("shop/go.mod")
    *_, card, overview = map(Path, data("scan", "-y")["written"])
    write("shop/Cargo.toml")
    return card, overview


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_a_card_saved_during_a_scan_keeps_the_edit(monkeypatch, written, moment):
    card, _ = written
    save_during_write(monkeypatch, moment, card, "owner: accounts\n")
    cli("scan", "-y")
    values = yaml.safe_load(read(card))
    assert values["owner"] == "accounts"
    assert values["stack"] == "Rust, Go"


@pytest.mark.parametrize("moment", ["fsync", "replace"])
def test_the_overview_saved_during_a_scan_keeps_the_edit(monkeypatch, written, moment):
    _, overview = written
    save_during_write(monkeypatch, moment, overview, "\nThe shop closes in May.\n")
    cli("scan", "-y")
    assert read(overview).count("The shop closes in May.") == 1
    assert "Rust, Go" in read(overview)


def test_a_card_made_by_hand_during_a_scan_is_kept(monkeypatch, written):
    card, _ = written
    card.unlink()
    save_during_write(monkeypatch, "fsync", card, f"path: {Path('shop').resolve()}\nowner: accounts\n")
    cli("scan", "-y")
    assert yaml.safe_load(read(card))["owner"] == "accounts"

"""Each rule of the reader is held by a golden file. tests/golden.py describes them."""

import inspect

import pytest

from bmad_plus.notes.reader import file_rules, section_rules
from golden import FILES, expected_of, lines_of, notes_of

each_file = pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)


@each_file
def test_a_note_gives_the_entries_expected(path):
    assert lines_of(notes_of(path)) == expected_of(path)


@each_file
def test_it_gives_them_with_windows_line_ends_and_no_last_one(path):
    saved = {name: text.rstrip("\n").replace("\n", "\r\n") for name, text in notes_of(path).items()}
    assert lines_of(saved) == expected_of(path)


@pytest.mark.parametrize(
    "module, name",
    [
        pytest.param(module, name, id=name)
        for module in (file_rules, section_rules)
        for name, rule in inspect.getmembers(module, inspect.isfunction)
        if name.startswith("_") and rule.__annotations__["return"] is bool
    ],
)
def test_some_golden_file_needs_each_rule(module, name, monkeypatch):
    monkeypatch.setattr(module, name, lambda *arguments, **options: False)
    assert any(lines_of(notes_of(path)) != expected_of(path) for path in FILES)

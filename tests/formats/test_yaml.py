"""YAML gives one reading, whatever the file that holds it."""

import pytest

from bmad_plus.base.errors import UnreadableError
from bmad_plus.formats import yaml
from bmad_plus.formats.markdown import scan


def test_a_date_stays_text_and_a_wrong_tag_is_a_plain_error():
    assert yaml.load("name: 2031-14-01", "card") == {"name": "2031-14-01"}
    with pytest.raises(UnreadableError, match="card is not valid YAML"):
        yaml.load("name: !!bool x", "card")


def test_pasted_spaces_and_tabs_are_spaces():
    assert yaml.as_typed('name:\xa0"Zoé"\nuses:\n\t- Go\n', "") == {"name": "Zoé", "uses": "Go"}


@pytest.mark.parametrize(
    "front, values",
    [
        ("metadata:\n  name: acme\n  type: user\nname: pdf", {"name": "pdf", "type": "user"}),
        ("metadata: {name: acme, type: user}", {"type": "user"}),
        (
            "by:\n- name: Ana\n  status: away\n'name':\xa0pdf",
            {"by": "(name: Ana; status: away)", "name": "pdf"},
        ),
        ("name: pdf\n status: draft", {"name": "pdf", "status": "draft"}),
    ],
)
def test_only_the_outermost_keys_of_front_matter_count(front, values):
    assert scan(f"---\n{front}\n---\n").front == values


@pytest.mark.parametrize("text", ["a: 1\na: 2", "a:\n  b: 1\n  b: 2", "hooks:\n- run: one\n  run: two"])
def test_a_key_given_twice_is_unsound_at_any_depth(text):
    assert not yaml.is_sound(text)

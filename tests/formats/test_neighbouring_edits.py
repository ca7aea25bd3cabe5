import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.formats import diff3


def merged(mine, theirs, name="SKILL.md"):
    """Each word stands for a line, and the base is `a b c`."""
    texts = ("".join(f"{word}\n" for word in text.split()) for text in ("a b c", mine, theirs))
    result = diff3.merge_file(name, *texts)
    return None if result.conflicts else " ".join(result.text.split())


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("A b c", "a B c", "A B c"),
        ("a B c", "A b C", "A B C"),
        ("a b new c", "a B c", "a B new c"),
        ("a new b c", "a B c", "a new B c"),
        ("a B c", "a other c", None),
        ("a b new c", "a b other c", None),
        ("a b new c", "a c", None),
        ("a b new c", "a B new c", None),
        ("a new b c", "A B c", None),
    ],
)
def test_prose_merges_unless_the_edits_meet(one, other, expected):
    assert merged(one, other) == expected
    assert merged(other, one) == expected


def test_neighbouring_edits_to_code_clash():
    assert merged("A b c", "a B c", "run.py") is None


@given(st.lists(st.sampled_from(["base", "mine", "theirs"]), max_size=12))
def test_lines_that_one_side_each_rewrote_all_arrive(authors):
    def text(*sides):
        return "".join(f"{who if who in sides else 'base'} {n}\n" for n, who in enumerate(authors))

    result = diff3.merge_file("guide.md", text(), text("mine"), text("theirs"))
    assert result.text == text("mine", "theirs")

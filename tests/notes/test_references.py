"""The paths that a note names, and the files that they cover."""

import pytest

from bmad_plus.notes.references import covers_any, find_paths


@pytest.mark.parametrize(
    "pattern, covered, other",
    [
        ("*.{js,ts}", "src/.hidden/app.ts", "src/app.py"),
        ("src/*.py", "src/app.py", "src/deep/app.py"),
        ("src/**/test_*", "src/a/test_kiln/data.txt", "lib/test_kiln"),
        ("pages/[id]/*.tsx", "pages/[id]/edit.tsx", "pages/i/edit.tsx"),
        ("!a*", "!ab", "b"),
    ],
)
def test_a_glob_covers_what_its_writer_means(pattern, covered, other):
    assert covers_any(pattern, [covered])
    assert not covers_any(pattern, [other])


def test_a_glob_with_too_many_choices_covers_nothing():
    assert not covers_any("{a,b}" * 40, ["a" * 40])


@pytest.mark.parametrize("link", ["src/kiln.py:12", "src/kiln.py#L12", "src/kiln.py?plain=1", "/src/kiln.py"])
def test_a_link_names_its_file(link):
    assert [path.target for path in find_paths(f"See [the loop]({link}).", ())] == ["src/kiln.py"]

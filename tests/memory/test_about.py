"""Which notes are about which files."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.notes import references
from support import cli, commit, data, entries, git, note, write

NAMES = st.text("ab.[]-", min_size=1, max_size=4).filter(lambda name: name.strip("."))
PATHS = st.lists(NAMES, min_size=1, max_size=4).map("/".join)


@pytest.fixture(autouse=True)
def code(memory):
    for name in ("Dockerfile", "src/cache/store.py", "src/cache/keys.py", "src/app.py", "pages/[id].tsx"):
        write(name, "pass\n")
    write("tests/app.py")
    write("templates/lessons.md")
    write("docs/user guide.md")
    commit()


def about(*arguments, **options):
    return [entry["ref"] for entry in data("memory", "about", *arguments, **options)["entries"]]


@pytest.mark.parametrize(
    "text, paths",
    [
        ("Never trim the Dockerfile.", ["Dockerfile"]),
        ("See `src/cache/store.py:12`, then (src/app.py).", ["src/cache/store.py", "src/app.py"]),
        ("In store.py, lock first.", ["src/cache/store.py"]),
        ("Windows wrote src\\cache\\keys.py", ["src/cache/keys.py"]),
        ("Read [it](../../src/app.py).", ["src/app.py"]),
        ("Edit `docs/user guide.md` and `pages/[id].tsx`.", ["docs/user guide.md", "pages/[id].tsx"]),
        ("All of src/cache/ is hot.", ["src/cache"]),
        ("app.py is one of two.", []),
        ("See [the others](lessons.md) in .agents/memory/.", []),
        ("Node.js and/or https://example.org/src/app.py", []),
        ("- **Files**: `src/**/*.py`, Dockerfile", ["src/**/*.py", "Dockerfile"]),
    ],
)
def test_a_notes_paths_are_those_of_the_repository_that_it_names(text, paths):
    note("lessons.md", f"## A lesson\n{text}\n")
    assert entries()[0]["paths"] == paths


def test_the_most_specific_come_first_and_retired_ones_not_at_all():
    for title, files in [
        ("Anywhere", "src"),
        ("The file", "src/cache/store.py"),
        ("Its folder", "src/cache"),
        ("Its neighbour", "src/cache/keys.py"),
        ("Retired", "src/cache/store.py"),
    ]:
        cli("memory", "add", "lesson", title, "--files", files)
    cli("memory", "archive", "Retired")
    found = about("store.py", cwd="src/cache")
    assert [ref.rpartition("— ")[2] for ref in found] == ["The file", "Its folder", "Anywhere"]
    assert len(about("src/cache")) == 4
    assert "No note is about Dockerfile." in cli("memory", "about", "Dockerfile").out


def test_a_review_covers_the_working_tree_or_a_branch():
    note("lessons.md", "## Image\nSee Dockerfile\n\n## Keys\nSee keys.py\n\n## App\nSee src/app.py\n")
    commit()
    git("switch", "-qc", "topic")
    write("src/cache/keys.py", "changed\n")
    commit()
    write("Dockerfile", "changed\n")
    assert about("--changed") == ["Image"]
    assert sorted(about("--changed", "main")) == ["Image", "Keys"]
    commit()
    git("switch", "-q", "main")
    assert sorted(about("--changed", "topic")) == ["Image", "Keys"]


@pytest.mark.parametrize(
    "arguments, cause",
    [([], "Name a file"), (["../elsewhere"], "outside the project"), (["--changed", "nowhere"], "no branch")],
)
def test_a_bad_request_names_its_cause(arguments, cause):
    assert cause in cli("memory", "about", *arguments, code=None).err


@given(PATHS, PATHS)
def test_a_folder_and_its_globs_cover_what_it_holds_and_nothing_beside_it(folder, inside):
    for pattern in (folder, f"{folder}/**", f"{folder}/*", f"{{{folder},z}}/**"):
        assert references.covers_any(pattern, [f"{folder}/{inside}"])
        assert not references.covers_any(pattern, [f"{folder}x/{inside}"])


@given(st.text("ab/*?{},[]", max_size=40), PATHS)
def test_any_pattern_that_matches_does_so_under_its_fixed_start(pattern, path):
    assert not references.covers_any(pattern, [path]) or path.startswith(references.fixed_start(pattern))


@given(st.text("ab./\\`[]()#: \n", max_size=60))
def test_no_text_names_an_absolute_path(text):
    assert not any(path.target.startswith("/") for path in references.find_paths(text, ()))

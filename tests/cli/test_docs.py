"""The manual and the skills say only what is true of the commands."""

import re

import pytest

import reference
from support import ROOT, cli, read

COMMANDS = dict(reference.commands())
FLAGS = {
    name: {f for option in command.params for f in (*option.opts, *option.secondary_opts)} | {"--help"}
    for name, command in COMMANDS.items()
}
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("skill-pack/**/*.md"))]
FIRST_WORDS = "|".join({name.split()[0] for name in COMMANDS})
OTHER_PROGRAMS_FLAGS = {
    "--add-dir",
    "--embed",
    "--largest",
    "--runs",
    "--force",
    "--frozen",
    "--deny-tool",
    "-uf",
}


def snippets(text):
    """Code spans, and the lines of code blocks."""
    blocks = re.findall(r"(?ms)^ *```(?:sh|console)\n(.*?)```", text)
    lines = [line for block in blocks for line in block.replace("\\\n", " ").splitlines()]
    return [*lines, *re.findall(r"`([^`]+)`", re.sub(r"(?ms)^ *```.*?```", "", text))]


def anchors(text):
    headings = re.findall(r"(?m)^#+ (.+)", text)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_flag_that_a_page_names_exists(page):
    for snippet in snippets(read(page)):
        snippet = re.sub(r'"[^"]*"|\|\|.*', "", " ".join(snippet.split()))
        flags = set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", snippet))
        if call := re.search(
            rf"(?:^(?=(?:{FIRST_WORDS}) )|(?:^|[ /])bmad-plus )([a-z]+)(?: ([a-z]+))?", snippet
        ):
            name = call[1] if call[1] in COMMANDS else f"{call[1]} {call[2] or 'status'}"
            assert name in COMMANDS, snippet
            assert set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", snippet[call.start() :])) <= FLAGS[name], (
                snippet
            )
        elif snippet.startswith("-"):
            assert flags <= OTHER_PROGRAMS_FLAGS.union(*FLAGS.values()), snippet


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "templates" not in page.parts], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", read(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            assert anchor in anchors(read(target)), path


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([\w-]+\.md)\)", read(ROOT / "README.md").partition("## Manual")[2]))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_table_of_json_keys_covers_every_command():
    table = read(reference.PAGE).partition("| Command | JSON keys |")[2].partition("\n\n")[0]
    first_column = "".join(re.findall(r"(?m)^\|([^|]+)", table))
    assert set(COMMANDS) - set(re.findall(r"`([^`]+)`", first_column)) == set()


def test_the_command_reference_is_current():
    assert read(reference.PAGE) == reference.page(), "Run `python tests/reference.py`."


@pytest.mark.parametrize("name", COMMANDS)
def test_help_shows_an_example(name):
    assert f"Example:\n  bmad-plus {name}" in cli(*name.split(), "--help").out


def test_ci_runs_the_readmes_test_command():
    (command,) = [line for line in read(ROOT / "README.md").splitlines() if "bin/pytest" in line]
    assert command in read(ROOT / ".ci/run")

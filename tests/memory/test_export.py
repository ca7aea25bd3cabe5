from datetime import date

import pytest

from support import cli, commit, data, edit, git, note, read, write


def test_export_is_whole(installed):
    text = "## Fences\n````md\n```\ncode\n```\n````\n"
    note("lessons.md", text)
    commit()
    assert cli("memory", "export", cwd=".agents").err == ""
    assert git("status", "--porcelain") == ""
    exported = read(f"bmad-brain-export-{date.today()}.md")
    assert f"`````markdown\n{text}`````\n" in exported
    assert "identity.yaml" in exported
    assert "### projects/" in exported
    cli("memory", "export", "--output", write("README.md", "Mine"), code=1)
    assert read("README.md") == "Mine"
    assert data("memory", "export")["file"].endswith(f"{date.today()}.md")
    edit(f"bmad-brain-export-{date.today()}.md", "## Brain", "My remark")
    assert data("memory", "export")["file"].endswith("-2.md")


@pytest.mark.parametrize(
    "case", ["no repository", "worktree", "below the top", "negated", "tracked", "named"]
)
def test_git_picks_up_no_export(brain, monkeypatch, case):
    write(brain / "lessons.md", "## Late\nA client pays late.\n")
    note("lessons.md", "## Pin\nThe image.\n")
    if case == "negated":
        write(".gitignore", "!*.md")
    if case == "tracked":
        write(f"bmad-brain-export-{date.today()}.md")
    if case != "no repository":
        commit(cwd=".." if case == "below the top" else ".")
    if case == "worktree":
        git("worktree", "add", "../second")
        monkeypatch.chdir("../second")
    for _ in range(2):
        done = data("memory", "export", *(["-o", "new/all [1].md"] if case == "named" else []))
    assert "pays late" in read(done["file"])
    if case == "no repository":
        assert read(".gitignore").count("export") == 1
        git("init")
    git("add", "-A")
    assert git("grep", "--cached", "pays late", check=False) == ""

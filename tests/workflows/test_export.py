from datetime import date

from support import cli, commit, data, edit, note, read, write


def test_export_is_whole_and_warns_about_git(installed):
    text = "## Fences\n````md\n```\ncode\n```\n````\n"
    note("lessons.md", text)
    commit()
    assert "git would pick up" in cli("memory", "export", cwd=".agents").err
    exported = read(f"bmad-brain-export-{date.today()}.md")
    assert f"`````markdown\n{text}`````\n" in exported
    assert "identity.yaml" in exported
    assert "### projects/" in exported
    cli("memory", "export", "--output", write("README.md", "Mine"), code=1)
    assert read("README.md") == "Mine"
    assert data("memory", "export")["file"].endswith(f"{date.today()}.md")
    edit(f"bmad-brain-export-{date.today()}.md", "## Brain", "My remark")
    assert data("memory", "export")["file"].endswith("-2.md")

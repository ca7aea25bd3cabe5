import time
from datetime import UTC, datetime, timedelta

import pytest

from support import MEMORY, cli, commit, data, edit, git, note, read, spawn, write


def test_a_handoff_hides_no_section_of_the_context():
    note("context.md", text := "## Architecture Notes\n```\nopen\n\n## Known Issues\n- Flaky\n")
    assert "Known Issues" in cli("memory", "handoff", "t", "--focus", "```\nls\n```", code=1).err
    assert read(f"{MEMORY}/context.md") == text


def next_steps():
    return cli("memory", "brief").out.partition("## Next steps\n")[2].partition("\n\n")[0]


def test_the_last_handoff_is_the_last_in_any_time_zone(memory):
    for zone, step in (("EAS-14", "Old"), ("WES+12", "New")):
        spawn("memory", "handoff", step, "--next", step, env={"TZ": zone})
    assert next_steps().startswith("- New")


def test_the_last_handoff_is_the_last_after_the_clock_is_set_back(memory):
    first = data("memory", "handoff", "one", "--next", "Old")
    stated = next(line for line in first["text"].splitlines() if line.startswith("time: "))
    edit(first["file"], stated, f"time: {datetime.now(UTC) + timedelta(hours=1):%Y-%m-%dT%H:%M:%SZ}")
    for step in ("Second", "Third"):
        cli("memory", "handoff", "a", "--next", step)
        assert next_steps().startswith(f"- {step}")


@pytest.mark.parametrize(
    "topic, slug",
    [("हिन्दी पाठ", "हिन्दी-पाठ"), ("Новый край", "новый-край"), ("Cœur d’été, C++", "coeur-d-ete-c++")],
)
def test_a_handoffs_name_keeps_the_words(memory, topic, slug):
    assert data("memory", "handoff", topic)["file"].endswith(f"-{slug}.md")


def test_a_handoff_from_a_nested_worktree_lists_that_worktrees_files(memory):
    write(".gitignore", ".agents/\n.bmad/\ntrees/\n")
    commit(when=time.time() - 200_000)
    git("worktree", "add", "trees/one")
    write("in_main.py")
    write("trees/one/in_worktree.py")
    assert data("memory", "handoff", "t", cwd="trees/one")["text"].endswith(
        "modified\n\n- `in_worktree.py`\n"
    )


def test_a_handoff_says_when_git_cannot_list_its_files(memory):
    commit()
    assert "cannot list the modified files" in spawn("memory", "handoff", "t", env={"PATH": ""}).err


def test_a_merge_commit_is_no_work_since_the_last_handoff(memory):
    commit(when=time.time() - 300)
    git("switch", "-c", "feature")
    write("feature.py")
    commit(when=time.time() - 200)
    cli("memory", "handoff", "t")
    commit()
    git("switch", "-")
    git("merge", "--no-ff", "feature", when=time.time() + 30 * 86_400)
    assert "newer than the handoff" not in cli("memory", "brief").out
    assert "behind" not in cli("memory", "status").out
    write("later.py")
    commit("Real work", when=time.time() + 31 * 86_400)
    assert "1 commit newer than the handoff, the latest: Real work\n" in cli("memory", "brief").out

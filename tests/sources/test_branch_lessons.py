"""A lesson that the user saved on one branch is found from their others."""

import json
import shutil
from pathlib import Path

import pytest

from bmad_plus.base import git as runner
from support import MEMORY, cli, commit, data, edit, entries, git, note, read, spawn, tree, write

LESSONS = f"{MEMORY}/lessons.md"
TITLE = "The zebra tests need UTC"


@pytest.fixture(autouse=True, params=["log", "file-per-note"])
def project(request, memory):
    git("init", "-qb", "main")
    note("config.yaml", f"layout: {request.param}\n")
    write("zoo.py")
    cli("memory", "add", "lesson", "Feed the lions first", "--body", "They get loud.")
    commit()
    git("switch", "-qc", "first")


def learn(title=TITLE, body="Set TZ=UTC.", **where):
    return data("memory", "add", "lesson", title, "--body", body, "--files", "zoo.py", **where)["entry"]["id"]


def learn_and_leave(**what):
    saved = learn(**what)
    commit()
    git("switch", "-qc", "second", "main")
    return saved


def zebras(*flags, **where):
    """Return the branch of each zebra lesson, after checking that no cache gives the same list."""
    warm = entries(*flags, **where)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cold := Path("../cold").resolve()))
        assert entries(*flags, **where) == warm
        shutil.rmtree(cold)
    return [entry["branch"] for entry in warm if "zebra" in entry["text"]]


def hook(name, **call):
    return spawn("hook", name, stdin=json.dumps({"cwd": str(Path.cwd()), "session_id": name} | call)).out


def caches_hold(text):
    return any(text.encode() in path.read_bytes() for path in Path("../cache").rglob("*") if path.is_file())


def test_each_reader_names_the_branch_and_changes_nothing():
    saved = learn_and_leave()
    before = tree(without=())
    answers = [
        *(cli("memory", *words).out for words in (["recall", "zebra"], ["brief"], ["list"], ["show", saved])),
        cli("memory", "about", "zoo.py").out,
        hook(
            "prompt", hook_event_name="UserPromptSubmit", prompt="Why do the zebra tests in zoo.py need UTC?"
        ),
        hook("file", hook_event_name="PreToolUse", tool_name="Read", tool_input={"file_path": "zoo.py"}),
    ]
    assert [answer for answer in answers if "zebra" not in answer or "branch first" not in answer] == []
    assert tree(without=()) == before
    assert "zebra" not in cli("memory", "export").out
    assert "Change it on that branch" in cli("memory", "archive", saved, code=1).err
    assert "on branch first" in cli("memory", "add", "lesson", "CET", "--supersedes", saved, code=1).err


def test_only_lessons_cross():
    cli("memory", "add", "decision", "Paint the zebra", "--body", "Stripes fade.")
    learn_and_leave()
    assert zebras() == ["first"]


def test_a_sibling_worktree_follows_each_change_before_any_commit():
    git("worktree", "add", "-q", "../second", "-b", "second", "main")
    assert zebras(cwd="../second") == []
    saved = learn()
    assert zebras(cwd="../second") == ["first"]
    commit()
    cli("memory", "edit", saved, "--body", "Set TZ=Etc/UTC.")
    assert "Etc/UTC" in cli("memory", "show", saved, cwd="../second").out
    cli("memory", "archive", saved)
    assert (zebras(cwd="../second"), zebras("--all", cwd="../second")) == ([], ["first"])
    learn("A zebra bites", "Mind the hands.", cwd="../second")
    assert zebras() == ["second"]


def test_it_follows_a_renamed_and_rebased_branch_and_goes_with_it():
    learn_and_leave()
    assert zebras() == ["first"]
    write("other.py")
    commit()
    git("branch", "stacked", "first")
    git("branch", "-m", "first", "fix/é")
    git("rebase", "-q", "main", "fix/é")
    git("switch", "-q", "second")
    git("pack-refs", "--all")
    assert zebras() == ["fix/é"]
    git("branch", "-D", "fix/é")
    assert zebras() == []
    assert not caches_hold("zebra")


@pytest.mark.parametrize("how", ["--no-ff", "--squash"])
def test_after_a_merge_it_is_shown_once_and_is_the_teams_to_drop(how):
    saved = learn_and_leave()
    git("switch", "-q", "main")
    git("merge", "-q", "--no-commit", how, "first")
    assert zebras() == [None]
    commit()
    assert data("memory", "show", saved)["entry"]["branch"] is None
    git("switch", "-q", "second")
    assert len(zebras()) == 1
    git("switch", "-q", "main")
    git("checkout", "second", "--", MEMORY)
    for added in git("diff", "--name-only", "--diff-filter=A", "second", "first").split():
        Path(added).unlink(missing_ok=True)
    commit()
    assert zebras() == []
    git("switch", "-q", "second")
    assert zebras() == []


def test_a_pull_request_is_a_strangers_even_under_the_users_name():
    git("clone", "-q", ".", "../stranger")
    learn(cwd="../stranger")
    commit(cwd="../stranger")
    git("fetch", "-q", "../stranger", "first:pr")
    git("switch", "-q", "pr")
    learn("Otters need water", "Fill the pool.")
    commit()
    git("switch", "-q", "main")
    assert (zebras(), len(entries())) == ([], 2)
    git("worktree", "add", "-q", "../review", "pr")
    assert (zebras(), len(entries())) == ([], 2)


def test_a_commit_made_here_for_another_author_is_not_the_users():
    learn()
    git("add", "-A")
    git("commit", "-qm", "Apply a patch", "--author", "Other <other@example.invalid>")
    git("switch", "-q", "main")
    assert zebras() == []


@pytest.mark.parametrize("branch", ["first", "second"])
def test_a_redaction_on_either_branch_leaves_no_copy(branch):
    learn_and_leave(body="Log in with marmalade.")
    assert zebras() == ["first"] and caches_hold("marmalade")
    git("switch", "-q", branch)
    said = cli("memory", "redact", "-", "--yes", stdin="marmalade").out
    assert ("run this on that branch too" in said) == (branch == "second")
    git("switch", "-qf", "second")
    assert zebras() == [] and not caches_hold("marmalade")
    git("switch", "-q", "first")
    cli("memory", "redact", "-", "--yes", stdin="marmalade")
    commit()
    git("switch", "-q", "second")
    assert zebras() == ["first"] and not caches_hold("marmalade")


def test_a_key_turns_it_off():
    learn_and_leave()
    assert zebras() == ["first"]
    note("config.yaml", read(f"{MEMORY}/config.yaml") + "other_branches: Off\n")
    assert zebras() == []


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_a_lesson_typed_by_hand_with_a_mark_and_other_line_ends(end):
    Path(f"{MEMORY}/lessons-2.md").write_bytes(
        f"\ufeff# Lessons\n\n## {TITLE}\n\nSet TZ.\n".replace("\n", end).encode()
    )
    commit()
    edit(f"{MEMORY}/lessons-2.md", "Set TZ.", "Set TZ=UTC.")
    commit()
    git("switch", "-q", "main")
    assert zebras() == ["first"]
    assert "TZ=UTC" in cli("memory", "show", "zebra").out


def test_git_runs_as_often_for_many_branches_as_for_few_and_never_when_warm(monkeypatch):
    learn_and_leave()
    runs, execute = [], runner.execute
    monkeypatch.setattr(runner, "execute", lambda *given, **how: runs.append(1) or execute(*given, **how))

    def count_runs():
        runs.clear()
        assert "branch first" in cli("memory", "recall", "zebra").out
        return len(runs)

    for_few = count_runs()
    for number in range(60):
        git("branch", f"old/{number}")
    assert 0 < count_runs() <= for_few
    assert count_runs() == 0


def test_a_guard_binds_the_users_assistant_and_never_a_check_of_the_tree():
    learn_and_leave(body="Stripes are generated.\n\n- **Never create**: `*.stripes`")
    call = {"tool_name": "Write", "tool_input": {"file_path": "a.stripes", "content": "x"}}
    answer = hook("guard", hook_event_name="PreToolUse", **call)
    assert "Refused" in answer and "on branch first" in answer
    write("a.stripes")
    git("add", "-A")
    cli("guard")
    git("switch", "-q", "first")
    cli("guard", code=1)


def test_a_project_in_a_subfolder_of_a_bare_clones_worktrees():
    Path("app").mkdir()
    git("mv", ".agents", "zoo.py", "app")
    commit()
    git("clone", "-q", "--bare", ".", "../bare.git")
    for name, value in {"diff.noprefix": "true", "log.date": "iso", "color.ui": "always"}.items():
        git("config", name, value, cwd="../bare.git")
    for name in ("one", "two"):
        git("worktree", "add", "-q", f"../{name}", "-b", name, cwd="../bare.git")
    learn(cwd="../one/app")
    assert zebras(cwd="../two/app") == ["one"]
    commit(cwd="../one")
    git("switch", "-q", "--detach", cwd="../one")
    assert zebras(cwd="../two/app") == ["one"]


@pytest.mark.parametrize("name", ["lessons-2.md", "team/lessons.md"])
@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_lesson_in_another_encoding_or_folder(name, encoding):
    write(f"{MEMORY}/{name}")
    text = "# Lessons\r\n\r\n## The zebra café\r\n\r\nIt is fermé in été.\r\n"
    Path(MEMORY, name).write_bytes(text.encode(encoding))
    commit()
    git("switch", "-q", "main")
    assert zebras() == ["first"]
    assert "fermé in été" in cli("memory", "show", "zebra").out


def test_it_follows_an_amended_commit_and_one_squashed_on_its_branch():
    saved = learn()
    commit()
    cli("memory", "edit", saved, "--body", "Set TZ=Etc/UTC.")
    git("commit", "-qa", "--amend", "--no-edit")
    git("switch", "-q", "main")
    assert zebras() == ["first"] and "Etc/UTC" in cli("memory", "show", saved).out
    git("switch", "-q", "first")
    git("reset", "-q", "--soft", "main")
    commit()
    git("switch", "-q", "main")
    assert zebras() == ["first"]


def test_add_names_a_lesson_that_awaits_review():
    saved = learn_and_leave()
    again = ("memory", "add", "lesson", "Run the zebra tests in UTC", "--body", "They need TZ=UTC.")
    assert "awaits review on branch first" in cli(*again, "--dry-run").out
    assert [(one["id"], one["replaceWith"]) for one in data(*again)["similar"]] == [(saved, None)]


def test_the_brief_counts_a_lesson_from_another_branch_as_a_note():
    shutil.rmtree(MEMORY)
    note("lessons.md", "# Lessons\n")
    commit()
    git("branch", "-f", "main")
    learn_and_leave()
    said = cli("memory", "brief").out
    assert "zebra" in said and "No notes yet" not in said

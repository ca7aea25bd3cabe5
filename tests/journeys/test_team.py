"""Two clones through a month of branches, merges and rebases."""

import re

import pytest

from support import briefed, cli, commit, data, entries, git, section, write

PEOPLE = ("Ada", "Bo")
WAYS = ("merge", "rebase", "squash", "merge")


def shown(brief, heading):
    return [re.sub(r" \(.*", "", line) for line in section(brief, heading)]


class Clone:
    """A person's clone, beside a plain model of what its branches should hold."""

    def __init__(self, folder, name, is_log):
        self.folder, self.name, self.is_log = folder, name, is_log
        self.branch = "main"
        self.opened, self.closed, self.notes = {}, set(), {}

    def git(self, *arguments):
        return git("-c", f"user.name={self.name}", *arguments, cwd=self.folder)

    def work(self, day, close=None):
        step = f"Step {day} of {self.name}"
        # In a log, two handoffs of one name or two new focuses are a conflict by design.
        flags = [f"work of {self.name}"] if self.is_log else ["work", "--focus", f"Focus of {self.branch}"]
        flags += ["--next", step, "--question", f"{step}?"]
        if close:
            flags += ["--done", close, "--answered", f"{close}?"]
            self.closed.add(close)
        cli("memory", "handoff", *flags, cwd=self.folder)
        self.opened[step] = (self.branch, self.name)
        title = f"Learned by {self.name}" if self.is_log else "Learned today"
        added = data("memory", "add", "lesson", title, "--body", step, cwd=self.folder)["entry"]
        self.notes[added["id"]] = added["text"]
        self.git("add", "-A")
        self.git("commit", "-qm", step)

    def learn_from(self, other):
        self.opened |= other.opened
        self.closed |= other.closed
        self.notes |= other.notes

    def open_on(self, wanted):
        # The other's branches are never pushed, so here they look merged and deleted.
        heirs = {step: branch if who == self.name else "main" for step, (branch, who) in self.opened.items()}
        return [step for step in heirs if heirs[step] == wanted and step not in self.closed]

    def check(self):
        still_open = self.opened.keys() - self.closed
        own = self.open_on(self.branch) or self.open_on("main")
        brief = cli("memory", "brief", cwd=self.folder).out
        assert sorted(shown(brief, "Next steps")) == sorted(own)
        assert sorted(shown(brief, "Open questions")) == sorted(f"{step}?" for step in still_open)
        others = [line.split(", ")[:2] for line in section(brief, "Open on other branches")]
        assert sorted((first, author.rstrip(")")) for first, author in others) == sorted(
            (f"{step} (on {self.opened[step][0]}", f"by {self.opened[step][1]}")
            for step in still_open - set(own)
        )
        listed = entries("--type", "lesson", cwd=self.folder)
        assert sorted((entry["id"], entry["text"]) for entry in listed) == sorted(self.notes.items())

    def land(self, way):
        branch, self.branch = self.branch, "main"
        if way == "rebase":
            self.git("rebase", "origin/main")
        self.git("checkout", "main")
        self.git("merge", "--ff-only", "origin/main")
        self.git(
            "merge", *{"merge": ["--no-ff"], "rebase": ["--ff-only"], "squash": ["--squash"]}[way], branch
        )
        if way == "squash":
            self.git("commit", "-qm", branch)
        self.git("push", "origin", "main")


@pytest.mark.parametrize("flags", [["--merge-driver"], ["--layout", "file-per-note"]], ids=["log", "apart"])
def test_a_month_loses_doubles_and_misplaces_nothing(tmp_path, monkeypatch, wait, flags):
    monkeypatch.delenv("GIT_AUTHOR_NAME")
    ada, bo = clones = [Clone(tmp_path / name, name, "--merge-driver" in flags) for name in PEOPLE]
    git("init", "--bare", "-b", "main", tmp_path / "origin")
    git("clone", tmp_path / "origin", ada.folder)
    cli("install", "--tools", "none", *flags, cwd=ada.folder)
    ada.work("zero")
    ada.git("push", "origin", "HEAD:main")
    git("clone", tmp_path / "origin", bo.folder)
    cli("install", cwd=bo.folder)
    bo.learn_from(ada)
    for clone in clones:
        clone.git("config", "user.name", clone.name)
    for week, way in enumerate(WAYS):
        for clone in clones:
            clone.branch = f"{clone.name}/week-{week}"
            clone.git("checkout", "-b", clone.branch)
            clone.check()
        for day in ("early", "late"):
            wait(4)
            for clone, other in (clones, clones[::-1]):
                # Early in the week, each closes the oldest step that the other left behind.
                theirs = [s for s in clone.opened if s.endswith(other.name) and s not in clone.closed]
                clone.work(f"{day} {week}", theirs[0] if theirs and day == "early" else None)
        ada.land(way)
        bo.git("fetch")
        bo.git(*(["rebase"] if week % 2 else ["merge"]), "origin/main")
        bo.learn_from(ada)
        bo.check()
        if not bo.is_log:
            assert briefed("Current focus", cwd=bo.folder) == [f"Focus of {bo.branch}"]
        bo.land(way)
        ada.git("pull", "--ff-only", "origin", "main")
        ada.learn_from(bo)
        ada.check()


def test_what_git_ignores_of_the_teams_files_is_said():
    write(".gitignore", "sessions/\nAGENTS.md\n")
    commit()
    needed = "needs: .agents/memory/sessions/*.md, AGENTS.md."
    assert needed in " ".join(cli("install", "-y", "--tools", "codex-cli").err.split())
    assert needed in " ".join(cli("doctor").out.split())
    assert "git ignores .agents/memory/sessions/" in cli("memory", "handoff", "Work", "--next", "Ship").err
    assert "ignores" not in cli("memory", "add", "lesson", "Pin the image").err


def test_a_note_that_a_commit_left_behind_is_said():
    write(".agents/memory/config.yaml", "layout: file-per-note\n")
    commit()
    cli("memory", "add", "lesson", "Pin the image")
    assert "Not in git yet" in cli("memory", "brief").out
    assert "left this file out" not in cli("memory", "status").out
    git("commit", "-qam", "Work", "--allow-empty")
    assert "left this file out" in cli("memory", "status").out
    commit()
    assert "left this file out" not in cli("memory", "status").out

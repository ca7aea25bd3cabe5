"""`memory learn`, on records in the shapes that the assistants write."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from bmad_plus.assistants import own_files, transcripts
from support import MEMORY, cli, commit, data, git, tree, write

pytestmark = pytest.mark.usefixtures("memory")
_SECONDS = count(1_790_000_000)


def now():
    return next(_SECONDS) * 1000


def append(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "a", encoding="utf-8") as file:
        file.writelines(
            f"{record if isinstance(record, str) else json.dumps(record)}\n" for record in records
        )
    return path


def said(content, folder=".", **more):
    record = {"type": "user", "message": {"content": content}, "cwd": str(Path(folder).resolve())}
    return record | {"timestamp": now(), "uuid": f"u{now()}"} | more


def claude(base, folder, *texts, session="one"):
    records = [said(text, folder) if isinstance(text, str) else text for text in texts]
    slug = own_files.claude_slug(Path(folder).resolve())
    return append(base / "projects" / slug / f"{session}.jsonl", *records)


def codex(base, folder, text, source="cli"):
    item = {"type": "UserMessage", "id": "i", "content": [{"type": "text", "text": text}]}
    return append(
        base / f"sessions/2026/09/21/rollout-{now()}.jsonl",
        {"type": "session_meta", "payload": {"cwd": str(Path(folder).resolve()), "source": source}},
        {"type": "response_item", "payload": {"role": "user", "content": [{"text": "Instructions"}]}},
        {"type": "event_msg", "timestamp": now(), "payload": {"type": "item_completed", "item": item}},
    )


def gemini(base, folder, text, **more):
    index, name = base / "projects.json", Path(folder).resolve().name
    known = json.loads(index.read_text())["projects"] if index.exists() else {}
    write(index, json.dumps({"projects": known | {str(Path(folder).resolve()): name}}))
    parts = [{"text": text}, {"text": "<hook_context>A note</hook_context>"}]
    record = {"id": "m", "timestamp": now(), "type": "user", "content": parts} | more
    result = record | {"id": "r", "content": [{"functionResponse": {}}], "displayContent": None}
    path = base / f"tmp/{name}/chats/session-{now()}.jsonl"
    return append(path, {"sessionId": "s", "kind": "main"}, record, {"$set": {}}, record, result)


def copilot(base, folder, text, *before, **more):
    return append(
        base / f"session-state/{now()}/events.jsonl",
        {"type": "session.start", "data": {"context": {"cwd": str(Path(folder).resolve())}}},
        *before,
        {"type": "user.message", "timestamp": now(), "data": {"content": text} | more},
    )


def opencode(base, folder, text, parent=None):
    base.mkdir(parents=True, exist_ok=True)
    name, message = str(now()), json.dumps({"role": "user", "time": {"created": now()}})
    with closing(sqlite3.connect(base / "opencode.db")) as database, database:
        database.executescript(
            "CREATE TABLE IF NOT EXISTS session (id, parent_id, directory);"
            "CREATE TABLE IF NOT EXISTS message (id, session_id, data);"
            "CREATE TABLE IF NOT EXISTS part (id, message_id, data)"
        )
        database.execute("INSERT INTO session VALUES (?, ?, ?)", (name, parent, str(Path(folder).resolve())))
        database.execute("INSERT INTO message VALUES (?, ?, ?)", (name, name, message))
        for part in ({"text": text}, {"text": "A note", "synthetic": True}):
            database.execute("INSERT INTO part VALUES (?, ?, ?)", (now(), name, json.dumps(part)))
    return base / "opencode.db"


HOMES = {
    claude: (".claude", "CLAUDE_CONFIG_DIR", ""),
    codex: (".codex", "CODEX_HOME", ""),
    gemini: (".gemini", "GEMINI_CLI_HOME", ".gemini"),
    copilot: (".copilot", "COPILOT_HOME", ""),
    opencode: (".local/share/opencode", "XDG_DATA_HOME", "opencode"),
}


def offered(**options):
    prompts = data("memory", "learn", "-y", **options)["prompts"]
    return [one["text"] + (f" x{one['times']}" if one["times"] > 1 else "") for one in prompts]


@pytest.mark.parametrize("record", HOMES)
def test_it_offers_this_projects_prompts_newest_first(record, home, tmp_path, monkeypatch):
    usual, variable, below = HOMES[record]
    git("init", "-q")
    write(f"{MEMORY}/lessons.md")
    commit()
    write(f"inner/{MEMORY}/lessons.md")
    git("init", "-q", "nested")
    write("submodule/.git", "gitdir: ../.git/modules/submodule")
    for folder in ("nested", "submodule/src", "../shop.sub"):  # the last has the slug of `sub`
        record(home / usual, folder, "Another project's")
    for folder in (".", "sub", "inner", "../shop-front", "../tree", "sub"):
        record(home / usual, folder, f"Typed in {folder}")
    assert offered() == ["Typed in sub x2", "Typed in ."]
    git("worktree", "add", "../tree")
    record(home / usual, ".", "Typed later")
    expected = ["Typed later", "Typed in sub x2", "Typed in ../tree", "Typed in ."]
    assert offered() == offered(cwd="../tree") == expected
    monkeypatch.setenv(variable, str(tmp_path / "moved"))
    record(tmp_path / "moved" / below, ".", "Typed elsewhere")
    assert offered() == ["Typed elsewhere"]


def test_what_the_user_did_not_type_stays_out(home):
    queued = {"commandMode": "prompt", "prompt": "Typed during a turn"}
    claude(
        home / ".claude",
        ".",
        said([{"type": "tool_result", "content": "Output"}]),
        said("Feedback", isMeta=True),
        said("A task", isSidechain=True),
        said("A summary", isCompactSummary=True),
        said("Finished", origin={"kind": "task-notification"}),
        "<command-name>/model</command-name><command-args>opus</command-args>",
        "<bash-stdout>Output</bash-stdout>",
        "Yes, please!",
        "/clear",
        "/src/a.py is generated",
        "No mocks<system-reminder>A note</system-reminder>",
        said("", type="attachment", attachment=queued),
    )
    codex(home / ".codex", ".", "A task", source={"subagent": {}})
    gemini(home / ".gemini", ".", "A stop hook's request", displayContent=[{"text": "The prompt before"}])
    gemini(home / ".gemini", ".", "A template", displayContent=[{"text": "/ship"}])
    stop = {"type": "hook.end", "data": {"output": {"decision": "block", "reason": "A request"}}}
    copilot(home / ".copilot", ".", "A request", stop)
    copilot(home / ".copilot", ".", "A task", source="agent-1")
    moved = {"type": "session.resume", "data": {"context": {"cwd": str(home)}}}
    copilot(home / ".copilot", ".", "Typed after a move to another project", moved)
    write(".opencode/commands/ship.md", "---\ndescription: x\n---\nShip the change $ARGUMENTS")
    opencode(home / HOMES[opencode][0], ".", "Ship the change now")
    opencode(home / HOMES[opencode][0], ".", "A task", parent="s")
    assert sorted(offered()) == ["/src/a.py is generated", "No mocks", "Typed during a turn"]


def test_claudes_history_stands_in_for_a_deleted_transcript(home):
    transcript = claude(home / ".claude", ".", "Use pnpm here")
    line = {"timestamp": now(), "project": str(Path.cwd()), "sessionId": "one"}
    pasted = {"display": "Use [Pasted text #1] here", "pastedContents": {"1": {"content": "pnpm"}}}
    others = [line | {"display": "!ls src"}, line | {"display": "Another project's", "project": str(home)}]
    append(home / ".claude/history.jsonl", line | pasted, *others)
    assert offered() == ["Use pnpm here"]
    transcript.unlink()
    assert offered() == ["Use pnpm here"]


def test_nothing_is_read_without_consent(home, monkeypatch):
    claude(home / ".claude", ".", "Use pnpm here")
    with monkeypatch.context() as patch:
        patch.delattr(transcripts.Transcript, "read")
        for flags in ([], ["--json"], ["--done"]):
            done = cli("memory", "learn", *flags, code=1)
            assert "assistant's model" in done.out
        assert "Claude Code" in cli("install", "--tools", "codex-cli").out
    assert "memory learn" not in cli("install").out
    cli("memory", "learn", "-y")
    assert "Use pnpm here" in cli("memory", "learn").out
    shutil.copytree(".", "../copy")
    cli("memory", "learn", cwd="../copy", code=1)


def test_consent_outlasts_the_first_commit():
    write(f"{MEMORY}/lessons.md", "The first")
    cli("memory", "learn", "-y")
    commit()
    cli("memory", "learn")


def test_another_repository_at_the_same_path_has_no_consent():
    write(f"{MEMORY}/lessons.md", "The first")
    commit()
    cli("memory", "learn", "-y")
    cli("memory", "learn")
    Path(".git").rename("../old.git")
    write(f"{MEMORY}/lessons.md", "The second")
    commit()
    cli("memory", "learn", code=1)
    cli("memory", "learn", "-y")
    write("later.txt")
    commit()
    cli("memory", "learn")


def test_batches_bring_each_prompt_once_and_keep_no_text(home, tmp_path, monkeypatch):
    monkeypatch.setattr("bmad_plus.memory.learn._BRIEF_SECONDS", 60)
    texts = [f"Quokka {number} {'and more ' * (number % 90)}end" for number in range(250)]
    transcript = claude(home / ".claude", ".", *texts)
    before, seen = tree(), []
    assert "memory learn" not in cli("memory", "brief").out
    assert offered() == offered()
    assert "memory learn" in cli("memory", "brief").out
    while (batch := data("memory", "learn"))["prompts"]:
        seen += [prompt["text"] for prompt in batch["prompts"]]
        assert len(json.dumps(batch)) < 25_000
        assert batch["remaining"] == len(texts) - len(seen) == data("memory", "learn", "--done")["remaining"]
        assert data("memory", "learn", "--done")["reviewed"] == 0
    assert seen == texts[::-1]
    assert "memory learn" not in cli("memory", "brief").out
    assert tree() == before
    kept = [path for path in tmp_path.rglob("*") if path.is_file() and b"uokka" in path.read_bytes()]
    assert kept == [transcript]
    shutil.rmtree(tmp_path / "cache")
    assert offered() == []


def test_a_prompt_that_arrives_during_a_review_is_not_marked(home):
    claude(home / ".claude", ".", "The first")
    offered()
    claude(home / ".claude", ".", "The second")
    cli("memory", "learn", "--done")
    assert offered() == ["The second"]


def test_a_secret_is_masked_before_a_long_prompt_is_cut(home):
    token = "ghp_" + "a1B2c3D4e" * 4
    claude(home / ".claude", ".", f"{'word ' * 397}{token} {'log ' * 2000}Never do that \ud83d")
    (text,) = offered()
    assert "ghp_" not in text
    assert "characters left out" in text
    assert "Never do that" in text


def test_damage_is_skipped_with_one_warning(home, tmp_path):
    path = claude(home / ".claude", ".", "Before it")
    append(path, '{"type": "us', "[1]", {"type": "user", "message": 1}, said("After it"))
    append(home / ".codex/sessions/rollout-1.jsonl", {"format": 2})
    with closing(sqlite3.connect(opencode(home / HOMES[opencode][0], ".", "Locked in"))) as database:
        database.execute("BEGIN EXCLUSIVE")
        done = cli("memory", "learn", "-y")
    assert done.err.count("Warning") == 1
    assert "3 files" in done.err
    assert offered() == ["Locked in", "After it", "Before it"]
    with closing(sqlite3.connect(home / HOMES[opencode][0] / "opencode.db")) as database:
        database.execute("BEGIN EXCLUSIVE")
        assert "3 files" in cli("memory", "learn").err
    for cache in (tmp_path / "cache").rglob("prompts/*.db"):
        cache.write_bytes(b"damaged" * 1000)
    assert offered() == ["Locked in", "After it", "Before it"]


NEW_FORMATS = [
    (claude, '"type": "user"', '"type": "human"'),
    (codex, "UserMessage", "UserInput"),
    (codex, "event_msg", "event"),
    (codex, '"type": "text"', '"type": "input_text"'),
    (gemini, '"type": "user"', '"type": "human"'),
    (gemini, '{"text": "Use', '{"words": "Use'),
    (copilot, "user.message", "user.prompt"),
]


@pytest.mark.parametrize(("record", "old", "new"), NEW_FORMATS)
def test_a_changed_format_never_looks_like_nothing_to_review(home, record, old, new):
    path = record(home / HOMES[record][0], ".", "Use pnpm here")
    append(path, {"type": "new-counter", "tokens": 3})
    assert not cli("memory", "learn", "-y").err
    write(path, path.read_text().replace(old, new))
    for _ in range(2):
        done = cli("memory", "learn")
        assert done.err.count("unknown format") == 1
        assert "pnpm" not in done.out


def test_an_answer_of_codex_to_no_known_prompt_is_a_changed_format(home):
    path = codex(home / ".codex", ".", "Use pnpm here")
    header, instructions, _ = path.read_text().splitlines()
    answer = {"type": "response_item", "payload": {"role": "assistant"}}
    append(path, answer)
    assert not cli("memory", "learn", "-y").err
    path.unlink()
    append(path, header, instructions, answer)
    assert "unknown format" in cli("memory", "learn").err


def test_a_folder_without_git_does_not_own_the_repositories_in_it(home):
    git("init", "-q", "client")
    claude(home / ".claude", "client", "Another project's")
    assert offered() == []


def test_an_archives_git_records_borrow_neither_consent_nor_prompts(home):
    git("init", "-q")
    write(f"{MEMORY}/lessons.md")
    commit()
    git("worktree", "add", "../tree")
    for folder in (".", "../tree"):
        claude(home / ".claude", folder, f"Typed in {folder}")
    assert len(offered()) == 2
    for name in ("shop", "tree"):
        shutil.copytree(f"../{name}", f"../{name}2")
        cli("memory", "learn", cwd=f"../{name}2", code=1)
        assert offered(cwd=f"../{name}2") == []
    shutil.rmtree("../tree")
    assert offered(cwd="../shop2") == []


def test_a_later_run_reads_only_what_is_new(home, monkeypatch):
    path = claude(home / ".claude", ".", *[{"type": "assistant"}] * 50, "The first")
    line = json.dumps(said("The second"))
    write(path, path.read_text() + line[:30])
    assert offered() == ["The first"]
    write(path, path.read_text() + line[30:] + "\n")
    seen, message = [], transcripts.ClaudeSession._message
    monkeypatch.setattr(transcripts.ClaudeSession, "_message", lambda *a: seen.append(a) or message(*a))
    assert not cli("memory", "learn").err
    assert len(seen) == 3
    write(path, f"{json.dumps(said('Written anew ' * 200))}\n")
    assert offered() == [("Written anew " * 200).strip()]

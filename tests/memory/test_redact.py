"""`memory redact` leaves no byte of a secret in what the tool wrote, and destroys nothing else."""

import base64
import json
import os
import re
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from bmad_plus.evidence.runs import TAIL_CHARACTERS
from bmad_plus.memory.redact.erase import MARK, Cleaner, Secret
from support import ENTER, MEMORY, Terminal, cli, commit, data, entries, git, note, read, spawn, tree, write

SECRET = "Plum-Walrus-Kettle"
AWKWARD = "Zèbre\"quokka\\tapir*7'<ibex"


def redact(secret=SECRET, *flags, code=0):
    return json.loads(cli("memory", "redact", "-", "--json", *flags or ["-y"], stdin=secret, code=code).out)


def holding(*words):
    """The files of the project, the home folder and the cache that have one of the words, in any case."""
    found = []
    for name, content in tree("..", without=["shop/.git"]).items():
        raw = content if isinstance(content, bytes) else b""
        hidden = [base64.b64decode(text) for text in re.findall(rb'"base64": "([^"]*)"', raw)]
        haystack = b" ".join([name.encode(), raw, *hidden]).replace(b"\0", b"").lower()
        if any(word.encode() in haystack for word in words):
            found.append(name)
    return found


def tell_everywhere(secret):
    write("AGENTS.md", f"# Café\nUse {secret}.\n".encode("cp1252"))
    cli("install", "--tools", "claude-code")
    write("AGENTS.md", "# Café\n")
    told = ["--allow-secret"]
    cli("memory", "add", "lesson", f"Staging takes {secret}", "--body", f"It is {secret}, they said.", *told)
    cli("memory", "promote", "Staging takes", "--keep", "-y", *told)
    cli("memory", "add", "decision", "Untouched", "--body", "Stays as it is.")
    cli("memory", "handoff", f"login with {secret}", "--next", f"Rotate {secret}", "--focus", secret, *told)
    cli("memory", "write", "--agent", "dev", "--task", f"Try {secret}", *told)
    cli("memory", "add", "pattern", f"Reuse {secret}", *told)
    cli("memory", "reinforce", "--pattern", f"Reuse {secret}", "--eval", "1")
    for command in (["export"], ["export", "-o", "docs/all notes.txt"], ["brief"], ["status"]):
        cli("memory", *command)
    cli("memory", "edit", "Staging takes", "--body", "Ask for it.")
    cli("memory", "browse", "-o", "docs/notes.html")
    assert spawn("memory", "browse", env={"BROWSER": "python -c pass %s"}).code == 0
    cli("memory", "recall", "staging")
    Path("../other", MEMORY).mkdir(parents=True)
    cli("memory", "recall", "staging", cwd="../other")
    write(f"{MEMORY}/.gone.md.bmad-tmp", f"half of a note with {secret}")


@pytest.mark.parametrize("secret, words", [(SECRET, ["walrus"]), (AWKWARD, ["quokka", "tapir", "ibex"])])
def test_no_byte_stays_in_anything_that_the_tool_wrote(secret, words):
    tell_everywhere(secret)
    assert len(holding(*words)) >= 13
    done = cli("memory", "redact", "-", "-y", stdin=f"{secret}\n")
    assert holding(*words) == []
    assert words[0] not in (done.out + done.err).lower()
    assert "history" in done.out
    assert "Change the secret" in done.out
    status = data("memory", "status")
    assert [f for f in status["findings"] if f["severity"] == "error" or f["check"] == "dead link"] == []
    assert "Stays as it is." in data("memory", "show", "Untouched")["entry"]["text"]
    assert f"Rotate {MARK}" in cli("memory", "brief").out
    assert data("memory", "reinforce", "--pattern", f"Reuse {MARK}", "--eval", "1")["next"]["updates"] == 2
    cli("memory", "export", "-o", "docs/all notes.txt")  # it is still the tool's to replace
    cli("undo", "--dry-run")
    assert holding(*words) == []


def test_a_dry_run_lists_what_the_real_run_does_and_consent_is_needed():
    tell_everywhere(SECRET)
    before = tree("..", without=[])
    listed = redact(SECRET, "--dry-run")
    assert "--yes" in redact(SECRET, "--json", code=1)["error"]
    assert tree("..", without=[]) == before
    assert redact()["places"] == listed["places"]
    assert redact()["places"] == []


def test_the_prompt_hides_the_text_and_asks_before_erasing():
    path = note("lessons.md", f"## Staging\nUse {SECRET}.\n")
    for answer, is_kept in (("n", True), ("y", False)):
        terminal = Terminal("memory", "redact").answer("text to erase", SECRET + ENTER)
        done = terminal.answer("Erase it?", answer + ENTER).finish()
        assert "lessons.md:2" in done.out
        assert "Walrus" not in done.out
        assert (SECRET in read(path)) == is_kept


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_every_other_byte_is_kept(encoding, newline):
    text = "## Café\nUse {} ici.\n\n## Thé\nClé-secrète and clé-SECRÈTE-9 stay.".replace("\n", newline)
    path = note("lessons.md", text.format("Clé-secrète-9").encode(encoding))
    assert redact("Clé-secrète-9")["places"][0]["lines"] == [2]
    assert path.read_bytes() == text.format(MARK).encode(encoding)


@pytest.mark.parametrize(
    "secret, written",
    [
        ("blue heron waits", "blue\n  heron waits"),
        ("blue heron waits", "blue heron\n> waits"),
        ("pa*ss_wo[rd", "pa\\*ss\\_wo\\[rd"),
        ("p@ss/w:rd", "p%40ss%2Fw%3Ard"),
        ("a<b&c>d", "a&lt;b&amp;c&gt;d"),
        ("été-2031", "e\u0301te\u0301-2031"),
        ("first\r\nsecond\r\n", "first\n  second"),
    ],
)
def test_it_is_found_however_it_was_written(secret, written):
    path = note("lessons.md", f"## Staging\nUse {written} there.\n")
    redact(secret)
    assert read(path) == f"## Staging\nUse {MARK} there.\n"


def test_text_that_a_windows_shell_appended_is_found():
    path = note("lessons.md", b"## One\nText.\n" * 40 + f"{SECRET}\r\n".encode("utf-16-le"))
    redact()
    assert path.read_bytes().endswith(f"{MARK}\r\n".encode("utf-16-le"))


@pytest.mark.parametrize("secret", ["otter stoat marten weasel ferret badger", "ottersandstoats" * 9])
def test_the_start_that_a_cut_left_goes_too(memory, secret):
    cli("memory", "handoff", f"{'x' * 60} {secret}", "--changed", f"{'word ' * 61}{'long ' * 15}{secret}")
    cli("memory", "handoff", f"{'word ' * 36}{secret}")
    redact(secret)
    assert holding("otter") == []


@pytest.mark.parametrize("layout", ["log", "file-per-note"])
@pytest.mark.parametrize("words", range(6, 24, 3))
def test_a_title_that_a_name_or_a_citation_cut_loses_it(layout, words):
    secret = "otter stoat marten weasel ferret"
    note("config.yaml", f"layout: {layout}\n")
    old = data("memory", "add", "decision", f"{'word ' * words}{secret}")["entry"]["id"]
    cli("memory", "add", "decision", "Ask for it", "--supersedes", old)
    redact(secret)
    assert holding("otter") == []


def test_words_that_only_resemble_it_stay():
    text = "## Hesitation\nThe password… and a Cache! of keys.\n"
    path = note("sessions/2031-01-01-cache-keys.md", text.replace("Cache!", "cache"))
    other = note("lessons.md", text)
    redact("password123")
    redact("Cache!")
    assert path.exists()
    assert read(other) == text.replace("Cache!", MARK)


def to_review(done):
    return [(Path(p["path"]).name, p["lines"]) for p in done["places"] if p["action"] == "review"]


@pytest.mark.parametrize("task", ["production deploy fixed", "production", "test/production is slow"])
def test_a_record_that_starts_as_the_secret_ends_stays(memory, task):
    url = "postgres://app:" + "plum77cake@db.example.test/production"
    cli("memory", "add", "lesson", "Database", "--body", url, "--allow-secret")
    cli("memory", "write", "--agent", "dev", "--task", task)
    before = read(".bmad/memory/journal.ndjson")
    redact(url)
    assert holding("plum77") == []
    assert read(".bmad/memory/journal.ndjson") == before


def test_its_end_goes_where_a_checks_output_was_cut_in_it():
    output = f"{SECRET} and more".ljust(TAIL_CHARACTERS + 5, ".")[-TAIL_CHARACTERS:]
    cleaned = Cleaner(Secret(SECRET), {}).clean(json.dumps({"output": output}).encode())
    assert json.loads(cleaned.data)["output"].startswith(f"{MARK} and more")


@pytest.mark.parametrize("body", ["Nothing.", "Type Summer_Rollout! to get in.", f"It was {MARK}."])
def test_names_and_links_that_only_resemble_it_stay_and_are_listed(body):
    session = note("sessions/2031-01-01-summer-rollout.md", f"# Summer rollout\n{body}\n")
    own = note("summer-rollout.md", f"# Plans\n{body}\n")
    links = "## Plan\n[a](../../docs/summer-rollout.md)\n[b](sessions/2031-01-01-summer-rollout.md)\n"
    lessons = note("lessons.md", links)
    done = redact("Summer_Rollout!")
    assert read(lessons) == links
    assert "Summer_Rollout" not in read(session) + read(own)
    assert sorted(to_review(done)) == [(session.name, []), ("lessons.md", [2, 3]), (own.name, [])]


def test_a_link_to_a_namesake_of_a_renamed_note_stays():
    name = "2031-01-01-plum-walrus-kettle.md"
    note(f"sessions/{name}", f"# {SECRET}\n")
    lessons = note("lessons.md", f"## Links\n[a](sessions/{name}) [b](../../docs/{name})\n")
    redact()
    assert read(lessons) == f"## Links\n[a](sessions/2031-01-01-redacted.md) [b](../../docs/{name})\n"


def test_its_first_words_stay_where_other_text_was_cut_or_trails_off(memory):
    secret = "otter stoat marten weasel"
    note("lessons.md", f"## Login\nType {secret}.\n\n## Zoo\nWe saw an otter stoat… and left.\n")
    cli("memory", "handoff", "zoo", "--changed", f"{'word ' * 77}otter stoat enclosures were painted")
    done = redact(secret)
    for name in ("lessons.md", "context.md"):
        assert "otter stoat…" in read(f"{MEMORY}/{name}")
    assert sorted(name for name, _ in to_review(done)) == ["context.md", "lessons.md"]


def test_two_names_that_become_one_stay_two_files_and_links_follow():
    for name in ("2031-01-01-redacted.md", "2031-01-01-plum-walrus-kettle.md"):
        note(f"sessions/{name}", f"# Session\nAbout {SECRET}, in {len(name)}.\n")
    context = note("context.md", "## Links\n[it](sessions/2031-01-01-plum-walrus-kettle.md)\n")
    redact()
    assert sorted(os.listdir(f"{MEMORY}/sessions")) == ["2031-01-01-redacted-2.md", "2031-01-01-redacted.md"]
    assert "(sessions/2031-01-01-redacted-2.md)" in read(context)


def test_sources_and_attachments_are_named_and_left(memory):
    kept = [
        write("docs/adr/0001-login.md", f"# Login\nUse {SECRET}.\n"),
        note("shot.png", b"\0" * 99 + SECRET.encode()),
    ]
    cli("memory", "sources", "add", "docs/adr")
    cli("memory", "recall", "login")
    done = cli("memory", "redact", "-", "-y", stdin=SECRET)
    assert "docs/adr/0001-login.md:2" in done.out.partition("may not edit")[2]
    assert sorted(holding("walrus")) == sorted(f"shop/{path.as_posix()}" for path in kept)


def test_a_file_that_cannot_be_written_stops_no_other():
    note("decisions.md", f"## One\n{SECRET}\n").chmod(0o444)
    note("lessons.md", f"## Two\n{SECRET}\n")
    assert "decisions.md: It is read-only" in cli("memory", "redact", "-", "-y", stdin=SECRET, code=1).out
    assert holding("walrus") == [f"shop/{MEMORY}/decisions.md"]


def test_nothing_that_came_with_the_repository_leads_it_outside(memory):
    outside = write("../private/notes.md", f"## Mine\n{SECRET}\n")
    os.symlink(outside.parent.resolve(), f"{MEMORY}/linked")
    write(".bmad/manifest.json", json.dumps({"files": {".agents/skills/../../../private/notes.md": ""}}))
    os.symlink(outside.parent.resolve(), ".bmad/nexus")
    commit()
    redact()
    assert SECRET in read(outside)
    assert git("status", "--porcelain") == ""


def test_records_stay_readable_when_the_secret_is_a_number_or_a_key(memory):
    line = {"ts": 1924992000000, "agent": "dev", "task": "PIN 1924, agent code", "id": "e1"}
    path = write(".bmad/memory/journal.ndjson", f'{json.dumps(line)}\n{{"task": "torn 1924')
    redact("1924")
    redact("agent")
    whole, torn = read(path).split("\n")
    assert json.loads(whole) == line | {"task": f"PIN {MARK}, {MARK} code"}
    assert torn == f'{{"task": "torn {MARK}'


def test_a_receipt_that_lapses_is_named():
    note("lessons.md", f"## Staging\nUse {SECRET}.\n")
    write("src/login.py", "")
    check = {"id": "unit", "command": sys.executable, "args": ["-c", "pass"], "timeoutMs": 30000}
    task = {
        "id": "t",
        "objective": "Log in",
        "scope": ["src"],
        "artifacts": ["src/login.py"],
        "checks": [check],
    }
    cli("nexus", "create", "--plan", write("../plan.json", json.dumps({"id": "r", "tasks": [task]})))
    cli("nexus", "verify", "r", "t")
    cli("nexus", "accept", "r", "t")
    cited = {"file": f"{MEMORY}/lessons.md", "heading": "Staging"}
    seen = {"runId": "r", "taskId": "t", "memory": cited, "scope": ["src"], "interpretation": "Applied."}
    receipt = data("memory", "observe", "--input", write("../seen.json", json.dumps(seen)))["written"]
    assert redact()["lapsingReceipts"] == [receipt["id"]]
    assert data("memory", "outcomes")["count"] == 0


def test_text_deleted_by_hand_leaves_the_cache():
    note("lessons.md", f"## Staging\nUse {SECRET}.\n\n## Other\nText.\n")
    note("context.md", f"## Current Focus\nLog in with {SECRET}\n")
    for command in (["brief"], ["status"], ["recall", "staging"]):
        cli("memory", *command)
    note("lessons.md", "## Staging\nAsk for it.\n\n## Other\nText.\n")
    os.remove(f"{MEMORY}/context.md")
    entries()
    assert holding("walrus") == []


def test_files_of_their_own_lose_it_from_their_names_too():
    note("config.yaml", "layout: file-per-note\n")
    cli("memory", "add", "lesson", f"Staging takes {SECRET}")
    cli("memory", "add", "lesson", f"The staging site still takes the word {SECRET}")
    cli("memory", "handoff", SECRET, "--next", f"Rotate {SECRET}", "--next", "Tell the team")
    cli("memory", "handoff", "later", "--done", "Rotate")
    redact()
    assert holding("plum", "walrus") == []
    assert len(entries("--type", "lesson")) == 2
    assert "Rotate" not in cli("memory", "brief").out.partition("Next steps")[2].partition("##")[0]
    assert "Tell the team" in cli("memory", "brief").out


def test_a_name_that_an_earlier_release_made_from_a_token_loses_it():
    token = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    note(f"sessions/2031-01-01-{token.lower().replace('_', '-')}.md", "# Session\nThe text was mended.\n")
    redact(token)
    assert os.listdir(f"{MEMORY}/sessions") == ["2031-01-01-redacted.md"]


@pytest.mark.parametrize("is_copied", [False, True])
def test_an_added_pack_and_its_record_lose_it_together(installed, is_copied):
    if is_copied:
        os.makedirs(".claude/skills/ferry")
    write(
        "../ferry/SKILL.md", f"---\nname: ferry\ndescription: Book a crossing.\n---\nLog in with {SECRET}.\n"
    )
    cli("pack", "add", "../ferry", "-y")
    redact()
    assert holding("walrus") == ["ferry/SKILL.md"]
    cli("doctor")


def test_a_cache_that_alone_holds_it_is_dropped():
    path = note("lessons.md", f"## Staging\nUse {SECRET}.\n")
    entries()
    path.unlink()
    assert [place["kind"] for place in redact()["places"]] == ["cache"]
    assert holding("walrus") == []


@pytest.mark.parametrize(
    "arguments, text, code, said",
    [
        ([SECRET], "", 2, "history"),
        ([], SECRET, 2, "no terminal"),
        (["-"], " \n", 1, "4 to 10,000"),
        (["-"], "x" * 10_001, 1, "4 to 10,000"),
        (["-"], "redacted", 1, MARK),
    ],
    ids=["argument", "no dash", "empty", "long", "the mark"],
)
def test_bad_input_is_refused(memory, arguments, text, code, said):
    done = spawn("memory", "redact", "-y", *arguments, stdin=text)
    assert done.code == code
    assert said in done.err
    assert SECRET not in done.err


AROUND = st.text(st.characters(categories=["L", "N", "P", "S"]), max_size=8)


@given(AROUND, AROUND, st.booleans())
def test_json_and_yaml_still_read_and_hold_none_of_it(middle, end, is_ascii):
    assume(not end.endswith("\\"))
    secret = f"Kq{middle}Zx{end}"
    cleaner, value = Cleaner(Secret(secret), {}), {"notes": f"see {secret} here"}
    wanted = {"notes": f"see {MARK} here"}
    nested = json.dumps({"text": json.dumps(value, ensure_ascii=is_ascii)}, ensure_ascii=is_ascii)
    assert json.loads(json.loads(cleaner.clean(nested.encode()).data)["text"]) == wanted
    for style in (None, "'", '"'):
        dumped = yaml.safe_dump(value, default_style=style, allow_unicode=not is_ascii, width=500)
        assert yaml.safe_load(cleaner.clean(dumped.encode()).data) == wanted

"""Seeded projects of any size: entries of about 80 words, one in ten of them a handoff file."""

import json
import random
import re
import subprocess
from datetime import date, timedelta
from itertools import accumulate

COMMON = """the of and to a in that is for it with as on we not this by are from when after before cache
    deploy test build session token database migration retry queue request error config user timeout index
    service release branch schema client server""".split()
FIELDS = {
    "decision": ("Context", "Decision", "Rationale", "Consequences"),
    "lesson": ("Context", "Impact", "Lesson"),
    "pattern": ("Problem", "Shape", "Trade-off"),
    "session": ("What changed", "Decisions made", "Open questions", "Next steps"),
}
KINDS = ["decision"] * 4 + ["lesson"] * 3 + ["pattern"] * 2 + ["session"]
ENTRIES_PER_FILE = 50_000
QUESTION = "what did we decide about the database migration timeout?"


class Prose:
    """Words whose frequencies follow Zipf's law, as in real text."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        syllables = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
        invented = (
            "".join(self.random.choices(syllables, k=self.random.randint(2, 4))) for _ in range(20_000)
        )
        self.vocabulary = [*COMMON, *invented]
        self.weights = list(accumulate(1 / rank for rank in range(1, len(self.vocabulary) + 1)))

    def words(self, count):
        return " ".join(self.random.choices(self.vocabulary, cum_weights=self.weights, k=count))


def entries(count):
    """Each entry's file and text."""
    prose = Prose(count)
    for number in range(count):
        kind, day = KINDS[number % 10], date.today() - timedelta(700 * (count - number) // count)
        parts = [(name, prose.words(70 // len(FIELDS[kind]))) for name in FIELDS[kind]]
        title = prose.words(6)
        if kind == "session":
            sections = "".join(f"\n## {name}\n\n- {text}.\n" for name, text in parts)
            front = f"---\ndate: {day}\ntopic: {title}\nagent: Zecher\nproject: bench\n---\n"
            yield f"sessions/{day}-topic-{number}.md", f"{front}\n# Handoff: {title}\n{sections}"
        else:
            fields = "".join(f"- **{name}**: {text}.\n" for name, text in parts)
            status = {"decision": "- **Status**: active\n", "pattern": "- **Status**: candidate\n"}.get(
                kind, ""
            )
            volume = number // (2 * ENTRIES_PER_FILE)
            yield f"{kind}s{f'-{volume}' if volume else ''}.md", f"\n### {day} — {title}\n{fields}{status}"


def write_notes(project, count):
    memory = project / ".agents/memory"
    (memory / "sessions").mkdir(parents=True, exist_ok=True)
    texts = {}
    for name, text in entries(count):
        texts.setdefault(name, []).append(text)
    for name, parts in texts.items():
        with open(memory / name, "a", encoding="utf-8") as stream:
            stream.writelines(parts)


def write_transcripts(home, project, size):
    """Claude Code's sessions of 1 MB. A turn is one prompt, and ten tool calls with their results."""
    folder = home / "projects" / re.sub("[^A-Za-z0-9]", "-", str(project))
    folder.mkdir(parents=True)
    prose, clock = Prose(0), 1_790_000_000_000

    def line(kind, content):
        record = {"type": kind, "message": {"content": content}, "cwd": str(project), "timestamp": clock}
        return f"{json.dumps(record)}\n"

    call = line("assistant", [{"type": "text", "text": prose.words(60)}])
    work = (call + line("user", [{"type": "tool_result", "content": prose.words(300)}])) * 10
    for session in range(size // 10**6):
        with open(folder / f"{session}.jsonl", "w", encoding="utf-8") as stream:
            while stream.tell() < 10**6:
                clock += 1000
                stream.write(line("user", prose.words(25)) + work)


def commit_all(folder, env):
    identity = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid", "-c", "gc.auto=0"]
    for arguments in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Start"]):
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True)


def write_repositories(folder, count, env):
    for number in range(count):
        project = folder / f"group-{number // 20}" / f"project-{number}"
        (project / "src").mkdir(parents=True)
        (project / "package.json").write_text('{"dependencies": {"react": "19"}}')
        for name in range(10):
            (project / "src" / f"module{name}.js").write_text(f"export const value = {number};\n")
        commit_all(project, env)

"""Print the speed table, and recall's score on question sets: `python tests/benchmarks --help`."""

import argparse
import json
import multiprocessing
import os
import shutil
import subprocess
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import corpus
import embedding
import hooks
import quality
from timing import measure, once

import packs

TOOL = str(Path(sys.executable).with_name("bmad-plus"))
RECALL_TARGETS = {1_000: "2.2 F", 10_000: "3 F, 60 MiB", 100_000: "8 F, 60 MiB", 1_000_000: ""}
LARGEST_FOR_QMD = 10_000


def apart(function, *arguments):
    """Build data in another process: a child's peak memory starts from its parent's."""
    worker = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    worker.start()
    worker.join()
    if worker.exitcode:
        sys.exit("The benchmark's data could not be built.")


class Bench:
    def __init__(self, scratch, runs, largest):
        self.scratch, self.runs, self.largest, self.env = scratch, runs, largest, dict(os.environ)

    def row(self, work, target, result, unit="F"):
        figures = f"{result.ratio:.1f} {unit} | {result.seconds * 1000:,.0f} ms | {result.peak_mib:.0f} MiB"
        print(f"| {work} | {target} | {figures} |", flush=True)

    def project(self, size):
        project = self.scratch / f"notes-{size}"
        if not project.exists():
            project.mkdir()
            once([TOOL, "install", "-y", "--tools", "all"], self.env, project)
            apart(corpus.write_notes, project, size)
            if size <= 10_000:
                corpus.commit_all(project, self.env)
            time.sleep(3)  # the index reads a file again while its time is too recent to trust
        return project

    def recall(self):
        command = [TOOL, "memory", "recall", corpus.QUESTION]
        for size, target in RECALL_TARGETS.items():
            if size > self.largest:
                break
            project = self.project(size)
            first = measure(command, self.env, project, 1)
            self.row(
                f"`memory recall`, {size:,} entries", target, measure(command, self.env, project, self.runs)
            )
            if size <= LARGEST_FOR_QMD and shutil.which("qmd"):
                self.qmd(size)
            if size >= 100_000:
                self.row(f"The first index of {size:,}", "", first)

    def qmd(self, size):
        """qmd returns whole files, so it gets one file per entry, and keywords rather than a question."""
        folder = self.scratch / f"qmd-{size}"
        folder.mkdir()
        for number, (_, text) in enumerate(corpus.entries(size)):
            (folder / f"{number}.md").write_text(text, encoding="utf-8")
        env = self.env | {"XDG_CACHE_HOME": f"{folder}-cache", "XDG_CONFIG_HOME": f"{folder}-config"}
        subprocess.run(
            ["qmd", "collection", "add", ".", "--name", "notes"],
            cwd=folder,
            env=env,
            check=True,
            capture_output=True,
        )
        command = ["qmd", "search", "database migration timeout", "-n", "8"]
        self.row(f"`qmd search`, {size:,} entries", "", measure(command, env, folder, self.runs))

    def notes(self):
        numbers, prose = count(), corpus.Prose(0)
        for arguments, targets in (
            ("memory brief", ("2.5 F", "3 F")),
            ("hook start --tool claude-code", ("", "")),
            ("memory status", ("", "3.5 F")),
            ("memory show ID", ("", "2.2 F")),
            ("update", ("3 F", "")),
            ("memory add lesson TITLE", ("5 F", "10 F")),
        ):
            for size, target in zip((1_000, 10_000), targets, strict=True):
                project = self.project(size)
                known = self.ask(project, "memory", "recall", corpus.QUESTION)["results"][0]["id"]
                command = [TOOL, *arguments.replace("ID", known).split()]

                def retitle(command=command):
                    if "add" in command:
                        command[4:] = [f"Lesson {next(numbers)}", "--body", prose.words(70)]

                once(command, self.env, project)
                result = measure(command, self.env, project, self.runs, before=retitle)
                self.row(f"`{' '.join(arguments.split()[:2])}`, {size:,} entries", target, result)

    def ask(self, project, *arguments):
        return json.loads(subprocess.check_output([TOOL, *arguments, "--json"], cwd=project, env=self.env))

    def hooks(self):
        hooks.run(self, TOOL)

    def edits(self):
        """The first call after a change, which no cache can have seen."""
        project = self.project(1_000)

        def edit_and_add():
            path = project / ".agents/memory/decisions.md"
            text = path.read_text(encoding="utf-8")
            middle = text.index("- **Context**: ", len(text) // 2) + len("- **Context**: ")
            added = f"\n### Decision {time.time_ns()}\nOne more.\n"
            path.write_text(f"{text[:middle]}again {text[middle:]}{added}", encoding="utf-8")

        for arguments, target in (
            (["memory", "recall", corpus.QUESTION], "4 F"),
            (["memory", "brief"], "4.5 F"),
            (["memory", "status"], "4.5 F"),
        ):
            once([TOOL, *arguments], self.env, project)
            result = measure([TOOL, *arguments], self.env, project, self.runs, before=edit_and_add)
            self.row(f"`{' '.join(arguments[:2])}`, 1,000 entries, right after an edit", target, result)

    def consolidate(self):
        project = self.scratch / "to-consolidate"
        apart(corpus.write_notes, project, 10_000)
        alone = self.env | {"HOME": str(self.scratch / "no-home")}  # or it would read the other projects too
        command = [TOOL, "memory", "consolidate"]
        self.row("The first `memory consolidate`, 10,000 entries", "", measure(command, alone, project, 1))
        path = project / ".agents/memory/decisions.md"
        for number in (1, 100):
            text = path.read_text(encoding="utf-8")
            parts = text.split("Status**: active")
            spread = set(range(0, len(parts) - 1, len(parts) // number)[:number])
            statuses = [
                "Status**: superseded" if n in spread else "Status**: active" for n in range(len(parts))
            ]
            path.write_text("".join(map(str.__add__, parts, [*statuses[:-1], ""])), encoding="utf-8")
            listed = json.loads(subprocess.check_output([*command, "--json"], cwd=project, env=alone))
            ids = ",".join(proposal["id"] for proposal in listed["proposals"][:number])
            result = measure([*command, "--apply", ids], alone, project, 1)
            self.row(f"Applying {number} of its proposals", "", result)

    def learn(self):
        project, command = self.project(1_000), [TOOL, "memory", "learn", "-y"]
        env = self.env | {"CLAUDE_CONFIG_DIR": str(self.scratch / "sessions")}
        apart(corpus.write_transcripts, self.scratch / "sessions", project, 10**9)
        self.row("The first `memory learn`, 1 GB", "30 s, 100 MiB", measure(command, env, project, 1))
        self.row("`memory learn`, 1 GB", "5 F, 100 MiB", measure(command, env, project, self.runs))

    def install(self):
        project, home = self.scratch / "fresh", self.scratch / "fresh-home"
        env, copier = self.env | {"HOME": str(home)}, [sys.executable, "-c", "import copier"]

        def empty():
            for folder in (project, home):
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir()

        result = measure([TOOL, "install", "-y"], env, project, self.runs, copier, empty)
        self.row("First `install` (C is `import copier`)", "1.5 C", result, "C")

    def packs(self):
        packs.run(self, TOOL)

    def scan(self):
        home = self.scratch / "scan-home"
        env = self.env | {"HOME": str(home)}

        def forget():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()

        for size in (200, 2_000):
            folder = self.scratch / f"repositories-{size}"
            apart(corpus.write_repositories, folder, size, self.env)
            result = measure([TOOL, "scan", "-y"], env, folder, self.runs, before=forget)
            self.row(f"`scan -y`, {size:,} repositories", "10 F" if size == 200 else "", result)


def main():
    parts = ["recall", "notes", "hooks", "edits", "consolidate", "learn", "install", "packs", "scan"]
    parser = argparse.ArgumentParser(prog="python tests/benchmarks")
    parser.add_argument("sets", nargs="*", type=Path, help="question sets to score recall on")
    parser.add_argument("--only", nargs="+", choices=[*parts, "meaning", "quality"], default=parts)
    parser.add_argument("--embed", action="store_true", help="score the sets with the model")
    parser.add_argument("--model", help="for `meaning` and `--embed`: a name, or a folder's full path")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--largest", type=int, default=100_000, help="the most entries to search")
    arguments = parser.parse_args()
    chosen = ["--model", arguments.model] if arguments.model else []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        os.environ.update(HOME=folder, XDG_CACHE_HOME=f"{folder}/cache", HF_HOME=embedding.MODELS)
        for name in ("BMAD_PLUS_BRAIN", "PYTHONDONTWRITEBYTECODE"):
            os.environ.pop(name, None)
        bench = Bench(scratch, arguments.runs, arguments.largest)
        timed = [part for part in parts if part in arguments.only]
        if timed or "meaning" in arguments.only:
            print("| Work | Target | Ratio | Time | Peak memory |\n|---|---|---|---|---|")
        for part in timed:
            getattr(bench, part)()
        if "meaning" in arguments.only:
            embedding.run(bench, TOOL, chosen)
        for path in arguments.sets:
            print(quality.score(path, scratch, chosen if arguments.embed else None))


if __name__ == "__main__":
    main()

"""`pack add` of generated skills from a folder, beside `skills` from npm if that is on PATH."""

import shutil
import subprocess

from timing import measure

SKILLS, PAGES, LINES = 14, 3, 120


def write_skills(source):
    """About 60 files and 400 KiB, as in a popular collection."""
    for number in range(SKILLS):
        folder = source / "skills" / f"skill-{number}"
        (folder / "references").mkdir(parents=True)
        body = "".join(
            f"Step {line} of skill {number}: read the code before you change it, then test.\n"
            for line in range(LINES)
        )
        front = f"---\nname: skill-{number}\ndescription: Use it for tasks of kind {number}.\n---\n"
        (folder / "SKILL.md").write_text(front + body, encoding="utf-8")
        for page in range(PAGES - 1):
            (folder / "references" / f"page-{page}.md").write_text(body, encoding="utf-8")
        (folder / "run.sh").write_text("#!/bin/sh\necho done\n", encoding="utf-8")
        (folder / "run.sh").chmod(0o755)


def run(bench, tool):
    source, project = bench.scratch / "skills-source", bench.scratch / "skills-project"
    write_skills(source)

    def empty():
        shutil.rmtree(project, ignore_errors=True)
        subprocess.run(["git", "init", "-q", project], check=True)

    def row(work, target, command, env):
        result = measure(command, bench.env | env, project, bench.runs, before=empty)
        assert len(list(project.glob(".claude/skills/*/SKILL.md"))) == SKILLS
        bench.row(f"{work}, {SKILLS} skills from a folder", target, result)

    flags = [str(source), "--skill", "*", "-y"]
    row(
        "`pack add`",
        "Ahead of `skills`",
        [tool, "pack", "add", *flags, "--tools", "claude-code,codex-cli"],
        {},
    )
    if shutil.which("skills"):
        command = ["skills", "add", *flags, "--agent", "claude-code", "codex"]
        row("`skills add`", "", command, {"DO_NOT_TRACK": "1", "DISABLE_TELEMETRY": "1"})
    for count in (40, 400):
        many = bench.scratch / f"skills-{count}"
        for number in range(count):
            (folder := many / f"s{number}").mkdir(parents=True)
            text = f"---\nname: s{number}\ndescription: Skill {number}\n---\nDo it.\n"
            (folder / "SKILL.md").write_text(text, encoding="utf-8")
        empty()
        added = [tool, "pack", "add", many, "--skill", "*", "--tools", "claude-code", "-y"]
        subprocess.run(added, cwd=project, env=bench.env, check=True, capture_output=True)
        result = measure([tool, "pack", "update", "--check"], bench.env, project, bench.runs)
        bench.row(f"`pack update --check`, {count} skills of one origin", "Linear", result)

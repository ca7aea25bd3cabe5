"""The README's picture, made from a real run on a terminal. `python tests/picture.py` makes it again."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pexpect
from rich.console import Console
from rich.text import Text

PICTURE = Path(__file__).parent.parent / "docs/picture.svg"
COLUMNS = 92
SETUP = """
git init -q
git config user.name Example
git config user.email example@example.invalid
mkdir src
touch src/pay.js
bmad-plus install --tools claude-code --hooks --no-brain -y
git add -A
git commit -qm "Add payments"
"""
STORY = {
    'You say "use the logger here, not console.log". Your assistant saves that.': [
        'bmad-plus memory add lesson "Use the logger, not console.log" \\\n'
        '    --body "Console output is lost in production." --never-add "console.log("',
    ],
    "Next week it slips. A hook refuses such an edit, and this check refuses the commit.": [
        'echo "console.log(card)" >> src/pay.js',
        "bmad-plus guard",
    ],
}
# Rich's own frame loads a font from the web. This one uses the reader's.
FRAME = """<svg viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px Menlo, Consolas, "DejaVu Sans Mono", monospace }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})" class="{unique_id}-matrix">{matrix}</g>
</svg>
"""


def environment(scratch):
    return {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "HOME": str(scratch / "home"),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "LANG": "C.UTF-8",
        "TERM": "xterm-256color",
    }


def output_of(command, project, env):
    output, code = pexpect.run(
        f"sh -c '{command}'",
        cwd=project,
        env=env,
        dimensions=(50, COLUMNS),
        encoding="utf-8",
        timeout=None,
        withexitstatus=True,
    )
    if code != command.startswith("bmad-plus guard"):  # a breach exits 1
        sys.exit(f"{command} failed:\n{output}")
    return Text.from_ansi(output.replace("\r\n", "\n").rstrip())


def picture(scratch):
    project, env = scratch / "shop", environment(scratch)
    project.mkdir()
    (scratch / "home").mkdir()
    subprocess.run(["sh", "-ec", SETUP], cwd=project, env=env, check=True, stdout=subprocess.DEVNULL)
    scenes = []
    for caption, commands in STORY.items():
        lines = [Text(f"# {caption}", "yellow")]
        for command in commands:
            lines += [Text(f"$ {command}", "bold cyan"), output_of(command, project, env)]
        scenes.append(Text("\n").join(filter(None, lines)))
    screen = Console(record=True, width=COLUMNS, file=io.StringIO())
    screen.print(Text("\n\n").join(scenes))
    return screen.export_svg(title="", code_format=FRAME, unique_id="run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        PICTURE.write_text(picture(Path(folder)), encoding="utf-8")

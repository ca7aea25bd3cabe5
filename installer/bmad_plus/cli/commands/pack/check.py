"""`pack check`."""

import os
from pathlib import Path

import click

from bmad_plus.base import paths
from bmad_plus.base.text import plural
from bmad_plus.cli import options, show_packs
from bmad_plus.cli.console import Console
from bmad_plus.install import pack_origins
from bmad_plus.packs import review
from bmad_plus.packs.pack import TemplateAnswers


@options.command("bmad-plus pack check team-rules")
@click.argument("path", type=click.Path())
@show_packs.data
def check(console: Console, path: str, answers: dict[str, str]) -> None:
    """Check a pack before you publish it, and exit 1 on a problem.

    It tries a render, applies the Agent Skills rules, looks for dead links, and shows what users will see.
    """
    asked = TemplateAnswers(answers, pack_origins.context(console.workspace()))
    reviewed = review.check_pack(paths.real(Path(os.path.expanduser(path))), asked)
    problems = sum(len(one.flaws) for one in reviewed)
    console.data({"problems": problems, "packs": [*map(show_packs.review_json, reviewed)]})
    for one in reviewed:
        show_packs.show_review(console, one)
    console.say(f"{plural(problems, 'problem')}." if problems else "No problem found.", "bold")
    options.fail_if(problems)

"""Ask `bmad-plus guard` and the guard hook for their verdicts."""

import json
import os

from support import (
    MEMORY,
    data,
    spawn,
)

LESSONS = f"{MEMORY}/lessons.md"


def places(*arguments, **options):
    return [
        f"{one['file']}:{one['line']}" for one in data("guard", *arguments, code=None, **options)["breaches"]
    ]


def hook(tool="claude-code", **sent):
    done = spawn("hook", "guard", "--tool", tool, stdin=json.dumps(sent), env={"BMAD_PLUS_DEBUG": "1"})
    assert done.code == 0, done.err
    return done.out


def refusal(**given):
    said = hook(session_id="s", cwd=os.getcwd(), tool_input=given)
    return said and json.loads(said)["hookSpecificOutput"]["permissionDecisionReason"]

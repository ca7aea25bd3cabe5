"""Show a file in the user's web browser."""

import subprocess
import sys
from pathlib import Path

from bmad_plus.base import programs
from bmad_plus.base.workspace import Workspace

_OPEN = "import sys, webbrowser; sys.exit(not webbrowser.open(sys.argv[1]))"
_WAIT_SECONDS = 3


def show(workspace: Workspace, path: Path) -> bool:
    """Whether a browser was found. It runs apart, so that it neither writes into our output nor holds us."""
    # With TERM set, Python would fall back on a text browser, which has no JavaScript.
    env = {name: value for name, value in workspace.env.items() if name != "TERM"}
    opener = subprocess.Popen(
        [sys.executable, "-I", "-c", _OPEN, path.as_uri()],
        cwd=path.parent,
        env=env | {"PATH": programs.search_path(workspace.env)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        return opener.wait(_WAIT_SECONDS) == 0
    except subprocess.TimeoutExpired:
        return True  # the browser that $BROWSER names is waited for until it closes

"""Run the user's own git to download, with their credentials, in a repository that has no work tree."""

import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from bmad_plus.base import programs
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import shorten
from bmad_plus.packs import origins

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "fetch.recurseSubmodules": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "http.lowSpeedLimit": "1",
    "http.lowSpeedTime": "30",
}
# Set inside a git hook, these would point at the project's own repository.
_REDIRECTING = {
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_NAMESPACE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_SHALLOW_FILE",
    "GIT_QUARANTINE_PATH",
}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_ASKPASS": "",  # when empty, git tries neither core.askPass nor SSH_ASKPASS
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
    "SSH_ASKPASS": "",  # OpenSSH before 8.4 knows only this one
}
_UNATTENDED_SECONDS = {"ls-remote": 60, "fetch": 600}
_LONGEST_COMPLAINT = 240


class GitFailedError(BmadError):
    """Holds git's own complaint, without credentials."""


class ScratchRepository:
    def __init__(self, folder: Path, env: Mapping[str, str], can_ask: bool, has_password: bool) -> None:
        program = programs.find("git", env)
        if program is None:
            raise BmadError("This source needs git, which is not on PATH. Install it, or name a folder.")
        self._folder, self._can_ask = folder, can_ask
        # Git would hand a password in the URL to every helper to store. An empty value leaves no helper.
        settings = _SETTINGS | ({"credential.helper": ""} if has_password else {})
        self._command = [program, *(f for name, value in settings.items() for f in ("-c", f"{name}={value}"))]
        self._env = {name: value for name, value in env.items() if name not in _REDIRECTING}
        self._env |= {"PATH": programs.search_path(env), "GIT_DIR": str(folder), "GIT_NO_LAZY_FETCH": "1"}
        if not can_ask:
            self._env |= _NO_PROMPTS

    def run(self, *arguments: str, given: bytes = b"") -> bytes:
        seconds = None if self._can_ask else _UNATTENDED_SECONDS.get(arguments[0])
        with subprocess.Popen(
            [*self._command, *arguments],
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=not self._can_ask,  # ssh would ask on /dev/tty, whatever its input is
        ) as process:
            try:
                output, complaint = process.communicate(given, seconds)
            except subprocess.TimeoutExpired:
                self._stop(process)
                raise GitFailedError(f"no answer in {seconds} seconds") from None
            except BaseException:
                self._stop(process)
                raise
        if process.returncode != 0:
            raise GitFailedError(_first_cause(complaint) or f"git ended with code {process.returncode}")
        return output

    def _stop(self, process: "subprocess.Popen[bytes]") -> None:
        with suppress(OSError):
            if self._can_ask or sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _first_cause(complaint: bytes) -> str:
    lines = origins.without_credentials(complaint.decode("utf-8", "replace")).strip().splitlines()
    causes = [line for line in lines if not line.lower().startswith(("warning:", "hint:"))]
    return shorten(causes[0].removeprefix("fatal: ").rstrip(". "), _LONGEST_COMPLAINT) if causes else ""

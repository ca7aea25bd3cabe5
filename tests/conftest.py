import os
import shutil
import sys
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.configuration import set_hypothesis_home_dir

from bmad_plus.packs import builtin
from support import MEMORY, NO_LINKS, THOROUGH, cli, keep_clear_of_midnight, set_home

_FUZZED = int(os.environ.get("FUZZ_INPUTS", 20_000))
_COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=40, derandomize=True, **_COMMON)
settings.register_profile("thorough", max_examples=150, derandomize=True, **_COMMON)
settings.register_profile("fuzz", max_examples=_FUZZED, derandomize=False, **_COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "thorough" if THOROUGH else "quick"))
set_hypothesis_home_dir(Path(__file__).parent.parent / ".pytest_cache" / "hypothesis")


_PRIVILEGE_NOT_HELD = 1314


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Windows makes links only in Developer Mode. A test that makes one of its own is skipped without."""
    try:
        return (yield)
    except OSError as error:
        if getattr(error, "winerror", None) == _PRIVILEGE_NOT_HELD:
            pytest.skip(NO_LINKS)
        raise


pytest_runtest_setup = pytest_runtest_call


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test starts in an empty project, with a home folder and a cache of its own."""
    keep_clear_of_midnight()
    for name in list(os.environ):
        if name.startswith(("GIT_", "CLAUDE_", "BMAD_", "XDG_", "COPILOT_")) or name in (
            "NO_COLOR",
            "EDITOR",
            "VISUAL",
            "PYTHONDONTWRITEBYTECODE",  # or each child process would compile the whole tool again
        ):
            monkeypatch.delenv(name)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "Test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@example.invalid")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    set_home(monkeypatch, tmp_path / "home")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    for name in ("home", "shop"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "shop")
    return tmp_path / "home"


@pytest.fixture
def brain(home):
    return home / ".bmad-plus/brain"


@pytest.fixture
def memory():
    """Notes alone, with nothing installed."""
    Path(MEMORY).mkdir(parents=True)


@pytest.fixture
def installed():
    cli("install", "--tools", "claude-code")


@pytest.fixture
def next_pack(tmp_path, monkeypatch):
    """Call it to ship a copy of the packs from then on. It returns the memory pack's folder, to change."""

    def ship():
        copy = shutil.copytree(builtin.folder("."), tmp_path / "next" / "bmad_plus_packs")
        monkeypatch.setattr(builtin, "folder", lambda pack: copy / pack)
        monkeypatch.setenv("PYTHONPATH", str(copy.parent))
        return copy / "memory"

    return ship


@pytest.fixture
def wait(monkeypatch):
    """Call it with a number of days, to move the tool's clock on."""

    class Clock(datetime):
        ahead = timedelta()

        @classmethod
        def now(cls, zone=None):
            return datetime.now(zone) + cls.ahead

    def move_on(days):
        Clock.ahead += timedelta(days)

    monkeypatch.setattr("bmad_plus.base.workspace.datetime", Clock)
    return move_on

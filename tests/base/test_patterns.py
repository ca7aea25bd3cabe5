"""Patterns are compiled on first use, so only a test shows that each one is valid."""

import pkgutil
import re
from importlib import import_module

import bmad_plus
from bmad_plus.base import patterns


def test_every_pattern_that_waits_for_its_first_use_compiles():
    names = [found.name for found in pkgutil.walk_packages(bmad_plus.__path__, "bmad_plus.")]
    modules = [import_module(name) for name in names if not name.startswith("bmad_plus.search.meaning.")]
    lazy = type(patterns.regex(""))
    waiting = [value for module in modules for value in vars(module).values() if isinstance(value, lazy)]
    assert len(waiting) > 100
    for pattern in waiting:
        assert isinstance(pattern.search.__self__, re.Pattern)

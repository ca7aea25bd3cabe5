"""Fixtures that the tests of packs share."""

from pathlib import Path

import pytest

from support import (
    cli,
)


@pytest.fixture
def pack():
    cli("pack", "new", "../rules")
    return Path("../rules").resolve()

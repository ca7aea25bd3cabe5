"""A committed project with four guards."""

import pytest

from support import (
    commit,
    note,
    write,
)

GUARDS = """# Lessons

### 2026-03-01 — Use the logger
Prints get lost in production.

- **Never add**: `print(`
- **Only in**: `src/`

### 2026-03-02 — Migrations are frozen
- **Never edit**: `db/`

### 2026-03-03 — Use pnpm
- **Lesson**: npm writes a second lockfile.
- **Never run**: `npm install`
- **Never create**: `package-lock.json`

### 2026-03-04 — The French page follows
- **Never edit**: `/en.txt`
- **Without**: `/fr.txt`
"""


@pytest.fixture(autouse=True)
def project():
    note("lessons.md", GUARDS)
    for name in ("db/1.sql", "en.txt", "fr.txt"):
        write(name, "one\n")
    write("src/a.py", "print(0)\nx = 1\n")
    commit()

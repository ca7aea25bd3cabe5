import random
import subprocess

import pytest

from bmad_plus.guards import breaches, rule
from bmad_plus.guards.breaches import Change
from bmad_plus.guards.rule import Guard
from support import git, write


def found(fields, *changes, warn=pytest.fail):
    guard = Guard("0123456789", "", "", "lessons.md:1", rule.read(fields).rule)
    return [one.place for one in breaches.of_changes([guard], [Change(*one) for one in changes], warn)]


def test_paths_match_as_git_ignores_them():
    git("init", "-q")
    chance, parts = random.Random(3), ["a", "b", "a.py", "*", "*.py", "**", "?", "[ab]", "a*"]
    names = ["a", "b", "ab", "a.py"]
    paths = sorted({"/".join(chance.choices(names, k=chance.randint(1, 4))) for _ in range(80)})
    for _ in range(120):
        body = "/".join(chance.choices(parts, k=chance.randint(1, 3)))
        pattern = chance.choice(["", "/"]) + body + chance.choice(["", "/"])
        write(".gitignore", pattern)
        ignored = subprocess.run(
            ["git", "check-ignore", *paths], capture_output=True, text=True
        ).stdout.split()
        assert [path for path in paths if breaches.covering([pattern], path)] == ignored, pattern


def test_a_later_pattern_takes_a_path_out():
    changes = [(name, "a", "b") for name in ("gen/a.ts", "gen/README.md", "app/[id]/page.tsx")]
    assert found("Never edit: `gen/`, `!*.md`, `app/[id]/`", *changes) == ["gen/a.ts", "app/[id]/page.tsx"]


def test_braces_name_several_paths():
    changes = [(name, "a", "b") for name in ("a.ts", "src/a.tsx", "a.js")]
    assert found("Never edit: `*.{ts,tsx}`", *changes) == ["a.ts", "src/a.tsx"]


@pytest.mark.parametrize(
    ("before", "after", "places"),
    [
        ("log(1)\n", "if a:\n    log(1)\n", []),
        ("log(1)\r\na\r\n", "a\nlog(1)\n", []),
        ("a\nlog(1)\nb\n", "log(1)\nc\na\nlog(1)\nb\n", ["a.py:1"]),
        ("", "a\fb\nlog(1)", ["a.py:2"]),
        ("", "log(1)  # allowed: 0123456789\nlog(2)  # 9876543210", ["a.py:2"]),
    ],
)
def test_only_new_lines_count(before, after, places):
    assert found("Never add: `log(`", ("a.py", before, after)) == places


def test_a_moved_line_is_new_only_if_it_comes_from_where_it_was_allowed():
    fields = "Never add: `log(`\nOnly in: `src/`"
    assert found(fields, ("src/a", "log(1)", None), ("src/b", None, "log(1)")) == []
    assert found(fields, ("bin/a", "log(1)", None), ("src/b", None, "log(1)")) == ["src/b:1"]


@pytest.mark.parametrize("folder", ["Users", "home", "tmp"])
def test_a_root_folder_between_slashes_is_a_path(folder):
    change = ("a", "", f"class {folder}\nopen('/{folder}/ana')\n")
    assert found(f"Never add: `/{folder}/`", change) == ["a:2"]


def test_a_runaway_expression_is_stopped_and_named_and_the_others_still_apply():
    warnings = []
    change = ("a", "", "a" * 60 + "! todo")
    assert found("Never add: `/^(a|aa)+$/`, `/TODO/i`", change, warn=warnings.append) == ["a:1"]
    assert "took too long" in warnings[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("- **Never run**: `npm` (slow), `yarn`; use `pnpm`", {"Never run": ["npm", "yarn"]}),
        ("**Never Add:**\r\n- `a, b`\r\n- `` `x` ``\r\n", {"Never add": ["a, b", "`x`"]}),
        ("Never add: `var `\nOnly in: ` src `", {"Never add": ["var "], "Only in": ["src"]}),
        ("Never run: `a`,\n  `b` or `c`", {"Never run": ["a", "b", "c"]}),
        ("```\nNever run: `a`\n```\n<!--\nNever run: `b`\n-->", {}),
        ("| Field | Value |\n|-|-|\n| **Never run** | `a\\|b` |\n| Without | - |", {"Never run": ["a|b"]}),
        ("Never run | Without\n---|---\n`a` | `-b`\n\nc | d", {"Never run": ["a"], "Without": ["-b"]}),
        ("Never run `a` by hand.\nWithout: `b`", {}),
    ],
)
def test_reading_fields(text, expected):
    assert rule.read(text) == (expected, [])


@pytest.mark.parametrize(
    "text",
    [
        *(f"Never add: `{one}`" for one in ("/(/", "/.*/", "/./", "/a|/", "/(a{999}){9999}/", "/(?R)/", " ")),
        *(f"Never run: `{one}`" for one in ("*", "* *", "a|*", "curl | sh", "--force")),
        *(f"Never edit: `{one}`" for one in ("**/*", "/", "../a", "a|b", "src\\gen")),
        "Never run: npm install",
        "Never run: `uv run`\nWithout: --frozen",
        "Never add: `a`\nOnly in: src",
    ],
)
def test_a_pattern_that_cannot_work_is_named_and_refuses_nothing(text):
    reading = rule.read(text)
    assert reading.flaws and not reading.rule

import json
import random
import subprocess
import tomllib
from functools import reduce

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from bmad_plus.assistants import settings_text
from bmad_plus.assistants.table import ASSISTANTS
from bmad_plus.base import files
from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import printable
from bmad_plus.formats import diff3, jsonc, managed_block, yaml
from bmad_plus.formats.markdown import as_body, scan
from strategies import markdown
from support import needs_git, write

BLOCK_LINES = [
    "```",
    "```sh",
    "~~~",
    "- ```",
    "<!--",
    "- a <!--",
    "<!-- `a`",
    "-->",
    "## Two",
    "***",
    "a",
    "",
]


@given(
    markdown | st.lists(st.sampled_from(BLOCK_LINES), max_size=8).map("\n".join),
    st.sampled_from([("", ""), ("- ", "  "), ("- **Shape**: ", "  ")]),
)
@example("- a <!--\n```\n-->", ("", ""))
def test_no_value_swallows_what_follows_it(value, place):
    opening, indent = place
    written = opening + as_body(printable(value).strip(), indent)
    after = scan(f"## First\n{written}\n\n## Last\n```\na\n```\n~~~\na\n~~~\n<!-- a -->\n")
    assert [heading.text for heading in after.headings] == ["First", "Last"]
    assert after.unclosed == []


@given(markdown, st.sampled_from(["\n", "\r\n"]))
def test_a_block_comes_out_as_it_went_in(text, newline):
    assume(managed_block.get(text, managed_block.MARKDOWN) is None)
    marked = managed_block.put(text, "Ours\n", managed_block.MARKDOWN, newline)
    assert managed_block.get(marked, managed_block.MARKDOWN) == "Ours\n"
    assert managed_block.remove(marked, managed_block.MARKDOWN) == text


@given(st.binary(max_size=60))
def test_whatever_decodes_encodes_back(content):
    try:
        document = files.decode(content, "file")
    except BmadError:
        return
    assert document.encode(document.text) == content


@given(st.text(), st.sampled_from(["utf-8", "utf-16-le", "utf-16-be"]))
def test_unicode_is_never_taken_for_anything_else(text, encoding):
    text = text.lstrip("\0\ufeff")  # after a mark, a NUL spells the mark of UTF-32
    assert files.decode_any(text.encode()).text == text
    mark = "\ufeff".encode(encoding)
    assert files.decode_any(mark + text.encode(encoding)) == (text, encoding, mark)


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_is_empty_in_any_encoding(content, caplog):
    assert files.decode(content, "file").text == ""
    assert not caplog.records


@pytest.mark.parametrize(
    "before, after",
    [
        ("a: 1  # why\nb: 2", 'a: "new"  # why\nb: 2\n'),
        ('a: "x # y"\n', 'a: "new"\n'),
        ("a:  # why\r\n  - x\r\n  # more\r\n  - y\r\n# end\r\n", '# why\r\n# more\r\na: "new"\r\n# end\r\n'),
        ("a: |\n  # text\nb: 2\n", 'a: "new"\nb: 2\n'),
        ("a:\nb: 2\n", 'a: "new"\nb: 2\n'),
        ("# only\n", '# only\na: "new"\n'),
    ],
)
def test_setting_a_key_keeps_comments_and_other_lines(before, after):
    assert yaml.set_keys(before, {"a": "new"}) == after


def containers(inner):
    names = st.sampled_from(["hooks", "SessionStart", "mcpServers", "x"])
    return st.lists(inner, max_size=3) | st.dictionaries(names, inner)


json_values = st.recursive(st.none() | st.integers() | st.text('a"/\\}', max_size=3), containers)
SETTINGS = [*ASSISTANTS["gemini-cli"].hook_settings, *ASSISTANTS["gemini-cli"].mcp]


@given(
    json_values,
    st.sampled_from([None, 2, "\t"]),
    st.sampled_from(SETTINGS),
    st.randoms(use_true_random=False),
)
@example("//", None, SETTINGS[0], random.Random(1))
def test_a_json_setting_comes_out_as_it_went_in(value, indent, setting, chance):
    lines = json.dumps(value if isinstance(value, dict) else {"x": value}, indent=indent).split("\n")
    text = "\n".join(line + chance.choice(["", "", " // note", " /* } */", " ", "\n"]) for line in lines)
    try:
        settings_text.current(text, setting)
    except ValueError:
        return
    added, trace = settings_text.add(text, setting, "\n")
    assert settings_text.current(added, setting) == setting.value
    assert settings_text.remove(added, setting, trace, "\n") == text


@given(
    st.lists(st.sampled_from(["{", "}", "[", "]", '"a"', ":", ",", "1", "//", "/*", "*/", "\n", '"'])).map(
        "".join
    )
)
def test_the_settings_parser_agrees_with_json_or_refuses(text):
    try:
        parsed = jsonc.parse(text).value
    except ValueError:
        return
    assert "/" in text or "," in text or parsed == json.loads(text)


@given(
    st.lists(st.sampled_from(["# note", "a = 1", "", "[x]", "[mcp_servers.other]", 'b = "c"']), unique=True),
    st.sampled_from(["", "\n"]),
)
def test_a_toml_setting_comes_out_as_it_went_in(lines, end):
    text = "\n".join(lines) + end
    for setting in ASSISTANTS["codex-cli"].mcp:
        added, trace = settings_text.add(text, setting, "\n")
        assert reduce(dict.get, setting.keys, tomllib.loads(added)) == setting.value
        assert settings_text.remove(added, setting, trace, "\n") == text


def edited(lines, side, chance):
    lines = list(lines)
    for number in range(chance.randint(1, 3)):
        place = chance.randrange(len(lines))
        lines[place : place + chance.randint(0, 2)] = [
            f"{side} {number}.{n}\n" for n in range(chance.randint(0, 2))
        ]
    return lines


@needs_git
def test_merges_keep_the_users_lines_and_agree_with_git():
    chance, clean = random.Random(1), 0
    for _ in range(300):
        base = ["\n" if number % 4 == 3 else f"line {number}\n" for number in range(30)]
        mine, theirs = edited(base, "mine", chance), edited(base, "theirs", chance)
        ours = diff3.merge("".join(base), "".join(mine), "".join(theirs))
        assert all(line in ours.text for line in mine if line.startswith("mine"))
        paths = [write(name, "".join(lines)) for name, lines in (("m", mine), ("b", base), ("t", theirs))]
        gits = subprocess.run(["git", "merge-file", "-p", *paths], capture_output=True, text=True)
        if not ours.conflicts and not gits.returncode:
            clean += 1
            assert ours.text == gits.stdout
    assert clean > 150

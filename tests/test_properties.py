"""Seeded property tests. HYPOTHESIS_PROFILE=fuzz runs them at length, on new inputs."""

import json
import random
import subprocess
import tomllib
from collections import Counter
from functools import reduce

from hypothesis import assume, example, given
from hypothesis import strategies as st

from bmad_plus import files
from bmad_plus.errors import BmadError
from bmad_plus.install import jsonc, settings
from bmad_plus.install.assistants import ASSISTANTS
from bmad_plus.memory import add, merge
from bmad_plus.notes import blocks, diff3, secrets, splice
from bmad_plus.notes.markdown import as_body, scan
from bmad_plus.notes.parse import parse
from bmad_plus.notes.store import Store
from bmad_plus.recall import search
from bmad_plus.recall.finder import Filters
from bmad_plus.text import printable, split_lines
from bmad_plus.workspace import open_workspace
from support import MEMORY, note, write

PIECES = [
    *(
        "# ",
        "## ",
        "### ",
        "#### ",
        "- ",
        "  - ",
        "1. ",
        "> ",
        "| ",
        " | ",
        "|---|---|",
        "---",
        "===",
        "```",
        "~~~",
    ),
    *(
        "<!--",
        "-->",
        "**",
        "[ARCHIVED] ",
        "2031-02-03",
        "02/01/2031",
        "3 mars 2031",
        "[2031-02-03 10:00]",
        " — ",
    ),
    *(
        "**Status**: ",
        "Date: ",
        "Supersedes ",
        "active",
        "Decision",
        "Format",
        "ADR-1",
        "title: x",
        "YYYY-MM-DD",
    ),
    *("word", "other text", "été", "缓存", " ", "\t", "\r\n", "\r", "\x0c", "\u2028", *blocks.MARKDOWN),
    *["\n"] * 14,
]
markdown = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.text(max_size=3), max_size=50).map(
    "".join
)
file_names = st.sampled_from(
    ["decisions.md", "context.md", "sessions/2031-02-03-x.md", "adr/0001-x.md", "x.md"]
)


@given(markdown, file_names)
def test_the_parser_accepts_any_text_and_entries_never_overlap(text, name):
    found = parse(text, name, with_loose=True)
    bounds = [place for entry in found for place in (entry.start, entry.end)]
    assert bounds == sorted(bounds) and len({entry.id for entry in found}) == len(found)


@given(markdown, file_names)
@example("-\nSupersedes ", "decisions.md")
def test_line_ends_do_not_change_the_reading(text, name):
    plain = text.replace("\r", "")
    assume(plain)
    readings = [
        [(e.id, e.text, e.date, e.status) for e in parse(t, name)]
        for t in (plain, plain.replace("\n", "\r\n"))
    ]
    assert readings[0] == readings[1]


@given(markdown, file_names, st.integers(0, 9))
def test_archiving_changes_only_the_entrys_own_span(text, name, pick):
    found = parse(text, name)
    assume(found)
    entry = found[pick % len(found)]
    assume(not entry.is_archived)
    try:
        result = splice.archive(text, entry, "\n")
    except BmadError:
        return
    others = [
        line.strip("\r\n")
        for line in split_lines(text[: entry.start] + "\n" + text[entry.end :])
        if line.strip()
    ]
    remaining = iter(line.strip("\r\n") for line in split_lines(result))
    assert all(line in remaining for line in others) and not Counter("".join(text.split())) - Counter(result)


@given(
    markdown,
    markdown,
    markdown,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
@example("", "", "Text\n<!-- a closing comment -->", "utf-8", "\n")
@example("[ARCHIVED] ", "", "", "utf-8", "\n")
@example("", "", "```\nretry()\n```", "utf-8", "\n")
@example("", "One.\n\n***\n- 2031-02-03 Two", "", "utf-8", "\n")
@example("", "2031-02-03 [ARCHIVED]", "", "utf-8", "\n")
def test_no_title_body_or_field_can_forge_an_entry(title, body, value, encoding, newline):
    before = "# Lessons\n\n## First\nOne.\n".replace("\n", newline).encode(encoding)
    path, notes = note("lessons.md", before), Store(open_workspace("."))
    add.add(notes, add.Draft("lesson", f"{title[:100]} x {title[-50:]}", body, (("Impact", value),)))
    add.add(notes, add.Draft("lesson", "Last", "End."))
    found = notes.entries()
    assert len(found) == 3 and found[0].text == "## First\nOne." and found[2].text.endswith("Last\nEnd.")
    assert path.read_bytes().startswith(before)
    assert not found[1].is_archived or "Status" in body + value  # a field may say so
    assert scan(path.read_text(encoding)).unclosed == []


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
    assume(blocks.get(text, blocks.MARKDOWN) is None)
    marked = blocks.put(text, "Ours\n", blocks.MARKDOWN, newline)
    assert blocks.get(marked, blocks.MARKDOWN) == "Ours\n" and blocks.remove(marked, blocks.MARKDOWN) == text


@given(
    markdown
    | st.text()
    | st.lists(st.sampled_from(['"', "*", "(", "NEAR", "AND", "-", "^", ":", " ", "cache", "May 0000"])).map(
        "".join
    )
)
def test_any_query_is_text(query):
    note("lessons.md", "## Cache\nA cache word.\n")
    answer = search.recall(Store(open_workspace(".")), f"{query} cache", 8, Filters())
    assert [result.entry.ref for result in answer.results] == ["Cache"]
    assert search.recall(Store(open_workspace(".")), query, 8, Filters()).has_notes


@given(st.binary(max_size=60))
def test_whatever_decodes_encodes_back(content):
    try:
        document = files.decode(content, "file")
    except BmadError:
        return
    assert document.encode(document.source) == content and len(document.text) == len(document.source)


@given(markdown, markdown)
def test_a_masked_token_is_gone_whatever_surrounds_it(before, after):
    token = "ghp_" + "aB3" * 12
    assert token not in secrets.mask(f"{before} {token} {after}")


def containers(inner):
    names = st.sampled_from(["hooks", "SessionStart", "mcpServers", "x"])
    return st.lists(inner, max_size=3) | st.dictionaries(names, inner)


json_values = st.recursive(st.none() | st.integers() | st.text('a"/\\}', max_size=3), containers)
SETTINGS = [*ASSISTANTS["gemini-cli"].hook, *ASSISTANTS["gemini-cli"].mcp]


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
        settings.current(text, setting)
    except ValueError:
        return
    added, trace = settings.add(text, setting, "\n")
    assert settings.current(added, setting) == setting.value
    assert settings.remove(added, setting, trace, "\n") == text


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
        added, trace = settings.add(text, setting, "\n")
        assert reduce(dict.get, setting.keys, tomllib.loads(added)) == setting.value
        assert settings.remove(added, setting, trace, "\n") == text


def edited(lines, side, chance):
    lines = list(lines)
    for number in range(chance.randint(1, 3)):
        place = chance.randrange(len(lines))
        lines[place : place + chance.randint(0, 2)] = [
            f"{side} {number}.{n}\n" for n in range(chance.randint(0, 2))
        ]
    return lines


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


@given(markdown, markdown, markdown)
def test_the_note_merge_loses_no_added_text(base, ours, theirs):
    base, ours, theirs = (text.replace("\r", "") + "\n" for text in (base, ours, theirs))
    merged, _ = merge.merge(base, f"{base}{ours}OURS\n", f"{base}{theirs}THEIRS\n", f"{MEMORY}/lessons.md")
    assert "OURS" in merged and "THEIRS" in merged
    assert {line for line in (ours + theirs).split("\n") if any(map(str.isalnum, line))} <= set(
        merged.split("\n")
    )

"""Reading only the edited part of a long note gives what reading all of it gives."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.notes.reader import incremental
from bmad_plus.notes.reader.parse import parse
from strategies import markdown

PARSE = partial(parse, source_file="decisions.md", with_loose=True)
BODIES = ["Text.\n", "- **Status**: active\n", "```\n## code\n```\n", "#### Why\nSo.\n", "- a\n- b\n\n---\n"]
EDITS = [
    "## Superseded\n",
    "# Another title\n",
    "```\n",
    "<!--\n",
    "-->\n",
    "- Entry 40\n",
    "### 2031-01-01 — Entry 40\nAgain.\n",
    "### [ARCHIVED] Entry\nOld.\n",
    "## 2031-05-05\n",
]


def long_note(bodies, dated, count=90):
    headings = (f"### {'2031-01-01 — ' if dated else ''}Entry {number}\n" for number in range(count))
    return "# Decisions\n\n" + "".join(f"{h}{bodies[n % len(bodies)]}\n" for n, h in enumerate(headings))


@given(
    st.lists(st.sampled_from(BODIES), min_size=1, max_size=3),
    st.booleans(),
    st.lists(st.tuples(st.floats(0, 1), st.integers(0, 9), st.sampled_from(EDITS) | markdown), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_each_edit_reads_as_a_whole_parse_does(bodies, dated, edits, newline):
    lines = long_note(bodies, dated).splitlines(keepends=True)
    spans = incremental.read("".join(lines).replace("\n", newline), [], PARSE).spans
    for share, removed, added in edits:
        position = int(share * len(lines))
        lines[position : position + removed] = [added]
        text = "".join(lines).replace("\n", newline)
        spans = incremental.read(text, spans, PARSE).spans
        whole = [(e.start, e.end, e.line, incremental.content_digest_of(e)) for e in PARSE(text)]
        assert [(span.start, span.end, span.line, span.content_digest) for span in spans] == whole


@pytest.mark.parametrize("added", EDITS)
def test_so_do_many_edits_at_once(added):
    text = long_note(BODIES, True, 420)
    spans = incremental.read(text, [], PARSE).spans
    for number in range(15, 420, 30):
        text = text.replace(f"Entry {number}\n", f"Entry {number}\n{added if number == 225 else 'Edited.'}\n")
    readings = [span.content_digest for span in incremental.read(text, spans, PARSE).spans]
    assert readings == list(map(incremental.content_digest_of, PARSE(text)))


def test_most_of_an_edited_note_is_not_parsed():
    text = long_note(BODIES[:2], True)
    spans = incremental.read(text, [], PARSE).spans
    reading = incremental.read(text.replace("Entry 45\n", "Entry 45\nEdited.\n"), spans, PARSE)
    assert len(reading.entries) < len(reading.spans) / 3

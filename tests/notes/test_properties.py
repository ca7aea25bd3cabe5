from collections import Counter

from hypothesis import assume, example, given
from hypothesis import strategies as st

from bmad_plus.base.errors import BmadError
from bmad_plus.base.text import split_lines
from bmad_plus.notes import splice
from bmad_plus.notes.reader.parse import parse
from bmad_plus.secrets import secrets
from strategies import markdown

file_names = st.sampled_from(
    ["decisions.md", "context.md", "sessions/2031-02-03-x.md", "adr/0001-x.md", "x.md"]
)


@given(markdown, file_names)
def test_the_parser_accepts_any_text_and_entries_never_overlap(text, name):
    found = parse(text, name, with_loose=True)
    bounds = [place for entry in found for place in (entry.start, entry.end)]
    assert bounds == sorted(bounds)
    assert len({entry.id for entry in found}) == len(found)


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
    assert all(line in remaining for line in others)
    assert not Counter("".join(text.split())) - Counter(result)


@given(markdown, markdown)
def test_a_masked_token_is_gone_whatever_surrounds_it(before, after):
    token = "ghp_" + "aB3" * 12
    assert token not in secrets.mask(f"{before} {token} {after}")

from hypothesis import given

from bmad_plus.notes.merge import driver
from strategies import markdown
from support import MEMORY


@given(markdown, markdown, markdown)
def test_the_note_merge_loses_no_added_text(base, ours, theirs):
    base, ours, theirs = (text.replace("\r", "") + "\n" for text in (base, ours, theirs))
    merged, _ = driver.merge(base, f"{base}{ours}OURS\n", f"{base}{theirs}THEIRS\n", f"{MEMORY}/lessons.md")
    assert "OURS" in merged
    assert "THEIRS" in merged
    assert {line for line in (ours + theirs).split("\n") if any(map(str.isalnum, line))} <= set(
        merged.split("\n")
    )

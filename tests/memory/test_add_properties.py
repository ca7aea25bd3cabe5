from hypothesis import example, given
from hypothesis import strategies as st

from bmad_plus.base.workspace import open_workspace
from bmad_plus.catalogue.catalogue import Filters
from bmad_plus.formats.markdown import scan
from bmad_plus.memory import lookup
from bmad_plus.memory.add import add
from bmad_plus.memory.memory import Memory
from bmad_plus.notes.compose import Draft
from strategies import markdown
from support import note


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
    path = note("lessons.md", before)
    with Memory(open_workspace(".")) as memory:
        add(memory, Draft("lesson", f"{title[:100]} x {title[-50:]}", body, (("Impact", value),)))
        add(memory, Draft("lesson", "Last", "End."))
        found = lookup.entries(memory, Filters(with_archived=True))
    assert len(found) == 3
    assert found[0].text == "## First\nOne."
    assert found[2].text.endswith("Last\nEnd.")
    assert path.read_bytes().startswith(before)
    assert not found[1].is_archived or "Status" in body + value  # a field may say so
    assert scan(path.read_text(encoding)).unclosed == []

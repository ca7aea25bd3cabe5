from hypothesis import given
from hypothesis import strategies as st

from bmad_plus.base.workspace import open_workspace
from bmad_plus.catalogue.catalogue import Filters
from bmad_plus.memory import lookup
from bmad_plus.memory.memory import Memory
from strategies import markdown
from support import note


@given(
    markdown
    | st.text()
    | st.lists(st.sampled_from(['"', "*", "(", "NEAR", "AND", "-", "^", ":", " ", "cache", "May 0000"])).map(
        "".join
    )
)
def test_any_query_is_text(query):
    note("lessons.md", "## Cache\nA cache word.\n")
    with Memory(open_workspace(".")) as memory:
        answer = lookup.recall(memory, f"{query} cache", 8, Filters())
        assert [result.entry.ref for result in answer.results] == ["Cache"]
        assert lookup.recall(memory, query, 8, Filters()).has_notes

"""A memo is computed once, and again as soon as its scope changes."""

import pytest

from bmad_plus.base.workspace import open_workspace
from bmad_plus.catalogue.catalogue import Catalogue, Filters
from bmad_plus.catalogue.memo import memo
from support import MEMORY, edit, note


def computed(inputs=""):
    """Ask for a memo of each scope, and return the scopes that had to be computed."""
    found = set()
    with Catalogue(open_workspace(None), {}) as catalogue:
        ovens = catalogue.entries(Filters())[0]
        scopes = {
            "entry": {"entry": ovens.indexed.number},
            "file": {"file": f"{MEMORY}/lessons.md"},
            "all": {},
        }
        for name, scope in scopes.items():
            value = memo(catalogue, "test", lambda name=name: found.add(name) or name, inputs=inputs, **scope)
            assert value == name
    return found


@pytest.mark.parametrize(
    ("word", "again"),
    [("slowly", {"entry", "file", "all"}), ("early", {"file", "all"}), ("twice", {"all"})],
)
def test_an_edit_forgets_only_the_memos_whose_scope_holds_it(word, again):
    lessons = note("lessons.md", "## Ovens\nThey cool slowly.\n\n## Taxes\nFile them early.\n")
    patterns = note("patterns.md", "## Bread\nKnead it twice.\n")
    assert computed() == {"entry", "file", "all"}
    assert computed() == set()
    edit(patterns if word == "twice" else lessons, word, "well")
    assert computed() == again
    assert computed(inputs="other") == {"entry", "file", "all"}

"""Text for the property tests. HYPOTHESIS_PROFILE=fuzz runs those at length, on new inputs."""

from hypothesis import settings
from hypothesis import strategies as st

from bmad_plus.formats import managed_block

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
    *(
        "word",
        "other text",
        "été",
        "缓存",
        " ",
        "\t",
        "\r\n",
        "\r",
        "\x0c",
        "\u2028",
        *managed_block.MARKDOWN,
    ),
    *["\n"] * 14,
]
markdown = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES) | st.text(max_size=3), max_size=50).map(
    "".join
)


def one_in(count):
    """For a slow property: only this share of the usual number of inputs."""
    return settings(max_examples=max(settings().max_examples // count, 2))

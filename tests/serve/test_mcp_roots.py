import asyncio
import os

import mcp
import pytest
from mcp.types import ListRootsResult, Root

from support import MEMORY, TOOL, write

pytestmark = pytest.mark.filterwarnings("ignore:The roots capability is deprecated")


def briefs(start, offers, mode):
    """One brief for each list of roots, from one server."""
    waiting = list(offers)

    async def list_roots(_context):
        return ListRootsResult(roots=[Root(uri=folder.as_uri()) for folder in waiting.pop(0)])

    async def session():
        parameters = mcp.StdioServerParameters(command=TOOL, args=["mcp"], env=dict(os.environ), cwd=start)
        async with mcp.Client(parameters, list_roots_callback=list_roots, mode=mode) as client:
            return [(await client.call_tool("brief", {})).content[0].text for _ in offers]

    return asyncio.run(session())


def project(folder, lesson):
    write(folder / MEMORY / "lessons.md", f"## {lesson}\nIt broke once.\n")
    return folder


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_a_server_started_elsewhere_follows_the_clients_roots(tmp_path, home, mode):
    blog, api = project(tmp_path / "my blog é", "Resize photos"), project(tmp_path / "api", "Version routes")
    first, second, third = briefs(home, [[tmp_path / "gone", tmp_path / "shop", blog], [api], []], mode)
    assert "Resize photos" in first
    assert "Version routes" in second
    assert "No memory found" in third


def test_a_server_started_in_a_project_stays_there(tmp_path):
    blog, api = project(tmp_path / "blog", "Resize photos"), project(tmp_path / "api", "Version routes")
    assert "Resize photos" in briefs(blog, [[api]], "legacy")[0]

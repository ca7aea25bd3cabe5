import asyncio
import json
import os
import subprocess

import mcp
import pytest
from mcp.types import ListRootsResult, Root

from bmad_plus.serve.mcp import build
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


def test_roots_that_are_no_folders_address(tmp_path, home):
    blog = project(tmp_path / "blog", "Resize photos")
    hello = {"protocolVersion": "2025-11-25", "clientInfo": {"name": "test", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([TOOL, "mcp"], cwd=home, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline()) if "id" in message else None

        send(id="hello", method="initialize", params=hello | {"capabilities": {"roots": {}}})
        send(method="notifications/initialized")
        for uris in ([str(blog)], ["vscode-remote://wsl/x", blog.as_uri()], [write(blog / "a.py").as_uri()]):
            asked = send(id=str(uris), method="tools/call", params={"name": "brief"})
            answer = send(id=asked["id"], result={"roots": [{"uri": uri} for uri in uris]})
            assert "Resize photos" in str(answer)


def test_replies_suit_real_clients(monkeypatch):
    lessons = "".join(f"## Queue {n}\n{'Flush the queue before it stops. ' * 30}\n" for n in range(60))
    write(f"{MEMORY}/lessons.md", lessons)
    monkeypatch.setattr("bmad_plus.serve.mcp.compose_brief", lambda *_: 1 / 0)

    async def session():
        async with mcp.Client(build(".")) as client:
            found = await client.call_tool(
                "recall", {"query": "queue", "limit": 60, "wait_for_previous": True}
            )
            return found.content[0].text, (await client.call_tool("brief", {})).content[0].text

    found, failure = asyncio.run(session())
    assert len(found) < 50_000
    assert len(json.loads(found)["results"]) + json.loads(found)["resultsLeftOut"] == 60
    assert "ZeroDivisionError" in failure

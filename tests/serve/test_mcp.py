import asyncio
import json
import os

import mcp

from support import TOOL, data, note, spawn, write

LESSON = "## Pin the image\nBuilds broke.\n"


def test_without_the_extra_both_commands_say_how_to_get_it(tmp_path):
    write(tmp_path / "hide/sitecustomize.py", "import sys\nsys.modules['mcp'] = None\n")
    for command in (["mcp"], ["install", "--mcp"]):
        assert "[mcp]" in spawn(*command, env={"PYTHONPATH": str(tmp_path / "hide")}).err


def test_the_server_with_the_sdks_client(memory):
    async def session():
        parameters = mcp.StdioServerParameters(
            command=TOOL, args=["mcp"], env=dict(os.environ), cwd=write("src/deep/x").parent
        )
        async with mcp.Client(parameters) as client:

            async def call(tool, fails=False, **arguments):
                result = await client.call_tool(tool, arguments)
                assert result.is_error == fails, result
                return result.content[0].text

            tools = (await client.list_tools()).tools
            assert {tool.name: tool.annotations.read_only_hint for tool in tools} == {
                **dict.fromkeys(("brief", "recall", "about", "show", "status"), True),
                **dict.fromkeys(("add", "edit", "handoff", "learn"), False),
            }
            added = json.loads(
                await call("add", kind="decision", title="Use queues", fields={"Rationale": "Peaks"})
            )
            pinned = await call(
                "add", kind="lesson", title="Keep it", files="a.py", keywords=["garder"], pin=True
            )
            assert json.loads(await call("about", paths="a.py"))["entries"] == [json.loads(pinned)["entry"]]
            assert json.loads(pinned)["entry"]["pinned"]
            assert "Keep it" in await call("recall", query="garder")
            assert "Peaks" in await call("show", entry=added["entry"]["id"])
            await call("edit", entry="Use queues", fields={"Rationale": "Floods"}, files="src", pin=True)
            edited = json.loads(await call("edit", entry="Use queues", title="Use one queue", files=[]))
            assert edited["entry"]["text"].endswith("Floods\n- **Status**: active\n- **Pinned**: yes")
            assert edited["previousId"] == added["entry"]["id"]
            assert "what to change" in await call("edit", fails=True, entry="Use one queue")
            assert "Builds broke" not in await call("recall", query="image")
            note("lessons.md", LESSON)
            assert (
                json.loads(await call("recall", query="image"))["results"]
                == data("mem", "recall", "image")["results"]
            )
            await call("handoff", topic="retries", tested=["Charges"], next_steps=["Refunds"])
            assert "next_steps" in await call("handoff", fails=True, topic="x", todo=["Lost"])
            assert "Refunds" in await call("brief")
            closing = json.loads(await call("handoff", topic="more", done="refund", next_steps="Invoices"))
            assert closing["closed"] == ["Refunds"]
            assert "## Next steps\n- Invoices\n\n" in await call("brief")
            assert json.loads(await call("status"))["errors"] == 0
            assert "GitHub token" in await call("add", fails=True, kind="lesson", title="ghp_" + "aB3" * 12)
            assert "No entry matches" in await call("show", fails=True, entry="zeppelin")
            assert "has not agreed" in await call("learn", fails=True)
            assert data("memory", "learn", "-y") == json.loads(await call("learn"))
            assert json.loads(await call("learn", done=True)) == {"reviewed": 0, "remaining": 0}

    asyncio.run(session())

"""Find the project through the client's roots, for an MCP server that was started somewhere else."""

import asyncio
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from mcp import MCPError
from mcp.server.mcpserver import Context
from mcp.types import InputRequiredResult, ListRootsRequest, ListRootsResult

from bmad_plus.base.workspace import project_at

_KEY = "roots"
_WAIT_SECONDS = 10
_FIRST_WITHOUT_REQUESTS = "2026-07-28"  # from this protocol on, a server asks in its answer to a call


def are_needed(context: Context[Any, Any]) -> bool:
    """Notes in the home folder are no sign of being in the right place: many clients start there."""
    capabilities = context.client_capabilities
    if capabilities is None or capabilities.roots is None:
        return False
    here = project_at(".")
    return here is None or here.root == here.home


async def ask(context: Context[Any, Any]) -> str | InputRequiredResult | None:
    """The first root that is in a project, or the answer that makes the client call again with its roots."""
    listed: object = None
    if (context.protocol_version or "") < _FIRST_WITHOUT_REQUESTS:
        with suppress(MCPError, TimeoutError, ValueError):
            request = context.session.send_request(ListRootsRequest(), ListRootsResult)
            listed = await asyncio.wait_for(request, _WAIT_SECONDS)
    elif context.input_responses is None:
        return InputRequiredResult(input_requests={_KEY: ListRootsRequest()})
    else:
        listed = context.input_responses.get(_KEY)
    roots = listed.roots if isinstance(listed, ListRootsResult) else []
    folders = filter(None, (_folder(str(root.uri)) for root in roots))
    return next(filter(project_at, folders), None)


def _folder(uri: str) -> str | None:
    from urllib.request import url2pathname

    address = urlsplit(uri)
    if address.scheme != "file" or address.netloc not in ("", "localhost"):
        return None
    # VS Code escapes a drive's colon.
    return url2pathname(address.path.replace("%3A", ":").replace("%3a", ":"))

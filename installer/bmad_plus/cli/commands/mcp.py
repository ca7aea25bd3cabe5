"""`mcp`."""

import gc

from bmad_plus.base.errors import BmadError
from bmad_plus.cli import options
from bmad_plus.cli.console import Console


@options.command("bmad-plus mcp")
def mcp(console: Console) -> None:
    """Serve the notes to an assistant over MCP, on standard input and output."""
    gc.disable()  # the SDK builds many objects that all stay, and a client may not wait long
    try:
        from bmad_plus.serve.mcp import build
    except ImportError:
        from bmad_plus.install.doctor import MCP_REMEDY  # a running server needs nothing of the installer

        raise BmadError(f"The MCP server needs the mcp extra. {MCP_REMEDY}") from None
    finally:
        gc.freeze()
        gc.enable()
    build(console.directory).run()

"""What assistants call by themselves: the start hook and the MCP server."""

"""What assistants call by themselves: the hooks and the MCP server."""

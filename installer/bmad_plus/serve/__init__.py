"""The front ends beside the command line: the hooks, the MCP server and the page."""

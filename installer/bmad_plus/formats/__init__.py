"""Markdown, YAML, JSON with comments, marked blocks and the three-way merge."""

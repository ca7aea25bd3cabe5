"""The `nexus` commands."""

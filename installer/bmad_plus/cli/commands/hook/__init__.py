"""The `hook` commands."""

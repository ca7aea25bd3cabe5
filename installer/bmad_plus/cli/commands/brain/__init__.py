"""The `brain` commands."""

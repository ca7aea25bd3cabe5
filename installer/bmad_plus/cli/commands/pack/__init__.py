"""The `pack` commands."""

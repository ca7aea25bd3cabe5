"""Correct an entry in place."""

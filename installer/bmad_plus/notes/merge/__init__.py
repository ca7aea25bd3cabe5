"""Merge two branches' versions of a note file, entry by entry."""

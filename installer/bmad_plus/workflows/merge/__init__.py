"""Merge two versions of a note entry by entry."""
